"""Pausing, resuming and withdrawing. Each changes one row, which the guard reads inside the send gate.

So once one commits it binds every refund of the recall, however many there are. The worker tidies up afterwards.
"""

from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import APPROVERS, OPEN_RECALL, Member, Recall, RecallState, Role
from approvals.policy import authority
from approvals.recalls.records import lock_recall, set_state
from ledger.core.actors import Actor
from ledger.db import locks
from ledger.errors import Conflict


@transaction.atomic
def pause(*, recall_id: UUID, member: Member) -> None:
    """No first send or claim is admitted after this commits. Doing so again changes nothing."""
    member = authority.require(member, *APPROVERS)
    recall = _in_one_of(recall_id, member, RecallState.RUNNING, RecallState.PAUSED)
    set_state(recall, RecallState.PAUSED, actor=member.actor, reason="Paused")
    locks.close_send_gate()


@transaction.atomic
def resume(*, recall_id: UUID, member: Member) -> None:
    member = authority.require(member, Role.SUPERVISOR)
    recall = _in_one_of(recall_id, member, RecallState.PAUSED, RecallState.RUNNING)
    if has_run_out(recall):
        raise Conflict("recall_lapsed", _("The approvals have run out. Draft a new recall of the rest."))
    set_state(recall, RecallState.RUNNING, actor=member.actor, reason="Resumed")
    # A guard that still saw the pause sets its refund aside first, and so the worker finds that one too.
    locks.close_send_gate()


@transaction.atomic
def withdraw(*, recall_id: UUID, member: Member) -> None:
    """Whatever has not been sent never will be. Doing so again changes nothing."""
    member = authority.require(member, Role.SUPERVISOR)
    recall = _in_one_of(recall_id, member, *OPEN_RECALL, RecallState.WITHDRAWN)
    if recall.is_open:
        stop(recall, actor=member.actor, reason="Withdrawn", explanation=_("A supervisor withdrew the recall."))
        locks.close_send_gate()


@transaction.atomic
def withdraw_those_approved_by(member: Member, *, actor: Actor, reason: str) -> None:
    theirs = Recall.objects.filter(state__in=OPEN_RECALL, approvals__member=member)
    explanation = _("The approval of someone who approved the recall was taken back.")
    if _stop_each(list(theirs.values_list("id", flat=True)), actor=actor, reason=reason, explanation=explanation):
        locks.close_send_gate()


def withdraw_after_a_restore(*, actor: Actor, reason: str) -> None:
    """The switch is off. A list from the backup may name refunds that have been paid since."""
    explanation = _(
        "The desk was restored from a backup. Any refund of the recall may have been paid since it was made."
    )
    open_ids = list(Recall.objects.filter(state__in=OPEN_RECALL).values_list("id", flat=True))
    _stop_each(open_ids, actor=actor, reason=reason, explanation=explanation)


def stop(recall: Recall, *, actor: Actor, reason: str, explanation: str) -> None:
    set_state(recall, RecallState.WITHDRAWN, actor=actor, reason=reason, explanation=explanation)


def has_run_out(recall: Recall) -> bool:
    return recall.approval_expires_at is not None and recall.approval_expires_at <= timezone.now()


def _stop_each(recall_ids: list[UUID], *, actor: Actor, reason: str, explanation: str) -> bool:
    still_open = [recall for recall in map(lock_recall, sorted(set(recall_ids))) if recall.is_open]
    for recall in still_open:
        stop(recall, actor=actor, reason=reason, explanation=explanation)
    return bool(still_open)


def _in_one_of(recall_id: UUID, member: Member, *states: RecallState) -> Recall:
    recall = lock_recall(recall_id, shop_id=member.shop_id)
    if recall.state not in states:
        sentence = _("Nothing was changed, since the recall now stands as “{label}”.")
        raise Conflict("recall_moved_on", sentence, label=recall.get_state_display())
    return recall
