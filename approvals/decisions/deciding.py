"""The answers to a proposal other than approving it: no, not any more, ask a supervisor, the parcel is here."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.decisions.approving import waiting_legs
from approvals.models import APPROVERS, Member, Proposal, Status
from approvals.policy.authority import require, require_of_person
from approvals.proposals import lifecycle
from approvals.proposals.review import refresh_flags
from approvals.snapshots import LockedSnapshot, lock_proposal
from ledger.books.notes import optional_note, write_note
from ledger.books.outbox import announce
from ledger.core.actors import Actor
from ledger.db import history
from ledger.errors import Conflict
from ledger.models import Shop


@transaction.atomic
def reject(
    *, proposal_id: UUID, member: Member, reason: str, for_customer: str = "", place: str = ""
) -> list[Proposal]:
    """`reason` is for colleagues. `place` names where it was decided, unless that was the console."""
    snapshot, legs = _open(proposal_id, member)
    words = {
        "note": write_note(reason, customer_id=snapshot.order.customer_id),
        "customer_reason": optional_note(for_customer, customer_id=snapshot.order.customer_id),
    }
    how = f"Rejected: in {place}" if place else "Rejected"
    for leg in legs:
        lifecycle.end(snapshot.order, leg, Status.REJECTED, actor=member.actor, reason=how, explanation="", **words)
    refresh_flags(snapshot)
    return legs


@transaction.atomic
def withdraw(*, shop: Shop, proposal_id: UUID, actor: Actor, reason: str = "") -> list[Proposal]:
    """Withdraw whatever of it has not been sent, approved or not. Doing so again changes nothing."""
    require_of_person(actor, shop.id, *APPROVERS)
    snapshot, proposal = lock_proposal(shop, proposal_id)
    legs = snapshot.legs(proposal.group)
    if any(leg.status == Status.WITHDRAWN for leg in legs) and not any(leg.is_unsent for leg in legs):
        return legs
    if proposal.status == Status.SUPERSEDED:
        raise Conflict("stale_proposal", _("This proposal has been replaced. Withdraw the newer one."))
    if not any(leg.is_live for leg in legs):
        raise Conflict("proposal_closed", _("This proposal is closed, so there is nothing to withdraw."))
    if not any(leg.is_unsent for leg in legs):
        raise Conflict("already_sent", _("This refund has been sent, so it can no longer be withdrawn."))
    note = optional_note(reason, customer_id=snapshot.order.customer_id)
    for leg in legs:
        if leg.is_unsent:
            lifecycle.end(
                snapshot.order, leg, Status.WITHDRAWN, actor=actor, reason="Withdrawn", note=note, explanation=""
            )
    refresh_flags(snapshot)
    return legs


@transaction.atomic
def ask_a_supervisor(*, proposal_id: UUID, member: Member, question: str = "") -> list[Proposal]:
    snapshot, legs = _open(proposal_id, member)
    if not all(leg.is_escalated for leg in legs):
        announce("proposal.escalated", shop_id=member.shop_id, subject_id=legs[0].id)
    note = optional_note(question, customer_id=snapshot.order.customer_id)
    for leg in legs:
        history.change(leg, actor=member.actor, reason="Asked a supervisor", is_escalated=True, note=note or leg.note)
    refresh_flags(snapshot)
    return legs


@transaction.atomic
def mark_parcel_received(*, proposal_id: UUID, member: Member) -> list[Proposal]:
    snapshot, legs = _open(proposal_id, member)
    now = timezone.now()
    for parcel in snapshot.order.returns.all():
        if parcel.ref == legs[0].goods.return_ref and not parcel.received_at:
            history.change(parcel, actor=member.actor, reason="Parcel received", received_at=now)
    for leg in legs:
        lifecycle.receive_parcel(snapshot.order, leg, received_at=now, actor=member.actor)
    refresh_flags(snapshot)
    return legs


def _open(proposal_id: UUID, member: Member) -> tuple[LockedSnapshot, list[Proposal]]:
    snapshot, proposal = lock_proposal(require(member, *APPROVERS).shop, proposal_id)
    return snapshot, waiting_legs(snapshot, proposal)
