"""Calling PayPal's REST API: its hosts, its token, and what a failed read means."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from ledger.processors import http
from ledger.processors.contract import NotPermitted, ReadFailed
from ledger.processors.parsing import text_at
from ledger.processors.paypal.setup import DISPUTES, SEARCH
from ledger.processors.tokens import AccessToken

# The desk calls the first of each. PayPal's own links and certificates also use the second.
HOSTS = {
    "live": ("api-m.paypal.com", "api.paypal.com"),
    "test": ("api-m.sandbox.paypal.com", "api.sandbox.paypal.com"),
}
DISPUTES_PATH = "/v1/customer/disputes"
SEARCH_PATH = "/v1/reporting/transactions"

_FEATURES = {DISPUTES_PATH: DISPUTES.name, SEARCH_PATH: SEARCH.name}


class Api:
    def __init__(self, origin: str, key: str, timeout_seconds: float) -> None:
        self._origin, self._key, self._timeout_seconds = origin, key, timeout_seconds
        self.token = AccessToken((origin, key), self._ask_for_token)

    def call(
        self, method: str, path: str, token: str, headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> http.Response:
        """One request. Raises `NoReply`."""
        reply = self._request(method, path, {"Authorization": f"Bearer {token}", **(headers or {})}, body)
        # A token keeps the features that the app had when it was issued.
        if reply.status in (401, 403):
            self.token.forget()
        return reply

    def get(self, path: str, **query: str | int) -> http.Response:
        """Raises `ReadFailed` if there is no reply, or the app may not read this."""
        try:
            reply = self.call("GET", f"{path}?{urlencode(query)}", self.token.fresh())
        except http.NoReply as error:
            raise ReadFailed(error.code) from None
        if reply.status == 403 and path in _FEATURES:
            raise NotPermitted("http_403", permission=_FEATURES[path])
        return reply

    def find(self, path: str) -> dict[str, Any] | None:
        """None only where PayPal itself says that there is no such thing."""
        reply = self.get(path)
        is_absent = reply.status == 404 and text_at(reply.json(), "name") == "RESOURCE_NOT_FOUND"
        return None if is_absent else object_in(reply)

    def _ask_for_token(self) -> http.Response:
        headers = {"Authorization": http.basic_auth(self._key), "Content-Type": "application/x-www-form-urlencoded"}
        reply = self._request("POST", "/v1/oauth2/token", headers, b"grant_type=client_credentials")
        if reply.status != 200:
            raise ReadFailed(f"http_{reply.status}")
        return reply

    def _request(self, method: str, path: str, headers: dict[str, str], body: bytes | None) -> http.Response:
        headers = {"Accept": "application/json", **headers}
        url = self._origin + path
        return http.request(method, url, headers=headers, body=body, timeout_seconds=self._timeout_seconds)


def object_in(reply: http.Response) -> dict[str, Any]:
    if reply.status != 200:
        raise ReadFailed(f"http_{reply.status}")
    if not isinstance(data := reply.json(), dict):
        raise ReadFailed("unreadable_reply")
    return data
