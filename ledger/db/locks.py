"""PostgreSQL's advisory locks, and how long the desk waits for a lock of any kind.

Locks are always taken in this order: a name, the order, its customer's approvals, an account's caps, the send gate, the
switch's row. The gate comes after whatever can be held for long, so nobody who is inside it keeps the switch waiting.
The locks on rows are in `ledger.books.locking`.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError, Error, InterfaceError, OperationalError, connection
from django.utils.translation import gettext as _
from psycopg.errors import LockNotAvailable

from ledger.db import sql
from ledger.errors import Conflict

_SEND_GATE = 0x52_44_53_47  # An arbitrary key among the database's advisory locks.
_HASHED = "hashtextextended(%s, 0)"
# Enough for a queue of guards on one account's caps, and little beside a slow import.
BRIEF_WAIT = "2s"
# PostgreSQL ends a session that stalls inside the gate for this long, and so undoes its admission.
_STALL_IN_THE_GATE = "3s"


class Busy(Conflict):
    """A lock was not to be had soon, and the transaction that wanted it was rolled back."""

    def __init__(self) -> None:
        sentence = _("The desk is busy with this order, and did nothing. Try again in a moment.")
        super().__init__("busy", sentence, retry_after_seconds=5)


@contextmanager
def waiting_briefly() -> Iterator[None]:
    """Raises `Busy` rather than wait long for any lock. It goes around transactions, and is also a decorator."""
    usual = sql.value("SELECT current_setting('lock_timeout'), set_config('lock_timeout', %s, false)", [BRIEF_WAIT])
    try:
        yield
    except OperationalError as error:
        if isinstance(error.__cause__, LockNotAvailable):
            raise Busy from error
        raise
    finally:
        # A lost connection, or a transaction that must roll back, takes the setting with it.
        with suppress(DatabaseError, InterfaceError):
            sql.run("SELECT set_config('lock_timeout', %s, false)", [usual])


def pass_send_gate() -> None:
    """Held by every guard. Sharing the switch's row lock instead would starve whoever wants to turn it off.

    It never waits: whoever is closing the gate may want the order that the caller holds.
    """
    stall = f"set_config('idle_in_transaction_session_timeout', '{_STALL_IN_THE_GATE}', true)"
    if not _lock_until_commit(f"SELECT pg_try_advisory_xact_lock_shared(%s), {stall}", _SEND_GATE):
        raise Busy


def close_send_gate() -> None:
    """Waits for the guards that are inside, and turns new ones away until this transaction ends.

    It never gives up, however briefly its caller waits for other locks: that would let the guards in again.
    """
    usual = sql.value("SELECT current_setting('lock_timeout'), set_config('lock_timeout', '0', true)")
    _lock_until_commit("SELECT pg_advisory_xact_lock(%s)", _SEND_GATE)
    sql.run("SELECT set_config('lock_timeout', %s, true)", [usual])


def lock_name(name: str) -> None:
    """Until the transaction ends. For what has no row to lock, or none yet."""
    _lock_until_commit(f"SELECT pg_advisory_xact_lock({_HASHED})", name)


def try_lock_name(name: str) -> bool:
    return _lock_until_commit(f"SELECT pg_try_advisory_xact_lock({_HASHED})", name)


@contextmanager
def semaphore(name: str, *, places: int = 1) -> Iterator[bool]:
    """Says whether the caller got one of the places, across all workers. It never waits for one.

    The lock is the database session's, so it spans transactions, and a worker that dies gives up its place.
    """
    # With no sort, PostgreSQL tries the keys one by one and stops at the first that it gets.
    first_free = "SELECT key FROM unnest(%s::text[]) key WHERE pg_try_advisory_lock(hashtextextended(key, 0)) LIMIT 1"
    held = sql.value(f"SELECT ({first_free})", [[f"{name}:{place}" for place in range(places)]])
    try:
        yield held is not None
    finally:
        if held:
            with suppress(Error):  # A lost connection has let go already.
                sql.value(f"SELECT pg_advisory_unlock({_HASHED})", [held])


def _lock_until_commit(statement: str, key: int | str) -> bool:
    if not connection.in_atomic_block:
        raise RuntimeError("Outside a transaction, this lock would be released at once.")
    return bool(sql.value(statement, [key]))
