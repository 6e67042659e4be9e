"""An operation that the processor or a person still has: when to look again, and when to tell a supervisor."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from ledger.books import exceptions, locking
from ledger.books.locking import LockedOrder
from ledger.books.transitions import move, next_look_up
from ledger.core.actors import WORKER
from ledger.core.states import State
from ledger.core.timings import CLAIM_ALERT_AGE, PENDING_ALERT_AGE, UNKNOWN_ALERT_AGE, pace, scaled
from ledger.models import ExceptionKind, Operation, Source
from ledger.processors.contract import UNEXPLAINED_REFUSAL
from ledger.processors.registry import guarantees_of, resend_window

# A refund can take a moment to reach its processor's lists.
_LIST_LAG = timedelta(seconds=10)


@transaction.atomic
def keep_waiting(operation: Operation) -> None:
    """Time alone settles nothing: however old the operation is, all that changes is who knows about it."""
    order, operation = locking.lock_operation(operation)
    now = timezone.now()
    if operation.lease_ends_at and now - operation.lease_ends_at >= scaled(
        UNKNOWN_ALERT_AGE, mode=operation.account.mode
    ):
        report_unknown(order, operation, why="slow")  # Not even the end of its lease could be recorded.
    if operation.state == State.RESERVED or operation.lease_ends_at:
        return  # A sender has it, and has set its own time.

    def older_than(age: timedelta) -> bool:
        since = operation.unknown_since if operation.state == State.UNKNOWN else operation.state_at
        return now - (since or now) >= scaled(age, mode=operation.account.mode)

    if operation.state == State.UNKNOWN:
        was_refused = operation.failure_code == UNEXPLAINED_REFUSAL
        if was_refused and operation.checked_at and operation.checked_at >= operation.state_at + _LIST_LAG:
            reason = "Refused, and not in its list"
            move(order, operation, State.FAILED, actor=WORKER, source=Source.LOOK_UP, reason=reason)
            return
        if not was_refused and (why := why_no_resend(operation)):
            report_unknown(order, operation, why=why)
        elif older_than(UNKNOWN_ALERT_AGE):
            report_unknown(order, operation, why="slow")
    elif (operation.state == State.PENDING and older_than(PENDING_ALERT_AGE)) or (
        operation.state == State.SENDING and older_than(CLAIM_ALERT_AGE)
    ):
        exceptions.open_for_operation(
            order, ExceptionKind.STILL_PENDING, operation, actor=WORKER, code=operation.failure_code
        )
    Operation.objects.filter(pk=operation.pk).update(due_at=next_look_up(operation, operation.state, now))


def why_no_resend(operation: Operation) -> str:
    """G2: why this unknown operation can never be sent again, or "" while it can."""
    if operation.is_hand_off:
        return "abandoned"
    if not operation.may_resend or not operation.first_attempt_at or not guarantees_of(operation.account).can_send:
        return "not_resendable"
    # The whole lease must fit, since the request may leave at any time within it.
    if timezone.now() + pace().lease > operation.first_attempt_at + resend_window(operation.account):
        return "window_closed"
    return ""


def report_unknown(order: LockedOrder, operation: Operation, *, why: str) -> None:
    """The first reason given stands, so that look-ups don't rewrite the exception each time."""
    if not order.exceptions.filter(
        kind=ExceptionKind.UNKNOWN_OUTCOME, subject=str(operation.id), resolved_at=None
    ).exists():
        exceptions.open_for_operation(order, ExceptionKind.UNKNOWN_OUTCOME, operation, actor=WORKER, why=why)
