"""Django's PostgreSQL backend, with a pool that is of use again as soon as a restarted server is.

psycopg's own check sleeps after each dead connection that it finds, twice as long each time. After a restart all of
them are dead, so with five or more in the pool a request would time out against a healthy server.
"""

import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import ConnectionPool, PoolTimeout

BUSY_POOL_SECONDS = 20


class DatabaseWrapper(base.DatabaseWrapper):
    pool: ConnectionPool | None  # Django's property, which its type stubs leave out.

    def get_new_connection(self, conn_params: Any) -> Any:
        if not (pool := self.pool):
            return super().get_new_connection(conn_params)
        for _ in range(pool.max_size):
            connection = self._take_from(pool, conn_params)
            try:
                ConnectionPool.check_connection(connection)
            except psycopg.Error:
                connection.close()
                pool.putconn(connection)  # Which drops it, and opens another.
            else:
                return connection
        return self._take_from(pool, conn_params)

    def _take_from(self, pool: ConnectionPool, conn_params: Any) -> Any:
        """A pool that is only busy is worth waiting for. One that cannot connect gets its own short timeout, once."""
        deadline = time.monotonic() + BUSY_POOL_SECONDS
        while True:
            failures = _failures_to_connect(pool)
            try:
                return super().get_new_connection(conn_params)
            except PoolTimeout:
                if _failures_to_connect(pool) > failures or time.monotonic() > deadline:
                    raise


def _failures_to_connect(pool: ConnectionPool) -> int:
    return pool.get_stats().get("connections_errors", 0)
