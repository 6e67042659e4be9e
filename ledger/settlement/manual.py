"""Settling an operation on people's word, checked with the processor wherever it can be asked.

`approvals` decides who may call these.
"""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.books import exceptions, locking, outside
from ledger.books.locking import LockedOrder
from ledger.books.notes import clean_reference, optional_note, write_note
from ledger.books.transitions import move
from ledger.core.actors import Actor
from ledger.core.money import MAX_MINOR, exponent, format_money
from ledger.core.states import State
from ledger.core.timings import scaled
from ledger.errors import Conflict, Invalid
from ledger.models import Confirmation, ExceptionKind, Finding, Note, Operation, Resolution, Source
from ledger.processors.contract import AWAITS_APPROVAL, ReadFailed, RefundReport, Status
from ledger.processors.registry import guarantees_for, guarantees_of, quiet_period
from ledger.settlement import lookups, signed_events
from ledger.settlement.settling import settle

_CLOCK_SKEW = timedelta(minutes=5)
_REPEATS_SHOWN = 5
_UNSETTLED = [ExceptionKind.UNKNOWN_OUTCOME, ExceptionKind.IN_REPAIR, ExceptionKind.NOT_ARRIVED]


def record_as_paid(
    operation: Operation,
    *,
    reference: str,
    amount_minor: int,
    currency: str,
    actor: Actor,
    note: str = "",
    shares_reference: bool = False,
) -> Operation:
    """Book an operation that nobody has confirmed as it really happened, even if that is not what was approved.

    `shares_reference` is the person's word that the reference rightly stands on other payments' refunds too.
    """
    confirmation = new_confirmation(
        operation, reference=reference, amount_minor=amount_minor, currency=currency, actor=actor
    )
    report, asked_at = _evidence(operation, confirmation)
    with transaction.atomic():
        # Or two orders could take the same reference at once, each seeing no other.
        locking.lock_reference(operation.account_id, confirmation.reference.upper())
        order, operation = locking.lock_operation(operation)
        is_as_booked = (operation.reference, operation.paid_minor) == (report.reference, report.amount_minor)
        if waits_for_people(operation):
            if not is_as_booked or currency != operation.currency:
                sentence = _("The processor accepted this refund as {reference}, for {amount}. Look for that one.")
                amount = format_money(operation.paid_minor, operation.currency)
                raise Conflict("reference_in_use", sentence, reference=operation.reference, amount=amount)
        elif is_as_booked:
            return operation  # A double click, or the processor told us first.
        elif operation.state != State.UNKNOWN and not (operation.is_hand_off and operation.state == State.SENDING):
            raise _moved_on(operation)
        elif operation.payment.operations.filter(reference=confirmation.reference).exists():
            raise Conflict("reference_in_use", _("That reference belongs to another refund on this payment."))
        elif not shares_reference and (others := refunds_with(confirmation.reference, beside=operation)):
            sentence = _("That reference is already recorded for a refund on order {order}. Check it.")
            raise Conflict("reference_repeated", sentence, order=others[0].order.number)
        confirmation.note = optional_note(note, customer_id=order.customer_id)
        confirmation.save()
        _close(order, operation, Resolution.PAID, actor, confirmation.note)
        settle(operation.account, report, source=Source.PERSON, actor=actor, asked_at=asked_at, answering=operation.id)
        if currency != report.currency and not guarantees_for(operation).can_look_up:
            outside.report_mismatch(
                order,
                operation,
                what="currency",
                reference=report.reference,
                paid_minor=amount_minor,
                paid_currency=currency,
                actor=actor,
            )
        return locking.load_operation(operation.id)


def refunds_with(reference: str, *, beside: Operation) -> list[Operation]:
    """The account's latest refunds on other payments with this reference, where no processor can confirm it.

    One transfer can cover several orders, but a confirmation can also be pasted again with nothing paid.
    """
    if guarantees_for(beside).can_look_up:
        return []
    same = beside.account.operations.filter(reference__iexact=reference).exclude(payment=beside.payment_id)
    return list(same.select_related("order").order_by("-created_at")[:_REPEATS_SHOWN])


def waits_for_people(operation: Operation) -> bool:
    """The processor has it and cannot be asked. If its event never comes, only a report or a person can say."""
    return operation.state in (State.PENDING, State.IN_REPAIR) and not guarantees_for(operation).can_look_up


def new_confirmation(
    operation: Operation, *, reference: str, amount_minor: int, currency: str, actor: Actor
) -> Confirmation:
    reference = clean_reference(reference)
    exponent(currency)
    if not 0 < amount_minor <= MAX_MINOR:
        raise Invalid("invalid_amount", _("The amount that was paid must be above zero."))
    return Confirmation(
        operation=operation, reference=reference, amount_minor=amount_minor, currency=currency, **actor.columns()
    )


def sign_as_not_paid(
    operation: Operation, *, evidence: str, actor: Actor, may_sign: set[Actor], stands_for_two: bool = False
) -> Operation:
    """Add one person's signature. The second releases the money: what was once paid is returned, the rest fails.

    An earlier signature counts only if its author is still among `may_sign`.
    """
    seen = locking.load_operation(operation.id)
    _refuse_unless_ripe(seen)
    try:
        lookups.look_up(seen)
    except ReadFailed:
        raise _unreachable() from None
    with transaction.atomic():
        order, operation = locking.lock_operation(operation)
        if operation.state_at != seen.state_at:
            raise _moved_on(operation)
        parked = operation.payment.outside_refunds.parked()
        if operation.is_hand_off and (likely := parked.filter(amount_minor=operation.amount_minor).first()):
            sentence = _("The processor has a refund of this amount, {reference}. Settle this one as paid with it.")
            raise Conflict("refund_found", sentence, reference=likely.reference)
        signers = may_sign & {finding.actor for finding in standing_findings(operation) if finding.is_authentic()}
        if actor in signers and not stands_for_two:
            raise Conflict("second_person_needed", _("You have signed already. A second supervisor must agree."))
        note = write_note(evidence, customer_id=order.customer_id)
        signed = {"operation_state_at": operation.state_at, "evidence": note, "solo": stands_for_two}
        Finding(operation=operation, **signed, **actor.columns()).save()
        if signers or stands_for_two:
            _close(order, operation, Resolution.NOT_PAID, actor, note)
            state = State.FAILED if operation.state in (State.UNKNOWN, State.PENDING) else State.RETURNED
            reason = "Settled as not paid, " + ("in solo mode" if stands_for_two else "by two people")
            move(order, operation, state, actor=actor, source=Source.PERSON, reason=reason)
            outside.unpark(order, operation.payment, actor=actor)
        return operation


def standing_findings(operation: Operation) -> QuerySet[Finding]:
    return operation.findings.filter(operation_state_at=operation.state_at).select_related("evidence")


def quiet_until(operation: Operation) -> datetime:
    """Every attempt ends in a change of state, so each one starts the period again."""
    account, period = operation.account, quiet_period(operation.account)
    if operation.state == State.UNKNOWN and operation.attempts.filter(reply__code=AWAITS_APPROVAL).exists():
        period = max(period, scaled(guarantees_of(account).approval_period, mode=account.mode))
    return operation.state_at + period


def _refuse_unless_ripe(operation: Operation) -> None:
    # Where the processor cannot be asked, only people can say that a paid refund came back.
    came_back = operation.state == State.SUCCEEDED and not guarantees_for(operation).can_look_up
    if operation.state not in (State.UNKNOWN, State.IN_REPAIR) and not (came_back or waits_for_people(operation)):
        raise _moved_on(operation)
    if timezone.now() < quiet_until(operation):
        until = quiet_until(operation).astimezone(operation.shop.zone)
        sentence = _("This refund could still go through until {until}. Gather the evidence after that.")
        raise Conflict("quiet_period", sentence, until=f"{until:%Y-%m-%d %H:%M %Z}")


def _evidence(operation: Operation, confirmation: Confirmation) -> tuple[RefundReport, int | None]:
    account, payment = operation.account, operation.payment.reference
    if not guarantees_for(operation).can_look_up:
        # Of a refund that has its reference, the person may know more than the last event that reached us.
        if not operation.reference and (
            event := signed_events.latest_report(operation.payment, confirmation.reference)
        ):
            _refuse_unless_it_could_be_ours(event, operation)
            return event, None
        # The desk converts nothing. Money paid in another currency is booked as approved, beside an exception.
        paid_minor = (
            confirmation.amount_minor if confirmation.currency == operation.currency else operation.amount_minor
        )
        said = (confirmation.reference, (payment,), paid_minor, operation.currency, Status.SUCCEEDED)
        return RefundReport(
            *said, mode=account.mode, made_at=timezone.now(), is_store_credit=operation.is_store_credit
        ), None
    try:
        report, asked_at = lookups.fetch_refund(account, confirmation.reference)
    except ReadFailed:
        raise _unreachable() from None
    if report is None:
        raise Invalid("reference_not_found", _("The processor has no refund with that reference. Check it."))
    if payment not in report.payment_references or report.currency != operation.currency:
        sentence = _("That refund is not on {payment} in this order’s currency. The desk books it where it went.")
        settle(account, report, source=Source.LOOK_UP, actor=confirmation.actor, asked_at=asked_at)
        raise Conflict("wrong_payment", sentence, payment=payment)
    _refuse_unless_it_could_be_ours(report, operation)
    return report, asked_at


def _refuse_unless_it_could_be_ours(report: RefundReport, operation: Operation) -> None:
    # Where an id travels in a general reference field, the shop's own order number can look like one.
    bears_another_id = report.operation_id not in (None, operation.id) and (
        guarantees_for(operation).can_look_up or Operation.objects.filter(pk=report.operation_id).exists()
    )
    if bears_another_id or report.made_at < operation.created_at - _CLOCK_SKEW:
        raise Conflict("reference_in_use", _("That is an earlier or different refund on this payment."))
    if not report.is_of_the_kind(store_credit=operation.is_store_credit, payment_reference=operation.payment.reference):
        sentence = _(
            "One of the two is store credit and the other is not, so that is not the refund that was approved."
        )
        raise Conflict("wrong_payment", sentence)
    if report.status == Status.FAILED and not operation.is_hand_off:
        raise Conflict("refund_failed", _("The processor says that refund failed, so it paid nothing."))


def _close(order: LockedOrder, operation: Operation, resolution: Resolution, actor: Actor, note: Note | None) -> None:
    kinds = [*_UNSETTLED, ExceptionKind.STILL_PENDING] if operation.state == State.PENDING else _UNSETTLED
    exceptions.resolve_open(order, kinds, subject=operation.id, actor=actor, resolution=resolution, note=note)


def _moved_on(operation: Operation) -> Conflict:
    sentence = _("This refund now stands as “{label}”, so nothing was recorded.")
    return Conflict("state_changed", sentence, label=operation.get_state_display(), state=operation.state)


def _unreachable() -> Conflict:
    sentence = _("The processor could not be asked just now, so nothing was recorded. Try again shortly.")
    return Conflict("processor_unreachable", sentence)
