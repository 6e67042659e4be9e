import pytest

from tests.refunds.access.identity_provider import CLIENT, IdentityProvider


@pytest.fixture
def provider(settings, monkeypatch):
    """The desk's identity provider, for people and for MCP."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    running = IdentityProvider()
    settings.OIDC, settings.MCP_ISSUER = {"issuer": running.url, "name": "Harbour ID", **CLIENT}, running.url
    yield running
    running.stop()
