"""Making an approval, and telling later whether the approvals on a proposal still amount to authority."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.authority import is_solo
from approvals.models import APPROVERS, Approval, Member, Policy, Proposal, Role
from approvals.rules import Assessment
from ledger import history, signing
from ledger.actors import Actor
from ledger.models import Entry, EntryKind

_PURPOSE = "approval"


def sign_approval(
    proposal: Proposal, member: Member, policy: Policy, *, fresh: bool, solo: bool, seen_entry_id: int
) -> Approval:
    approval = Approval(
        proposal=proposal,
        member=member,
        terms_digest=proposal.terms_digest,
        expires_at=timezone.now() + timedelta(hours=policy.approval_hours),
        had_fresh_sign_in=fresh,
        solo=solo,
        seen_entry_id=seen_entry_id,
    )
    approval.digest = _digest(approval, proposal)
    approval.signature = signing.sign(_PURPOSE, _signed_facts(approval))
    return history.save(approval, actor=member.actor, reason="Approved in solo mode" if solo else "Approved")


def verifies(approval: Approval, proposal: Proposal) -> bool:
    same_terms = approval.digest == _digest(approval, proposal) and approval.member.shop_id == proposal.shop_id
    return same_terms and signing.is_signed(_PURPOSE, _signed_facts(approval), approval.signature)


def standing_approvals(proposal: Proposal) -> list[Approval]:
    return list(proposal.approvals.filter(voided_at=None).select_related("member__user"))


def void(approvals: Sequence[Approval], *, actor: Actor, reason: str) -> None:
    for approval in approvals:
        history.change(approval, actor=actor, reason=reason, voided_at=timezone.now())


def why_lapsed(approval: Approval, proposal: Proposal) -> str:
    """Why this one approval no longer counts, or "" while it does."""
    if approval.expires_at <= timezone.now():
        return _("The approval expired before the refund was sent.")
    if not approval.member.has_role(*APPROVERS):
        return _("The person who approved this may no longer approve refunds.")
    if left_outside_since(proposal.order_id, approval.seen_entry_id):
        return _("A refund made elsewhere, or a dispute, was booked on this order after it was approved.")
    return ""


def left_outside_since(order_id: int, entry_id: int) -> bool:
    outside = Q(elsewhere_minor__gt=0) | Q(excess_minor__gt=0) | Q(disputed_minor__gt=0) | Q(kind=EntryKind.ABSORBED)
    return Entry.objects.filter(outside, payment__order_id=order_id, id__gt=entry_id).exists()


def shortfall(approvals: Sequence[Approval], proposal: Proposal, assessment: Assessment, policy: Policy) -> str:
    """What these approvals lack under the policy as it is now, or "" if they are enough."""
    solo = any(each.solo for each in approvals) and is_solo(policy)
    people = [each for each in approvals if solo or each.member.user_id not in proposal.writers]
    if not people:
        return _("It needs the approval of someone who did not write it.")
    if assessment.needs_supervisor and not any(each.member.has_role(Role.SUPERVISOR) for each in people):
        return _("It needs a supervisor’s approval.")
    if assessment.needs_two and len(people) < 2 and not solo:
        return _("It needs a second person’s approval.")
    if assessment.needs_fresh_sign_in and not all(each.had_fresh_sign_in for each in people):
        return _("It needs an approval given just after signing in.")
    return ""


def _digest(approval: Approval, proposal: Proposal) -> str:
    bound = {
        "terms": proposal.terms().as_json(),
        "approver": approval.member.user_id,
        "expires_at": approval.expires_at,
    }
    return signing.digest(bound)


def _signed_facts(approval: Approval) -> list[object]:
    return [approval.digest, approval.had_fresh_sign_in, approval.solo, approval.seen_entry_id]
