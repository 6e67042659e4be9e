"""Orders that the statements debit more than once, with what is at stake and the likely cause.

This only reads. It lists what finance should look at, and decides nothing about the books.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q, QuerySet

from ledger.books.counting.matching import count
from ledger.core.states import State
from ledger.models import Order, Shop
from refunds.finance.statements import booking, causes, judging
from refunds.finance.statements.causes import Cause, Debit
from refunds.finance.statements.forecasting import Forecast
from refunds.finance.statements.locating import spellings
from refunds.finance.statements.models import REFUND_KINDS, CallLog, Finding, Kind, LoggedCall, Row, Statement

_BATCH = 200
# By payment, the references of the refunds that the shop counts.
_Listed = dict[int, set[str]]


@dataclass(frozen=True)
class Duplicate:
    order: Order | None
    # The order's number, or for one that the desk does not have, what the statement calls it.
    name: str
    currency: str
    debits: list[Debit]

    @property
    def extras(self) -> list[Debit]:
        return [each for each in self.debits if each.cause]

    @property
    def at_stake_minor(self) -> int:
        return sum(each.row.amount_minor for each in self.extras)

    @property
    def causes(self) -> list[Cause]:
        return list(dict.fromkeys(each.cause for each in self.debits if each.cause))

    def as_json(self) -> dict[str, Any]:
        return {
            "order": self.name,
            "currency": self.currency,
            "at_stake_minor": self.at_stake_minor,
            "cause": self.causes[0].value,
            "debits": [each.as_json() for each in self.debits],
        }


def find(shop: Shop, *, statement: Statement | None = None, log: CallLog | None = None) -> list[Duplicate]:
    """The latest first. With a statement, only orders that it debits, though the other debit may be in another."""
    with_several = _refund_rows(shop).values("order").annotate(count=Count("*")).filter(count__gt=1)
    orders = (statement.rows.filter(kind=Kind.REFUND) if statement else with_several).values("order")
    groups = [ids for ids in _refund_rows_by_order(shop, orders).values() if len(ids) > 1]
    if statement:
        listed = set(statement.rows.filter(kind=Kind.REFUND).values_list("id", flat=True))
        groups = [ids for ids in groups if listed.intersection(ids)]
    return _among(groups, log, {}, {})


def find_with(shop: Shop, forecast: Forecast) -> list[Duplicate]:
    """As `find` would answer for a statement, had it been imported."""
    foreseen = {row.id: row for row in forecast.judged.values() if row.kind in REFUND_KINDS}
    groups = defaultdict(list)
    for subject, ids in _refund_rows_by_order(shop, {row.order_id for row in foreseen.values()}).items():
        groups[subject] = [each for each in ids if each not in forecast.judged]
    for row in foreseen.values():
        if subject := _subject(row.order_id, row.order_reference, row.payment_references, row.currency):
            groups[subject].append(row.id)
    listed = {row.id for row in forecast.rows.values() if row.kind == Kind.REFUND}
    wanted = [ids for ids in groups.values() if len(ids) > 1 and listed.intersection(ids)]
    return _among(wanted, None, foreseen, dict(forecast.listed_by_the_shop))


def at_stake(duplicates: Sequence[Duplicate]) -> dict[str, int]:
    sums: dict[str, int] = defaultdict(int)
    for each in duplicates:
        sums[each.currency] += each.at_stake_minor
    return dict(sorted(sums.items()))


def _refund_rows(shop: Shop) -> QuerySet[Row]:
    return Row.objects.filter(account__shop=shop, kind__in=REFUND_KINDS, is_reversed=False)


def _refund_rows_by_order(shop: Shop, orders: Iterable[Any]) -> dict[tuple[object, ...], list[int]]:
    """Of these orders, and of those that the desk does not have."""
    columns = ("id", "order_id", "order_reference", "payment_references", "currency")
    groups = defaultdict(list)
    for among in (Q(order__in=orders), Q(order=None, payment=None)):
        for row_id, *about in _refund_rows(shop).filter(among).values_list(*columns).iterator():
            if subject := _subject(*about):
                groups[subject].append(row_id)
    return dict(groups)


def _subject(order_id: int | None, order_reference: str, payments: list[str], currency: str) -> tuple[object, ...]:
    order = order_id or order_reference.removeprefix("#") or tuple(payments[-1:])
    return (order, currency) if order else ()


def _among(groups: list[list[int]], log: CallLog | None, foreseen: dict[int, Row], listed: _Listed) -> list[Duplicate]:
    found: list[Duplicate] = []
    for start in range(0, len(groups), _BATCH):
        batch = groups[start : start + _BATCH]
        wanted = Row.objects.filter(pk__in=[each for ids in batch for each in ids if each not in foreseen])
        related = wanted.select_related("account", "order", "payment__order", "operation__proposal")
        stored = {row.id: row for row in related.prefetch_related("payment__outside_refunds")}
        found += _in([[foreseen.get(each) or stored[each] for each in ids] for ids in batch], log, listed)
    return sorted(found, key=lambda each: (each.debits[-1].row.made_at, each.name), reverse=True)


def _in(groups: list[list[Row]], log: CallLog | None, listed: _Listed) -> Iterator[Duplicate]:
    debits_by_order = [_standing(rows) for rows in groups]
    causes.trace_runs([debit for debits in debits_by_order for debit in debits])
    calls = _calls_about([row for rows in groups for row in rows], log) if log else {}
    for debits in debits_by_order:
        if len(debits) < 2:
            continue
        about = {call.id: call for debit in debits for name in _names(debit.row) for call in calls.get(name, [])}
        causes.pair_with_calls(debits, sorted(about.values(), key=lambda call: (call.made_at, call.number)))
        _account_for(debits, listed)
        if any(each.cause for each in debits):
            row = debits[0].row
            name = row.order.number if row.order else row.order_reference or row.payment_references[0]
            yield Duplicate(row.order, name, row.currency, debits)


def _standing(rows: list[Row]) -> list[Debit]:
    """A refund that failed or came back took nothing, whether a statement or the processor itself said so."""
    by_payment = defaultdict(list)
    for row in rows:
        by_payment[row.account_id, row.payment_id].append(row)
    stories = [story for own in by_payment.values() for story in booking.stories(own)]
    # One file may have been imported to two accounts. Its debit left once, and the row that was placed knows most.
    stories.sort(key=lambda story: story[0].payment_id is not None)
    latest = {(story[0].reference, story[0].made_at, story[0].amount_minor): story[-1] for story in stories}.values()
    gone = (Finding.CAME_BACK, Finding.FAILED_ELSEWHERE)
    live = [row for row in latest if row.kind == Kind.REFUND and row.finding not in gone and not _has_failed(row)]
    return [Debit(row) for row in sorted(live, key=lambda row: (row.made_at, row.id))]


def _has_failed(row: Row) -> bool:
    outside = row.payment.outside_refunds.all() if row.payment and not row.operation else []
    came_back = (
        row.operation is not None and row.operation.state == State.RETURNED and not row.operation.has_stray_refund
    )
    return came_back or any(each.reference == row.reference and not each.is_live for each in outside)


def _account_for(debits: list[Debit], listed: _Listed) -> None:
    """Give a cause to each debit that has no reason of its own to be there."""
    seen: set[object] = set()
    accounted = []
    for debit in debits:
        if (reason := _own_reason(debit, debits, listed)) and reason not in seen:
            seen.add(reason)
            accounted.append(debit)
    # With no reason on record for any, the first that was approved here, or else the first, is the one that was meant.
    accounted = accounted or [next((each for each in debits if each.row.operation), debits[0])]
    for debit in debits:
        if debit in accounted:
            continue
        if not any(_are_linked(debit, other) for other in accounted):
            debit.cause = causes.cause_of(debit, accounted)
        accounted.append(debit)


def _own_reason(debit: Debit, debits: list[Debit], listed: _Listed) -> object:
    row = debit.row
    if row.operation and row.finding != Finding.AFTER_RELEASE:
        # The ledger never gives one return, unit or shipping charge to two refunds.
        goods = row.operation.goods
        return row.operation.id if goods.return_ref or goods.units or goods.shipping_minor else None
    # A shop counts whatever was paid, meant or not. So where the log tells who asked, the log decides.
    if debit.call:
        return debit.call.return_reference
    if row.payment is None or any(each.call and causes.could_be_resent(debit, each) for each in debits):
        return None
    if row.payment.id not in listed:
        listed[row.payment.id] = judging.listed_by_the_shop(count(row.payment.order))
    return row.id if row.reference in listed[row.payment.id] else None


def _are_linked(one: Debit, other: Debit) -> bool:
    """One refund, to two payments."""
    first, second = one.row.operation, other.row.operation
    return bool(first and second and first.group == second.group and first.payment_id != second.payment_id)


def _names(row: Row) -> set[str]:
    known = [row.payment.reference if row.payment else "", *spellings(row.order.number if row.order else "")]
    return {row.reference, *row.payment_references, *spellings(row.order_reference), *known} - {""}


def _calls_about(rows: list[Row], log: CallLog) -> dict[str, list[LoggedCall]]:
    names = {name for row in rows for name in _names(row)}
    about = Q(order_reference__in=names) | Q(payment_reference__in=names) | Q(refund_reference__in=names)
    calls = defaultdict(list)
    for call in log.calls.filter(about):
        for name in (call.order_reference, call.payment_reference, call.refund_reference):
            calls[name].append(call)
    return dict(calls)
