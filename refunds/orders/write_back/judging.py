"""Where a refund stands in the shop's books, by the last read of them. This changes nothing."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from ledger.books.counting.matching import Count, count
from ledger.books.counting.questions import doubts_about
from ledger.books.counting.refunds import Maker, Refund
from ledger.core.states import RELEASED, State
from ledger.core.timings import pace, scaled
from ledger.models import Feed, Operation, Order, ShopReport
from ledger.orders.sources import facts_of
from ledger.processors.shop_books import Bookkeeper, Books
from refunds.orders.write_back.models import Standing, WriteBack

# Stripe retries an event for three days. A row that someone added sooner could yet be doubled by the plugin.
PLUGIN_WAIT = timedelta(days=3, hours=1)
# For a person who has paid by hand to record it, and for a shop that cannot be reached to come back.
PATIENCE = timedelta(days=1)
MOST_POSTS = 3
# PHP may finish a request whose caller has given up. Five leases are longer than hosts let a script run.
_QUIET_LEASES = 5


@dataclass(frozen=True)
class Judgement:
    standing: Standing
    rows: list[str]
    as_of: datetime


def judge(write_back: WriteBack, order: Order) -> Judgement:
    operation, facts = write_back.operation, facts_of(order)
    assert facts is not None and facts.books is not None
    counted = count(order)
    refund = counted.reported_in(operation)
    rows = _rows_of(refund, facts.books) if refund else []

    def verdict(standing: Standing, about: list[str] = rows) -> Judgement:
        return Judgement(standing, about, facts.asked_at)

    if operation.state in RELEASED and not operation.was_paid_anyway:
        return verdict(Standing.STALE if rows else Standing.ABSENT)
    if len(rows) > 1:
        # The task keeps the first.
        mistyped = {each.id for each in facts.books.rows if each.amount_minor != operation.paid_minor}
        return verdict(Standing.DOUBLED, sorted(rows, key=lambda each: each in mistyped))
    named = [each for each in facts.books.rows if refund and each.reference in refund.references]
    if any(each.amount_minor != operation.paid_minor for each in named):
        return verdict(Standing.WRONG)
    if rows or (refund and _is_in_a_total(refund, facts.books)):
        return verdict(Standing.RECORDED)
    if refund is None or operation.state != State.SUCCEEDED:
        return verdict(Standing.ABSENT)
    if alike := _look_alikes(counted, refund, facts.books):
        return verdict(Standing.UNSURE, alike)
    return verdict(_without_a_row(write_back, order, facts.books, facts.asked_at))


def is_the_desks(operation: Operation, books: Books) -> bool:
    """Only if that was so when it was approved too. Whoever pays a hand-off may press the shop's own button."""
    return books.keeper == Bookkeeper.DESK and bool(operation.terms.get("in_shop")) and not operation.is_hand_off


def may_post_again(posted_at: datetime | None, *, as_of: datetime) -> bool:
    """`as_of` is when the read began that found nothing."""
    return posted_at is None or as_of > quiet_until(posted_at)


def quiet_until(posted_at: datetime) -> datetime:
    return posted_at + _QUIET_LEASES * pace().lease


def awaited_until(write_back: WriteBack, order: Order) -> datetime:
    assert order.source is not None
    wait = PATIENCE if write_back.operation.account.is_manual else PLUGIN_WAIT
    return (write_back.operation.succeeded_at or write_back.created_at) + scaled(wait, mode=order.source.mode)


def _without_a_row(write_back: WriteBack, order: Order, books: Books, as_of: datetime) -> Standing:
    if write_back.recorded_at:
        return Standing.MISSING if as_of > write_back.recorded_at else Standing.RECORDED
    if not is_the_desks(write_back.operation, books):
        return Standing.MISSING if as_of > awaited_until(write_back, order) else Standing.AWAITED
    has_given_up = write_back.row_posts >= MOST_POSTS and may_post_again(write_back.row_posted_at, as_of=as_of)
    return Standing.MISSING if has_given_up else Standing.TO_RECORD


def _rows_of(refund: Refund, books: Books) -> list[str]:
    """Those that name it now, or did once, or that a supervisor has ruled to be it."""
    linked = {each.ref for each in _shops_reports(refund) if each.kind == ShopReport.Kind.REFUND}
    return [each.id for each in books.rows if each.reference in refund.references or each.id in linked]


def _is_in_a_total(refund: Refund, books: Books) -> bool:
    """A manual payment's rows are read as their sum, which keeps those that were deleted."""
    amounts = [each.amount_minor for each in books.rows]
    is_still_there = refund.amount_minor in amounts or sum(amounts) >= sum(books.amounts_seen.values())
    return is_still_there and any(each.kind == ShopReport.Kind.TOTAL for each in _shops_reports(refund))


def _shops_reports(refund: Refund) -> list[ShopReport]:
    return [each.row for each in refund.reports if isinstance(each.row, ShopReport) and each.row.feed == Feed.API]


def _look_alikes(counted: Count, refund: Refund, books: Books) -> list[str]:
    """Rows of the same amount that name no refund, and that nobody has ruled on."""
    theirs = [each for each in counted.standing if each.maker == Maker.SHOP and refund in doubts_about(counted, each)]
    doubted = {reference for each in theirs for reference in each.references}
    unmarked = [each for each in books.rows if not each.reference and each.amount_minor == refund.amount_minor]
    return [each.id for each in unmarked if each.id in doubted]
