"""A person says yes to exactly the terms that they were shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.decisions import step_up
from approvals.models import APPROVERS, WAITING, Approval, Member, Policy, Proposal, Role, Status
from approvals.policy import authority, customer_rules, signatures
from approvals.policy.answers import Answer
from approvals.policy.rules import Assessment, assess
from approvals.proposals import lifecycle, shipments
from approvals.proposals.review import digest_of, last_entry_id, refresh_flags
from approvals.snapshots import LockedSnapshot, OrderSnapshot, lock_proposal
from ledger.core import tracing
from ledger.core.timings import pace
from ledger.db.due_work import enqueue
from ledger.errors import Conflict, Forbidden, Refusal
from ledger.models import RefundException

EXECUTE_TASK = "approvals.execute"


@dataclass(frozen=True)
class Approved:
    legs: list[Proposal]
    # What is still lacking, such as a second person. Empty once the refund is on its way.
    shortfall: str
    shipment_to_stop: RefundException | None


@dataclass(frozen=True)
class Place:
    """Somewhere to decide other than the console. Its limits, by currency, count as the policy's do."""

    name: str
    limits_minor: Mapping[str, int]

    def admits(self, assessment: Assessment, currency: str) -> bool:
        return assessment.order_minor <= self.limits_minor.get(currency, 0)


@tracing.step("approve")
@transaction.atomic
def approve(
    *,
    proposal_id: UUID,
    member: Member,
    shown_digest: str,
    seen_entry_id: int,
    signed_in_at: datetime | None = None,
    proof: step_up.Proof | None = None,
    place: Place | None = None,
) -> Approved:
    """Approve a proposal with those linked to it. `seen_entry_id` is `last_entry_id` as of the page they saw."""
    member = authority.require(member, *APPROVERS)
    snapshot, proposal = lock_proposal(member.shop, proposal_id)
    tracing.about(group=proposal.group, operation_id=proposal.operation_id)
    legs = waiting_legs(snapshot, proposal)
    if shown_digest != digest_of(legs) or not all(leg.is_intact() for leg in legs):
        raise _stale()
    customer_rules.take_turns(snapshot)
    assessment = assess(snapshot, legs)
    if refusal := why_not(member, snapshot, legs, assessment):
        raise refusal
    if place and not place.admits(assessment, proposal.currency):
        raise Forbidden("console_needed", _("This is above what may be approved in {place}."), place=place.name)
    # Nobody saw an entry beyond the last, and naming one would hide them all.
    last_id = last_entry_id(snapshot.order)
    if seen_entry_id > last_id or signatures.left_outside_since(snapshot.order.id, seen_entry_id):
        sentence = _("A refund made elsewhere, or a dispute, was booked while you were reading. Look again.")
        raise Conflict("balance_changed", sentence)
    solo = stands_for_two(member, snapshot, legs, assessment)
    standing = {leg.id: _still_standing(leg, member, assessment, snapshot.policy, solo=solo) for leg in legs}
    unsigned = [leg for leg in legs if all(each.member_id != member.id for each in standing[leg.id])]
    facts: dict[str, Any] = {"expires_at": signatures.expiry_from_now(snapshot.policy), "solo": solo}
    if unsigned and assessment.needs_second_factor:
        proof = step_up.require(snapshot, proof, member, unsigned)
        facts |= {"expires_at": proof.offer.expires_at, "credential": proof.credential, "assertion": proof.assertion}
        signed_in_at = timezone.now()  # A second factor proves more than the password would.
    elif unsigned and (solo or assessment.needs_fresh_sign_in):
        authority.require_fresh(signed_in_at)
    facts |= {"had_fresh_sign_in": authority.is_fresh(signed_in_at), "seen_entry_id": last_id}
    how = f"Approved: in {place.name}" if place else "Approved"
    for leg in unsigned:
        standing[leg.id].append(signatures.sign_approval(leg, member, how=how, **facts))
    lacking = [_conclude(snapshot, leg, standing[leg.id], assessment, member, how) for leg in legs]
    if not unsigned and all(lacking):
        raise Conflict("already_approved", _("You have approved this already. {lacking}"), lacking=lacking[0])
    task = None if all(lacking) else shipments.follow_approval(snapshot, legs[0], actor=member.actor)
    refresh_flags(snapshot)
    return Approved(legs, next(filter(None, lacking), ""), task)


def waiting_legs(snapshot: OrderSnapshot, proposal: Proposal) -> list[Proposal]:
    """The linked proposals that await a decision. Raises, saying what became of them, if none does."""
    if proposal.status == Status.SUPERSEDED:
        raise _stale()
    if legs := [leg for leg in snapshot.legs(proposal.group) if leg.status in WAITING]:
        return legs
    if proposal.status == Status.APPROVED:
        raise Conflict("already_approved", _("This refund is already approved. It will be paid once."))
    sentence = _("This proposal is closed: {label}.")
    raise Conflict("proposal_closed", sentence, label=proposal.get_status_display().lower(), status=proposal.status)


def why_not(member: Member, snapshot: OrderSnapshot, legs: list[Proposal], assessment: Assessment) -> Refusal | None:
    """Why this person cannot approve, so that a page can say it before they try."""
    if not member.has_role(*APPROVERS):
        return Forbidden("role_needed", _("Only staff and supervisors approve refunds."))
    if obstacle := assessment.obstacle:
        code = "awaiting_return" if obstacle.answer == Answer.WAIT else "policy_refused"
        return Conflict(code, "{sentence}", sentence=obstacle.sentence, rule=obstacle.rule)
    # `stands_for_two` decides whether a writer's approval counts.
    if _wrote(member, legs) and not authority.seems_solo(snapshot.policy):
        return Forbidden("own_proposal", _("You wrote this proposal, so someone else must approve it."))
    # Where two must approve, staff can be one of them.
    if (
        (why := assessment.first(Answer.SUPERVISOR))
        and not member.has_role(Role.SUPERVISOR)
        and not assessment.needs_two
    ):
        return Forbidden("supervisor_needed", _("A supervisor must approve this. {why}"), why=why.sentence)
    return None


def stands_for_two(member: Member, snapshot: OrderSnapshot, legs: list[Proposal], assessment: Assessment) -> bool:
    return (assessment.needs_two or _wrote(member, legs)) and authority.is_solo(snapshot.policy)


def _wrote(member: Member, legs: list[Proposal]) -> bool:
    return any(member.user_id in leg.writers for leg in legs)


def _still_standing(
    leg: Proposal, member: Member, assessment: Assessment, policy: Policy, *, solo: bool
) -> list[Approval]:
    """Void the earlier approvals that no longer count, so that their authors can give them again."""
    approvals = signatures.standing_approvals(leg)
    lapsed = [
        each
        for each in approvals
        if not signatures.verifies(each, leg)
        or signatures.why_lapsed(each, leg)
        or (assessment.needs_fresh_sign_in and not each.had_fresh_sign_in)
        or (assessment.needs_second_factor and not signatures.has_second_factor(each, policy))
        or (solo and not each.solo)
    ]
    signatures.void(lapsed, actor=member.actor, reason="Lapsed while waiting for a second person")
    return [each for each in approvals if each not in lapsed]


def _conclude(
    snapshot: LockedSnapshot, leg: Proposal, approvals: list[Approval], assessment: Assessment, member: Member, how: str
) -> str:
    if lacking := signatures.shortfall(approvals, leg, assessment, snapshot.policy):
        return lacking
    if leg.status == Status.AWAITING_RETURN:
        lifecycle.set_status(
            snapshot.order, leg, Status.AWAITING_APPROVAL, actor=member.actor, reason="No parcel is needed any more"
        )
    now = timezone.now()
    lifecycle.set_status(
        snapshot.order,
        leg,
        Status.APPROVED,
        actor=member.actor,
        reason="Approved in solo mode" if any(each.solo for each in approvals) else how,
        decided_at=now,
        approval_expires_at=min(each.expires_at for each in approvals),
        explanation="",
        due_at=now + pace().lost_task,
    )
    enqueue(EXECUTE_TASK, str(leg.id), int(now.timestamp()))
    return ""


def _stale() -> Conflict:
    return Conflict("stale_proposal", _("This proposal changed after you opened it. Nothing was approved."))
