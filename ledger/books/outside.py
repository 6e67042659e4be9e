"""Booking money that left a payment without one of our operations.

The ledger records what happened even when it shouldn't have, so none of this is bound by the payment's balance.
"""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from ledger.books import entries, exceptions
from ledger.books.counting import rulings
from ledger.books.counting.booking import awaits_its_refund, follow_strays, recount
from ledger.books.counting.refunds import key_of
from ledger.books.locking import LockedOrder, also_lock
from ledger.core.actors import Actor
from ledger.core.states import RELEASED
from ledger.db import history
from ledger.db.observations import next_observation
from ledger.models import EntryKind, ExceptionKind, Note, Operation, Origin, OutsideRefund, Payment, Ruling, Source
from ledger.models.operations import IS_STORE_CREDIT
from ledger.processors.contract import RefundReport, Status

# Paid in our name, beyond what was approved.
_EXCESS = (Origin.DUPLICATE, Origin.AFTER_RELEASE, Origin.MISMATCH)
_EXCEPTIONS: dict[str, ExceptionKind] = {
    Origin.DUPLICATE: ExceptionKind.DUPLICATE,
    Origin.AFTER_RELEASE: ExceptionKind.AFTER_RELEASE,
}


def book(
    order: LockedOrder,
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
    order = also_lock(order, payment.order_id)
    refund = known or OutsideRefund(
        payment=payment,
        reference=report.reference,
        amount_minor=report.amount_minor,
        currency=report.currency,
        made_at=report.made_at,
        is_store_credit=report.is_store_credit or None,
    )
    if known is None or known.origin == Origin.HAND_OFF:
        may_be_a_hand_off = origin == Origin.ELSEWHERE and _has_claimed_hand_off(payment)
        refund.origin, refund.operation_id = Origin.PARKED if may_be_a_hand_off else origin, operation_id
    is_live = report.status != Status.FAILED
    # A statement may show a refund's failure before any shows the refund, and so date it too late.
    refund.is_live, refund.made_at, refund.news_tick = is_live, min(refund.made_at, report.made_at), next_observation()
    history.save(refund, actor=actor, reason=f"Reported as {report.status}")
    if known and is_live:
        rulings.reinstate(order, key_of(refund), actor=actor)
    rebook(order, payment, actor=actor, source=source, about=refund)
    _mark_operation(order, refund, actor)
    if not is_live:
        exceptions.resolve_open(order, _EXCEPTIONS.values(), subject=refund.reference, actor=actor)
    else:
        _report(order, refund, actor)
    return refund


def payment_for_credit(report: RefundReport, named: Iterable[Payment]) -> Payment | None:
    """Where it is booked already, else where a person is issuing some, else the payment that it names first."""

    def rank(payment: Payment) -> tuple[bool, bool, int]:
        is_booked = payment.outside_refunds.filter(reference=report.reference).exists()
        is_awaited = any(map(awaits_its_refund, payment.operations.filter(IS_STORE_CREDIT)))
        return not is_booked, not is_awaited, report.payment_references.index(payment.reference)

    return min(named, key=rank, default=None)


def take_back(
    order: LockedOrder, refund: OutsideRefund, *, actor: Actor, source: Source, note: Note | None = None
) -> None:
    """It was booked here by mistake, so it stops counting and nobody is owed it. A later report books it afresh."""
    payment = refund.payment
    order = also_lock(order, payment.order_id)
    history.change(refund, actor=actor, reason="Booked by mistake", is_live=False)
    rulings.record(order, Ruling.Verdict.STRUCK_OUT, key_of(refund), actor=actor, note=note)
    rebook(order, payment, actor=actor, source=source, about=refund)
    _mark_operation(order, refund, actor)
    exceptions.resolve_open(order, _EXCEPTIONS.values(), subject=refund.reference, actor=actor)


def book_other_means(
    order: LockedOrder, operation: Operation, *, reference: str = "", same_as: str = "", actor: Actor
) -> None:
    """The customer got a failed refund some other way, which must use up its goods and its balance.

    If that was a refund which the desk knows, by this reference or by the key `same_as`, it still counts only once.
    """
    order = also_lock(order, operation.payment.order_id)
    known = rulings.refund_to_use(operation, reference=reference, key=same_as)
    reference = reference or (known and known.reference) or same_as
    stored = f"{reference[:160]} ({operation.id})"
    refund = operation.payment.outside_refunds.filter(reference=stored).first() or OutsideRefund(
        payment=operation.payment,
        reference=stored,
        origin=Origin.OTHER_MEANS,
        operation_id=operation.id,
        amount_minor=operation.amount_minor,
        currency=operation.currency,
        made_at=timezone.now(),
    )
    history.change(refund, actor=actor, reason="Paid by other means", is_live=True)
    rulings.reinstate(order, key_of(refund), actor=actor)
    if known:
        rulings.record(order, Ruling.Verdict.SAME, known.key, key_of(refund), actor=actor)
    _mark_operation(order, refund, actor)
    rebook(order, operation.payment, actor=actor, source=Source.PERSON, about=refund)


def hand_over_to(order: LockedOrder, operation: Operation, reference: str, *, actor: Actor, source: Source) -> None:
    """A refund that was booked as someone else's turns out to be this operation's. Take it off the outside books."""
    payment = operation.payment
    order = also_lock(order, payment.order_id)
    if refund := payment.outside_refunds.filter(reference=reference).first():
        history.change(refund, actor=actor, reason="Confirmed", origin=Origin.HAND_OFF, operation_id=operation.id)
        operation.has_stray_refund = OutsideRefund.objects.bearing(operation.id).exists()
        rebook(order, payment, actor=actor, source=source, about=refund)
        exceptions.resolve_open(order, _EXCEPTIONS.values(), subject=reference, actor=actor)


def unpark(order: LockedOrder, payment: Payment, *, actor: Actor) -> None:
    """A hand-off has ended. With none left to confirm, whatever is still parked was made elsewhere after all."""
    order = also_lock(order, payment.order_id)
    parked = [] if _has_claimed_hand_off(payment) else payment.outside_refunds.filter(origin=Origin.PARKED)
    for refund in parked:
        history.change(refund, actor=actor, reason="Not a hand-off’s", origin=Origin.ELSEWHERE)
    recount(order, actor=actor, source=Source.DESK, new=[key_of(each) for each in parked], held=payment)


def rebook(order: LockedOrder, payment: Payment, *, actor: Actor, source: Source, about: OutsideRefund) -> None:
    """Bring the payment's totals in line with its records, after a change to that one."""
    strays = payment.outside_refunds.filter(currency=order.currency, is_live=True, origin__in=_EXCESS)
    overpaid = payment.operations.filter(paid_minor__gt=F("amount_minor")).exclude(state__in=RELEASED)
    excess = sum(each.paid_minor - each.amount_minor for each in overpaid) + sum(each.amount_minor for each in strays)
    changes = {"excess_minor": excess - payment.excess_minor}
    entries.post(order, payment, EntryKind.OUTSIDE, changes, actor=actor, source=source, reference=about.reference)
    recount(order, actor=actor, source=source, new=[key_of(about)], held=payment)


def report_mismatch(
    order: LockedOrder,
    operation: Operation,
    *,
    what: str,
    reference: str,
    paid_minor: int,
    paid_currency: str,
    actor: Actor,
) -> None:
    exceptions.open_exception(
        order,
        ExceptionKind.MISMATCH,
        reference,
        operation.amount_minor,
        actor=actor,
        operation_id=operation.id,
        what=what,
        reference=reference,
        paid_minor=paid_minor,
        paid_currency=paid_currency,
    )


def _mark_operation(order: LockedOrder, refund: OutsideRefund, actor: Actor) -> None:
    # One that went to another order's payment has not paid this customer.
    # By its payment's order, since a merge leaves an operation on the order that it was approved on.
    here = Operation.objects.filter(payment__order=order)
    operation = refund.operation_id and here.filter(pk=refund.operation_id).first()
    if operation:
        follow_strays(order, operation, actor=actor)


def _has_claimed_hand_off(payment: Payment) -> bool:
    return any(map(awaits_its_refund, payment.operations.filter(is_hand_off=True)))


def _report(order: LockedOrder, refund: OutsideRefund, actor: Actor) -> None:
    if kind := _EXCEPTIONS.get(refund.origin):
        exceptions.open_exception(
            order,
            kind,
            refund.reference,
            refund.amount_minor if refund.currency == order.currency else 0,
            actor=actor,
            operation_id=refund.operation_id,
            reference=refund.reference,
            paid_minor=refund.amount_minor,
            paid_currency=refund.currency,
        )
