from collections.abc import Iterator

from celery import shared_task

from ledger.db.due_work import take_due
from refunds.orders.write_back import recording
from refunds.orders.write_back.models import WriteBack


def due() -> Iterator[tuple[str, str | int]]:
    for write_back_id in take_due(WriteBack):
        yield advance.name, write_back_id


@shared_task(name="write_back.advance")
def advance(write_back_id: int) -> None:
    recording.advance(write_back_id)
