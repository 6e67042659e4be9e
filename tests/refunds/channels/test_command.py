"""`refund-desk connect` for a helpdesk and a chat, always at the sandbox's address."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from refunds.sandbox.server.slack import CHANNEL
from tests.refunds.channels.scene import SIGNING_SECRET, buttons_of


@pytest.fixture
def connect(channels, tmp_path):
    def run(kind, *arguments, **secrets):
        (path := tmp_path / "secrets.json").write_text(json.dumps(secrets))
        arguments = [*arguments, f"--url={getattr(channels, kind).url}/", *[f"--secrets-from={path}"] * bool(secrets)]
        call_command("connect", "mine", *arguments, stdout=(said := StringIO()))
        return said.getvalue()

    return run


def test_zendesk_is_connected_tested_and_given_its_webhooks_secret_later(channels, world, connect):
    new = ("zendesk", "--helpdesk=zendesk", "--option=subdomain=acme")
    with pytest.raises(CommandError, match="does not accept the client"):
        connect(*new, **channels.zendesk.secrets | {"client_secret": "a-mistyped-secret"})
    assert not world.shop.connections.exists()
    said = connect(*new, "--send-test", **channels.zendesk.secrets)
    assert all(each in said for each in ("accepts the client", f"/webhooks/{world.slug}/zendesk", "internal note"))
    assert world.sandbox.api_key not in said
    assert [each["subject"] for each in channels.zendesk.tickets()] == ["Test from Refund Desk"]
    connect("zendesk", webhook_secret=SIGNING_SECRET)
    world.order()
    assert "Waiting for approval" in channels.notes(channels.ticket())[0]


def test_slack_is_connected_tested_and_given_limits_later(channels, world, connect):
    new = ("slack", "--chat=slack", f"--option=channel={CHANNEL}")
    with pytest.raises(CommandError, match="does not accept the bot token"):
        connect(*new, bot_token="xoxb-a-mistyped-token", signing_secret=SIGNING_SECRET)
    assert not world.shop.connections.exists()
    said = connect(*new, "--send-test", signing_secret=SIGNING_SECRET, **channels.slack.secrets)
    assert all(each in said for each in ("App manifest: {", "A test is in #refunds"))
    world.propose(world.order())
    channels.settle()
    assert buttons_of(channels.cards()[-1]) == []
    connect("slack", "--option=limits=USD 100")
    channels.settle()
    assert [each["action_id"] for each in buttons_of(channels.cards()[-1])] == ["approve", "reject"]
