"""Reading the whole database as it was at one moment."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from ledger.db import sql


@contextmanager
def one_snapshot() -> Iterator[None]:
    """Every read inside sees the database as it was at one moment, and blocks no writer."""
    with transaction.atomic(durable=True):
        sql.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        # Cursors are read to their end here, and no timeout meant for a refund applies.
        sql.run(
            "SET LOCAL idle_in_transaction_session_timeout = '10min'; SET LOCAL statement_timeout = 0;"
            " SET LOCAL cursor_tuple_fraction = 1"
        )
        yield
