"""How long a web server lets one statement run. Workers, commands and migrations have no limit.

It is set once for each connection of the pool, in `connections`, and so costs a request nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError, InterfaceError
from psycopg.errors import QueryCanceled

from ledger.db import sql

# Longer than the wait for a lock, which has words of its own.
STATEMENT_SECONDS = 15


def ran_out_of_time(error: BaseException | None) -> bool:
    """Django wraps it, and may turn it into another error."""
    while error and not isinstance(error, QueryCanceled):
        error = error.__cause__ or error.__context__
    return error is not None


@contextmanager
def without_time_limit() -> Iterator[None]:
    """For the switch, and for a file that someone asked for, which may be years long. It is also a decorator."""
    usual = sql.value("SELECT current_setting('statement_timeout'), set_config('statement_timeout', '0', false)")
    try:
        yield
    finally:
        # A lost connection, or a transaction that must roll back, takes the setting with it.
        with suppress(DatabaseError, InterfaceError):
            sql.run("SELECT set_config('statement_timeout', %s, false)", [usual])
