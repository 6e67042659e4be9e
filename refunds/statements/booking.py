"""Giving the ledger what a payment's rows say of its refunds and disputes, unless it has heard something newer.

A statement is days old when it arrives, and several may arrive in any order. So each refund is judged by its latest
row in all of them, and that row against the time of the ledger's own news. The caller holds the order's lock.
"""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

from django.db.models import Max

from ledger.actors import Actor
from ledger.disputes import book_dispute
from ledger.models import Operation, OutsideRefund, Payment, Source
from ledger.processors.contract import DisputeReport, DisputeStatus, RefundReport, Status
from ledger.processors.registry import guarantees_of
from ledger.settling import settle
from ledger.states import State
from ledger.ticks import tick
from refunds.statements.layouts.adyen import MAY_BE_REPAIRED
from refunds.statements.models import REFUND_KINDS, Kind, Row


def stories(rows: Sequence[Row]) -> list[list[Row]]:
    """Each refund's rows, oldest first. The refunds are in that order too, so the later of two is the duplicate."""
    ordered = sorted(rows, key=lambda row: (row.reference, row.made_at, row.kind != Kind.REFUND))
    refunds = groupby((row for row in ordered if row.kind in REFUND_KINDS), key=lambda row: row.reference)
    return sorted((list(story) for _reference, story in refunds), key=lambda story: (story[0].made_at, story[0].id))


def operation_with(row: Row, operations: Sequence[Operation]) -> Operation | None:
    """Someone who paid a hand-off may have recorded the bank's reference, and not the processor's."""
    known_as = {row.reference, row.bank_reference} - {""}
    return next((each for each in operations if each.reference in known_as), None)


def lacks_customer_amount(row: Row, payment: Payment) -> bool:
    return not row.has_customer_amount and row.currency != payment.order.currency


def book_refund(payment: Payment, story: list[Row], *, actor: Actor) -> None:
    last = story[-1]
    if lacks_customer_amount(last, payment):
        return
    operations = list(payment.operations.all())
    borne_id = next((row.borne_id for row in story if row.borne_id), None)
    operation = operation_with(story[0], operations)
    known = payment.outside_refunds.filter(reference=last.reference).first()
    is_first_word = any(each.id == borne_id and not each.reference for each in operations)

    def tell(row: Row, status: Status) -> None:
        report = RefundReport(
            reference=operation.reference if operation else row.reference,
            payment_references=(payment.reference,),
            amount_minor=row.amount_minor,
            currency=row.currency,
            status=status,
            mode=payment.account.mode,
            made_at=story[0].made_at,
            operation_id=borne_id,
            bank_reference=row.bank_reference,
            code="" if status == Status.SUCCEEDED else row.type,
        )
        settle(payment.account, report, source=Source.STATEMENT, actor=actor, on=payment)

    if operation:
        if _is_news_of_ours(story, operation):
            tell(last, _status(last))
    elif known:
        if _is_news_of_theirs(story, known):
            tell(last, _status(last))
    else:
        # The ledger keeps no failed refund that it never saw paid, and the shop may still be counting this one.
        is_ours = is_first_word or any(each.id == borne_id for each in operations)
        if last.kind == Kind.REFUND_FAILURE and not is_ours and (payment.opening_minor or len(story) > 1):
            tell(story[0], Status.SUCCEEDED)
        tell(last, _status(last))


def book_disputes(payment: Payment, rows: Sequence[Row], *, actor: Actor) -> None:
    """A debit says that a dispute is there, and not how it ends. Only its reversal frees the money."""
    about_disputes = [row for row in rows if row.kind in (Kind.DISPUTE, Kind.DISPUTE_REVERSAL)]
    latest: dict[str, Row] = {}
    debited: set[str] = set()
    for row in sorted(about_disputes, key=lambda row: (row.made_at, row.kind != Kind.DISPUTE)):
        reference = row.reference
        if row.kind == Kind.DISPUTE:
            debited.add(reference)
        elif reference not in debited and len(debited) == 1:
            (reference,) = debited  # A reversal may have a reference of its own.
        latest[reference] = row
    known = {each.reference: each for each in payment.disputes.all()} if latest else {}
    for reference, row in latest.items():
        dispute, status = known.get(reference), DisputeStatus.OPEN if row.kind == Kind.DISPUTE else DisputeStatus.WON
        if dispute is None and status == DisputeStatus.WON:
            continue
        if dispute and not _is_news_of_dispute(row, about_disputes, dispute.status, _heard_at(payment, reference)):
            continue
        amount_minor, currency = row.amount_minor, row.currency
        if dispute:
            amount_minor, currency = dispute.amount_minor, payment.order.currency
        report = DisputeReport(reference, (payment.reference,), amount_minor, currency, status)
        book_dispute(payment.account, report, source=Source.STATEMENT, actor=actor, asked_at=tick(), on=payment)


def _status(row: Row) -> Status:
    if row.kind == Kind.REFUND:
        return Status.SUCCEEDED
    return Status.IN_REPAIR if row.type == MAY_BE_REPAIRED else Status.FAILED


def _is_news_of_ours(story: list[Row], operation: Operation) -> bool:
    last, payment = story[-1], operation.payment
    heard_at = _heard_at(payment, operation.reference)
    if last.kind == Kind.REFUND_FAILURE:
        # When the desk booked a success says nothing of when it happened, so only the processor's own time can tell.
        return heard_at is None or heard_at <= last.made_at
    if operation.state == State.SUCCEEDED:
        return not operation.bank_reference and bool(last.bank_reference)
    if operation.state == State.PENDING and not operation.succeeded_at:
        # Stripe debits a refund that is still pending, and says when asked whether it is done.
        return not guarantees_of(payment.account).can_look_up
    if operation.state_source == Source.STATEMENT:
        return _left_again(story) and (heard_at is None or heard_at < last.made_at)
    return last.made_at > (heard_at or operation.state_at)


def _is_news_of_theirs(story: list[Row], known: OutsideRefund) -> bool:
    last, heard_at = story[-1], _heard_at(known.payment, known.reference)
    if heard_at and heard_at > last.made_at:
        return False
    if last.kind == Kind.REFUND_FAILURE:
        return known.is_live
    return not known.is_live and _left_again(story) and not guarantees_of(known.payment.account).can_look_up


def _is_news_of_dispute(row: Row, rows: list[Row], status: str, heard_at: datetime | None) -> bool:
    if heard_at and heard_at > row.made_at:
        return False
    if row.kind == Kind.DISPUTE_REVERSAL:
        return status != DisputeStatus.WON
    was_reversed = any(each.kind == Kind.DISPUTE_REVERSAL for each in rows)
    return status == DisputeStatus.WON and was_reversed


def _left_again(story: list[Row]) -> bool:
    return any(row.kind == Kind.REFUND_FAILURE for row in story[:-1])


def _heard_at(payment: Payment, reference: str) -> datetime | None:
    """When the latest thing happened that the processor's own events have told of this refund or dispute."""
    events = payment.account.webhooks.filter(
        happened_at__isnull=False, payment_references__contains=[payment.reference], report__reference=reference
    )
    latest: datetime | None = events.aggregate(latest=Max("happened_at"))["latest"]
    return latest
