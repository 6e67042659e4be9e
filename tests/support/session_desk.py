"""The throwaway desk behind in-process tests: one for each pytest process, its children started only on demand."""

import atexit
import json
import os
import secrets
from functools import cache
from urllib.parse import urlsplit

import psycopg
import redis

from refunds.local.desk import LocalDesk

GIVEN_SERVERS = "TEST_GIVEN_SERVERS"
REDIS_CLAIM = "refund-desk-test-claim"
OUTSIDE_PREFIXES = ("REFUND_DESK_", "CELERY_", "STRIPE_", "SANDBOX_", "SENTRY_", "OPENAI_", "ANTHROPIC_", "PG")
ABOUT_THE_MACHINE = (
    "REFUND_DESK_CACHE_DIR",
    "REFUND_DESK_CHROMIUM",
    "REFUND_DESK_LOG_LEVEL",
    "REFUND_DESK_SCREENSHOTS",
)


def enter_session_environment():
    desk = session_desk()
    for name in list(os.environ):
        if name.startswith(OUTSIDE_PREFIXES) and name not in ABOUT_THE_MACHINE:
            del os.environ[name]
    os.environ.update(desk.env)  # So a command that a test runs finds this desk too.


@cache
def session_desk():
    # Noted once: xdist's workers inherit an environment that already holds their parent's private addresses.
    servers = {name: os.environ.get(name) for name in ("DATABASE_URL", "REDIS_URL")}
    given = json.loads(os.environ.setdefault(GIVEN_SERVERS, json.dumps(servers)))
    env = {}
    if given["DATABASE_URL"]:
        env["DATABASE_URL"] = _own_database_on(given["DATABASE_URL"])
    if given["REDIS_URL"]:
        env["REDIS_URL"] = _own_database_number_on(given["REDIS_URL"])
    desk = LocalDesk.throwaway(pace="production", env=env).open()
    atexit.register(desk.close)
    return desk


def _own_database_on(url):
    name = f"test_refund_desk_{secrets.token_hex(6)}"

    def run(statement):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(statement)

    run(f"CREATE DATABASE {name}")
    atexit.register(run, f"DROP DATABASE {name} WITH (FORCE)")
    return _with_path(url, name)


def _own_database_number_on(url):
    claim_if_empty = "if redis.call('DBSIZE') == 0 then return redis.call('SET', KEYS[1], 1) end"
    for number in range(15, 0, -1):
        candidate = _with_path(url, number)
        client = redis.Redis.from_url(candidate)
        if candidate != url and client.eval(claim_if_empty, 1, REDIS_CLAIM):
            atexit.register(client.flushdb)
            return candidate
    raise RuntimeError("The Redis in REDIS_URL has no empty database for the tests: unset it to use a private one.")


def _with_path(url, path):
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}/{path}" + (f"?{parts.query}" if parts.query else "")
