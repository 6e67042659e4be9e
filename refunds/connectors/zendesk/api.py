"""Requests to one Zendesk account, under a token from its OAuth client."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from django.utils.translation import gettext as _

from ledger.processors import http
from ledger.processors.contract import ReadFailed
from ledger.processors.tokens import AccessToken
from refunds.channels.calling import call, unexpected
from refunds.channels.contract import Down, Unanswered

VENDOR = "Zendesk"
# The export of changed tickets needs plain "read".
_SCOPE = "read tickets:write"
_TOKEN_SECONDS = 2 * 3600


class Api:
    def __init__(self, root: str, secrets: Mapping[str, str]) -> None:
        self._root, self._client = root, {name: secrets[name] for name in ("client_id", "client_secret")}
        self._token = AccessToken((root, *self._client.values()), self._ask_for_a_token)

    def get(self, path: str, query: Mapping[str, object] | None = None) -> dict[str, Any] | None:
        """None if there is no such thing."""
        reply = self.request("GET", f"{path}?{urlencode(query or {})}")
        if reply.status == 404:
            return None
        if reply.status != 200 or not isinstance(data := reply.json(), dict):
            raise unexpected(VENDOR, reply.status)
        return data

    def request(self, method: str, path: str, data: Any = None) -> http.Response:
        """A token can be revoked before it expires. A request that is refused for that did nothing."""
        for _try in range(2):
            headers = {"Authorization": f"Bearer {self._fresh_token()}", "Content-Type": "application/json"}
            reply = call(VENDOR, method, f"{self._root}/api/v2/{path}", headers, data and http.json_bytes(data))
            if reply.status == 403:
                raise Down(
                    _("Zendesk does not let the client’s owner do this. They must be an admin who sees every ticket.")
                )
            if reply.status != 401:
                return reply
            self._token.forget()
        raise Down(_("Zendesk no longer accepts the client’s owner. See that they are still an active admin."))

    def _fresh_token(self) -> str:
        try:
            return self._token.fresh()
        except ReadFailed:
            raise Down(_("Zendesk’s answer holds no token. Check the subdomain.")) from None
        except Unanswered as error:
            raise Down(error.message) from None

    def _ask_for_a_token(self) -> http.Response:
        asked = {"grant_type": "client_credentials", "scope": _SCOPE, "expires_in": _TOKEN_SECONDS, **self._client}
        reply = call(
            VENDOR, "POST", f"{self._root}/oauth/tokens", {"Content-Type": "application/json"}, http.json_bytes(asked)
        )
        if reply.status in (400, 401, 403):
            raise Down(_("Zendesk does not accept the client. Its secret may be mistyped or replaced."))
        if reply.status not in (200, 201):
            raise Down(_("Zendesk has no account at that subdomain. Check it."))
        return reply
