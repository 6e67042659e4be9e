"""Making an approval, and telling later whether the approvals on a proposal still amount to authority."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import passkeys
from approvals.models import APPROVERS, Approval, CredentialKind, Member, Policy, Proposal, RecallApproval, Role
from approvals.policy.authority import is_solo
from approvals.policy.rules import Assessment
from ledger.core import signing
from ledger.core.actors import Actor
from ledger.db import history, revisions
from ledger.models import Entry, EntryKind

_PURPOSE = "approval"


def sign_approval(
    proposal: Proposal, member: Member, *, expires_at: datetime, how: str = "Approved", **facts: Any
) -> Approval:
    approval = unsaved_approval(proposal, member, expires_at=expires_at, **facts)
    return history.save(approval, actor=member.actor, reason="Approved in solo mode" if approval.solo else how)


def unsaved_approval(proposal: Proposal, member: Member, *, expires_at: datetime, **facts: Any) -> Approval:
    """`facts` are the other fields of `Approval` that its signature covers."""
    approval = Approval(
        proposal=proposal, member=member, terms_digest=proposal.terms_digest, expires_at=expires_at, **facts
    )
    approval.digest = approval_digest(proposal, member.user_id, expires_at)
    approval.signature = signing.sign(_PURPOSE, signed_facts(approval))
    return approval


def expiry_from_now(policy: Policy) -> datetime:
    revisions.believe(policy)  # The approval would carry a changed value under the desk's own signature.
    return timezone.now() + timedelta(hours=policy.approval_hours)


def approval_digest(proposal: Proposal, user_id: int, expires_at: datetime) -> str:
    return signing.digest(what_is_approved(proposal, user_id, expires_at))


def what_is_approved(proposal: Proposal, user_id: int, expires_at: datetime) -> dict[str, Any]:
    return {"terms": proposal.terms().as_json(), "approver": user_id, "expires_at": expires_at}


def signed_facts(approval: Approval) -> list[object]:
    facts: list[object] = [approval.digest, approval.had_fresh_sign_in, approval.solo, approval.seen_entry_id]
    return [*facts, approval.credential_id, approval.assertion] if approval.credential_id else facts


def verifies(approval: Approval, proposal: Proposal) -> bool:
    member = approval.member
    return (
        approval.digest == approval_digest(proposal, member.user_id, approval.expires_at)
        and member.shop_id == proposal.shop_id
        and signing.is_signed(_PURPOSE, signed_facts(approval), approval.signature)
        and _second_factor_verifies(approval)
    )


def standing_approvals(proposal: Proposal) -> list[Approval]:
    voided = Approval.history.filter(id=OuterRef("id"), voided_at__isnull=False)
    unvoided = proposal.approvals.filter(voided_at=None).annotate(is_void_in_history=Exists(voided))
    return sorted(unvoided.select_related("member__user", "credential").order_by(), key=lambda each: each.id)


def was_voided(approval: Approval) -> bool:
    """For one of `standing_approvals`. Its signature is as good as ever, so only its history can tell."""
    return bool(approval.is_void_in_history)  # type: ignore[attr-defined]


def void(approvals: Sequence[Approval], *, actor: Actor, reason: str) -> None:
    for approval in approvals:
        history.change(approval, actor=actor, reason=reason, voided_at=timezone.now())


def why_lapsed(approval: Approval, proposal: Proposal) -> str:
    """Why this one approval no longer counts, or "" while it does."""
    if approval.expires_at <= timezone.now():
        return _("The approval expired before the refund was sent.")
    if not approval.member.has_role(*APPROVERS):
        return _("The person who approved this may no longer approve refunds.")
    if approval.credential and approval.credential.removed_at:
        return _("The passkey or app that confirmed this approval has been removed.")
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
    if assessment.needs_second_factor and not all(has_second_factor(each, policy) for each in people):
        if policy.passkeys_only:
            return _("It needs an approval signed with a passkey.")
        return _("It needs an approval confirmed with a passkey or a code.")
    return ""


def has_second_factor(approval: Approval | RecallApproval, policy: Policy) -> bool:
    return approval.assertion is not None if policy.passkeys_only else approval.credential_id is not None


def _second_factor_verifies(approval: Approval) -> bool:
    """A passkey's signature stands by itself: the desk's own key is not enough to make one."""
    credential, assertion = approval.credential, approval.assertion
    if credential is None:
        return assertion is None
    if credential.user_id != approval.member.user_id or not credential.is_authentic():
        return False
    if assertion is None:
        return credential.kind == CredentialKind.APP
    return passkeys.verifies(assertion, approval.digest) and passkeys.fingerprint(assertion) == credential.fingerprint
