"""The demo's shop also has Zendesk and Slack, which are the sandbox's."""

import json
from contextlib import closing

from django.conf import settings

from ledger.core.encryption import encrypt
from ledger.db import history
from refunds.channels import connecting
from refunds.channels.models import Link
from refunds.common.addresses import sandbox_url_of
from refunds.local.seeding.shop import SET_UP, DemoShop
from refunds.sandbox.channel_clients import SlackClient, ZendeskClient
from refunds.sandbox.server.slack import CHANNEL, WORKSPACE

SLACK_LIMIT_MINOR = 10000
OPTIONS = {
    "zendesk": {"subdomain": "harbour-home-goods", "replies": "automatic"},
    "slack": {"channel": CHANNEL, "limits": f"USD {SLACK_LIMIT_MINOR // 100}"},
}


def open_channels(demo: DemoShop) -> None:
    """After the shop's past has been made up, so that the channel starts empty."""
    for kind, options in OPTIONS.items():
        about = {"options": options, "secrets": _secrets(kind), "base_url": sandbox_url_of(kind)}
        added, _found = connecting.connect(shop=demo.shop, kind=kind, name=kind, actor=SET_UP, **about)  # type: ignore[arg-type]
    for name in ("staff", "supervisor", "supervisor2"):
        member = demo.members[name]
        account = {"workspace": WORKSPACE, "user_reference": slack_user_of(member.user_id)}
        link = Link(connection=added, member=member, sign_in_epoch=member.user.sign_in_epoch, **account)
        history.save(link, actor=SET_UP, reason="Linked")


def follow_the_sandbox(demo: DemoShop) -> None:
    """Its port, and the desk's, can differ from the last run's."""
    for connection in connecting.connections().filter(shop=demo.shop, kind__in=OPTIONS).exclude(base_url=""):
        kind = connection.kind
        values = {"base_url": sandbox_url_of(kind), "encrypted_secrets": encrypt(json.dumps(_secrets(kind)))}
        history.change(connection, actor=SET_UP, reason="Changed", **values)
        with closing(client_of(kind)) as client:
            client.set_webhook(_signing_secret(), connecting.webhook_url(demo.shop, kind))


def slack_user_of(user_id: int) -> str:
    return f"U{user_id:08}"


def client_of(kind: str) -> ZendeskClient | SlackClient:
    return (ZendeskClient if kind == "zendesk" else SlackClient)(settings.SANDBOX_URL, settings.SANDBOX_API_KEY)


def _secrets(kind: str) -> dict[str, str]:
    with closing(client_of(kind)) as client:
        return {**client.secrets, "webhook_secret" if kind == "zendesk" else "signing_secret": _signing_secret()}


def _signing_secret() -> str:
    return f"signed-{settings.SANDBOX_API_KEY}"
