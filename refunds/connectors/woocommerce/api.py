"""Calling the REST API. The key goes in a header, to the shop's own address, and follows no redirect."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlencode

from django.core.cache import cache

from ledger.core.states import Verdict
from ledger.processors import http
from ledger.processors.contract import Credentials, Outcome, ReadFailed
from ledger.processors.parsing import text_at
from ledger.processors.shop_books import FAILED_HALFWAY
from refunds.common.outbound import client
from refunds.common.outbound.client import Cause

PAGE_SIZE = 100
# No list that is read whole comes near this.
_MOST_PAGES = 200
_NEVER_LEFT = {
    Cause.NOT_ALLOWED: "shop_private",
    Cause.UNKNOWN_HOST: "shop_unreachable",
    Cause.TLS: "shop_not_trusted",
}


class Silence(ReadFailed):
    """The request may have arrived."""


class RestApi:
    def __init__(self, credentials: Credentials, timeout_seconds: float) -> None:
        self._credentials, self._timeout_seconds = credentials, timeout_seconds
        self.site = (credentials.base_url or credentials.options.get("site", "")).rstrip("/")

    def get(self, path: str, **query: object) -> Any:
        return _data_in(self._read(path, query))

    def page(self, path: str, **query: object) -> tuple[list[Any], int]:
        """With how many there are on all pages."""
        reply = self._read(path, {"per_page": PAGE_SIZE, **query})
        with ReadFailed.if_unreadable():
            return [*_data_in(reply)], int(reply.headers["x-wp-total"])

    def whole(self, path: str, **query: object) -> list[Any]:
        """Pages are offsets, so a row that leaves the list hides another. A total that has changed shows it."""
        rows, total = self.page(path, page=1, **query)
        for number in range(2, _MOST_PAGES):
            if len(rows) >= total:
                return rows
            more, total_now = self.page(path, page=number, **query)
            if total_now != total or not more:
                break
            rows += more
        raise ReadFailed("list_shifted")

    def write(self, path: str, body: Any) -> Any:
        """For what may safely be repeated."""
        return _data_in(self._request("POST", path, body))

    def post_once(self, path: str, body: Any) -> Outcome:
        try:
            reply = self._request("POST", path, body)
        except ReadFailed as error:
            return Outcome(Verdict.UNKNOWN if isinstance(error, Silence) else Verdict.NOT_EXECUTED, code=str(error))
        if reply.status == 201:
            return Outcome(Verdict.ACCEPTED)
        if reply.status == 500:
            return Outcome(Verdict.UNKNOWN, code=FAILED_HALFWAY)
        verdict = Verdict.NOT_EXECUTED if reply.status in (401, 403, 429) else Verdict.UNKNOWN
        return Outcome(verdict, code=_cause_of(reply))

    def _read(self, path: str, query: dict[str, object]) -> http.Response:
        with self._one_at_a_time_while_silent():
            reply = self._request("GET", f"{path}?{urlencode(query)}")
            if reply.status >= 500:
                raise ReadFailed(_cause_of(reply))  # A proxy may have taken as long to say so as silence would.
            return reply

    @contextmanager
    def _one_at_a_time_while_silent(self) -> Iterator[None]:
        """Refunds wait for this read in their processor's few places, and would leave none for settling others."""
        silent = f"silent:{hashlib.sha256(self.site.encode()).hexdigest()}"
        is_a_trial = bool(cache.get(silent))
        if is_a_trial and not cache.add(f"{silent}:trial", True, 2 * self._timeout_seconds):
            raise ReadFailed("shop_unreachable")
        try:
            yield
        except ReadFailed:
            cache.set(silent, True, 24 * 3600)
            raise
        else:
            if is_a_trial:
                cache.delete(silent)
        finally:
            if is_a_trial:
                cache.delete(f"{silent}:trial")

    def _request(self, method: str, path: str, body: Any = None) -> http.Response:
        url, content = f"{self.site}/wp-json/wc/v3/{path}", None if body is None else http.json_bytes(body)
        headers = {"Authorization": http.basic_auth(self._credentials.key), "Cache-Control": "no-cache"}
        headers |= {"Accept": "application/json", "Content-Type": "application/json"}
        # An operator's address is trusted. One that an admin typed must not lead into the desk's own network.
        send = http.request if self._credentials.base_url else client.fetch
        try:
            return send(method, url, headers=headers, body=content, timeout_seconds=self._timeout_seconds)
        except http.NotSent as error:
            raise ReadFailed("shop_not_trusted" if isinstance(error, http.NotTrusted) else "shop_unreachable") from None
        except http.NoReply:
            raise Silence("shop_unreachable") from None
        except client.RequestFailed as error:
            if error.cause in _NEVER_LEFT and method == "GET":
                raise ReadFailed(_NEVER_LEFT[error.cause]) from None
            raise Silence("shop_unreachable") from None


def _data_in(reply: http.Response) -> Any:
    if reply.status not in (200, 201) or (data := reply.json()) is None:
        raise ReadFailed(_cause_of(reply))
    return data


def _cause_of(reply: http.Response) -> str:
    if 300 <= reply.status < 400:
        return "shop_redirects"
    if reply.status >= 500:
        return "shop_down"
    if reply.status == 429:
        return "http_429"
    if (data := reply.json()) is None:
        return "shop_sends_html"
    code = text_at(data, "code")
    if reply.status in (401, 403):
        return "shop_refuses_key" if code == "woocommerce_rest_authentication_error" else "shop_ignores_key"
    if reply.status == 404:
        return "shop_has_no_api" if code == "rest_no_route" else "order_deleted"
    return f"http_{reply.status}"
