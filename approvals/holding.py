"""What becomes of an approved refund that the guard does not admit. The caller holds the order's lock."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import lifecycle
from approvals.checks import Fault, Objection
from approvals.models import Proposal, Status
from approvals.records import Records
from approvals.review import refresh_flags
from ledger import exceptions, history, prepared, waiting
from ledger.actors import WORKER
from ledger.models import ExceptionKind, Operation
from ledger.pace import UNSENT_ALERT_AGE, pace, scaled
from ledger.processors.contract import ReadFailed
from ledger.reading import RateLimited
from ledger.states import State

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


def switched_off() -> Delay:
    sentence = _("Refunds are switched off. This one goes when they are back on.")
    return Delay("switched_off", sentence, until=timezone.now() + pace().lost_task)


def busy() -> Delay:
    return Delay("busy", _("It is waiting its turn at the processor."))


def read_failed(error: ReadFailed) -> Delay:
    if isinstance(error, RateLimited):
        return busy()
    return Delay(
        str(error), _("The processor could not be asked about this payment. The desk keeps trying."), is_fault=True
    )


def hold(proposal: Proposal, delay: Delay) -> None:
    operation, now = proposal.refund, timezone.now()
    if operation and operation.state == State.UNKNOWN:
        if delay.code != "busy":
            waiting.report_unknown(operation, why=delay.code)
        return
    if operation and operation.is_hand_off:
        return  # The person who tried to claim it is told.
    age = now - (proposal.decided_at or now)
    if delay.is_fault and age >= scaled(UNSENT_ALERT_AGE, mode=proposal.payment.account.mode):
        _report(ExceptionKind.CANNOT_SEND, proposal, code=delay.code)
    history.change(proposal, actor=WORKER, reason=f"Held: {delay.code}", explanation=delay.sentence)
    # A cap can also be freed by a refund that fails, so even a long wait is looked at now and then.
    due_at = min(delay.until, now + pace().longest_wait) if delay.until else now + pace().wait_at_age(age)
    _schedule(proposal, operation, min(due_at, proposal.approval_expires_at or due_at))


def wait_for_claim(proposal: Proposal, operation: Operation) -> str:
    release(proposal, operation)
    _schedule(proposal, operation, proposal.approval_expires_at or timezone.now())
    return _("It is waiting for someone to claim it.")


def release(proposal: Proposal, operation: Operation) -> None:
    """The guard has let it through, and from here the operation keeps its own time."""
    if proposal.explanation:
        history.change(proposal, actor=WORKER, reason="No longer held", explanation="", due_at=None)
    elif proposal.due_at:
        _schedule(proposal, None, None)
    if operation.state == State.RESERVED and operation.attempt_count >= _REFUSED_ATTEMPTS_ALERT:
        _report(ExceptionKind.CANNOT_SEND, proposal, code=operation.attempts.latest("number").reply.code)


def stop(records: Records, proposal: Proposal, objection: Objection) -> None:
    operation = proposal.refund
    if objection.fault == Fault.TAMPERED:
        _report(ExceptionKind.TAMPERED, proposal)
    if operation and operation.state == State.UNKNOWN:
        # It may have been paid, so it never goes back to the approval queue.
        history.change(operation, actor=WORKER, reason="The guard refused a resend", may_resend=False)
        waiting.report_unknown(operation, why="guard_refused")
    elif objection.fault == Fault.LAPSED:
        send_back(records, proposal, objection.sentence)
    else:
        lifecycle.end(proposal, Status.WITHDRAWN, actor=WORKER, reason="Voided", explanation=objection.sentence)


def send_back(records: Records, proposal: Proposal, sentence: str) -> str:
    lifecycle.send_back(records, proposal, explanation=sentence, actor=WORKER)
    refresh_flags(records)
    return sentence


def _schedule(proposal: Proposal, operation: Operation | None, due_at: datetime | None) -> None:
    row = operation or proposal
    prepared.execute(f"UPDATE {row._meta.db_table} SET due_at = %s WHERE id = %s RETURNING id", [due_at, row.pk])


def _report(kind: ExceptionKind, proposal: Proposal, **facts: str) -> None:
    exceptions.open_exception(
        kind,
        order=proposal.order,
        subject=proposal.operation_id,
        amount_minor=proposal.amount_minor,
        actor=WORKER,
        operation_id=proposal.operation_id,
        **facts,
    )
