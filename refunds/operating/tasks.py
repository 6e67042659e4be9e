"""The sweep: it finds all the work that is due from the database alone, and queues it."""

from collections.abc import Callable, Iterator
from itertools import chain

from celery import shared_task
from django.core.cache import cache

import approvals.tasks
import ledger.tasks
import refunds.agent.tasks
import refunds.cases.tasks
import refunds.channels.tasks
import refunds.compliance.audit.tasks
import refunds.notices.tasks
import refunds.orders.syncing.tasks
import refunds.orders.write_back.tasks
import refunds.recalls.tasks
from ledger.accounts import restores
from ledger.db.due_work import SWEEP_BATCH, enqueue
from refunds.access.identity.session_store import SessionStore
from refunds.common.queues import queue_lengths
from refunds.operating import heartbeat
from refunds.operating.models import Heartbeat

# Each app says what is due, as a task's name and its one argument. The key is the queue that those tasks go to.
SOURCES: dict[str, Callable[[], Iterator[tuple[str, str | int]]]] = {
    "backlog": approvals.tasks.due,
    "processors": lambda: chain(
        ledger.tasks.due(), refunds.orders.syncing.tasks.due(), refunds.orders.write_back.tasks.due()
    ),
    "imports": refunds.recalls.tasks.due,
    "drafting": refunds.agent.tasks.due,
    "notices": lambda: chain(
        refunds.notices.tasks.due(),
        refunds.channels.tasks.due(),
        refunds.cases.tasks.due(),
        refunds.compliance.audit.tasks.due(),
    ),
}


def due() -> Iterator[tuple[str, str | int]]:
    for source in SOURCES.values():
        yield from source()


@shared_task(name="desk.sweep")
def sweep() -> None:
    """Work whose queue is backed up stays due. Most of it is in that queue already, and would only be repeated."""
    restores.notice_lost_attempts()
    lengths = queue_lengths()
    for queue, source in SOURCES.items():
        if lengths[queue] < SWEEP_BATCH:
            for task, argument in source():
                enqueue(task, argument)


@shared_task(name="desk.clear_sessions")
def clear_sessions() -> None:
    SessionStore.clear_expired()
    cache.clear_expired()  # type: ignore[attr-defined]


@shared_task(name=heartbeat.BEAT_TASK)
def beat() -> None:
    heartbeat.record(Heartbeat.Role.WORKER)
