"""The pages of PayPal's two lists: its transaction search, and disputes. Each raises `ReadFailed` unless whole."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import parse_qs, urlsplit

from ledger.processors.contract import ReadFailed
from ledger.processors.parsing import text_at
from ledger.processors.paypal.api import DISPUTES_PATH, SEARCH_PATH, Api, object_in
from ledger.processors.paypal.objects import id_at, list_at

SEARCH_LAG = timedelta(hours=3)
# Each is a day inside PayPal's limit, since clocks differ.
_SEARCH_SPAN = timedelta(days=30)
_SEARCH_REACH = timedelta(days=3 * 365 - 1)
_DISPUTES_REACH = timedelta(days=179)
# The search has been known to fall further behind than it says. The deep pass covers what that hides.
_LONGEST_LAG = timedelta(days=2)
_SHORTEST_SPAN = timedelta(minutes=1)
_REFUND_CODE = "T1107"


def refund_rows(api: Api, since: datetime | None, until: datetime | None = None, **filters: str) -> Iterator[Any]:
    """The refunds that the account has paid, newest first, as they stood up to `SEARCH_LAG` ago. Ids can repeat."""
    now = datetime.now(UTC)
    start, end = max(since or now - _SEARCH_REACH, now - _SEARCH_REACH), min(until or now, now)
    while start <= end:
        for row in _search(api, max(start, end - _SEARCH_SPAN), end, filters)[::-1]:
            # The same code, on a credit, is a refund of something that the shop bought.
            if not text_at(row, "transaction_amount", "value")[:1].isdecimal():
                yield row
        end -= _SEARCH_SPAN


def dispute_ids(api: Api, *, capture: str = "", since: datetime | None = None) -> Iterator[str]:
    """Those that have changed since then. PayPal lists none that has been still for 180 days."""
    query: dict[str, str | int] = {"page_size": 50}
    if capture:
        query["disputed_transaction_id"] = capture
    elif since:
        reached = max(since, datetime.now(UTC) - _DISPUTES_REACH)
        query["update_time_after"] = f"{reached.astimezone(UTC):%Y-%m-%dT%H:%M:%S}.000Z"
    tokens: set[str] = set()
    with ReadFailed.if_unreadable():
        while True:
            page = object_in(api.get(DISPUTES_PATH, **query))
            # A page without disputes may have only its links.
            if not isinstance(page.get("items", page.get("links")), list):
                raise ValueError("not a list")
            yield from (id_at(each, "dispute_id") for each in page.get("items", ()))
            following = [each["href"] for each in list_at(page, "links") if each["rel"] == "next"]
            if not following:
                return
            # Only the token is taken from the link, so that ours goes to no address that a reply names.
            query["next_page_token"] = token = parse_qs(urlsplit(following[0]).query)["next_page_token"][0]
            if token in tokens:
                raise ValueError("the list does not advance")
            tokens.add(token)


def _search(api: Api, start: datetime, end: datetime, filters: dict[str, str]) -> list[Any]:
    """Oldest first. A span with more than PayPal will return is halved."""
    query = {
        "start_date": f"{start.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "end_date": f"{end.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "transaction_type": _REFUND_CODE,
        "balance_affecting_records_only": "N",  # Or it leaves out those that are pending or have failed.
        **filters,
    }
    rows: list[Any] = []
    number = pages = 1
    while number <= pages:
        reply = api.get(SEARCH_PATH, **query, page_size=500, page=number)
        if reply.status != 200:
            is_ahead = "start date is not available" in text_at(reply.json(), "message")
            if is_ahead and number == 1 and datetime.now(UTC) - start < _LONGEST_LAG:
                return []
            if text_at(reply.json(), "name") == "RESULTSET_TOO_LARGE" and end - start > _SHORTEST_SPAN:
                middle = start + (end - start) / 2
                return _search(api, start, middle, filters) + _search(api, middle, end, filters)
        page = object_in(reply)
        with ReadFailed.if_unreadable():
            found, pages = [each["transaction_info"] for each in page["transaction_details"]], int(page["total_pages"])
            if page.get("page", number) != number or (number < pages and not found):
                raise ValueError("the list does not advance")
        rows += found
        number += 1
    return rows
