"""Background work that keeps the console's pages short."""

from celery import shared_task

from approvals.admin import reassessing
from refunds.console.reports import summaries


@shared_task(name="desk.summarise")
def summarise() -> None:
    summaries.bring_up_to_date()


@shared_task(name=reassessing.TASK)
def reassess_queues() -> None:
    reassessing.follow_policies()
