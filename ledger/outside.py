"""Booking money that left a payment without one of our operations. The caller holds the order's lock.

The ledger records what happened even when it shouldn't have, so none of this is bound by the payment's balance.
"""

from collections import Counter
from collections.abc import Iterable
from uuid import UUID

from django.db.models import F, QuerySet
from django.utils import timezone

from ledger import entries, exceptions, history, prepared
from ledger.actors import Actor
from ledger.models import Entry, EntryKind, ExceptionKind, Operation, Origin, OutsideRefund, Payment, Source
from ledger.processors.contract import RefundReport, Status
from ledger.states import RELEASED, State
from ledger.ticks import tick

_EXCEPTIONS: dict[str, ExceptionKind] = {
    Origin.ELSEWHERE: ExceptionKind.MADE_ELSEWHERE,
    Origin.DUPLICATE: ExceptionKind.DUPLICATE,
    Origin.AFTER_RELEASE: ExceptionKind.AFTER_RELEASE,
}


def book(
    payment: Payment,
    report: RefundReport,
    *,
    known: OutsideRefund | None,
    origin: Origin,
    operation_id: UUID | None,
    actor: Actor,
    source: Source,
) -> OutsideRefund:
    """Book a refund that is new, or whose money has come back or left again."""
    refund = known or OutsideRefund(
        payment=payment,
        reference=report.reference,
        amount_minor=report.amount_minor,
        currency=report.currency,
        made_at=report.made_at,
    )
    if known is None or known.origin == Origin.HAND_OFF:
        may_be_a_hand_off = origin == Origin.ELSEWHERE and _claimed_hand_offs(payment).exists()
        refund.origin, refund.operation_id = Origin.PARKED if may_be_a_hand_off else origin, operation_id
    refund.is_live, refund.news_tick = report.status != Status.FAILED, tick()
    history.save(refund, actor=actor, reason=f"Reported as {report.status}")
    grew = rebook(payment, actor=actor, source=source, reference=refund.reference) > 0
    if refund.is_live and refund.origin == Origin.ELSEWHERE and not grew:
        # Approvals look for new entries, and this refund may be the very one that was approved.
        about = {"payment": payment, "kind": EntryKind.ABSORBED, "source": source, "reference": refund.reference}
        Entry(**about, **actor.columns()).save()
    _mark_operation(refund, actor)
    if not refund.is_live:
        exceptions.resolve_open(_EXCEPTIONS.values(), order_id=payment.order_id, subject=refund.reference, actor=actor)
    elif refund.origin != Origin.ELSEWHERE or _is_news(refund, grew):
        _report(refund, actor)
    return refund


def book_other_means(operation: Operation, *, reference: str, actor: Actor) -> None:
    """The customer got a failed refund some other way, which must use up its goods and its balance."""
    refund = OutsideRefund(
        payment=operation.payment,
        reference=f"{reference[:160]} ({operation.id})",
        origin=Origin.OTHER_MEANS,
        operation_id=operation.id,
        amount_minor=operation.amount_minor,
        currency=operation.currency,
        is_live=True,
        made_at=timezone.now(),
    )
    history.save(refund, actor=actor, reason="Paid by other means")
    _mark_operation(refund, actor)
    rebook(operation.payment, actor=actor, source=Source.PERSON, reference=reference)


def hand_over_to(operation: Operation, reference: str, *, actor: Actor, source: Source) -> None:
    """A refund that was booked as someone else's turns out to be this operation's. Take it off the outside books."""
    payment = operation.payment
    for refund in _booked_as(payment.id, reference):
        history.change(refund, actor=actor, reason="Confirmed", origin=Origin.HAND_OFF, operation_id=operation.id)
        operation.has_stray_refund = OutsideRefund.objects.bearing(operation.id).exists()
        rebook(payment, actor=actor, source=source, reference=reference)
        exceptions.resolve_open(_EXCEPTIONS.values(), order_id=payment.order_id, subject=reference, actor=actor)


@prepared.query
def _booked_as(payment_id: int, reference: str) -> QuerySet[OutsideRefund]:
    return OutsideRefund.objects.filter(payment_id=payment_id, reference=reference)[:1]


def unpark(payment: Payment, *, actor: Actor) -> None:
    """A hand-off has ended. With none left to confirm, whatever is still parked was made elsewhere after all."""
    if not _claimed_hand_offs(payment).exists():
        for refund in payment.outside_refunds.filter(origin=Origin.PARKED):
            history.change(refund, actor=actor, reason="Not a hand-off’s", origin=Origin.ELSEWHERE)
            if refund.is_live:
                _report(refund, actor)
    rebook(payment, actor=actor, source=Source.DESK)


def rebook(payment: Payment, *, actor: Actor, source: Source, reference: str = "") -> int:
    """Bring the payment's outside totals in line with its records, and return how much they grew."""
    live: Counter[str] = Counter()
    refunds = list(payment.outside_refunds.filter(currency=payment.order.currency))
    for refund in refunds:
        live[refund.origin] += refund.amount_minor if refund.is_live else 0
    opening = payment.opening_minor - sum(each.amount_minor for each in listed_but_failed(payment, refunds))
    # What a claimed hand-off has reserved already covers a parked refund.
    covered = sum(each.amount_minor for each in _claimed_hand_offs(payment)) if live[Origin.PARKED] else 0
    elsewhere = max(opening, live[Origin.ELSEWHERE] + max(0, live[Origin.PARKED] - covered))
    overpaid = payment.operations.filter(paid_minor__gt=F("amount_minor")).exclude(state__in=RELEASED)
    excess = sum(each.paid_minor - each.amount_minor for each in overpaid)
    excess += live[Origin.DUPLICATE] + live[Origin.AFTER_RELEASE] + live[Origin.MISMATCH]
    changes = {
        "elsewhere_minor": elsewhere + live[Origin.OTHER_MEANS] - payment.elsewhere_minor,
        "excess_minor": excess - payment.excess_minor,
    }
    kind = EntryKind.OPENING if source == Source.SHOP else EntryKind.OUTSIDE
    entries.post(payment, kind, changes, actor=actor, source=source, reference=reference)
    return sum(changes.values())


def listed_but_failed(payment: Payment, refunds: Iterable[OutsideRefund]) -> list[OutsideRefund]:
    """Of the payment's outside refunds, those that failed and that the shop's total still seems to count.

    Live refunds explain that total first, and a failed one that does not fit in the rest was never part of it.
    """
    theirs = [each for each in refunds if each.origin == Origin.ELSEWHERE and each.currency == payment.order.currency]
    unexplained_minor = payment.opening_minor - sum(each.amount_minor for each in theirs if each.is_live)
    counted = []
    for refund in theirs:
        if not refund.is_live and refund.amount_minor <= unexplained_minor:
            unexplained_minor -= refund.amount_minor
            counted.append(refund)
    return counted


def report_mismatch(
    operation: Operation, *, what: str, reference: str, paid_minor: int, paid_currency: str, actor: Actor
) -> None:
    exceptions.open_exception(
        ExceptionKind.MISMATCH,
        order=operation.order,
        subject=reference,
        amount_minor=operation.amount_minor,
        actor=actor,
        operation_id=operation.id,
        what=what,
        reference=reference,
        paid_minor=paid_minor,
        paid_currency=paid_currency,
    )


def _mark_operation(refund: OutsideRefund, actor: Actor) -> None:
    # One that went to another order's payment has not paid this customer.
    operation = refund.operation_id and refund.payment.order.operations.filter(pk=refund.operation_id).first()
    if operation:
        is_borne = OutsideRefund.objects.bearing(operation.id).exists()
        reason = "Another refund bears its id" if is_borne else "No other refund bears its id"
        if history.change(operation, actor=actor, reason=reason, has_stray_refund=is_borne):
            exceptions.follow_what_is_owed(operation, actor=actor)


def _claimed_hand_offs(payment: Payment) -> QuerySet[Operation]:
    return payment.operations.filter(is_hand_off=True, state__in=[State.SENDING, State.UNKNOWN])


def _is_news(refund: OutsideRefund, grew: bool) -> bool:
    """A refund that the shop told us of, or that is older than our record of the payment, is an opening balance."""
    if refund.currency != refund.payment.order.currency:
        return True  # It cannot be booked, so a person must see it.
    return grew and refund.made_at >= refund.payment.created_at.replace(microsecond=0)


def _report(refund: OutsideRefund, actor: Actor) -> None:
    if kind := _EXCEPTIONS.get(refund.origin):
        order = refund.payment.order
        exceptions.open_exception(
            kind,
            order=order,
            subject=refund.reference,
            amount_minor=refund.amount_minor if refund.currency == order.currency else 0,
            actor=actor,
            operation_id=refund.operation_id,
            reference=refund.reference,
            paid_minor=refund.amount_minor,
            paid_currency=refund.currency,
        )
