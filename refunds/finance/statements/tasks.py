from uuid import UUID

from celery import shared_task

from ledger.db import locks
from ledger.models import Shop
from refunds.finance.statements import uploads
from refunds.finance.statements.rematching import match_waiting_rows


@shared_task(name="statements.work_on_upload")
def work_on_upload(upload_id: str) -> None:
    uploads.FLOW.work_on(UUID(upload_id))


@shared_task(name="statements.catch_up")
def catch_up() -> None:
    """Takes up uploads whose task was lost, forgets old ones, and matches rows whose orders have arrived."""
    uploads.FLOW.requeue_lost()
    uploads.discard_old()
    with locks.semaphore("rematching") as has_place:
        if has_place:
            for shop in Shop.objects.filter(statements__isnull=False).distinct():
                match_waiting_rows(shop)
