"""Calling the Admin API: its token, its errors, and its budget of query costs."""

import logging
import time
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlencode

from ledger.processors import http
from ledger.processors.contract import NotPermitted, ReadFailed
from ledger.processors.parsing import text_at, value_at
from ledger.processors.tokens import AccessToken
from refunds.connectors.shopify.queries import VERSION

log = logging.getLogger(__name__)

# Reads that nobody waits for leave this share of the bucket to refunds.
_RESERVED_SHARE = 0.6
# A webhook's read is put off below this share. It is the lower, so that a backfill does not hold webhooks up.
_SHARE_FOR_REFUNDS_ALONE = 0.3
_LONGEST_PAUSE_SECONDS = 15
# Shopify may withhold these by plan or by scope, and an order is whole without them.
_OPTIONAL_FIELDS = {"email", "customer"}
_HTTP_CAUSES = {402: "store_closed", 423: "store_closed", 404: "no_such_store"}


class Key(NamedTuple):
    client_id: str
    client_secret: str
    # A legacy app's fixed token, in place of the other two.
    token: str


# By address: until when, as far as this process has seen, the bucket is too low for anything but refunds.
_short_until: dict[str, float] = {}


class AdminApi:
    def __init__(self, origin: str, key: Key, timeout_seconds: float) -> None:
        self._origin, self._key, self._timeout_seconds = origin, key, timeout_seconds
        self._token = AccessToken((origin, key), self._ask_for_token)
        self._resume_at = 0.0

    @property
    def held_token(self) -> str:
        """Empty until a read has fetched one. A send is one request, so it never does."""
        return self._key.token or self._token.held()

    def post(self, body: Any, token: str, *, version: str = VERSION) -> http.Response:
        """Raises `NoReply`."""
        headers = {"X-Shopify-Access-Token": token, "Content-Type": "application/json"}
        reply = self._request(f"api/{version}/graphql.json", headers, http.json_bytes(body))
        if reply.status == 401:
            self._token.forget()
        if (answered := reply.headers.get("x-shopify-api-version", version)) != version:
            log.error("Shopify has retired API version %s, and answered as %r. Upgrade the desk.", version, answered)
        return reply

    def read(self, document: str, **variables: Any) -> dict[str, Any]:
        """The reply's data. Raises `ReadFailed` unless it is whole."""
        try:
            reply = self.post({"query": document, "variables": variables}, self._key.token or self._token.fresh())
        except http.NoReply as error:
            raise ReadFailed(error.code) from None
        if reply.status != 200:
            raise ReadFailed(_cause_of(reply.status))
        body = reply.json()
        self._note_budget(value_at(body, "extensions", "cost", "throttleStatus"))
        with ReadFailed.if_unreadable():
            for each in body.get("errors") or ():
                _raise_unless_optional(each)
            if not body["data"]:
                raise ValueError("no data")
            return dict(body["data"])

    def leave_room_for_refunds(self) -> None:
        """Every reply shows the store's one bucket, so this holds across processes."""
        time.sleep(max(0, self._resume_at - time.monotonic()))

    def is_short(self) -> bool:
        return time.monotonic() < _short_until.get(self._origin, 0)

    def _note_budget(self, bucket: Any) -> None:
        def refilled_to(share: float) -> float:
            short = share * bucket["maximumAvailable"] - bucket["currentlyAvailable"]
            return time.monotonic() + float(min(short / bucket["restoreRate"], _LONGEST_PAUSE_SECONDS))

        with suppress(LookupError, TypeError, ZeroDivisionError):
            self._resume_at = refilled_to(_RESERVED_SHARE)
            _short_until[self._origin] = refilled_to(_SHARE_FOR_REFUNDS_ALONE)

    def _ask_for_token(self) -> http.Response:
        key = self._key
        form = {"grant_type": "client_credentials", "client_id": key.client_id, "client_secret": key.client_secret}
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
        reply = self._request("oauth/access_token", headers, urlencode(form).encode())
        if reply.status == 200:
            return reply
        if b"app_not_installed" in reply.body or b"shop_not_permitted" in reply.body:
            raise ReadFailed("app_not_installed")
        raise ReadFailed("http_401" if reply.status == 400 else _cause_of(reply.status))

    def _request(self, path: str, headers: dict[str, str], body: bytes) -> http.Response:
        url = f"{self._origin}/admin/{path}"
        return http.request("POST", url, headers=headers, body=body, timeout_seconds=self._timeout_seconds)


def _cause_of(status: int) -> str:
    return _HTTP_CAUSES.get(status, f"http_{status}")


def _raise_unless_optional(error: Any) -> None:
    code, path = text_at(error, "extensions", "code"), error.get("path") or []
    if code == "ACCESS_DENIED" and _OPTIONAL_FIELDS.intersection(path):
        return
    if code == "ACCESS_DENIED":
        raise NotPermitted("not_permitted", permission=text_at(error, "extensions", "requiredAccess") or "orders")
    raise ReadFailed("http_429" if code == "THROTTLED" else "query_failed")
