"""Finding a recall and its refunds, and changing its state."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import Max, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Proposal, Recall, RecallState, Status
from ledger.core.actors import Actor
from ledger.core.states import State
from ledger.db import history
from ledger.db.due_work import enqueue
from ledger.db.revisions import believe
from ledger.errors import NotFound
from ledger.models import Entry

WORK_TASK = "recalls.work_on"
NO_OPERATION = Q(operation__state__isnull=True)
UNSENT = Q(status=Status.APPROVED) & (NO_OPERATION | Q(operation__state=State.RESERVED))


def lock_recall(recall_id: UUID, *, shop_id: int | None = None) -> Recall:
    """Until the transaction ends. It comes before any order's lock."""
    rows = Recall.objects.select_for_update(no_key=True, of=["self"]).select_related("shop__policy", "author")
    recall = rows.filter(pk=recall_id).first()
    if recall is None or shop_id not in (None, recall.shop_id):
        raise NotFound("recall_not_found", _("There is no such recall here."))
    believe(recall, recall.shop.policy, recall.author)
    return recall


def set_state(recall: Recall, state: RecallState, *, actor: Actor, reason: str, **values: Any) -> None:
    """The worker then does whatever the new state asks for."""
    if recall.state != state:
        history.change(recall, actor=actor, reason=reason, state=state, due_at=timezone.now(), **values)
        enqueue(WORK_TASK, str(recall.id))


def batched(recall: Recall) -> QuerySet[Proposal]:
    """The proposals that rest on the recall's approvals. See `Proposal.is_batched`."""
    return Proposal.objects.filter(recall=recall, supersedes=None)


def last_entry_ids(order_ids: Iterable[int]) -> dict[int, int]:
    """By order, for those that have an entry. See `review.last_entry_id`."""
    entries = Entry.objects.filter(payment__order__in=order_ids).order_by()
    return dict(entries.values_list("payment__order").annotate(Max("id")))
