"""Bringing the queue's flags and statuses into line with a policy that has changed.

They are only a guide: the review and the guard assess each refund afresh, so nothing rests on how soon this is done.
"""

from collections.abc import Sequence

from django.db import transaction

from approvals.models import WAITING, Policy, Proposal
from approvals.proposals.lifecycle import set_status, waiting_status
from approvals.proposals.review import refresh_flags
from approvals.snapshots import LockedSnapshot, lock_free_snapshots, lock_snapshot
from ledger.core.actors import WORKER, Actor
from ledger.db import history, locks
from ledger.db.due_work import enqueue
from ledger.db.watermarks import News
from ledger.models import Shop

TASK = "desk.reassess_queues"
# Orders that are locked together, for a moment. It is two pages of the queue.
BATCH = 100


def reassess_first_pages(shop: Shop, *, actor: Actor) -> None:
    """For whoever saved the policy, who waits for the oldest proposals only. A worker does the rest."""
    order_ids = _waiting_orders(shop.id)
    if _reassess_those_free(order_ids[:BATCH], actor) or len(order_ids) > BATCH:
        enqueue(TASK)


def follow_policies() -> None:
    """It finds the changes from the policies' history, so a lost task loses nothing."""
    changes = history.model_of(Policy)
    with locks.semaphore("reassessing") as has_place:
        if not has_place:
            return
        news = News("reassessing", [changes])
        for shop_id in set(news.rows(changes).values_list("shop_id", flat=True)):
            order_ids = _waiting_orders(shop_id)
            for start in range(0, len(order_ids), BATCH):
                for order_id in _reassess_those_free(order_ids[start : start + BATCH], WORKER):
                    with transaction.atomic():
                        _reassess([lock_snapshot(order_id)], WORKER)
        news.finish()


def _waiting_orders(shop_id: int) -> list[int]:
    waiting = Proposal.objects.filter(shop=shop_id, status__in=WAITING).order_by("requested_at", "id")
    return list(dict.fromkeys(waiting.values_list("order_id", flat=True)))


@transaction.atomic
def _reassess_those_free(order_ids: Sequence[int], actor: Actor) -> set[int]:
    """Returns the others."""
    snapshots = lock_free_snapshots(order_ids)
    _reassess(snapshots, actor)
    return set(order_ids) - {each.order.id for each in snapshots}


def _reassess(snapshots: Sequence[LockedSnapshot], actor: Actor) -> None:
    for snapshot in snapshots:
        for proposal in snapshot.proposals:
            if proposal.status in WAITING and (status := waiting_status(snapshot, [proposal])) != proposal.status:
                set_status(snapshot.order, proposal, status, actor=actor, reason="The policy changed")
    refresh_flags(*snapshots)
