"""Sending the receipts that are due: claim one, talk to the mail server with no transaction open, record the answer."""

import logging
from dataclasses import asdict
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ledger.books.mismatches import Paid, settled_amount
from ledger.books.outbox import announce
from ledger.core.actors import WORKER
from ledger.core.states import State
from ledger.db import history
from ledger.db.due_work import drain, retry_at
from ledger.db.unique import one_or_none
from ledger.models import Operation
from refunds.notices import mail
from refunds.notices.models import Problem, Receipt, ReceiptState
from refunds.notices.receipt_letter import write_receipt
from refunds.notices.receipts import NEEDS_A_PERSON
from refunds.notices.trying import SendResult, has_expired

log = logging.getLogger(__name__)

SENDERS = 2
# Longer than a whole SMTP conversation in which every step takes up to EMAIL_TIMEOUT.
LEASE = timedelta(minutes=5)
# "No such mailbox" seldom changes, but a server that is being set up says it too.
TRIES_OF_A_BAD_ADDRESS = 3


def due_receipts() -> QuerySet[Receipt]:
    return Receipt.due()


def send_due_receipts() -> None:
    drain("receipts", _claim_next, lambda claimed: _send(*claimed), workers=SENDERS)


@transaction.atomic
def _claim_next() -> tuple[Receipt, Paid | None] | None:
    """Lease the receipt that has waited longest or, if it must not be sent, close it."""
    receipt = due_receipts().select_for_update(skip_locked=True).order_by("due_at").first()
    if receipt is None:
        return None
    # Read under the receipt's lock: a success that comes later then finds it withheld, and queues it again.
    related = ("shop", "account", "order__customer", "proposal__payment", "proposal__order__shop")
    operation = receipt.operation = Operation.objects.select_related(*related).get(pk=receipt.operation_id)
    paid = settled_amount(operation)
    if receipt.lease and receipt.problem == Problem.UNCONFIRMED:
        _close_as_unknown(receipt, sent_at=(receipt.due_at or timezone.now()) - LEASE)
    elif operation.state != State.SUCCEEDED:
        _close(receipt, ReceiptState.WITHHELD, "Withheld: the refund no longer stands as paid")
    elif paid is None:
        _close(receipt, ReceiptState.WITHHELD, "Held: its amount is in question")
    elif not operation.order.customer.email:
        _close(receipt, ReceiptState.NO_ADDRESS, "No address on record")
    elif receipt.attempt_count and has_expired(receipt):
        _close(receipt, ReceiptState.FAILED, "Gave up", problem=receipt.problem or Problem.EXPIRED)
    else:
        leased = {"lease": uuid4(), "due_at": timezone.now() + LEASE, "attempt_count": receipt.attempt_count + 1}
        history.change(receipt, actor=WORKER, reason="Sending", **leased)
    return receipt, paid


def _send(receipt: Receipt, paid: Paid | None) -> None:
    if not (receipt.lease and paid):
        return  # It was closed instead.
    operation = receipt.operation
    letter = write_receipt(operation, paid, after=receipt)
    key = f"receipt.{receipt.sent_count + 1}.{operation.id.hex}"
    outcome = mail.send(
        letter,
        shop=operation.shop,
        to=[operation.order.customer.email],
        key=key,
        on_connect=lambda: _hand_over(receipt),
    )
    if not outcome.is_accepted:
        about = {"facts": {"operation_id": str(operation.id)}}
        log.warning(
            "The receipt of refund %s was not sent (%s, %s).",
            operation.id,
            outcome.problem,
            outcome.status,
            extra=about,
        )
    with transaction.atomic():
        if still_ours := _lock_if_still_ours(receipt):
            _record(still_ours, outcome, letter)


@transaction.atomic
def _hand_over(receipt: Receipt) -> bool:
    """From here until an answer is recorded, the customer may have it. False if another worker has taken it over."""
    if still_ours := _lock_if_still_ours(receipt):
        history.change(still_ours, actor=WORKER, reason="Handing over", problem=Problem.UNCONFIRMED, status=None)
        return True
    return False


def _record(receipt: Receipt, outcome: SendResult, letter: mail.Letter) -> None:
    answer = asdict(outcome)
    if outcome.is_accepted:
        sent = {"sent_at": timezone.now(), "sent_count": receipt.sent_count + 1}
        _close(receipt, ReceiptState.SENT, "Sent", subject=letter.subject, text=letter.text, **sent, **answer)
    elif outcome.problem == Problem.UNCONFIRMED:
        _close_as_unknown(receipt, sent_at=timezone.now(), subject=letter.subject, text=letter.text)
    elif _is_about_the_address(outcome) and receipt.attempt_count >= TRIES_OF_A_BAD_ADDRESS:
        _close(receipt, ReceiptState.FAILED, "Gave up", **answer)
    else:
        due_at = retry_at(receipt.attempt_count)
        history.change(receipt, actor=WORKER, reason="Not accepted", lease=None, due_at=due_at, **answer)


def _is_about_the_address(outcome: SendResult) -> bool:
    is_for_good = outcome.problem == Problem.RECIPIENT_REFUSED and (outcome.status or 0) >= 500
    return is_for_good or outcome.problem == Problem.BAD_ADDRESS


def _close_as_unknown(receipt: Receipt, **values: Any) -> None:
    """SMTP cannot be asked, and a second receipt reads like a second refund. So only a request sends it again."""
    _close(receipt, ReceiptState.UNKNOWN, "Not confirmed", sent_count=receipt.sent_count + 1, **values)


def _close(receipt: Receipt, state: ReceiptState, reason: str, **values: Any) -> None:
    history.change(receipt, actor=WORKER, reason=reason, state=state, due_at=None, lease=None, **values)
    if state in NEEDS_A_PERSON:
        announce(f"receipt.{state}", shop_id=receipt.operation.shop_id, subject_id=receipt.operation_id)


def _lock_if_still_ours(receipt: Receipt) -> Receipt | None:
    return one_or_none(Receipt.objects.select_for_update().filter(pk=receipt.pk, lease=receipt.lease))
