"""The background work of recalls, and which of it is due."""

from collections.abc import Iterator
from uuid import UUID

from celery import shared_task

from approvals.models import Recall
from approvals.recalls import working
from approvals.recalls.records import WORK_TASK
from ledger.db.due_work import take_due
from refunds.recalls import uploads


def due() -> Iterator[tuple[str, str | int]]:
    for recall_id in take_due(Recall):
        yield WORK_TASK, str(recall_id)


@shared_task(name=WORK_TASK)
def work_on(recall_id: str) -> None:
    working.work_on(UUID(recall_id))


@shared_task(name=uploads.FLOW.task)
def read_list(upload_id: str) -> None:
    uploads.FLOW.work_on(UUID(upload_id))


@shared_task(name="recalls.catch_up")
def catch_up() -> None:
    """Takes up files whose task or worker was lost, and forgets old ones."""
    uploads.discard_old()
    uploads.FLOW.requeue_lost()
