"""Background work that keeps the console's pages short."""

from celery import shared_task

from approvals.admin import reassessing
from ledger.db import locks
from refunds.console.reports import summaries


@shared_task(name="desk.summarise")
def summarise() -> None:
    with locks.semaphore("summarising") as has_place:
        if has_place:
            summaries.bring_up_to_date()


@shared_task(name=reassessing.TASK)
def reassess_queues() -> None:
    reassessing.follow_policies()
