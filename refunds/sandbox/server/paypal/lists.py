"""PayPal's two lists: the transaction search, which lags, and disputes."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import urlencode

from refunds.sandbox.server.books import Books, NotFound, Page, Refund
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.front import Refused
from refunds.sandbox.server.paypal import objects, params
from refunds.sandbox.server.paypal.errors import error, refused
from refunds.sandbox.server.switches import Switches

_DAY_SECONDS = 24 * 3600
_MOST_RESULTS = 10_000
_EVERY_REFUND = {"transaction_type": "T1107", "balance_affecting_records_only": "N"}
_STATUSES = {"COMPLETED": "S", "PENDING": "P", "FAILED": "D", "CANCELLED": "D"}


def search(books: Books, query: Mapping[str, str], switches: Switches) -> Json:
    """The account as it stood when the search was last refreshed."""
    start, end = params.unix_time(query, "start_date"), params.unix_time(query, "end_date")
    size = params.integer(query, "page_size", default=100, most=500)
    page = params.integer(query, "page", default=1, most=2**31 - 1)
    if not 0 <= end - start <= 31 * _DAY_SECONDS or start < time.time() - 3 * 365 * _DAY_SECONDS:
        raise refused(400, "INVALID_PARAMETER_VALUE")
    refreshed = int(time.time() - switches.search_lag_seconds)
    if start > refreshed:
        raise Refused(error(404, name="INVALID_REQUEST", message="Data for the given start date is not available."))
    end, first = min(end, refreshed), (page - 1) * size
    if "transaction_id" not in query and _EVERY_REFUND.items() <= query.items():
        # Each refund then has as many rows as the next, so a page is found without making those before it.
        copies = 2 if switches.search_repeats_rows else 1
        total, (skip, first) = copies * books.count_listed(start, end), divmod(first, copies)
        wanted = Page(size, created_from=start, created_to=end, skip=skip, oldest_first=True)
        rows = _rows(books, query, wanted, refreshed, switches)
    else:
        wanted = Page(_MOST_RESULTS + 1, created_from=start, created_to=end, oldest_first=True)
        rows = _rows(books, query, wanted, refreshed, switches)
        total = len(rows)
    if total > _MOST_RESULTS:
        raise Refused(error(400, name="RESULTSET_TOO_LARGE", message="The result set is too large."))
    return {
        "transaction_details": [{"transaction_info": each} for each in rows[first : first + size]],
        "last_refreshed_datetime": objects.moment(refreshed),
        "page": page,
        "total_items": total,
        "total_pages": math.ceil(total / size),
    }


def disputes(books: Books, query: Mapping[str, str]) -> Json:
    if {"start_time", "disputed_transaction_id"} <= query.keys():
        raise refused(400, "INVALID_PARAMETER_VALUE")
    times = {
        name: params.unix_time(query, name, r"\.\d{3}Z") for name in {"start_time", "update_time_after"} & query.keys()
    }
    if any(each < time.time() - 180 * _DAY_SECONDS for each in times.values()):
        raise refused(400, "INVALID_PARAMETER_VALUE")
    page = Page(
        limit=params.integer(query, "page_size", default=10, most=50),
        payment=query.get("disputed_transaction_id"),
        created_from=times.get("start_time", 0),
        older_than=query.get("next_page_token"),
    )
    found, has_more = books.list_disputes(page, changed_from=times.get("update_time_after", 0))
    links = [objects.link("self", f"/v1/customer/disputes?{urlencode(query)}")]
    if has_more:
        following = urlencode({**query, "next_page_token": found[-1].token})
        links.append(objects.link("next", f"/v1/customer/disputes?{following}"))
    return objects.present(items=[objects.dispute_summary(each) for each in found] or None, links=links)


def _rows(books: Books, query: Mapping[str, str], page: Page, refreshed: int, switches: Switches) -> list[Json]:
    wanted, kind = query.get("transaction_id"), query.get("transaction_type")
    try:
        refunds, _ = books.list_refunds(replace(page, payment=books.refund(wanted).payment) if wanted else page)
    except NotFound:
        refunds = []
    rows = [_refund_row(_as_of(each, refreshed), switches) for each in refunds if wanted in (None, each.token)]
    if kind != "T1107":
        rows += [
            _row(each.reference, "T0006", "S", objects.money(each.captured or 0, each.currency), at)
            for each, at in books.captures()
            if page.created_from <= at <= page.created_to and wanted in (None, each.reference)
        ]
    if query.get("balance_affecting_records_only", "Y") == "Y":
        rows = [row for row in rows if row["transaction_status"] == "S"]
    elif switches.search_repeats_rows:
        rows = [copy for row in rows for copy in (row | {"transaction_status": "P"}, row)]
    rows = [row for row in rows if kind in (None, row["transaction_event_code"])]
    return sorted(rows, key=lambda row: row["transaction_initiation_date"])


def _as_of(refund: Refund, refreshed: int) -> Refund:
    if refund.changed <= refreshed:
        return refund
    return replace(refund, status="succeeded" if refund.times_paid and refund.status != "succeeded" else "pending")


def _refund_row(refund: Refund, switches: Switches) -> Json:
    status, amount = _STATUSES[objects.STATUSES[refund.status]], objects.money(-refund.amount, refund.currency)
    return _row(refund.token, "T1107", status, amount, refund.created) | objects.present(
        paypal_reference_id=refund.payment,
        paypal_reference_id_type="TXN",
        invoice_id=refund.reference,
        custom_field=objects.custom_id(refund, switches),
    )


def _row(identifier: str, code: str, status: str, amount: Json, at: int) -> Json:
    return {
        "transaction_id": identifier,
        "transaction_event_code": code,
        "transaction_initiation_date": objects.moment(at),
        "transaction_amount": amount,
        "transaction_status": status,
    }
