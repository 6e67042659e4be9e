"""What a supervisor can do about an exception. None of it sends money: a new try is a new proposal."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.guard.deferrals import lasting_cause
from approvals.manual import recovering
from approvals.models import APPROVERS, Member, Proposal, Role
from approvals.policy import authority
from approvals.proposals import lifecycle, replacing, shipments
from approvals.proposals.review import refresh_flags
from approvals.snapshots import lock_snapshot
from ledger.books import exceptions, locking, notes, outside, transitions
from ledger.books.counting.matching import count
from ledger.books.counting.refunds import Refund
from ledger.books.counting.rulings import replacements_for
from ledger.books.locking import LockedOrder
from ledger.books.notes import optional_note, write_note
from ledger.core.states import State
from ledger.db import history
from ledger.errors import Conflict, Forbidden, Invalid, NotFound
from ledger.models import ExceptionKind, Operation, RefundException, Resolution
from ledger.processors.contract import NotPermitted, ReadFailed
from ledger.processors.registry import guarantees_for, guarantees_of
from ledger.settlement import lookups, manual, payment_checks, signed_events


class Action(StrEnum):
    CHECK_NOW = "check_now"
    SETTLE_AS_PAID = "settle_as_paid"
    SETTLE_AS_NOT_PAID = "settle_as_not_paid"
    USE_REFUND = "use_refund"
    DRAFT_REPLACEMENT = "draft_replacement"
    RECORD_TRACE = "record_trace"
    RECORD_REMEDY = "record_remedy"
    ACKNOWLEDGE = "acknowledge"
    MARK_STOPPED = "mark_stopped"
    MARK_SHIPPED = "mark_shipped"


_OVERPAYMENT = (Resolution.RECOVERED, Resolution.WRITTEN_OFF, Resolution.NOT_OWED)

REMEDIES: dict[str, tuple[Resolution, ...]] = {
    ExceptionKind.STILL_OWED: (Resolution.PAID_OTHERWISE, Resolution.NOT_OWED),
    ExceptionKind.DUPLICATE: _OVERPAYMENT,
    ExceptionKind.AFTER_RELEASE: _OVERPAYMENT,
    ExceptionKind.OVERPAID: _OVERPAYMENT,
    ExceptionKind.MISMATCH: (*_OVERPAYMENT, Resolution.MISTYPED),
    ExceptionKind.SEVERAL_REFUNDS: (Resolution.RECOVERED, Resolution.WRITTEN_OFF),
    ExceptionKind.MADE_ELSEWHERE: (Resolution.RECOVERED, Resolution.WRITTEN_OFF),
    ExceptionKind.WRONG_REFUND: _OVERPAYMENT,
    ExceptionKind.SHIPPED_ANYWAY: (Resolution.RECOVERED, Resolution.WRITTEN_OFF),
}

_UNSETTLED = (Action.CHECK_NOW, Action.SETTLE_AS_PAID, Action.SETTLE_AS_NOT_PAID, Action.RECORD_TRACE)

# Those with no action that closes them wait on the processor, and close when it answers.
_ACTIONS: dict[str, tuple[Action, ...]] = {
    ExceptionKind.UNKNOWN_OUTCOME: _UNSETTLED,
    ExceptionKind.STILL_PENDING: _UNSETTLED,
    ExceptionKind.IN_REPAIR: _UNSETTLED,
    ExceptionKind.CANNOT_SEND: (Action.CHECK_NOW,),
    ExceptionKind.STILL_OWED: (Action.USE_REFUND, Action.DRAFT_REPLACEMENT, Action.RECORD_REMEDY, Action.CHECK_NOW),
    ExceptionKind.NOT_ARRIVED: (Action.CHECK_NOW, Action.RECORD_TRACE, Action.SETTLE_AS_NOT_PAID, Action.ACKNOWLEDGE),
    ExceptionKind.MADE_ELSEWHERE: (Action.ACKNOWLEDGE, Action.RECORD_REMEDY),
    ExceptionKind.DISPUTE: (Action.ACKNOWLEDGE, Action.CHECK_NOW),
    ExceptionKind.OVERPAID: (Action.RECORD_REMEDY, Action.CHECK_NOW),
    ExceptionKind.DUPLICATE: (Action.RECORD_REMEDY, Action.CHECK_NOW),
    ExceptionKind.AFTER_RELEASE: (Action.RECORD_REMEDY, Action.CHECK_NOW),
    ExceptionKind.MISMATCH: (Action.RECORD_REMEDY, Action.CHECK_NOW),
    ExceptionKind.TAMPERED: (Action.ACKNOWLEDGE,),
    ExceptionKind.SHOP_DIFFERS: (Action.ACKNOWLEDGE,),
    ExceptionKind.SEVERAL_REFUNDS: (Action.ACKNOWLEDGE, Action.RECORD_REMEDY),
    ExceptionKind.WRONG_REFUND: (Action.RECORD_REMEDY,),
    ExceptionKind.STOP_SHIPMENT: (Action.MARK_STOPPED, Action.MARK_SHIPPED),
    ExceptionKind.SHIPPED_ANYWAY: (Action.RECORD_REMEDY, Action.ACKNOWLEDGE),
}


def roles_for(action: str) -> tuple[Role, ...]:
    """Stopping a shipment falls to whoever approved the refund, and cannot wait for a supervisor."""
    return APPROVERS if action in _ACTIONS[ExceptionKind.STOP_SHIPMENT] else (Role.SUPERVISOR,)


def remedies_for(exception: RefundException) -> list[Resolution]:
    """Only what a customer got too much can be recovered or written off."""
    withheld = set() if recovering.surplus_of(exception) else {Resolution.RECOVERED}
    if recovering.is_underpayment(exception):
        withheld.add(Resolution.WRITTEN_OFF)
    return [each for each in REMEDIES.get(exception.kind, ()) if each not in withheld]


def actions_for(exception: RefundException) -> list[Action]:
    if exception.resolved_at:
        return []
    operation = exception.order.operations.filter(pk__in=[exception.operation_id]).select_related("account").first()
    concerned = [operation] if operation else exception.order.payments.select_related("account")
    can_ask = any(guarantees_of(each.account).can_look_up for each in concerned)
    withheld = set() if can_ask else {Action.CHECK_NOW}
    # Where it can be asked, the processor will say so itself.
    if exception.kind == ExceptionKind.NOT_ARRIVED and can_ask:
        withheld.add(Action.SETTLE_AS_NOT_PAID)
    if operation and not manual.waits_for_people(operation):
        if exception.kind == ExceptionKind.STILL_PENDING:
            withheld |= {Action.SETTLE_AS_PAID, Action.SETTLE_AS_NOT_PAID}
        if exception.kind == ExceptionKind.IN_REPAIR:
            withheld.add(Action.SETTLE_AS_PAID)
    if exception.kind == ExceptionKind.STILL_OWED:
        withheld.add(Action.DRAFT_REPLACEMENT if refunds_since(exception) else Action.USE_REFUND)
    return [action for action in _ACTIONS[exception.kind] if action not in withheld]


def refunds_since(exception: RefundException) -> list[Refund]:
    """Those made elsewhere that may have paid a customer who is still owed."""
    operation = _operation(exception)
    return replacements_for(count(operation.payment.order), operation)


def check_now(*, member: Member, order_id: int) -> None:
    """Ask the processor about an order's payments. It only reads, so any member may."""
    order = authority.require(member, *Role).shop.orders.filter(pk=order_id).first()
    if order is None:
        raise NotFound("order_not_found", _("There is no such order here."))
    try:
        for operation in order.operations.filter(state__in=[State.UNKNOWN, State.PENDING, State.IN_REPAIR]):
            lookups.look_up(operation)
        for payment in order.payments.select_related("account"):
            payment_checks.check_and_read(payment)
    except NotPermitted as error:
        sentence = _("The account’s key may not read {permission}. An admin must give the key that permission.")
        raise Conflict("not_permitted", sentence, permission=error.permission) from None
    except ReadFailed as error:
        sentence = lasting_cause(error) or _("The processor did not answer. Nothing has changed.")
        raise Conflict("processor_unreachable", sentence) from None


def settle_as_paid(
    *,
    exception_id: UUID,
    member: Member,
    reference: str,
    amount_minor: int | None = None,
    currency: str | None = None,
    note: str = "",
    shares_reference: bool = False,
) -> Operation:
    """The amount and currency default to the approved ones. Where the processor can be asked, its figures count."""
    operation = _operation(_find(exception_id, member, Action.SETTLE_AS_PAID))
    return manual.record_as_paid(
        operation,
        reference=reference,
        amount_minor=operation.amount_minor if amount_minor is None else amount_minor,
        currency=currency or operation.currency,
        actor=member.actor,
        note=note,
        shares_reference=shares_reference,
    )


def settle_as_not_paid(
    *, exception_id: UUID, member: Member, evidence: str, signed_in_at: datetime | None = None
) -> Operation:
    """One signature of the two. The returned operation has left `unknown` once both are in."""
    operation = _operation(_find(exception_id, member, Action.SETTLE_AS_NOT_PAID))
    solo = authority.is_solo(operation.shop.policy)
    if solo:
        authority.require_fresh(signed_in_at)
    supervisors = {
        each.actor for each in operation.shop.members.select_related("user") if each.has_role(Role.SUPERVISOR)
    }
    return manual.sign_as_not_paid(
        operation, evidence=evidence, actor=member.actor, may_sign=supervisors, stands_for_two=solo
    )


@transaction.atomic
def draft_replacement(*, exception_id: UUID, member: Member) -> Proposal:
    """A new proposal with the failed one's terms and a new key. Someone else must approve it."""
    order, exception = _lock(exception_id, member, Action.DRAFT_REPLACEMENT)
    snapshot = lock_snapshot(order.id)
    failed = next(each for each in snapshot.proposals if each.operation_id == exception.operation_id)
    failed = replacing.latest_try(snapshot, failed)
    replacing.refuse_unless_still_owed(snapshot, failed)
    replacement = lifecycle.reissue(
        snapshot,
        failed,
        explanation=_("This replaces a refund that did not reach the customer."),
        actor=member.actor,
        author_kind=member.actor.kind,
        author_id=member.actor.id,
        writers=sorted({*failed.writers, member.user_id}),
    )
    exceptions.resolve(order, exception, Resolution.REPLACED, actor=member.actor)
    refresh_flags(snapshot)
    return replacement


@transaction.atomic
def use_refund(*, exception_id: UUID, member: Member, refund: str, note: str = "") -> None:
    """The refund with this key, made elsewhere, has paid the customer what the failed one should have."""
    order, exception = _lock(exception_id, member, Action.USE_REFUND)
    text = optional_note(note, customer_id=order.customer_id)
    exceptions.resolve(order, exception, Resolution.PAID_OTHERWISE, actor=member.actor, note=text)
    outside.book_other_means(order, _operation(exception), same_as=refund, actor=member.actor)


@transaction.atomic
def record_trace(*, exception_id: UUID, member: Member, reference: str, note: str = "") -> None:
    """Keep the processor's or the bank's ticket number. The exception stays open."""
    order, exception = _lock(exception_id, member, Action.RECORD_TRACE)
    text = optional_note(note, customer_id=order.customer_id) or exception.note
    reference = notes.clean_reference(reference)
    history.change(exception, actor=member.actor, reason="Trace requested", trace_reference=reference, note=text)


@transaction.atomic
def record_remedy(
    *,
    exception_id: UUID,
    member: Member,
    remedy: str,
    note: str,
    reference: str = "",
    recovered_minor: int | None = None,
    signed_in_at: datetime | None = None,
) -> None:
    """Record what was done outside the desk. Paying the customer by other means uses up the refund's goods."""
    order, exception = _lock(exception_id, member, Action.RECORD_REMEDY)
    if remedy not in remedies_for(exception):
        raise Invalid("unknown_remedy", _("Choose what was done."))
    text = write_note(note, customer_id=order.customer_id)
    if remedy == Resolution.RECOVERED:
        recovering.close_as_recovered(order, exception, recovered_minor, actor=member.actor, note=text)
        return
    # First, since booking a payment would close it as settled by evidence.
    exceptions.resolve(order, exception, Resolution(remedy), actor=member.actor, note=text)
    if remedy == Resolution.MISTYPED:
        _correct_confirmation(exception, member, signed_in_at)
    if remedy == Resolution.PAID_OTHERWISE:
        outside.book_other_means(
            order, _operation(exception), reference=notes.clean_reference(reference), actor=member.actor
        )


@transaction.atomic
def acknowledge(*, exception_id: UUID, member: Member, note: str = "") -> None:
    order, exception = _lock(exception_id, member, Action.ACKNOWLEDGE)
    text = optional_note(note, customer_id=order.customer_id) or exception.note
    exceptions.resolve(order, exception, Resolution.ACKNOWLEDGED, actor=member.actor, note=text)


@transaction.atomic
def mark_stopped(*, exception_id: UUID, member: Member, note: str = "") -> None:
    order, exception = _lock(exception_id, member, Action.MARK_STOPPED)
    text = optional_note(note, customer_id=order.customer_id)
    exceptions.resolve(order, exception, Resolution.STOPPED, actor=member.actor, note=text)


@transaction.atomic
def mark_shipped(*, exception_id: UUID, member: Member, note: str = "") -> None:
    order, exception = _lock(exception_id, member, Action.MARK_SHIPPED)
    text = optional_note(note, customer_id=order.customer_id)
    shipments.close_as_too_late(order, exception, actor=member.actor, note=text)


@transaction.atomic
def report_refund(*, operation_id: UUID, member: Member, kind: ExceptionKind, note: str = "") -> RefundException:
    """Put a paid refund before a supervisor, because it has not arrived or should not have been made."""
    found = authority.require(member, *APPROVERS, Role.FINANCE).shop.operations.filter(pk=operation_id).first()
    if found is None or kind not in (ExceptionKind.NOT_ARRIVED, ExceptionKind.WRONG_REFUND):
        raise NotFound("refund_not_found", _("There is no such refund here."))
    order, operation = locking.lock_operation(found)
    if operation.state != State.SUCCEEDED:
        raise Conflict("not_paid", _("This refund has not been paid."))
    exception = exceptions.open_for_operation(order, kind, operation, actor=member.actor, reference=operation.reference)
    if text := optional_note(note, customer_id=order.customer_id):
        history.change(exception, actor=member.actor, reason="Described", note=text)
    return exception


def _correct_confirmation(exception: RefundException, member: Member, signed_in_at: datetime | None) -> None:
    """The approved amount was paid, and typed wrongly. It takes a second person to say so."""
    order, operation = locking.lock_operation(_operation(exception))
    event = signed_events.latest_report(operation.payment, operation.reference)
    if guarantees_for(operation).can_look_up or (event and event.amount_minor != operation.amount_minor):
        raise Conflict("processor_knows", _("These are the processor’s own figures, so they were not mistyped."))
    if operation.confirmations.filter(**member.actor.columns()).exists():
        if not authority.is_solo(operation.shop.policy):
            raise Forbidden("second_person_needed", _("You recorded this payment. Another supervisor must correct it."))
        authority.require_fresh(signed_in_at)
    transitions.correct_to_approved_amount(order, operation, actor=member.actor)


def _find(exception_id: UUID, member: Member, action: Action) -> RefundException:
    exception = authority.require(member, *roles_for(action)).shop.exceptions.filter(pk=exception_id).first()
    if exception is None:
        raise NotFound("exception_not_found", _("There is no such exception here."))
    if exception.resolved_at:
        raise Conflict(
            "already_resolved", _("This exception is closed: {how}."), how=exception.get_resolution_display()
        )
    if action not in _ACTIONS[exception.kind]:
        raise Conflict("action_not_offered", _("That cannot be done about this kind of exception."))
    return exception


def _lock(exception_id: UUID, member: Member, action: Action) -> tuple[LockedOrder, RefundException]:
    order = locking.lock_order(_find(exception_id, member, action).order_id)
    return order, _find(exception_id, member, action)


def _operation(exception: RefundException) -> Operation:
    assert exception.operation_id is not None
    return locking.load_operation(exception.operation_id)
