"""What some work costs, in counts that are the same on any machine."""

import cProfile
import pstats
from contextlib import contextmanager

from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from ledger.db import sql


@transaction.atomic
def rows_read(work, *tables):
    """How many rows PostgreSQL fetches from these tables. It uses an index wherever it can, as on a large table."""
    count = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables WHERE relname = ANY(%s)"
    sql.run("SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off")
    before = sql.value(count, [list(tables)])
    work()
    return sql.value(count, [list(tables)]) - before


def queries_made(work):
    with CaptureQueriesContext(connection) as made:
        work()
    return len(made)


def functions_called(work):
    with cProfile.Profile() as profile:
        work()
    return pstats.Stats(profile).total_calls


@contextmanager
def stuck_behind(table, *, limit="200ms"):
    """This connection has a short time limit, as a web server's has a longer one, and cannot read that table."""
    locker = connection.copy()
    locker.cursor().execute(f"BEGIN; LOCK {table}")
    sql.run(f"SET statement_timeout = '{limit}'")
    try:
        yield locker
    finally:
        locker.close()
        sql.run("RESET statement_timeout")
