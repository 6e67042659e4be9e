"""Approved refunds that are not fresh from a click: a recall, retries, and whatever the switch or a cap held.

They wait in the database and not in Redis, so that their order holds and a fresh refund is never queued behind them.
Each account's are taken in this order: those that were tried, then the rest as they were approved, then look-ups.
"""

import math
import time
from collections.abc import Iterator
from uuid import UUID

from django.utils import timezone

from approvals import execution
from ledger.accounts import budget, bulkhead
from ledger.accounts.switch import IS_OFF_FOR_THE_ROW
from ledger.core.states import State
from ledger.core.timings import pace
from ledger.db import locks, sql
from ledger.db.due_work import DRAIN_SECONDS, enqueue
from ledger.models import Account

TASK = "backlog.work"
_FEWEST_THREADS = 2

# The subquery and the `+ 0` keep PostgreSQL to the indexes of due rows, and off those of an account's whole history.
_ITS_ACCOUNT = "(SELECT account_id FROM ledger_payment WHERE ledger_payment.id = approvals_proposal.payment_id)"
# While the switch is off, the guard would only tell each of a recall's thousands so, again and again.
_IS_DUE = f"due_at <= %(now)s AND (recall_id IS NULL OR approval_expires_at <= %(now)s OR NOT {IS_OFF_FOR_THE_ROW})"
_TAKE_OPERATION = """
    UPDATE ledger_operation SET due_at = %(lost_at)s WHERE id = (
        SELECT id FROM ledger_operation WHERE due_at <= %(now)s AND account_id + 0 = %(account)s AND {which}
        ORDER BY due_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
    ) RETURNING (SELECT id FROM approvals_proposal WHERE operation_id = ledger_operation.id)
"""
_IS_WITH_THE_PROCESSOR = f"state IN ('{State.PENDING}', '{State.IN_REPAIR}')"
_IN_TURN = (
    _TAKE_OPERATION.format(which=f"NOT {_IS_WITH_THE_PROCESSOR}"),
    f"""
    UPDATE approvals_proposal SET due_at = %(lost_at)s WHERE id = (
        SELECT id FROM approvals_proposal WHERE {_IS_DUE} AND {_ITS_ACCOUNT} = %(account)s
        ORDER BY decided_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
    ) RETURNING id
    """,
    _TAKE_OPERATION.format(which=_IS_WITH_THE_PROCESSOR),
)


def accounts_due() -> Iterator[int]:
    due = f"""
        SELECT {_ITS_ACCOUNT} FROM approvals_proposal WHERE {_IS_DUE}
        UNION SELECT account_id FROM ledger_operation WHERE due_at <= %(now)s
    """
    return (account_id for (account_id,) in sql.run(due, {"now": timezone.now()}))


def join(proposal_id: UUID) -> None:
    """For a refund whose own task came too late to count as fresh."""
    joining = f"""
        UPDATE approvals_proposal SET due_at = %(now)s WHERE id = %(id)s AND due_at > %(now)s AND explanation = ''
        RETURNING {_ITS_ACCOUNT}
    """
    for (account_id,) in sql.run(joining, {"id": proposal_id, "now": timezone.now()}):
        enqueue(TASK, account_id)


def work_through(account_id: int) -> None:
    """One thread's stint. Each that finds work calls in one more, until the account has as many as it can use."""
    account = Account.objects.get(pk=account_id)
    ends_at, has_called_help = time.monotonic() + DRAIN_SECONDS, False
    with locks.semaphore(f"backlog:{account.id}", places=_threads_for(account)) as is_wanted:
        while is_wanted and time.monotonic() < ends_at:
            with bulkhead.place_in_the_backlog_of(account.id) as has_place, budget.in_the_background():
                if not (has_place and (proposal_id := _take_next(account.id))):
                    return
                if not has_called_help:
                    enqueue(TASK, account.id)
                    has_called_help = True
                execution.execute(proposal_id=proposal_id)
    if is_wanted:
        enqueue(TASK, account.id)  # Stints are short only so that a worker can stop.


def _threads_for(account: Account) -> int:
    """More would only lengthen the queue for the account's budget."""
    useful = math.ceil(1.3 * (account.requests_per_second or bulkhead.THREADS_PER_BACKLOG))
    return min(max(useful, _FEWEST_THREADS), bulkhead.THREADS_PER_BACKLOG)


def _take_next(account_id: int) -> UUID | None:
    """It is put off until it could be called lost, so that no other thread takes it."""
    now = timezone.now()
    values = {"account": account_id, "now": now, "lost_at": now + pace().lost_task}
    return next((row[0] for statement in _IN_TURN for row in sql.run(statement, values)), None)
