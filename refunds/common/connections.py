"""What holds on every connection to PostgreSQL, and why one to it or to Redis could not be made."""

import re
from typing import Any
from weakref import WeakSet

import redis
from django.db import InterfaceError, OperationalError
from redis.backoff import NoBackoff
from redis.retry import Retry

from refunds.common.errors import SetupError, last_words
from refunds.common.time_limit import STATEMENT_SECONDS

# A stalled worker must not hold an order, or the send gate, for long. Nothing waits on the network in a transaction.
# JIT can spend a second compiling a query that runs in a millisecond.
_SESSION = "SET idle_in_transaction_session_timeout = '15s'; SET jit = off"
# Requests that wait for a lock or read too much must not use up the pool, or the switch's page would get no connection.
_IN_A_WEB_SERVER = f"; SET lock_timeout = '10s'; SET statement_timeout = '{STATEMENT_SECONDS}s'"
# PostgreSQL's and PgBouncer's words. A failure to connect carries no SQLSTATE.
_FULL = re.compile("too many (clients|connections)|connection slots|no more connections allowed|query_wait_timeout")

_set_up: WeakSet[Any] = WeakSet()


def set_up_session(connection: Any, **_: Any) -> None:
    """As start-up options, PgBouncer would refuse these, and any `options=` in DATABASE_URL would replace them."""
    if connection.connection not in _set_up:  # The web server's pool hands out the same ones again.
        with connection.wrap_database_errors:
            connection.connection.execute(_SESSION + (_IN_A_WEB_SERVER if connection.pool else ""))
        _set_up.add(connection.connection)


def has_no_connections_left(error: Exception) -> bool:
    return bool(_FULL.search(str(error)))


def is_database_failure(error: BaseException | None) -> bool:
    """Django turns some into other errors: a session that cannot be saved becomes a bad request."""
    while error and not isinstance(error, OperationalError | InterfaceError):
        error = error.__cause__ or error.__context__
    return error is not None


def check_given_redis(url: str) -> None:
    try:
        ping_redis(url)
    except redis.RedisError as error:
        raise SetupError(f"The Redis in REDIS_URL cannot be reached: {last_words(str(error))}.") from error
    except ValueError as error:
        raise SetupError("REDIS_URL must look like redis://:password@host:6379/0.") from error


def ping_redis(url: str) -> None:
    with redis.Redis.from_url(url, socket_timeout=5, socket_connect_timeout=5, retry=Retry(NoBackoff(), 0)) as client:
        client.ping()
