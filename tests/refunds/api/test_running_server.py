"""What only the real ASGI server can show: MCP, the limits on bodies, load and a processor's notifications."""

import asyncio
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from http.client import HTTPResponse
from urllib.parse import urlsplit

import httpx2
import pytest
from django.db import connection, transaction
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from approvals.models import Proposal
from ledger.models import Webhook
from refunds.access.callers import managing
from refunds.api.gate import MAX_BODY_BYTES
from refunds.cases.lookup import lock_case
from refunds.cases.models import Case, ToolResult
from tests.support.api import Api, refusal
from tests.support.waiting import wait_for
from tests.support.world import WEBHOOK_SECRET, World

ACCEPT = {"Accept": "application/json, text/event-stream"}
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@asynccontextmanager
async def connected(server, agent, mode="auto"):
    async with (
        httpx2.AsyncClient(headers=agent.headers, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(f"{server}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_mcp_client_completes_a_draft(server, api, world, mode, revision):
    order = world.order()
    case = {"case_id": api.open_case()}

    async def draft():
        async with connected(server, api.agent, mode) as client:
            assert client.protocol_version == revision
            tools = (await client.list_tools()).tools
            await client.call_tool("get_case", case)
            [found] = (await client.call_tool("list_orders", case)).structured_content["orders"]
            request = {**case, "order": found["number"], "reason": "damaged", "lines": [{"id": "a", "quantity": 1}]}
            refused = await client.call_tool("propose_refund", request)
            return tools, refused, await client.call_tool("propose_refund", {**request, "justification": "Cracked."})

    tools, refused, proposed = asyncio.run(draft())

    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
        **dict.fromkeys(["get_case", "list_orders", "quote_refund", "get_refund_status"], True),
        **dict.fromkeys(["propose_refund", "withdraw_proposal", "resend_receipt", "record_reply", "hand_over"], False),
    }
    assert all("case_id" in tool.input_schema["required"] for tool in tools)
    assert (refused.is_error, refused.structured_content["errors"][0]["field"]) == (True, "justification")
    assert (proposed.is_error, json.loads(proposed.content[0].text)) == (False, proposed.structured_content)
    proposal = Proposal.objects.get(pk=proposed.structured_content["id"], author_id=api.agent.caller.actor.id)
    world.approve(proposal)
    world.execute(proposal)
    assert world.paid(order) == [10000]


def test_mcp_takes_only_an_agents_key_and_the_desks_own_host(server, api, http):
    def post(headers):
        return http.post(f"{server}/mcp", json=LIST_TOOLS, headers=ACCEPT | headers, allow_redirects=False)

    assert refusal(post({})) == (401, "unauthenticated")
    assert refusal(post(api.shop.headers)) == (403, "wrong_key_kind")
    assert post(api.agent.headers | {"Host": "localhost"}).status_code == 200
    assert post(api.agent.headers | {"Host": "elsewhere.example"}).status_code == 421
    assert post(api.agent.headers | {"Origin": "https://elsewhere.example"}).status_code == 403
    assert http.get(f"{server}/mcp", headers=ACCEPT | api.agent.headers).status_code == 405


def test_an_mcp_agent_is_told_when_it_is_limited_or_paused(server, api, world):
    world.order()
    case, caller = {"case_id": api.open_case()}, api.agent.caller

    async def read_case():
        async with connected(server, api.agent) as client:
            return (await client.call_tool("get_case", case)).structured_content.get("code")

    managing.update_caller(caller=caller, name="Helper", calls_per_minute=1, actor=world.admin.actor)
    assert [asyncio.run(read_case()) for _ in range(2)] == [None, "rate_limited"]
    managing.set_paused(caller=caller, is_paused=True, actor=world.admin.actor)
    assert asyncio.run(read_case()) == "paused"


def test_fifty_stuck_tool_calls_leave_the_console_and_the_shop_working(server, api, world, http):
    order = world.order()
    case = api.open_case()
    requests = [api.request(order, justification=f"Call {number}.") for number in range(50)]

    async def flood():
        async with (
            connected(server, api.agent) as client,
            httpx2.AsyncClient(headers=api.agent.headers, timeout=120, trust_env=False) as rest,
        ):
            by_mcp = [client.call_tool("propose_refund", {"case_id": case, **each}) for each in requests[:25]]
            by_rest = [rest.post(f"{server}/api/v1/cases/{case}/proposals", json=each) for each in requests[25:]]
            await asyncio.gather(*by_mcp, *by_rest)

    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        # While the case is locked no call can finish, so each that has started keeps its connection.
        connection.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        lock_case(Case.objects.get())
        flooding = pool.submit(asyncio.run, flood())
        wait_for(lambda: _waiting_for_locks() >= 6)
        login = http.get(f"{server}/accounts/login/", cookies={"sessionid": "must-be-looked-up"})
        shop = http.get(f"{server}/api/v1/orders/{order.number}", headers=api.shop.headers)
        assert (login.status_code, shop.status_code, _waiting_for_locks()) == (200, 200, 6)
    flooding.result()

    assert sorted(ToolResult.objects.values_list("http_status", flat=True)) == [200] * 49 + [201]
    assert Proposal.objects.count() == 1


@pytest.mark.parametrize("path", ["/api/v1/cases", "/mcp", "/webhooks/x"])
@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 10000000000\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s" % (2 * MAX_BODY_BYTES, b" " * (MAX_BODY_BYTES + 1)),
    ],
    ids=["declared", "chunked"],
)
def test_an_oversized_body_is_refused_before_it_ends(server, path, rest):
    address = urlsplit(server)
    with socket.create_connection((address.hostname, address.port), timeout=60) as stream:
        stream.sendall(f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\n".encode() + rest)
        response = HTTPResponse(stream)
        response.begin()
        assert (response.status, json.load(response)["code"]) == (413, "body_too_large")


def test_the_largest_order_fits(server, api, world, http):
    lines = [{"id": f"line-{n}", "name": "é" * 300, "quantity": 1, "total_minor": 10} for n in range(1000)]
    order = world.order_data("1", lines=lines)
    response = http.put(f"{server}/api/v1/orders/%23W1%2F17", json=order, headers=api.shop.headers)
    assert (response.status_code, response.json()["number"], len(response.json()["lines"])) == (201, "#W1/17", 1000)


def test_a_notification_finds_its_order_by_payment_and_not_by_number(server, api, world, sandbox, worker):
    other = Api(World(sandbox, "other"))
    api.put_order("1001", paid=5000, currency="EUR")
    other.put_order("1001", paid=8000, currency="EUR")
    sandbox.set_webhook(f"{server}/webhooks/{other.world.stripe.webhook_id}", WEBHOOK_SECRET)

    sandbox.refund_elsewhere("pi_other_1001", 2000, currency="eur")
    sandbox.refund_elsewhere("pi_unknown", 500, metadata={"order": "1001"}, currency="eur")
    wait_for(lambda: sandbox.pending_work() == 0 and not Webhook.objects.filter(result="waiting").exists())

    assert [each.shop.get("/orders/1001").json()["refundable_minor"] for each in (api, other)] == [5000, 6000]
    assert {each.result for each in Webhook.objects.filter(payment_references__contains=["pi_unknown"])} == {
        "unmatched"
    }


def _waiting_for_locks():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(DISTINCT pid) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]
