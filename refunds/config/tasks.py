"""The sweep: it finds all the work that is due from the database alone, and queues it."""

from collections.abc import Callable, Iterator

from celery import shared_task

import approvals.tasks
import ledger.tasks
import refunds.agent.tasks
import refunds.notices.tasks
from ledger.due_work import SWEEP_BATCH, nudge
from refunds.config.celery import queue_lengths, queue_of_app

# Each app says what is due, as a task's name and its one argument.
SOURCES: list[Callable[[], Iterator[tuple[str, str | int]]]] = [
    approvals.tasks.due,
    ledger.tasks.due,
    refunds.agent.tasks.due,
    refunds.notices.tasks.due,
]


def due() -> Iterator[tuple[str, str | int]]:
    for source in SOURCES:
        yield from source()


@shared_task(name="desk.sweep")
def sweep() -> None:
    """Work whose queue is backed up stays due. Most of it is in that queue already, and would only be repeated."""
    backed_up = {queue for queue, length in queue_lengths().items() if length >= SWEEP_BATCH}
    for source in SOURCES:
        app_label = source.__module__.split(".")[-2]
        if queue_of_app(app_label) not in backed_up:
            for task, argument in source():
                nudge(task, argument)
