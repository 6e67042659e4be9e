"""Fixtures for the real services: PostgreSQL, Redis, the sandbox and a Celery worker."""

from typing import NamedTuple

import pytest
import redis
from django.db import connection, connections, transaction

from ledger.accounts import high_water
from tests.support.session_desk import REDIS_CLAIM, session_desk

DJANGO_TABLES = {"django_migrations", "django_content_type", "auth_permission"}


class SandboxServer(NamedTuple):
    url: str
    api_key: str


class Database:
    """Puts the database back as the migrations left it, and empties Redis."""

    def __init__(self, redis_client):
        self._redis = redis_client
        self._tables = sorted(set(connection.introspection.table_names()) - DJANGO_TABLES)
        self._restore = []
        with connection.cursor() as cursor:
            cursor.execute("CREATE SCHEMA migrated")
            for table in self._tables:
                cursor.execute(f'SELECT EXISTS (SELECT FROM "{table}")')
                if cursor.fetchone()[0]:
                    cursor.execute(f'CREATE TABLE migrated."{table}" AS TABLE "{table}"')
                    self._restore.append(f'INSERT INTO "{table}" TABLE migrated."{table}"')

    def empty(self):
        """Also for use between the examples of a property test."""
        # The replica role skips triggers: both the append-only ones and those behind foreign keys.
        statements = ["SET LOCAL session_replication_role = replica", "SET LOCAL lock_timeout = '30s'"]
        statements += [f'DELETE FROM "{table}"' for table in self._tables]
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("; ".join(statements + self._restore))
        high_water.file().unlink(missing_ok=True)
        if keys := [key for key in self._redis.keys() if key != REDIS_CLAIM.encode()]:  # noqa: SIM118
            self._redis.delete(*keys)


@pytest.fixture(scope="session")
def services():
    """The LocalDesk that Django's settings point at, with PostgreSQL and Redis running."""
    desk = session_desk()
    desk.start(*(name for name in ("postgres", "redis") if name in desk.children))
    return desk


@pytest.fixture(scope="session")
def django_db_setup(services, django_db_blocker):
    """Replaces pytest-django's: the database is already this session's own."""
    services.migrate()
    with django_db_blocker.unblock(), redis.Redis.from_url(services.redis_url) as redis_client:
        database = Database(redis_client)
        connections.close_all()
    return database


@pytest.fixture
def database(django_db_setup, django_db_blocker):
    """Real commits, from any thread, with no wrapping transaction. Everything is deleted afterwards."""
    with django_db_blocker.unblock():
        # Django keeps another connection while Playwright's event loop runs, which a restart may have broken.
        drop_broken_connection()
        yield django_db_setup
        drop_broken_connection()
        django_db_setup.empty()


def drop_broken_connection():
    if connection.connection is not None and not connection.is_usable():
        connection.close()


@pytest.fixture(scope="session")
def sandbox_server():
    """A sandbox process at settings.SANDBOX_URL, with `url` and `api_key`."""
    desk = session_desk()
    desk.start("sandbox")
    return SandboxServer(desk.sandbox_url, desk.sandbox_api_key)


@pytest.fixture
def sandbox(sandbox_server):
    """A client of the sandbox, whose books and faults start empty."""
    from refunds.sandbox.client import SandboxClient

    client = SandboxClient(sandbox_server.url, sandbox_server.api_key)
    client.reset()
    return client


@pytest.fixture
def worker(database, services):
    """A real Celery worker on the test database, for this test only."""
    services.start("worker")
    yield services.children["worker"]
    services.stop("worker", crash=True)
