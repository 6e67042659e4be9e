"""Read, guard, send, settle. Money leaves in three ways, and each has its guard here: first send, resend and claim.

Any call may be repeated, run beside itself or be cut off at any line. To check the guarantees of docs/execution.md:

G1  A live approval of these terms  `_check_approval` > guard/checks.py > policy/signatures.py
G2  At most once                    `_guard_first_send`, `_guard_resend` > ledger/sending.py, and `why_no_resend` in
                                    ledger/settlement/escalation.py
G3  Never more than was paid        `_check_approval` > `_money` in policy/rules.py, under the order's lock
G4  Unknown stays unknown           `_follow_up` > `_judge` in ledger/settlement/replies.py
G5  Recorded before it is sent      `_send_and_settle`, which runs only after a guard has committed
G6  The switch                      `_check_switch_and_preflight`, last of all in each guard

PostgreSQL holds G1 to G5 a second time: see `ApprovedOperation`, and ledger/models/book_rules.py.
"""

from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.guard import deferrals, preflight, recall_holds
from approvals.guard.checks import objection_to, why_not_now
from approvals.guard.preflight import Read
from approvals.models import APPROVERS, Member, Proposal, Status
from approvals.policy.authority import require
from approvals.policy.routing import is_hand_off
from approvals.proposals import shipments
from approvals.snapshots import LockedSnapshot, lock_snapshot, no_such_proposal
from ledger import sending
from ledger.accounts import budget, bulkhead, caps, restores, switch
from ledger.books import locking
from ledger.core import tracing
from ledger.core.actors import WORKER, Actor
from ledger.core.states import State
from ledger.db import locks
from ledger.db.due_work import put_off
from ledger.db.revisions import AllOf, Unverified
from ledger.errors import Conflict
from ledger.models import Attempt, Caps, Operation
from ledger.processors.contract import Endpoint
from ledger.settlement import escalation
from ledger.settlement.replies import end_lapsed_lease, record_reply


@dataclass(frozen=True)
class Admitted:
    attempt: Attempt


@dataclass(frozen=True)
class NotAdmitted:
    """Returned, not raised, since what a refusal changes must commit."""

    sentence: str


@tracing.step("execute")
def execute(*, proposal_id: UUID) -> None:
    """Take the refund one step further from wherever it stands."""
    proposal = _load(proposal_id)
    if proposal is None:
        return
    tracing.about(group=proposal.group, operation_id=proposal.operation_id)
    with bulkhead.place_at(proposal.payment.account) as has_place:
        if not has_place:
            tracing.note(put_off=True)
            put_off(proposal.operation_or_none or proposal)
            return
        try:
            with locks.waiting_briefly():
                result = _advance(proposal)
        except locks.Busy:
            tracing.note(put_off=True)
            deferrals.leave_to_the_sweep(proposal)
            return
        except Exception:
            deferrals.after_an_error(proposal)
            raise
        tracing.note(admitted=isinstance(result, Admitted) if result else None)
        if isinstance(result, Admitted):
            _send_and_settle(result.attempt)


def claim_hand_off(*, proposal_id: UUID, member: Member, for_robot: bool = False) -> Operation:
    """Make one person the one who pays. From here on the money counts as sent."""
    member = require(member, *APPROVERS)
    proposal = _load(proposal_id)
    if proposal is None or proposal.shop_id != member.shop_id:
        raise no_such_proposal()
    if not (proposal.operation_or_none and proposal.operation_or_none.is_hand_off):
        raise Conflict("not_a_hand_off", _("This refund is not waiting to be paid by hand."))
    if for_robot and proposal.is_store_credit:
        raise Conflict("not_for_robot", _("The robot would pay this back as money. Issue the store credit yourself."))
    with locks.waiting_briefly():
        restores.notice_lost_attempts()
        result = _guard_claim(proposal, preflight.before_claim(proposal), member.actor, for_robot=for_robot)
    if isinstance(result, NotAdmitted):
        raise Conflict("not_claimed", _("Don’t pay this. {why}"), why=result.sentence)
    return result.attempt.operation


def _advance(proposal: Proposal) -> Admitted | NotAdmitted | None:
    """None if there is nothing to admit."""
    restores.notice_lost_attempts()
    operation = proposal.operation_or_none
    if operation and operation.lease_ends_at:
        operation = end_lapsed_lease(operation)
        if operation.lease_ends_at:
            return None  # Another worker has it.
    if operation and operation.state != State.RESERVED:
        return _follow_up(proposal, operation)
    return _first_send(proposal) if proposal.status == Status.APPROVED else None


def _first_send(proposal: Proposal) -> Admitted | NotAdmitted:
    read = preflight.before_first_send(proposal)
    with bulkhead.turn_at_the_guard():
        return _guard_first_send(proposal, read)


def _follow_up(proposal: Proposal, operation: Operation) -> Admitted | NotAdmitted | None:
    """G4: only evidence settles it. A look-up that finds nothing leads to a resend, or to more waiting.

    Only where the processor refused the one attempt does an empty list complete the evidence that it failed.
    """
    read = preflight.look_up(operation)
    operation = locking.load_operation(operation.id)
    may_resend = operation.state == State.UNKNOWN and not escalation.why_no_resend(operation) and not read.delay
    result = _resend(proposal, read) if may_resend else None
    if not isinstance(result, Admitted):
        escalation.keep_waiting(operation)
    return result


def _resend(proposal: Proposal, looked_up: Read) -> Admitted | NotAdmitted:
    read = preflight.before_resend(proposal, looked_up)
    with bulkhead.turn_at_the_guard():
        return _guard_resend(proposal, read)


def _send_and_settle(attempt: Attempt) -> None:
    """G5: the attempt has committed. If anything here is cut off, its lease lapses and the outcome is unknown."""
    with tracing.step("send"):
        outcome = sending.send(attempt)
        tracing.note(processor=attempt.operation.account.processor, attempt=attempt.number, code=outcome.code)
        tracing.note(verdict=str(outcome.verdict), http_status=outcome.http_status)
    # A reply cannot be had again, so this waits for its order's lock as long as it must.
    with tracing.step("settle"):
        record_reply(attempt, outcome)
    if outcome.is_overload:
        budget.back_off(attempt.operation.account, Endpoint.SEND)


@tracing.step("guard")
@transaction.atomic(durable=True)
def _guard_first_send(seen: Proposal, read: Read) -> Admitted | NotAdmitted:
    """Reserve the money, and admit a send or leave it as a hand-off. Also for a try that provably did nothing."""
    snapshot = lock_snapshot(seen.order_id)
    proposal = snapshot.get(seen.id)
    account, operation = proposal.payment.account, proposal.operation_or_none
    if refusal := _check_approval(snapshot, proposal, expected=State.RESERVED):
        return refusal
    if operation and operation.is_hand_off:
        return NotAdmitted(deferrals.wait_for_claim(snapshot, proposal, operation))
    account_caps = locking.lock_caps(account.id)
    caps_as_read = AllOf(Caps, account.id, [account_caps] if account_caps else [])
    if refusal := _check_switch_and_preflight(snapshot, proposal, read, caps_as_read):
        return refusal

    terms = proposal.terms()
    by_hand = is_hand_off(proposal, account_caps)
    if by_hand and operation:
        sentence = _("The caps or the payment changed, and this must now be paid by hand.")
        return NotAdmitted(deferrals.send_back(snapshot, proposal, sentence))
    if not by_hand and (cap := caps.daily_cap_reached(account, account_caps, terms)):
        return _hold(snapshot, proposal, deferrals.daily_cap(cap))
    # G2: one operation for each proposal, whose id is the key of every attempt.
    operation = operation or sending.reserve(
        snapshot.order, terms, payment=proposal.payment, group=proposal.group, is_hand_off=by_hand, actor=WORKER
    )
    if by_hand:
        if proposal.in_shop:  # A hand-off sends the shop no lines, so it cancels nothing there.
            shipments.follow_approval(snapshot, proposal, actor=WORKER, by_hand=True)
        return NotAdmitted(deferrals.wait_for_claim(snapshot, proposal, operation))
    return _admit(snapshot, proposal, operation, WORKER)


@tracing.step("guard")
@transaction.atomic(durable=True)
def _guard_resend(seen: Proposal, read: Read) -> Admitted | NotAdmitted:
    """G2: the same key and bytes, while the processor remembers them. It is reserved and within the caps already."""
    snapshot = lock_snapshot(seen.order_id)
    proposal = snapshot.get(seen.id)
    return (
        _check_approval(snapshot, proposal, expected=State.UNKNOWN)
        or _check_switch_and_preflight(snapshot, proposal, read)
        or _admit(snapshot, proposal, _operation_of(proposal), WORKER)
    )


@tracing.step("guard")
@transaction.atomic(durable=True)
def _guard_claim(seen: Proposal, read: Read, claimant: Actor, *, for_robot: bool) -> Admitted | NotAdmitted:
    """G2: only a reserved hand-off can be claimed, and so only once."""
    snapshot = lock_snapshot(seen.order_id)
    proposal = snapshot.get(seen.id)
    return (
        _check_approval(snapshot, proposal, expected=State.RESERVED)
        or _check_switch_and_preflight(snapshot, proposal, read)
        or _admit(snapshot, proposal, _operation_of(proposal), claimant, for_robot=for_robot)
    )


def _check_approval(snapshot: LockedSnapshot, proposal: Proposal, *, expected: State) -> NotAdmitted | None:
    """G1 and G3: a live approval of exactly these terms, and enough left to pay it."""
    if why := why_not_now(proposal, expected) or deferrals.pause_between_attempts(snapshot, proposal):
        return NotAdmitted(why)
    if objection := objection_to(snapshot, proposal):
        deferrals.stop(snapshot, proposal, objection)
        return NotAdmitted(objection.sentence)
    return None


def _check_switch_and_preflight(
    snapshot: LockedSnapshot, proposal: Proposal, read: Read, *also: AllOf
) -> NotAdmitted | None:
    """G6: the switch is read after every other lock, and cannot go off until this transaction ends."""
    try:
        is_on = switch.stays_on(proposal.shop_id, *also)
        if why := recall_holds.hold(snapshot, proposal):
            return NotAdmitted(why)
    except Unverified as refusal:
        return _hold(snapshot, proposal, deferrals.unverified(refusal.message))
    if delay := read.reason_to_wait(proposal) if is_on else deferrals.switched_off():
        return _hold(snapshot, proposal, delay)
    return None


def _admit(
    snapshot: LockedSnapshot, proposal: Proposal, operation: Operation, actor: Actor, *, for_robot: bool = False
) -> Admitted:
    deferrals.clear_hold(snapshot, proposal, operation)
    return Admitted(sending.begin_attempt(snapshot.order, operation, actor=actor, for_robot=for_robot))


def _hold(snapshot: LockedSnapshot, proposal: Proposal, delay: deferrals.Delay) -> NotAdmitted:
    deferrals.hold(snapshot.order, proposal, delay)
    return NotAdmitted(delay.sentence)


def _operation_of(proposal: Proposal) -> Operation:
    assert proposal.operation_or_none is not None  # It was seen before the lock, and operations are never deleted.
    return proposal.operation_or_none


def _load(proposal_id: UUID) -> Proposal | None:
    with_related = Proposal.objects.select_related("payment__account", "operation", "order")
    for proposal in with_related.filter(pk=proposal_id):
        if proposal.payment.order_id == proposal.order_id:
            proposal.payment.order = proposal.order
        if (operation := proposal.operation_or_none) and operation.payment_id == proposal.payment_id:
            operation.payment, operation.account = proposal.payment, proposal.payment.account
        return proposal
    return None
