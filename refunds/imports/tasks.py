from uuid import UUID

from celery import shared_task

from ledger.due_work import nudge, take_due
from refunds.imports import jobs
from refunds.imports.models import OrderImport


@shared_task(name="imports.work_on")
def work_on(job_id: str) -> None:
    jobs.work_on(UUID(job_id))


@shared_task(name="imports.catch_up")
def catch_up() -> None:
    """Takes up imports whose task or worker was lost, and forgets old files."""
    jobs.forget_old()
    for job_id in take_due(OrderImport):
        nudge("imports.work_on", str(job_id))
