from collections.abc import Iterator

from celery import shared_task

from ledger.db import locks
from ledger.db.due_work import enqueue, take_due
from ledger.models import Shop
from refunds.orders.syncing import running, twins
from refunds.orders.syncing.models import Feed


def due() -> Iterator[tuple[str, str | int]]:
    for feed_id in take_due(Feed):
        yield sync.name, feed_id


@shared_task(name="syncing.sync")
def sync(feed_id: int) -> None:
    """One step, and then the back of the queue, so that a long backfill holds up nobody's webhooks."""
    run = running.run_to_advance(feed_id)
    if run and running.advance(run):
        enqueue(sync.name, feed_id)


@shared_task(name="syncing.merge_twins")
def merge_twins() -> None:
    """For pairs that had a refund under way, and merges that were cut off."""
    with locks.semaphore("twins") as has_place:
        if has_place:
            for shop in Shop.objects.all():
                twins.merge_twins(shop)
