"""A statement that runs too long is stopped with a kind word. The switch and downloads are never stopped."""

import anyio
import pytest
from django.db import connection

from ledger.accounts import switch
from ledger.db import sql
from ledger.errors import Refusal
from refunds.api.mcp_endpoint import with_database
from tests.support.api import Api
from tests.support.console import text_of
from tests.support.costs import stuck_behind


def test_a_page_and_the_api_say_that_it_took_too_long(world, client_for):
    client, api = client_for(world.finance, raise_request_exception=False), Api(world)
    with stuck_behind("ledger_order", limit="500ms"):
        page, poll = client.get("/orders/"), client.get("/orders/", headers={"HX-Request": "true"})
        problem = api.put_order("1001")
    assert (page.status_code, poll.status_code, problem.status_code) == (503, 503, 503)
    assert "That took too long" in text_of(page)
    assert text_of(page).endswith("Try again Go to the queue")
    assert poll.content.decode().startswith("The desk stopped after 15 seconds")
    assert (problem.json()["code"], problem.headers["Retry-After"]) == ("took_too_long", "5")
    assert api.put_order("1001").status_code == 201


def test_an_agent_is_told_the_same(database):
    def slow():
        try:
            sql.run("SET statement_timeout = 1; SELECT pg_sleep(60)")
        finally:
            connection.close()

    with pytest.raises(Refusal) as refused:
        anyio.run(with_database, slow)
    assert refused.value.code == "took_too_long"


def test_the_switch_and_a_download_have_no_limit_and_leave_it_as_it_was(world, client_for):
    client, limits = client_for(world.admin), {}

    def note_the_limit(execute, statement, *rest):
        for name, sign in {"switch": "pg_advisory_xact_lock(%s)", "download": '"closing_posting"'}.items():
            if sign in statement:
                limits.setdefault(name, set()).add(sql.value("SHOW statement_timeout"))
        return execute(statement, *rest)

    world.refunded(world.order())
    with stuck_behind("closing_signoff", limit="15s") as locker, connection.execute_wrapper(note_the_limit):
        locker.cursor().execute("ROLLBACK")
        assert client.post("/switch/", {"reason": "A drill."}).status_code == 302
        assert client.get("/books/close/export/").status_code == 200
        assert sql.value("SHOW statement_timeout") == "15s"
    assert limits == {"switch": {"0"}, "download": {"0"}}
    assert not switch.is_on(world.shop.id)
