"""PostgreSQL as it is rented: behind PgBouncer, with options in its address, and with no superuser."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import connection

from refunds.local.ports import LOOPBACK
from refunds.operating import roles, safety
from tests.refunds.operating.production import ROLES_SQL
from tests.support.pgbouncer import pgbouncer

SHOW_SETTINGS = """
import django, json
django.setup()
from django.db import connection
names = ["idle_in_transaction_session_timeout", "jit", "lock_timeout", "statement_timeout", "work_mem"]
for _ in range(2):
    print(json.dumps([connection.cursor().execute(f"SHOW {name}").fetchone()[0] for name in names]))
    connection.close()
"""


def settings_seen(url, *, as_web_server):
    env = os.environ | {"DATABASE_URL": url, "REFUND_DESK_POOL_CONNECTIONS": str(as_web_server)}
    done = subprocess.run([sys.executable, "-c", SHOW_SETTINGS], env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    first, second = map(json.loads, done.stdout.splitlines())
    assert first == second
    return first


@contextmanager
def through_pgbouncer(services, mode="session"):
    """This process then goes through it too."""
    address, usual = urlsplit(services.database_url), dict(connection.settings_dict)
    with pgbouncer(services.database_url, {address.username: address.password}, mode=mode) as port:
        connection.close()
        connection.settings_dict |= {"HOST": LOOPBACK, "PORT": port}
        try:
            yield f"postgres://{address.username}:{address.password}@{LOOPBACK}:{port}{address.path}"
        finally:
            connection.close()
            connection.settings_dict |= usual


def test_through_pgbouncer_a_refund_is_paid_and_the_timeout_holds(world, services):
    with through_pgbouncer(services) as url:
        order = world.order()
        world.refunded(order)
        assert world.paid(order) == [10000]
        assert settings_seen(url, as_web_server=True)[:4] == ["15s", "off", "10s", "15s"]


def test_options_in_the_address_are_used_and_do_not_replace_the_timeout(database, services):
    url = urlsplit(services.database_url)._replace(query="options=-c%20work_mem%3D7MB").geturl()

    assert settings_seen(url, as_web_server=False) == ["15s", "off", "0", "0", "7MB"]


@pytest.mark.parametrize(("mode", "refusals"), [("session", []), ("transaction", ["Use session mode."])])
def test_production_refuses_a_pooler_that_shares_sessions(database, services, monkeypatch, mode, refusals):
    monkeypatch.setattr(roles, "problems", list)  # The tests' role is a superuser.

    with through_pgbouncer(services, mode):
        assert [each.mend for each in safety.unsafe_database()] == refusals


@pytest.mark.parametrize("rights", ["CREATEROLE CREATEDB", "SUPERUSER"])
def test_the_roles_are_made_with_or_without_a_superuser_and_again(postgres_programs, services, rights):
    name, server = f"rented_{secrets.token_hex(4)}", urlsplit(services.database_url).netloc.rpartition("@")[2]
    connection.cursor().execute(f"CREATE ROLE {name}_admin LOGIN PASSWORD 'admin' {rights}")

    def run_script(password):
        command = ["psql", "--no-psqlrc", "--quiet", f"postgres://{name}_admin:admin@{server}/postgres"]
        env = {"PATH": os.environ["PATH"], "OWNER_PASSWORD": password, "DESK_PASSWORD": password}
        script = ROLES_SQL.read_text().replace("refund_desk", name)
        return subprocess.run(command, input=script, env=env, text=True, capture_output=True)

    try:
        first, second, forgetful = run_script("first"), run_script("second"), run_script("")

        assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
        assert ("log_error_verbosity" in second.stderr) == (rights != "SUPERUSER")
        assert forgetful.returncode != 0 and "Set OWNER_PASSWORD" in forgetful.stderr
        with psycopg.connect(f"postgres://{name}_owner:second@{server}/{name}") as owner:
            owner.execute("CREATE TABLE history (id int)")
        with psycopg.connect(f"postgres://{name}:second@{server}/{name}") as desk, pytest.raises(psycopg.Error):
            desk.execute("DROP TABLE history")
    finally:
        connection.cursor().execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
        connection.cursor().execute(f"DROP ROLE IF EXISTS {name}, {name}_owner, {name}_admin")
