"""Read, guard, send, settle. Every first send, resend and hand-off passes the one guard here.

Any call may be repeated, run beside itself or be cut off at any line. docs/execution.md gives the reasons.
"""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import holding
from approvals.authority import require
from approvals.checks import objection_to
from approvals.holding import Delay
from approvals.models import APPROVERS, Member, Proposal, Status
from approvals.records import Records, lock_records, no_such_proposal
from ledger import accounts, bulkhead, caps, locks, prepared, reading, sending, switch, tracing, waiting
from ledger.actors import WORKER, Actor
from ledger.due_work import put_off
from ledger.errors import Conflict, Invalid
from ledger.models import Account, Attempt, Caps, Operation
from ledger.pace import pace
from ledger.processors.contract import ReadFailed
from ledger.processors.registry import adapter_for
from ledger.replies import end_lapsed_lease, record_reply
from ledger.states import State

_SENDABLE = (State.RESERVED, State.UNKNOWN)


@tracing.step("execute")
def execute(*, proposal_id: UUID) -> None:
    """Take the refund one step further from wherever it stands."""
    proposal = _load(proposal_id)
    if proposal is None:
        return
    tracing.about(group=proposal.group, operation_id=proposal.operation_id)
    with bulkhead.place_at(proposal.payment.account) as has_place:
        if has_place:
            _advance(proposal)
        else:
            tracing.note(put_off=True)
            put_off(proposal.refund or proposal)


def _advance(proposal: Proposal) -> None:
    operation = proposal.refund
    if operation and operation.lease_ends_at:
        operation = end_lapsed_lease(operation)
        if operation.lease_ends_at:
            return  # Another worker has it.
    if operation is None or operation.state == State.RESERVED:
        if proposal.status == Status.APPROVED:
            _send_if_admitted(proposal, _read_before_first_send(proposal))
        return
    read = _look_up(operation)
    operation = locks.load_operation(operation.id)
    may_resend = operation.state == State.UNKNOWN and not waiting.why_no_resend(operation) and not read.delay
    if not (may_resend and _send_if_admitted(proposal, _with_slot(operation.account, read))):
        waiting.keep_waiting(operation)


def claim_hand_off(*, proposal_id: UUID, member: Member, for_robot: bool = False) -> Operation:
    """Make one person the one who pays. From here on the money counts as sent."""
    member = require(member, *APPROVERS)
    proposal = _load(proposal_id)
    if proposal is None or proposal.shop_id != member.shop_id:
        raise no_such_proposal()
    if not (proposal.refund and proposal.refund.is_hand_off):
        raise Conflict("not_a_hand_off", _("This refund is not waiting to be paid by hand."))
    answer = _guard(proposal, _read(proposal), claimant=member.actor, for_robot=for_robot)
    if isinstance(answer, str):
        raise Conflict("not_claimed", _("Don’t pay this. {why}"), why=answer)
    return answer.operation


@dataclass(frozen=True)
class _Read:
    """The outcome of asking the processor what it has. Nothing is sent on a failed read, or an old one."""

    delay: Delay | None
    finished_at: datetime

    def reason_to_wait(self) -> Delay | None:
        return self.delay or (holding.busy() if timezone.now() - self.finished_at > pace().lease else None)


def _send_if_admitted(proposal: Proposal, read: _Read) -> bool:
    with bulkhead.turn_at_the_guard():
        attempt = _guard(proposal, read)
    tracing.note(admitted=not isinstance(attempt, str))
    if isinstance(attempt, str):
        return False
    with tracing.step("send"):
        outcome = sending.send(attempt)
        tracing.note(processor=attempt.operation.account.processor, attempt=attempt.number, code=outcome.code)
        tracing.note(verdict=str(outcome.verdict), http_status=outcome.http_status)
    with tracing.step("settle"):
        record_reply(attempt, outcome)
    return True


@tracing.step("guard")
@transaction.atomic(durable=True)
def _guard(seen: Proposal, read: _Read, *, claimant: Actor | None = None, for_robot: bool = False) -> Attempt | str:
    """Admit an attempt, or say why not. A refusal is returned, not raised, since what it changes must commit."""
    locks.pass_send_gate()
    is_on = switch.is_on(seen.shop_id)
    account_caps = locks.lock_caps(seen.payment.account_id)
    records = lock_records(seen.order_id)
    proposal = records.get(seen.id)
    operation = proposal.refund

    if why := _why_not_now(proposal, claimant):
        return why
    if objection := objection_to(records, proposal):
        holding.stop(records, proposal, objection)
        return objection.sentence
    if operation and operation.is_hand_off and not claimant:
        return holding.wait_for_claim(proposal, operation)
    delay = (
        (None if is_on else holding.switched_off()) or _wrong_mode(proposal.payment.account) or read.reason_to_wait()
    )
    if delay := delay or _unexplained_refund(proposal):
        holding.hold(proposal, delay)
        return delay.sentence
    if operation and (claimant or operation.state == State.UNKNOWN):
        return _begin(proposal, operation, claimant or WORKER, for_robot=for_robot)
    return _admit_first_send(records, proposal, account_caps)


def _why_not_now(proposal: Proposal, claimant: Actor | None) -> str:
    """Whether there is anything to admit. Most repeated tasks end here."""
    operation = proposal.refund
    if proposal.status != Status.APPROVED:
        return _("It is no longer approved.")
    if operation is None:
        return ""
    if operation.state not in _SENDABLE or (claimant and operation.state != State.RESERVED):
        return _("Someone else has it, or it is finished.")
    if operation.state == State.UNKNOWN and waiting.why_no_resend(operation):
        return _("It can no longer be sent again safely.")
    if operation.last_attempt_at:
        pause = pace().wait_after_attempts(operation.attempt_count)
        if timezone.now() < operation.state_at + pause:
            Operation.objects.filter(pk=operation.pk).update(due_at=operation.state_at + pause)
            return _("The last attempt was a moment ago.")
    return ""


def _admit_first_send(records: Records, proposal: Proposal, account_caps: Caps | None) -> Attempt | str:
    """Check the caps and reserve. A resend or a claim has done both already."""
    terms, account, operation = proposal.terms(), proposal.payment.account, proposal.refund
    by_hand = caps.needs_hand_off(account, account_caps, amount_minor=terms.amount_minor, currency=terms.currency)
    if by_hand and operation:
        return holding.send_back(records, proposal, _("The caps changed, and this must now be paid by hand."))
    if not by_hand and (cap := caps.daily_cap_reached(account, account_caps, terms)):
        holding.hold(proposal, Delay("daily_cap", cap.sentence, until=cap.until))
        return cap.sentence
    if operation is None:
        operation = sending.reserve(
            terms, payment=proposal.payment, group=proposal.group, is_hand_off=by_hand, actor=WORKER
        )
    if by_hand:
        return holding.wait_for_claim(proposal, operation)
    return _begin(proposal, operation, WORKER)


def _begin(proposal: Proposal, operation: Operation, actor: Actor, *, for_robot: bool = False) -> Attempt:
    holding.release(proposal, operation)
    return sending.begin_attempt(operation, actor=actor, for_robot=for_robot)


def _read_before_first_send(proposal: Proposal) -> _Read:
    if proposal.refund and proposal.refund.is_hand_off:
        return _Read(holding.busy(), timezone.now())  # Only its approval is checked. It is read when claimed.
    # A stopped shop does not keep asking the processor. The guard still runs, to notice a lapsed approval.
    if not switch.is_on(proposal.shop_id):
        return _Read(holding.switched_off(), timezone.now())
    return _with_slot(proposal.payment.account, _read(proposal))


@tracing.step("read")
def _read(proposal: Proposal) -> _Read:
    try:
        if not (delay := _wrong_mode(proposal.payment.account)):
            reading.read_payment(proposal.payment)
    except ReadFailed as error:
        delay = holding.read_failed(error)
    return _Read(delay, timezone.now())


@tracing.step("look up")
def _look_up(operation: Operation) -> _Read:
    try:
        reading.look_up(operation)
    except ReadFailed as error:
        return _Read(holding.read_failed(error), timezone.now())
    return _Read(None, timezone.now())


def _with_slot(account: Account, read: _Read) -> _Read:
    """The wait for a slot comes before the lease starts, so that it cannot eat into it."""
    return read if read.delay or accounts.wait_for_slot(account) else _Read(holding.busy(), read.finished_at)


def _unexplained_refund(proposal: Proposal) -> Delay | None:
    """A parked refund has no entry yet, and may turn out to be this very refund, made in the dashboard."""
    payment, operation = proposal.payment, proposal.refund
    others_in_flight = payment.reserved_minor > (operation.amount_minor if operation else 0)
    if others_in_flight and payment.outside_refunds.parked().exists():
        return Delay("hand_off_open", _("It waits until the hand-off on the same payment is confirmed."))
    return None


def _wrong_mode(account: Account) -> Delay | None:
    try:
        if account.is_manual or adapter_for(account).mode() == account.mode:
            return None
    except ReadFailed as error:
        return holding.read_failed(error)
    except Invalid:
        pass
    return Delay("wrong_mode", _("The account’s key is not a {mode} key.").format(mode=account.mode), is_fault=True)


def _load(proposal_id: UUID) -> Proposal | None:
    proposal = next(iter(_with_its_account(proposal_id)), None)
    if proposal and (operation := proposal.refund) and operation.payment_id == proposal.payment_id:
        operation.payment, operation.account = proposal.payment, proposal.payment.account
    return proposal


@prepared.query
def _with_its_account(proposal_id: UUID) -> QuerySet[Proposal]:
    return Proposal.objects.select_related("payment__account", "operation").filter(pk=proposal_id)
