"""Asking a processor what it holds, and booking whatever is new. Call these with no transaction open.

Each raises `ReadFailed` when it gets no complete answer. Finding nothing releases nothing.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import TypeVar

from django.utils import timezone

from ledger.accounts import budget
from ledger.accounts.connecting import note_skipped_rows
from ledger.core.actors import WORKER, Actor
from ledger.core.terms import ShopTerms
from ledger.core.timings import pace, scaled
from ledger.db.observations import next_observation
from ledger.models import Account, Dispute, Operation, Order, Origin, OutsideRefund, Payment, Source
from ledger.orders import sources
from ledger.processors.contract import (
    Adapter,
    DisputeReport,
    Endpoint,
    PaymentReport,
    PaymentSummary,
    ReadFailed,
    RefundReport,
    Status,
)
from ledger.processors.registry import adapter_for, guarantees_for, guarantees_of
from ledger.processors.shops import orders_of
from ledger.settlement import signed_events
from ledger.settlement.disputes import book_dispute
from ledger.settlement.settling import Settled, settle, would_change

# Stripe can fail a refund 30 days after it succeeded, and a dispute can stay open for months.
DEEP_PASS_REFUND_AGE = timedelta(days=45)
DEEP_PASS_DISPUTE_AGE = timedelta(days=365)
# Lists can lag, and clocks differ.
_PASS_OVERLAP = timedelta(seconds=5)
_BATCH = 100

Report = TypeVar("Report")


class RateLimited(ReadFailed):
    """The account's budget had no turn for it, or the processor turned it away as one request too many."""


@dataclass(frozen=True)
class Summarised:
    summary: PaymentSummary
    asked_at: int


def read_payment(
    payment: Payment, *, source: Source = Source.LOOK_UP, actor: Actor = WORKER, seen: Summarised | None = None
) -> set[Settled]:
    """Book the payment's refunds and disputes, listing only what `seen` leaves open.

    Where the processor cannot be asked, its stored events stand in.
    """
    account = payment.account
    if not guarantees_of(account).can_look_up:
        if not account.is_manual:
            signed_events.catch_up(payment)
        return set()
    asked_at = seen.asked_at if seen else next_observation()
    if (refunds := seen.summary.refunds if seen else None) is None:
        with _asking(account, Endpoint.REFUNDS) as adapter:
            refunds = list(adapter.refunds(payment=payment.reference))
    # Oldest first, so that of two refunds with one id, the later is the duplicate.
    results = _book_refunds(account, refunds[::-1], source, actor, asked_at)
    if seen and not (seen.summary.may_be_disputed or payment.disputed_minor):
        return results
    with _asking(account, Endpoint.DISPUTES) as adapter:
        disputes = list(adapter.disputes(payment=payment.reference))
    return results | _book_disputes(account, disputes, source, actor, asked_at)


def fetch_summary(payment: Payment) -> Summarised | None:
    """None where the processor has to be asked for each thing by itself."""
    if not guarantees_of(payment.account).has_summary:
        return None
    with _asking(payment.account, Endpoint.PAYMENT) as adapter:
        asked_at = next_observation()
        summary = adapter.summary(payment.reference)
    return Summarised(summary, asked_at) if summary else None


def read_order(order: Order) -> None:
    """If it is read from the shop itself."""
    if order.source:
        with _turn(order.source, Endpoint.ORDERS):
            sources.refresh(order.source, order.source_reference)


def read_order_since(account: Account, reference: str, *, since: datetime) -> None:
    """One change brings several webhooks, and one read answers all that had come by then."""
    known = Order.objects.filter(source=account, source_reference=reference).first()
    if not (known and (facts := sources.facts_of(known)) and facts.asked_at > since):
        take_spare_turn(account)
        sources.refresh(account, reference)


def take_spare_turn(account: Account) -> None:
    """For a read that no refund is waiting for, and that must leave them the last of the budget."""
    with _asking(account, Endpoint.ORDERS) as adapter:
        if adapter.is_short_of_budget():
            raise RateLimited("rate_limited")


def fetch_quote(order: Order, terms: ShopTerms) -> int:
    assert order.source is not None
    with _asking(order.source, Endpoint.ORDERS) as adapter:
        return orders_of(adapter).quote(order.source_reference, terms, order.currency)


def fetch_payment(payment: Payment) -> PaymentReport | None:
    with _asking(payment.account, Endpoint.PAYMENT) as adapter:
        return adapter.payment(payment.reference)


def read_refund(account: Account, reference: str, *, source: Source, actor: Actor) -> Settled | None:
    """None if the processor knows no such refund."""
    report, asked_at = fetch_refund(account, reference)
    return settle(account, report, source=source, actor=actor, asked_at=asked_at) if report else None


def fetch_refund(account: Account, reference: str) -> tuple[RefundReport | None, int]:
    with _asking(account, Endpoint.REFUND) as adapter:
        asked_at = next_observation()
        return adapter.refund(reference), asked_at


def look_up(operation: Operation) -> None:
    if not guarantees_for(operation).can_look_up:
        read_payment(operation.payment)
        return
    started = timezone.now()
    if operation.reference:
        read_refund(operation.account, operation.reference, source=Source.LOOK_UP, actor=WORKER)
    else:
        read_payment(operation.payment)
    Operation.objects.filter(pk=operation.pk).update(checked_at=started)


def read_account(account: Account, *, deep: bool | None = None, since: datetime | None = None) -> None:
    """The safety net under webhooks: what is new since the last pass or, now and then, all that could still change."""
    if not guarantees_of(account).can_look_up:
        return
    started, last = timezone.now(), account.passed_at
    if deep is None:
        since_deep = started - (account.deep_passed_at or account.created_at)
        deep = since_deep >= timedelta(seconds=pace().deep_pass_seconds)

    def claim() -> None:
        """At the start and after each batch, so that a deep pass that fails or takes hours is not joined by another."""
        if deep:
            Account.objects.filter(pk=account.pk).update(deep_passed_at=timezone.now())

    claim()
    # After a long stop, the last pass lies further back than a deep one reaches.
    recent = (since or last or account.created_at) - _PASS_OVERLAP
    lag = guarantees_of(account).account_list_lag
    refunds_since = (min(recent, started - DEEP_PASS_REFUND_AGE) if deep else recent) - scaled(lag, mode=account.mode)
    disputes_since = min(recent, started - DEEP_PASS_DISPUTE_AGE) if deep else recent
    adapter, asked_at = adapter_for(account), next_observation()
    for refunds in _paced(account, Endpoint.REFUNDS, adapter.refunds(since=refunds_since)):
        refunds.sort(key=lambda refund: refund.made_at, reverse=True)  # Not every processor promises an order.
        if lag:
            _book_lagging_refunds(account, refunds[::-1])
        else:
            _book_refunds(account, refunds[::-1], Source.LOOK_UP, WORKER, asked_at)
        claim()
    for disputes in _paced(account, Endpoint.DISPUTES, adapter.disputes(since=disputes_since)):
        _book_disputes(account, disputes, Source.LOOK_UP, WORKER, asked_at)
        claim()
    note_skipped_rows(account, adapter.skipped)
    Account.objects.filter(pk=account.pk).update(passed_at=started)


@contextmanager
def _asking(account: Account, endpoint: Endpoint) -> Iterator[Adapter]:
    with _turn(account, endpoint):
        yield adapter_for(account)


@contextmanager
def _turn(account: Account, endpoint: Endpoint) -> Iterator[None]:
    if not budget.wait_for_turn(account, endpoint):
        raise RateLimited("rate_limited")
    try:
        yield
    except ReadFailed as error:
        if error.is_throttled or error.is_outage:
            budget.back_off(account, endpoint)
        if error.is_throttled:
            raise RateLimited(str(error)) from None
        raise


def _paced(account: Account, endpoint: Endpoint, reports: Iterator[Report]) -> Iterator[list[Report]]:
    while True:
        with _turn(account, endpoint):
            batch = list(islice(reports, _BATCH))
        yield batch
        if len(batch) < _BATCH:
            return


def _book_refunds(
    account: Account, reports: list[RefundReport], source: Source, actor: Actor, asked_at: int
) -> set[Settled]:
    return {settle(account, each, source=source, actor=actor, asked_at=asked_at) for each in _changed(account, reports)}


def _book_lagging_refunds(account: Account, rows: list[RefundReport]) -> None:
    """A row may be older than what the books know, and would undo it. So the refund itself is read."""
    for row in {each.reference: each for each in _changed(account, rows)}.values():
        if read_refund(account, row.reference, source=Source.LOOK_UP, actor=WORKER) is None:
            # Only the list shows it. As the oldest of observations, it can be the first word and no later one.
            settle(account, row, source=Source.LOOK_UP, actor=WORKER, asked_at=0)


def _changed(account: Account, reports: list[RefundReport]) -> list[RefundReport]:
    """Most of any list is known already, and is passed over without taking a lock."""
    if not reports:
        return []
    references = [report.reference for report in reports]
    operations = Operation.objects.filter(account=account, reference__in=references)
    ours = {each.reference: each for each in operations.only("reference", "state", "bank_reference", "failure_code")}
    booked = OutsideRefund.objects.filter(payment__account=account, reference__in=references)
    outside = dict(booked.exclude(origin=Origin.HAND_OFF).values_list("reference", "is_live"))
    named = [reference for report in reports for reference in report.payment_references]
    payments = set(account.payments.filter(reference__in=named).values_list("reference", flat=True))

    def is_new(report: RefundReport) -> bool:
        if report.reference in outside:
            return outside[report.reference] != (report.status != Status.FAILED)
        if report.reference in ours:
            return would_change(ours[report.reference], report)
        return bool(report.operation_id or payments.intersection(report.payment_references))

    return list(filter(is_new, reports))


def _book_disputes(
    account: Account, reports: Iterable[DisputeReport], source: Source, actor: Actor, asked_at: int
) -> set[Settled]:
    if not (reports := list(reports)):
        return set()
    booked = Dispute.objects.filter(payment__account=account, reference__in=[each.reference for each in reports])
    known = set(booked.values_list("reference", "status", "amount_minor"))
    changed = [each for each in reports if (each.reference, each.status, each.amount_minor) not in known]
    return {book_dispute(account, each, source=source, actor=actor, asked_at=asked_at) for each in changed}
