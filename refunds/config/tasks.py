"""The sweep: it finds all the work that is due from the database alone, and queues it."""

from collections.abc import Callable, Iterator

from celery import shared_task

import approvals.tasks
import ledger.tasks
import refunds.notices.tasks
from ledger.due_work import nudge

# Each app says what is due, as a task's name and its one argument.
SOURCES: list[Callable[[], Iterator[tuple[str, str | int]]]] = [
    approvals.tasks.due,
    ledger.tasks.due,
    refunds.notices.tasks.due,
]


def due() -> Iterator[tuple[str, str | int]]:
    for source in SOURCES:
        yield from source()


@shared_task(name="desk.sweep")
def sweep() -> None:
    for task, argument in due():
        nudge(task, argument)
