"""Calls to Slack's Web API, which answers 200 to most refusals. None is retried, since a post has no key."""

import json
from typing import Any
from urllib.parse import urlencode

from django.utils.translation import gettext as _

from ledger.processors.parsing import text_at
from refunds.channels.calling import call, unexpected
from refunds.channels.contract import TIMEOUT_SECONDS, Down

VENDOR = "Slack"
_MAY_HAVE_BEEN_DONE = ("fatal_error", "internal_error", "service_unavailable", "request_timeout", "")


class Refused(Down):
    def __init__(self, error: str) -> None:
        no_token = _(
            "Slack does not accept the bot token. It may be mistyped, or the app was removed from the workspace."
        )
        no_channel = _("The app cannot see that channel. Check its ID, and invite the app to it.")
        sentences = {
            **dict.fromkeys(
                ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"), no_token
            ),
            **dict.fromkeys(("channel_not_found", "not_in_channel"), no_channel),
            "is_archived": _("The channel is archived. Choose another."),
            "missing_scope": _("The app lacks a scope. Paste the manifest again, and reinstall the app."),
        }
        super().__init__(sentences.get(error) or _("Slack refused it ({error}).").format(error=error[:50]))
        self.error = error


class Api:
    def __init__(self, root: str, token: str) -> None:
        self._root, self._token = root, token

    def call(self, method: str, *, seconds: float = TIMEOUT_SECONDS, **arguments: Any) -> dict[str, Any]:
        """As a form, which every method takes."""
        body = urlencode(
            {name: each if isinstance(each, str) else json.dumps(each) for name, each in arguments.items()}
        )
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/x-www-form-urlencoded"}
        reply = call(VENDOR, "POST", f"{self._root}/api/{method}", headers, body.encode(), seconds)
        data = reply.json()
        if isinstance(data, dict) and data.get("ok") is True:
            return data
        if (error := text_at(data, "error")) in _MAY_HAVE_BEEN_DONE:
            raise unexpected(VENDOR, error or reply.status)
        raise Refused(error)
