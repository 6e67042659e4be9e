from collections.abc import Iterator

from celery import shared_task
from django.utils import timezone

from refunds.channels import working
from refunds.channels.models import LogLine
from refunds.notices.tidying import KEEP_LOGS


def due() -> Iterator[tuple[str, str | int]]:
    # In no fixed order, so that no connection always finds the workers taken.
    for connection_id in working.due_connections().order_by("?").values_list("id", flat=True):
        yield work.name, connection_id


@shared_task(name="channels.work")
def work(connection_id: int) -> None:
    working.work(connection_id)


@shared_task(name="channels.tidy")
def tidy() -> None:
    LogLine.objects.filter(created_at__lt=timezone.now() - KEEP_LOGS).delete()
