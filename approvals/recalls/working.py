"""A recall's background work. Each step is one short transaction, so a turn may be repeated or cut off anywhere."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import STOPPED_RECALL, Cause, Proposal, Recall, RecallOrder, RecallState, Status
from approvals.proposals import lifecycle
from approvals.proposals.review import refresh_flags
from approvals.recalls import approving, controls, listing, previewing, releasing
from approvals.recalls.records import NO_OPERATION, UNSENT, WORK_TASK, batched, lock_recall, set_state
from approvals.snapshots import lock_snapshot
from ledger.core.actors import WORKER
from ledger.core.money import formats_of
from ledger.core.states import State
from ledger.core.timings import pace
from ledger.db import revisions
from ledger.db.due_work import drain, enqueue
from ledger.models import Operation

# For a statement that only sets a column or two.
_ROWS_AT_ONCE = 2000
_WITHDRAWALS_AT_ONCE = 50
_UNRELEASED = (RecallOrder.State.UNCHECKED, RecallOrder.State.LISTED)


def work_on(recall_id: UUID) -> None:
    """One worker's turn. It queues the next if time runs out, and the sweep does if that task is lost."""
    turn = _Turn(recall_id)
    drain(f"recall:{recall_id}", turn.step, _withdraw_unsent)
    if turn.has_more:
        enqueue(WORK_TASK, str(recall_id))


class _Turn:
    def __init__(self, recall_id: UUID) -> None:
        self.recall_id, self.has_more = recall_id, False
        self._stored: listing.StoredList | None = None
        # How far this turn has come, so that it passes over what is locked or finished only once.
        self._row_id = self._order_id = 0

    @transaction.atomic
    def step(self) -> tuple[Recall, list[int]] | None:
        """The orders whose refunds are to be withdrawn, each in a transaction of its own. None ends the turn."""
        recall, to_withdraw = lock_recall(self.recall_id), []
        due_at: datetime | None = None
        with formats_of(recall.shop.locale):
            if recall.state == RecallState.DRAFTING:
                previewing.preview_some(recall)
                self.has_more = True
            elif recall.state in (RecallState.RUNNING, RecallState.PAUSED):
                self.has_more = self._carry_on(recall)
                due_at = None if self.has_more else _next_look(recall)
            elif recall.state in STOPPED_RECALL:
                to_withdraw = self._next_to_withdraw(recall)
                self.has_more = _leave_out_the_rest(recall) or bool(to_withdraw)
            else:
                self.has_more = False
        Recall.objects.filter(pk=recall.pk).update(due_at=timezone.now() if self.has_more else due_at)
        return (recall, to_withdraw) if self.has_more else None

    def _carry_on(self, recall: Recall) -> bool:
        """Says whether it did anything."""
        # The guard may have been first to see it, and have withdrawn the last of them.
        too_late = Q(status=Status.WITHDRAWN, decided_at__gte=recall.approval_expires_at)
        if controls.has_run_out(recall) and _has_unsent(recall, or_else=too_late):
            explanation = _("The recall’s approvals ran out before this was sent.")
            set_state(recall, RecallState.LAPSED, actor=WORKER, reason="Approval ran out", explanation=explanation)
            return True
        if recall.state == RecallState.PAUSED:
            # The guard would set each aside by itself, at many times the cost.
            return _reschedule(_unreserved(recall).exclude(due_at=None), None) or _finish(recall)
        # Waking reads all its refunds, so it is not done between one batch and the next.
        return (not self._row_id and _wake(recall)) or self._release_some(recall) or _wake(recall) or _finish(recall)

    def _release_some(self, recall: Recall) -> bool:
        if not (rows := releasing.next_rows(recall, after_id=self._row_id)):
            return False
        stored = self._stored = self._stored or listing.StoredList(recall)
        approvals = approving.standing_approvals(recall)
        if stored.digest != recall.list_digest or not all(map(stored.has, rows)):
            revisions.raise_alarm(f"the list of recall {recall.id}")
            explanation = _("The recall’s list was changed outside the desk, and is not the one that was approved.")
            controls.stop(recall, actor=WORKER, reason="The list was changed", explanation=explanation)
        elif lacking := approving.shortfall(recall, approvals):
            explanation = f"{_('The recall’s approvals were no longer enough.')} {lacking}"
            controls.stop(recall, actor=WORKER, reason="Approvals no longer enough", explanation=explanation)
        else:
            releasing.release(recall, rows, approvals, stored)
            self._row_id = rows[-1].id
        return True

    def _next_to_withdraw(self, recall: Recall) -> list[int]:
        unsent = batched(recall).filter(UNSENT, order__gt=self._order_id).order_by("order_id")
        order_ids = list(unsent.values_list("order_id", flat=True)[:_WITHDRAWALS_AT_ONCE])
        self._order_id = max(order_ids, default=self._order_id)
        return order_ids


def _withdraw_unsent(step: tuple[Recall, list[int]]) -> None:
    recall, order_ids = step
    for order_id in dict.fromkeys(order_ids):
        with transaction.atomic():
            snapshot = lock_snapshot(order_id)
            for proposal in list(snapshot.proposals):
                if proposal.recall_id == recall.id and proposal.is_batched and proposal.is_unsent:
                    lifecycle.send_back(snapshot, proposal, explanation=recall.explanation, actor=WORKER)
            refresh_flags(snapshot)


def _has_unsent(recall: Recall, *, or_else: Q) -> bool:
    unsent = batched(recall).filter(UNSENT | or_else)
    return recall.orders.filter(state=RecallOrder.State.LISTED).exists() or unsent.exists()


def _finish(recall: Recall) -> bool:
    # An attempt that is turned away at the door leaves its refund unsent again, and the robot can still be stopped.
    may_not_leave = Q(operation__is_hand_off=False) | Q(operation__for_robot=True, operation__robot_took_at=None)
    if _has_unsent(recall, or_else=Q(operation__state=State.SENDING) & may_not_leave):
        return False
    set_state(recall, RecallState.DONE, actor=WORKER, reason="Everything is sent")
    return True


def _next_look(recall: Recall) -> datetime:
    has_locked_orders = recall.state == RecallState.RUNNING and recall.orders.filter(state__in=_UNRELEASED).exists()
    return timezone.now() + (timedelta(seconds=pace().sweep_seconds) if has_locked_orders else pace().lost_task)


def _leave_out_the_rest(recall: Recall) -> bool:
    rest = recall.orders.filter(state__in=_UNRELEASED).values("id")[:_ROWS_AT_ONCE]
    return bool(RecallOrder.objects.filter(pk__in=rest).update(state=RecallOrder.State.LEFT_OUT, cause=Cause.STOPPED))


def _wake(recall: Recall) -> bool:
    """Make due what a pause set aside."""
    reserved = Operation.objects.filter(proposal__in=batched(recall), state=State.RESERVED, is_hand_off=False)
    return any(_reschedule(rows.filter(due_at=None), timezone.now()) for rows in (_unreserved(recall), reserved))


def _unreserved(recall: Recall) -> QuerySet[Proposal]:
    return batched(recall).filter(UNSENT & NO_OPERATION)


def _reschedule(rows: QuerySet[Any], due_at: datetime | None) -> bool:
    """`due_at` is working state, so this writes no history."""
    free = rows.select_for_update(skip_locked=True, no_key=True, of=["self"]).values_list("pk", flat=True)
    return bool(rows.model.objects.filter(pk__in=list(free[:_ROWS_AT_ONCE])).update(due_at=due_at))
