"""The tasks that execute approved refunds, and which of them are due."""

import time
from collections.abc import Iterator
from uuid import UUID

from celery import shared_task

from approvals import backlog, execution
from approvals.decisions.approving import EXECUTE_TASK

# A task that is older was part of a pile, as after a worker's outage. Worked off here, that would delay the next click.
FRESH_SECONDS = 5


def due() -> Iterator[tuple[str, str | int]]:
    for account_id in backlog.accounts_due():
        yield backlog.TASK, account_id


@shared_task(name=EXECUTE_TASK)
def execute(proposal_id: str, clicked_at: int | None = None) -> None:
    if clicked_at and time.time() - clicked_at > FRESH_SECONDS:
        backlog.join(UUID(proposal_id))
    else:
        execution.execute(proposal_id=UUID(proposal_id))


@shared_task(name=backlog.TASK)
def work_through_backlog(account_id: int) -> None:
    backlog.work_through(account_id)
