"""What connecting Slack asks for, and the manifest from which its app is made."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from ledger.processors.setup import Field
from refunds.channels.contract import Setup

_AMOUNT = r"[A-Z]{3} ?[0-9]{1,12}(\.[0-9]{1,4})?"

SETUP = Setup(
    steps=(
        _("At api.slack.com/apps, choose Create New App → From a manifest, and paste the one below."),
        _("Install the app in your workspace, and invite it to a channel that no other organisation shares."),
    ),
    secrets=(
        Field(
            "bot_token",
            _("Bot token"),
            _("Under OAuth & Permissions."),
            r"xoxb-[!-~]{8,200}",
            _("A bot token starts with xoxb-."),
        ),
        Field(
            "signing_secret",
            _("Signing secret"),
            _("Under Basic Information."),
            r"[!-~]{16,200}",
            _("Enter the whole signing secret."),
        ),
    ),
    options=(
        Field(
            "channel",
            _("Channel ID"),
            _("It is at the foot of the channel’s details."),
            r"[CG][A-Z0-9]{6,20}",
            _("Enter the channel’s ID, such as C0123456789, and not its name."),
            is_secret=False,
        ),
        Field(
            "limits",
            _("Members may decide in Slack, up to"),
            _("Such as “USD 50, EUR 45”, over the whole order. Their own limits hold too. If empty, nobody can."),
            rf"{_AMOUNT}(, ?{_AMOUNT})*",
            _("Write a currency code and an amount with a point, such as USD 50.00, with commas between several."),
            is_required=False,
            is_secret=False,
        ),
    ),
)


def command_of(shop_slug: str) -> str:
    """Two shops may share a workspace, where the later of two commands with one name would take both."""
    return f"/refunds-{shop_slug}"[:32].lower()


def manifest(webhook_url: str, shop_slug: str) -> dict[str, Any]:
    command = {"command": command_of(shop_slug), "url": webhook_url, "description": "Link your account to Refund Desk"}
    # History is read only to find a post whose answer was lost.
    scopes = [
        "chat:write",
        "commands",
        "users:read",
        "channels:read",
        "groups:read",
        "channels:history",
        "groups:history",
    ]
    return {
        "_metadata": {"major_version": 1},
        "display_information": {"name": "Refund Desk"},
        "features": {"bot_user": {"display_name": "refund-desk"}, "slash_commands": [command]},
        "oauth_config": {"scopes": {"bot": scopes}},
        "settings": {
            "interactivity": {"is_enabled": True, "request_url": webhook_url},
            **dict.fromkeys(("socket_mode_enabled", "org_deploy_enabled", "token_rotation_enabled"), False),
        },
    }
