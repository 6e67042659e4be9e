"""Asking for a customer's receipt, and saying where it stands. `receipt_sending` does the sending."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import APPROVERS
from approvals.policy.authority import require_of_person
from ledger.books.mismatches import settled_amount
from ledger.core.actors import WORKER, Actor
from ledger.core.states import State
from ledger.db import history, locks
from ledger.db.due_work import enqueue
from ledger.db.rate_limits import take_slot
from ledger.errors import Conflict
from ledger.models import Operation
from refunds.notices.models import CustomerWording, Receipt, ReceiptState
from refunds.notices.receipt_letter import needs_correcting, write_receipt

RESENDS_AT_ONCE = 3
HOURS_TO_EARN_A_RESEND = 8
# The customer may have heard nothing, and the desk will not try again by itself.
NEEDS_A_PERSON = (ReceiptState.UNKNOWN, ReceiptState.FAILED)


@dataclass(frozen=True)
class ReceiptStatus:
    state: ReceiptState
    # For staff: what happened, and what happens next.
    sentence: str
    # The address on record now.
    address: str
    # As last sent or, before that, as it will be sent. Empty if it was withheld before it ever left.
    subject: str
    text: str
    sent_at: datetime | None
    sent_count: int
    next_try_at: datetime | None
    can_resend: bool


def receipt_status(operation: Operation) -> ReceiptStatus | None:
    """None for a refund that has never succeeded."""
    is_paid, address = operation.state == State.SUCCEEDED, operation.order.customer.email
    receipt = Receipt.objects.filter(operation=operation).first()
    if receipt is None and not is_paid:
        return None
    # For a moment after a success, its event has not been read yet.
    receipt = receipt or Receipt(state=ReceiptState.WAITING if address else ReceiptState.NO_ADDRESS)
    state = ReceiptState(receipt.state)
    paid = settled_amount(operation) if is_paid else None
    if (
        state not in (ReceiptState.SENT, ReceiptState.UNKNOWN)
        and paid is None
        and (is_paid or state == ReceiptState.WAITING)
    ):
        state = ReceiptState.WITHHELD
    subject, text = receipt.subject, receipt.text
    if paid and not text:
        letter = write_receipt(operation, paid)
        subject, text = letter.subject, letter.text
    is_retrying = state == ReceiptState.WAITING and bool(receipt.problem) and not receipt.lease
    return ReceiptStatus(
        state=state,
        sentence=_in_question(receipt)
        if is_paid and paid is None
        else _sentence(receipt, state, is_paid=is_paid, has_address=bool(address)),
        address=address,
        subject=subject,
        text=text,
        sent_at=receipt.sent_at,
        sent_count=receipt.sent_count,
        next_try_at=receipt.due_at if is_retrying else None,
        can_resend=paid is not None and bool(address) and (state != ReceiptState.WAITING or is_retrying),
    )


@transaction.atomic
def resend_receipt(*, operation: Operation, actor: Actor) -> Receipt:
    """Queue the receipt for the address on record. If it is waiting already, it still goes only once."""
    require_of_person(actor, operation.shop_id, *APPROVERS)
    receipt = _locked(operation.id)
    operation = Operation.objects.select_related("order__customer").get(pk=operation.pk)
    if operation.state != State.SUCCEEDED:
        raise Conflict("not_refunded", _("This refund is not confirmed as paid, so it has no receipt to send."))
    if settled_amount(operation) is None:
        raise Conflict(
            "amount_in_question", _("The receipt waits until a supervisor has settled this refund’s amount.")
        )
    if not operation.order.customer.email:
        raise Conflict("no_address", _("This customer has no email address on record, so no receipt can be sent."))
    if receipt.state != ReceiptState.WAITING:
        _count_a_resend(operation)
        history.change(receipt, actor=actor, reason="Asked to send again", **_queued())
    elif not receipt.lease and receipt.due_at and receipt.due_at > timezone.now():
        history.change(receipt, actor=actor, reason="Asked to try now", due_at=timezone.now())
    enqueue("notices.send_receipts")
    return receipt


def queue_receipts(operation_ids: Collection[UUID]) -> None:
    """On a success, inside the caller's transaction. A refund that wavers and succeeds again gets no second one."""
    by_the_shop = Q(is_hand_off=False, terms__in_shop__notifies=True)
    by_the_shop |= Q(shop__in=CustomerWording.objects.filter(sends_receipts=False).values("shop"))
    told = set(Operation.objects.filter(by_the_shop, id__in=operation_ids).values_list("id", flat=True))
    for operation_id in sorted(operation_ids):
        receipt = _locked(operation_id)
        if operation_id in told and not receipt.state:
            history.change(receipt, actor=WORKER, reason="Left to the shop", state=ReceiptState.NOT_NEEDED)
        elif receipt.state not in (ReceiptState.WAITING, ReceiptState.NOT_NEEDED) and (
            not receipt.sent_count or _gave_another_amount(receipt)
        ):
            history.change(receipt, actor=WORKER, reason="Queued", **_queued())
    enqueue("notices.send_receipts")


def _gave_another_amount(receipt: Receipt) -> bool:
    operation = receipt.operation
    paid = settled_amount(operation) if operation.state == State.SUCCEEDED else None
    return paid is not None and needs_correcting(receipt, operation, paid)


def _locked(operation_id: UUID) -> Receipt:
    locks.lock_name(f"receipt:{operation_id}")
    stored = Receipt.objects.select_for_update().filter(operation=operation_id).first()
    return stored or Receipt(operation_id=operation_id)


def _queued() -> dict[str, Any]:
    now = timezone.now()
    fresh = {"attempt_count": 0, "problem": "", "status": None}
    return {"state": ReceiptState.WAITING, "queued_at": now, "due_at": now, **fresh}


def _count_a_resend(operation: Operation) -> None:
    interval = timedelta(hours=HOURS_TO_EARN_A_RESEND)
    if take_slot(f"receipt:{operation.id}", interval=interval, depth=RESENDS_AT_ONCE) is None:
        sentence = _(
            "This receipt has been sent again {count} times lately. Ask the customer to look in their spam folder, "
            "or try again in {hours} hours."
        )
        raise Conflict("too_many_receipts", sentence, count=RESENDS_AT_ONCE, hours=HOURS_TO_EARN_A_RESEND)


def _in_question(receipt: Receipt) -> str:
    if receipt.sent_count:
        return _("Its amount is in question. If a supervisor settles it otherwise, a corrected receipt follows.")
    return _("The amount differs from what was approved. The receipt goes once a supervisor has settled that.")


def _sentence(receipt: Receipt, state: ReceiptState, *, is_paid: bool, has_address: bool) -> str:
    problem = receipt.get_problem_display() + (f" ({receipt.status})" if receipt.status else "")
    if state == ReceiptState.WITHHELD:
        return _("It was not sent, because the refund was no longer confirmed as paid.")
    if state == ReceiptState.NOT_NEEDED:
        return _("The shop’s own system tells the customer, so the desk sent none.")
    if state == ReceiptState.SENT and not is_paid:
        return _("It was sent while the refund stood as paid. The customer has not been told of the change.")
    if state == ReceiptState.SENT:
        return _("The mail server accepted it.")
    if state == ReceiptState.UNKNOWN:
        return _(
            "The mail server never confirmed it, so the customer may or may not have it. A resend says it is a copy."
        )
    if state == ReceiptState.NO_ADDRESS and has_address:
        return _("The customer had no email address then. They have one now, so it can be sent.")
    if state == ReceiptState.NO_ADDRESS:
        return _("The customer has no email address on record. You can pass the text on another way.")
    if state == ReceiptState.FAILED:
        return _("{problem}, and the desk has stopped trying. The refund is not affected.").format(problem=problem)
    if receipt.problem and not receipt.lease:
        return _("{problem}. The desk will try again. The refund is not affected.").format(problem=problem)
    return _("It will be sent in a moment.")
