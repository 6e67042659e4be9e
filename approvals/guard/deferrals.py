"""What becomes of an approved refund that the guard does not admit."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.guard.checks import Fault, Objection
from approvals.models import Proposal, Status
from approvals.proposals import lifecycle
from approvals.proposals.review import refresh_flags
from approvals.snapshots import LockedSnapshot
from ledger.accounts.caps import CapReached
from ledger.books import exceptions, locking
from ledger.books.locking import LockedOrder
from ledger.core.actors import WORKER
from ledger.core.states import State
from ledger.core.timings import UNSENT_ALERT_AGE, pace, scaled
from ledger.db import history, locks, revisions
from ledger.db.due_work import put_off
from ledger.models import ExceptionKind, Operation
from ledger.processors.contract import NotPermitted, ReadFailed
from ledger.processors.shop_books import SHOP_PROBLEMS
from ledger.settlement import escalation
from ledger.settlement.lookups import RateLimited

# Enough to ride out a brief refusal, and few enough that a revoked key is noticed within minutes.
_REFUSED_ATTEMPTS_ALERT = 5


@dataclass(frozen=True)
class Delay:
    """A reason to wait that leaves the approval standing."""

    code: str
    sentence: str
    until: datetime | None = None
    # Something is broken, so a supervisor is told if it lasts.
    is_fault: bool = False
    # What the account's key may not read, if that is the fault.
    permission: str = ""


def switched_off() -> Delay:
    sentence = _("Refunds are switched off. This one goes when they are back on.")
    return Delay("switched_off", sentence, until=timezone.now() + pace().lost_task)


def busy() -> Delay:
    until = timezone.now() + pace().wait_after_attempts(1)
    return Delay("busy", _("It is waiting its turn at the processor."), until=until)


def unverified(sentence: str) -> Delay:
    return Delay("record_not_verified", sentence, is_fault=True)


def daily_cap(cap: CapReached) -> Delay:
    return Delay("daily_cap", cap.sentence, until=cap.until)


def read_failed(error: ReadFailed) -> Delay:
    if isinstance(error, RateLimited):
        return busy()
    if isinstance(error, NotPermitted):
        sentence = _(
            "The account’s key may not read {permission}, so this payment cannot be checked. "
            "An admin must give the key that permission. The desk keeps trying."
        )
        return Delay(
            str(error), sentence.format(permission=error.permission), is_fault=True, permission=error.permission
        )
    cause = lasting_cause(error) or _("The processor could not be asked about this payment.")
    return Delay(str(error), f"{cause} {_('The desk keeps trying.')}", is_fault=True)


def lasting_cause(error: ReadFailed) -> str:
    """What a person must put right, or "" if asking again may do."""
    causes = {
        "unreadable_row": _("The processor has a refund or dispute on this payment that the desk cannot read."),
        "no_webhook": _("The account has no webhook, so a dispute would go unseen. An admin must set it up."),
        "account_not_verified": _("The account was changed outside the desk, and must be repaired first."),
        "adapter_missing": _("The package that adds this processor to the desk is not installed."),
        "key_unreadable": _("The account’s key cannot be decrypted. An admin must enter it again."),
        "order_hidden": _("The shop no longer shows this order. Grant the key access to older orders."),
        "refunds_hidden": _(
            "The processor does not show this payment’s refunds to the account’s key. An admin must connect the app "
            "that took the payment. Or withdraw this, and refund it in the processor’s dashboard."
        ),
        "refund_not_listed": _(
            "The processor has a refund on this payment that it does not list yet. That can take hours."
        ),
        "store_closed": _("The store is frozen or locked. Its owner must settle that first."),
        "http_401": _("The processor does not accept the account’s key. An admin must enter a new one."),
    }
    return str(causes.get(str(error)) or SHOP_PROBLEMS.get(str(error), ""))


def hold(order: LockedOrder, proposal: Proposal, delay: Delay) -> None:
    operation, now = proposal.operation_or_none, timezone.now()
    if operation and operation.state == State.UNKNOWN:
        if delay.code != "busy":
            escalation.report_unknown(order, operation, why=delay.code)
        return
    if operation and operation.is_hand_off:
        return  # The person who tried to claim it is told.
    age = now - (proposal.decided_at or now)
    if delay.is_fault and age >= scaled(UNSENT_ALERT_AGE, mode=proposal.payment.account.mode):
        facts = {"permission": delay.permission} if delay.permission else {}
        _report(order, ExceptionKind.CANNOT_SEND, proposal, code=delay.code, **facts)
    history.change(proposal, actor=WORKER, reason=f"Held: {delay.code}", explanation=delay.sentence)
    # A cap can also be freed by a refund that fails, so even a long wait is looked at now and then.
    due_at = min(delay.until, now + pace().longest_wait) if delay.until else now + pace().wait_at_age(age)
    if proposal.approval_expires_at and proposal.approval_expires_at > now:
        due_at = min(due_at, proposal.approval_expires_at)
    schedule(proposal, operation, due_at)


def pause_between_attempts(snapshot: LockedSnapshot, proposal: Proposal) -> str:
    """Why it must wait, if a repeated task comes too soon after the last attempt."""
    operation = proposal.operation_or_none
    if operation and operation.last_attempt_at:
        pause_ends_at = operation.state_at + pace().wait_after_attempts(operation.attempt_count)
        if timezone.now() < pause_ends_at:
            schedule(proposal, operation, pause_ends_at)
            return _("The last attempt was a moment ago.")
    return ""


def leave_to_the_sweep(proposal: Proposal) -> None:
    """A lock was not to be had. The pause grows, so that orders which stay locked keep few threads waiting."""
    age = timezone.now() - (proposal.decided_at or timezone.now())
    put_off(proposal.operation_or_none or proposal, by=min(pace().wait_at_age(age), pace().lost_task))


def after_an_error(seen: Proposal) -> None:
    """Whatever broke may break every time, so this does without the processor, the terms and the rest of the order."""
    with suppress(locks.Busy), locks.waiting_briefly(), transaction.atomic():
        order = locking.lock_order(seen.order_id)
        proposal = Proposal.objects.get(pk=seen.pk)
        if proposal.operation_or_none and proposal.operation_or_none.state != State.RESERVED:
            escalation.keep_waiting(proposal.operation_or_none)
        elif proposal.status == Status.APPROVED:
            sentence = _("The desk met an error of its own while checking this. Nothing was sent, and it keeps trying.")
            hold(order, proposal, Delay("internal_error", sentence, is_fault=True))


def wait_for_claim(snapshot: LockedSnapshot, proposal: Proposal, operation: Operation) -> str:
    clear_hold(snapshot, proposal, operation)
    schedule(proposal, operation, proposal.approval_expires_at or timezone.now())
    return _("It is waiting for someone to claim it.")


def clear_hold(snapshot: LockedSnapshot, proposal: Proposal, operation: Operation) -> None:
    """The guard has let it through, and from here the operation keeps its own time."""
    if proposal.explanation:
        history.change(proposal, actor=WORKER, reason="No longer held", explanation="", due_at=None)
    elif proposal.due_at:
        schedule(proposal, None, None)
    if operation.state == State.RESERVED and operation.attempt_count >= _REFUSED_ATTEMPTS_ALERT:
        _report(
            snapshot.order, ExceptionKind.CANNOT_SEND, proposal, code=operation.attempts.latest("number").reply.code
        )


def stop(snapshot: LockedSnapshot, proposal: Proposal, objection: Objection) -> None:
    operation = proposal.operation_or_none
    if objection.fault == Fault.UNVERIFIED:
        hold(snapshot.order, proposal, unverified(objection.sentence))
        return
    if objection.fault == Fault.TAMPERED:
        revisions.raise_alarm(f"the records of proposal {proposal.id}")
        _report(snapshot.order, ExceptionKind.TAMPERED, proposal)
    if operation and operation.state == State.UNKNOWN:
        # It may have been paid, so it never goes back to the approval queue.
        history.change(operation, actor=WORKER, reason="The guard refused a resend", may_resend=False)
        escalation.report_unknown(snapshot.order, operation, why="guard_refused")
    elif objection.fault == Fault.LAPSED:
        send_back(snapshot, proposal, objection.sentence)
    else:
        lifecycle.void(snapshot.order, proposal, objection.sentence, actor=WORKER)


def send_back(snapshot: LockedSnapshot, proposal: Proposal, sentence: str) -> str:
    lifecycle.send_back(snapshot, proposal, explanation=sentence, actor=WORKER)
    refresh_flags(snapshot)
    return sentence


def schedule(proposal: Proposal, operation: Operation | None, due_at: datetime | None) -> None:
    """`due_at` is working state, so this writes no history."""
    row = operation or proposal
    type(row).objects.filter(pk=row.pk).update(due_at=due_at)


def _report(order: LockedOrder, kind: ExceptionKind, proposal: Proposal, **facts: str) -> None:
    exceptions.open_exception(
        order,
        kind,
        proposal.operation_id,
        proposal.amount_minor,
        actor=WORKER,
        operation_id=proposal.operation_id,
        **facts,
    )
