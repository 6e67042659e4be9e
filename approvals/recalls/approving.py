"""Two people say yes to exactly the list that they were shown, under the rules that hold for one refund."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import passkeys
from approvals.decisions import step_up
from approvals.models import APPROVERS, Limit, Member, Recall, RecallApproval, RecallState, Role
from approvals.policy import authority, signatures
from approvals.recalls.records import lock_recall, set_state
from ledger.db.revisions import believe
from ledger.errors import Conflict, Forbidden, Refusal


@transaction.atomic
def approve(
    *,
    recall_id: UUID,
    member: Member,
    shown_digest: str,
    signed_in_at: datetime | None = None,
    proof: step_up.Proof | None = None,
) -> str:
    """Says what is still lacking, or "" once the recall is under way. `shown_digest` is its `list_digest`."""
    member = authority.require(member, *APPROVERS)
    recall = lock_recall(recall_id, shop_id=member.shop_id)
    policy, earlier = recall.shop.policy, standing_approvals(recall)
    if refusal := why_not(recall, member, earlier):
        raise refusal
    if shown_digest != recall.list_digest:
        raise Conflict("stale_recall", _("This is not the list that you were shown. Nothing was approved."))
    solo = authority.is_solo(policy)
    if member.id == recall.author_id and not solo:
        raise _own_recall()
    facts: dict[str, Any] = {"expires_at": signatures.expiry_from_now(policy), "solo": solo}
    if is_above(recall, Limit.SECOND_FACTOR):
        proof = step_up.require_for(policy, proof, member, lambda until: [_digest(recall, member, until)])
        facts |= {"expires_at": proof.offer.expires_at, "credential": proof.credential, "assertion": proof.assertion}
        signed_in_at = timezone.now()  # A second factor proves more than the password would.
    elif solo or is_above(recall, Limit.FRESH_SIGN_IN):
        authority.require_fresh(signed_in_at)
    facts |= {"had_fresh_sign_in": authority.is_fresh(signed_in_at), **member.actor.columns()}
    approval = RecallApproval(recall=recall, member=member, list_digest=recall.list_digest, **facts)
    approval.save()
    approvals = [*(each for each in earlier if each.member_id != member.id), approval]
    if lacking := shortfall(recall, approvals):
        return lacking
    set_state(
        recall,
        RecallState.RUNNING,
        actor=member.actor,
        reason="Approved in solo mode" if solo else "Approved",
        approved_at=timezone.now(),
        approval_expires_at=min(each.expires_at for each in approvals),
    )
    return ""


def why_not(recall: Recall, member: Member, approvals: list[RecallApproval]) -> Refusal | None:
    """Why this person cannot approve, so that a page can say it before they try."""
    if recall.state != RecallState.READY:
        sentence = _("This recall is not waiting for approval: {label}.")
        return Conflict("recall_not_ready", sentence, label=recall.get_state_display().lower())
    if not member.has_role(*APPROVERS):
        return Forbidden("role_needed", _("Only staff and supervisors approve refunds."))
    if authority.seems_solo(recall.shop.policy):
        return None
    if member.id == recall.author_id:
        return _own_recall()
    if any(each.member_id == member.id for each in approvals):
        return Conflict("already_approved", _("You have approved this. It needs a second person’s approval."))
    if approvals and _lacks_a_supervisor(recall, [member, *(each.member for each in approvals)]):
        return Forbidden("supervisor_needed", _("The second approval must be a supervisor’s."))
    return None


def standing_approvals(recall: Recall) -> list[RecallApproval]:
    """Each person's latest, if the desk signed it for this list and it still counts."""
    given = list(recall.approvals.select_related("member__user", "credential").order_by("id"))
    believe(*(row for each in given for row in (each.member, each.member.user, each.credential)))
    latest = {each.member_id: each for each in given if each.is_authentic() and each.list_digest == recall.list_digest}
    return [each for each in latest.values() if _still_counts(recall, each)]


def shortfall(recall: Recall, approvals: list[RecallApproval]) -> str:
    """What these standing approvals lack, or "" if they are enough. Each refund is judged again by itself."""
    solo = any(each.solo for each in approvals) and authority.is_solo(recall.shop.policy)
    people = [each.member for each in approvals if solo or each.member_id != recall.author_id]
    if len(people) < (1 if solo else 2):
        return _("It needs a second person’s approval.") if people else _("It needs the approval of two people.")
    return _("It needs a supervisor’s approval.") if _lacks_a_supervisor(recall, people) else ""


def is_above(recall: Recall, limit: Limit) -> bool:
    """One click approves the whole total, so that is what counts, unless one order or customer counts for more."""
    limits = recall.shop.policy.limits
    amounts = {code: max(total, recall.largest_minor[code]) for code, total in recall.totals_minor.items()}
    return any(amount > limits.get(code, {}).get(limit, amount) for code, amount in amounts.items())


def make_offer(recall: Recall, member: Member) -> step_up.Offer:
    expires_at = signatures.expiry_from_now(recall.shop.policy)
    return step_up.Offer(member.id, expires_at, [_digest(recall, member, expires_at)])


def _digest(recall: Recall, member: Member, expires_at: datetime) -> str:
    return passkeys.list_approval_digest(recall.list_digest, member.user_id, expires_at)


def _still_counts(recall: Recall, approval: RecallApproval) -> bool:
    return (
        approval.expires_at > timezone.now()
        and approval.member.has_role(*APPROVERS)
        and not (approval.credential and approval.credential.removed_at)
        and (approval.had_fresh_sign_in or not is_above(recall, Limit.FRESH_SIGN_IN))
        and (signatures.has_second_factor(approval, recall.shop.policy) or not is_above(recall, Limit.SECOND_FACTOR))
    )


def _lacks_a_supervisor(recall: Recall, people: list[Member]) -> bool:
    return bool(recall.supervised_count) and not any(each.has_role(Role.SUPERVISOR) for each in people)


def _own_recall() -> Forbidden:
    return Forbidden("own_proposal", _("You drafted this recall, so two other people must approve it."))
