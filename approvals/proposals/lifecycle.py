"""Every change of a proposal's status goes through here."""

from collections.abc import Sequence
from copy import copy
from datetime import datetime
from typing import Any
from uuid import uuid4

from django.utils import timezone

from approvals.models import WAITING, Proposal, Status
from approvals.policy import in_shop, signatures
from approvals.policy.answers import Answer
from approvals.policy.rules import assess
from approvals.proposals import shipments
from approvals.snapshots import LockedSnapshot, OrderSnapshot
from ledger.accounts.restores import new_operation_id
from ledger.books import claims, exceptions
from ledger.books.counting import questions
from ledger.books.counting.matching import count
from ledger.books.locking import LockedOrder
from ledger.books.outbox import announce, announce_all
from ledger.books.transitions import move
from ledger.core.actors import Actor
from ledger.core.states import State
from ledger.db import history
from ledger.models import ExceptionKind, Origin, OutsideRefund, Resolution, Source

_ENDS = {Status.REJECTED, Status.WITHDRAWN, Status.SUPERSEDED}
NEXT_STATUSES: dict[str, set[Status]] = {
    Status.AWAITING_RETURN: {Status.AWAITING_APPROVAL, *_ENDS},
    Status.AWAITING_APPROVAL: {Status.AWAITING_RETURN, Status.APPROVED, *_ENDS},
    Status.APPROVED: {*WAITING, Status.WITHDRAWN, Status.SUPERSEDED},
    # Only a replacement for a failed refund is ever drafted again from one that was turned down.
    Status.REJECTED: {Status.SUPERSEDED},
    Status.WITHDRAWN: {Status.SUPERSEDED},
    Status.SUPERSEDED: set(),
}


def open_proposals(snapshot: LockedSnapshot, legs: list[Proposal], *, actor: Actor, reason: str) -> None:
    """Store new linked proposals, and claim their goods."""
    in_shop.bind(snapshot.order, legs)
    status = waiting_status(snapshot, legs)
    for leg in legs:
        leg.status, leg.terms_digest = status, leg.terms().digest()
        history.save(leg, actor=actor, reason=reason)
    operation_ids = [leg.terms().operation_id for leg in legs]
    claims.claim(snapshot.order, legs[0].goods, group=legs[0].group, operation_ids=operation_ids, actor=actor)
    _follow_opening(snapshot, legs, actor)
    announce("proposal.proposed", shop_id=legs[0].shop_id, subject_id=legs[0].id)


def open_many(requests: Sequence[tuple[LockedSnapshot, list[Proposal]]], *, actor: Actor, reason: str) -> None:
    """`open_proposals` on many orders of one shop, for first versions that have their status and digest."""
    history.create_all([leg for _snapshot, legs in requests for leg in legs], actor=actor, reason=reason)
    wanted = (
        (snapshot.order, legs[0].goods, legs[0].group, [leg.terms().operation_id for leg in legs])
        for snapshot, legs in requests
    )
    claims.claim_all(wanted, actor=actor)
    for snapshot, legs in requests:
        _follow_opening(snapshot, legs, actor)
    firsts = [legs[0] for _snapshot, legs in requests]
    announce_all("proposal.proposed", shop_id=firsts[0].shop_id, subject_ids=[each.id for each in firsts])


def waiting_status(snapshot: OrderSnapshot, legs: list[Proposal]) -> Status:
    return Status.AWAITING_RETURN if assess(snapshot, legs).first(Answer.WAIT) else Status.AWAITING_APPROVAL


def set_status(
    order: LockedOrder, proposal: Proposal, status: Status, *, actor: Actor, reason: str, **values: Any
) -> None:
    if status not in NEXT_STATUSES[proposal.status]:
        raise ValueError(f"A proposal cannot go from {proposal.status} to {status}.")
    history.change(proposal, actor=actor, reason=reason, status=status, **values)
    announce(f"proposal.{status}", shop_id=order.shop_id, subject_id=proposal.id)


def receive_parcel(order: LockedOrder, proposal: Proposal, *, received_at: datetime, actor: Actor) -> None:
    values = {"parcel_received_at": proposal.parcel_received_at or received_at}
    if proposal.status == Status.AWAITING_RETURN:
        set_status(order, proposal, Status.AWAITING_APPROVAL, actor=actor, reason="Parcel received", **values)
    else:
        history.change(proposal, actor=actor, reason="Parcel received", **values)


def end(order: LockedOrder, proposal: Proposal, status: Status, *, actor: Actor, reason: str, **values: Any) -> None:
    """End a proposal whose money is not with the processor, cancelling any reservation with it."""
    operation, operation_id = proposal.operation_or_none, proposal.terms().operation_id
    if operation and operation.state == State.RESERVED:
        move(order, operation, State.CANCELLED, actor=actor, source=Source.DESK, reason=reason)
    elif operation and proposal.is_live:
        raise ValueError("A refund that may have been sent cannot be ended.")
    # A refund that bears our id keeps its units, however it came to be.
    elif not operation and not _was_paid_unrecorded(proposal):
        claims.let_go(order, group=proposal.group, operation_id=operation_id, actor=actor)
    _drop_authority(order, proposal, actor, reason)
    set_status(order, proposal, status, actor=actor, reason=reason, decided_at=timezone.now(), due_at=None, **values)
    if status != Status.SUPERSEDED:
        _reopen_what_it_replaced(order, proposal, actor)
        shipments.follow_refusal(order, proposal, actor=actor)


def void(order: LockedOrder, proposal: Proposal, why: str, *, actor: Actor) -> None:
    """The desk withdraws it, since what it rested on is gone."""
    end(order, proposal, Status.WITHDRAWN, actor=actor, reason="Voided", explanation=why)


def send_back(snapshot: LockedSnapshot, proposal: Proposal, *, explanation: str, actor: Actor) -> None:
    """The approval no longer holds, and nothing is with the processor. Staff decide again.

    What ends one approval of a recall may end ten thousand, so those are withdrawn, and its page lists them.
    """
    legs = snapshot.legs(proposal.group)
    if all(leg.is_batched and leg.is_unsent for leg in legs):
        for leg in legs:
            void(snapshot.order, leg, explanation, actor=actor)
        return
    if proposal.is_batched or proposal.operation_or_none or in_shop.what_changed(snapshot.order, proposal):
        reissue(snapshot, proposal, explanation=explanation, actor=actor)
        return
    _drop_authority(snapshot.order, proposal, actor, "Sent back to staff")
    cleared = {"decided_at": None, "approval_expires_at": None, "due_at": None}
    status = waiting_status(snapshot, [proposal])
    set_status(
        snapshot.order, proposal, status, actor=actor, reason="Sent back to staff", explanation=explanation, **cleared
    )


def reissue(snapshot: LockedSnapshot, proposal: Proposal, *, explanation: str, actor: Actor, **values: Any) -> Proposal:
    """An operation id is used once, so a new try is a new proposal with the same terms and a new id."""
    successor = copy(proposal)
    successor._state.adding = successor.is_just_drafted = True
    successor.id, successor.operation_id, successor.supersedes = uuid4(), new_operation_id(), proposal
    successor.created_at, successor.explanation = timezone.now(), explanation
    successor.customer_reason = None
    if not proposal.is_escalated or proposal.status in (Status.REJECTED, Status.WITHDRAWN):
        successor.note = None  # Otherwise it is the question for the supervisor, which still stands.
    successor.decided_at = successor.approval_expires_at = successor.due_at = None
    for name, value in values.items():
        setattr(successor, name, value)
    # In this order, so that the goods are never free in between.
    open_proposals(snapshot, [successor], actor=actor, reason="Reissued")
    end(snapshot.order, proposal, Status.SUPERSEDED, actor=actor, reason="Reissued", explanation=explanation)
    return successor


def _follow_opening(snapshot: LockedSnapshot, legs: list[Proposal], actor: Actor) -> None:
    snapshot.proposals += legs
    if any(payment.opening_minor for payment in snapshot.order.payments.all()):
        # Whether two reports are one refund did not matter while nobody asked for more.
        questions.follow(snapshot.order, count(snapshot.order), actor=actor)


def _was_paid_unrecorded(proposal: Proposal) -> bool:
    """Under its own id or, after a restore, that of the proposal which it was reissued from."""
    versions = Proposal.objects.filter(group=proposal.group, payment_id=proposal.payment_id).values("operation_id")
    forgotten = OutsideRefund.objects.filter(operation_id__in=versions, origin=Origin.ELSEWHERE, is_live=True)
    return (OutsideRefund.objects.bearing(proposal.terms().operation_id) | forgotten).exists()


def _reopen_what_it_replaced(order: LockedOrder, proposal: Proposal, actor: Actor) -> None:
    """Drafting a replacement closes "still owed". If the replacement comes to nothing, the customer still is."""
    closed = order.exceptions.filter(kind=ExceptionKind.STILL_OWED).order_by("created_at")
    last_resolution = dict(closed.values_list("operation_id", "resolution"))
    replaced = [each for each, resolution in last_resolution.items() if resolution == Resolution.REPLACED]
    if not replaced:
        return
    fingerprints = Proposal.objects.filter(group=proposal.group).values("fingerprint")
    failed = Proposal.objects.filter(operation_id__in=replaced, fingerprint__in=fingerprints).order_by("created_at")
    latest = failed.filter(payment_id=proposal.payment_id).last() or failed.last()
    if latest and latest.operation_or_none:
        exceptions.follow_what_is_owed(order, latest.operation_or_none, actor=actor)


def _drop_authority(order: LockedOrder, proposal: Proposal, actor: Actor, reason: str) -> None:
    signatures.void(signatures.standing_approvals(proposal), actor=actor, reason=reason)
    stuck = [ExceptionKind.CANNOT_SEND]
    exceptions.resolve_open(order, stuck, subject=proposal.operation_id, actor=actor)
