"""A refund that was approved with a recall leaves only while that recall is neither paused nor stopped."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals.guard import deferrals
from approvals.models import STOPPED_RECALL, Proposal, Recall, RecallState
from approvals.snapshots import LockedSnapshot
from ledger.core.states import State
from ledger.db.revisions import believe

_LETS_THROUGH = (RecallState.RUNNING, RecallState.DONE)


def seems_held(proposal: Proposal) -> bool:
    """On the database's word, which is enough to spare the processor a read."""
    return proposal.is_batched and not _recall_of(proposal).filter(state__in=_LETS_THROUGH).exists()


def hold(snapshot: LockedSnapshot, proposal: Proposal) -> str:
    """Why it may not leave, or "". Call it inside the send gate, which pausing closes. Raises `Unverified`.

    A resend is never held: it settles a refund that may have left already.
    """
    operation = proposal.operation_or_none
    if not proposal.is_batched or (operation and operation.state != State.RESERVED):
        return ""
    recall = _believed_recall_of(proposal)
    if recall.state in _LETS_THROUGH:
        return ""
    if recall.state in STOPPED_RECALL:
        return deferrals.send_back(snapshot, proposal, recall.explanation)
    if not (operation and operation.is_hand_off):
        # With no time: the recall's worker makes it due on resuming, or withdraws it.
        deferrals.schedule(proposal, operation, None)
    return _("Its recall is paused.")


def why_not_for_the_robot(proposal: Proposal) -> str:
    """It is claimed, but no money has left until the robot takes it. Call it inside the send gate."""
    if not proposal.is_batched:
        return ""
    recall = _believed_recall_of(proposal)
    return "" if recall.state in _LETS_THROUGH else recall.explanation or _("Its recall is paused.")


def _believed_recall_of(proposal: Proposal) -> Recall:
    recall = _recall_of(proposal).get()
    believe(recall)
    return recall


def _recall_of(proposal: Proposal) -> QuerySet[Recall]:
    assert proposal.recall_id is not None
    return Recall.objects.filter(pk=proposal.recall_id)
