import json
from datetime import timedelta
from functools import partial

import pytest
from django.db import IntegrityError, OperationalError, connection
from psycopg.errors import QueryCanceled

from approvals.models import Proposal
from approvals.proposals import proposing
from ledger.db import locks
from ledger.models import Note
from refunds.access.callers import managing
from refunds.agent import results, runs
from refunds.agent.harness import call_tool
from refunds.agent.presenters.problems import database_failed
from refunds.agent.tools import TOOLS
from refunds.cases.lookup import latest_message
from refunds.cases.models import Case, Message, Run, ToolCall, ToolResult
from tests.support.money_scenes import together


@pytest.fixture
def order(world):
    return world.order(number="4155550100")


@pytest.fixture
def case(api, order):
    return api.open_case()


@pytest.fixture
def drafter(world):
    return managing.built_in_agent(world.shop, "Rule drafter")


@pytest.fixture
def call(drafter, case):
    return lambda name, **arguments: call_tool(agent=drafter, name=name, arguments={"case_id": case, **arguments})


def test_every_result_says_whether_money_moved_what_to_do_and_what_to_say(api, world, order, call):
    paid, request = world.refunded(order, 100), api.request(order, amount="2.00", justification="Asked.")
    proposed = call("propose_refund", **request)
    results = {
        "propose_refund": proposed,
        "get_case": call("get_case"),
        "list_orders": call("list_orders"),
        "quote_refund": call("quote_refund", **request),
        "get_refund_status": call("get_refund_status", proposal_id=paid.id),
        "resend_receipt": call("resend_receipt", proposal_id=paid.id),
        "withdraw_proposal": call("withdraw_proposal", proposal_id=proposed.body["id"]),
        "record_reply": call("record_reply", outcome="asked", summary="Which one?"),
        "hand_over": call("hand_over"),
    }

    assert results.keys() == TOOLS.keys()
    assert not any(each.is_refusal for each in results.values())
    for result in [*results.values(), call("pay_out"), call("propose_refund"), call("get_case", case_id="x")]:
        assert result.body["next_step"] and result.body["customer_message"]
        assert result.body["money_moved"] in ("yes", "no", "partly")
    # The hand-over's reply is about both refunds.
    assert {name: each.body["money_moved"] for name, each in results.items() if each.body["money_moved"] != "no"} == {
        "get_refund_status": "yes",
        "resend_receipt": "yes",
        "hand_over": "partly",
    }


def test_an_unconfirmed_refund_is_never_called_paid_or_unpaid(world, order, call):
    world.arm(order, "reset_after_commit")
    status = call("get_refund_status", proposal_id=world.refunded(order).id).body
    assert (status["money_moved"], status["refund"]) == ("unknown", {"state": "unknown", "reference": None})
    assert "not confirmed" in status["customer_message"]


def test_a_call_and_its_result_are_recorded_signed_and_permanent(api, order, case):
    response = api.propose(case, order, run_id="r1")

    row = ToolCall.objects.get()
    assert (row.run.name, row.step, row.tool, row.message) == ("r1", 1, "propose_refund", Message.objects.get())
    assert json.loads(row.arguments.text) == api.request(order)
    assert (row.justification.text, row.actor) == ("The photo shows a crack.", api.agent.caller.actor)
    assert (row.result.http_status, row.result.money_moved, row.result.proposal) == (201, "no", api.row(response))
    for table in (ToolCall, ToolResult):
        with pytest.raises(IntegrityError, match="append_only"):
            table.objects.update(actor_id="someone else")
    Note.objects.update(text="")
    Message.objects.update(text="")
    assert ToolCall.objects.get().is_authentic() and ToolResult.objects.get().is_authentic()


def test_a_call_that_is_cut_off_leaves_its_row_and_nothing_else(api, order, case, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(runs, "record_result", lambda *_, **__: 1 / 0)
        assert api.propose(case, order).status_code == 500

    assert (ToolCall.objects.count(), Proposal.objects.count(), api.case(case)["outcome"]) == (1, 0, None)
    assert api.propose(case, order).status_code == 201


def test_the_processor_is_read_after_the_row_commits_with_no_transaction_open(api, order, case, monkeypatch):
    seen = []
    monkeypatch.setattr(
        proposing, "read_payments", lambda _: seen.append((connection.in_atomic_block, ToolCall.objects.count()))
    )
    api.propose(case, order)
    assert seen == [(False, 1)]


def test_contact_details_stay_out_of_the_log_and_order_numbers_stay_in(api, order, case):
    words = f"Order {order.number}. Call +1 (415) 555-0199, or write to 12 Baker Street or tara@example.com."
    api.propose(case, order, justification=words)
    api.agent.post(f"/cases/{case}/hand-over", {"reason": words})

    expected = f"Order {order.number}. Call [phone removed], or write to [address removed] or [email removed]."
    assert [each.justification.text for each in ToolCall.objects.all()] == [expected, expected]
    assert not Note.objects.filter(text__regex="555-0199|Baker|tara@").exists()


def test_nonsense_is_recorded_and_counted_like_any_other_call(call):
    results = [call("pay_out", to="me\x00\ud83d", amount=float("nan"), run_id=7) for _ in range(3)]
    assert [(each.code, each.ends_run) for each in results] == [("unknown_tool", False)] * 2 + [("run_ended", True)]
    assert list(ToolResult.objects.values_list("call__tool", "http_status")).count(("pay_out", 404)) == 2


def test_parallel_writes_in_one_case_take_turns(api, order, call):
    requests = [api.request(order, justification=f"Try {number}.") for number in range(3)] * 2

    results = together(*(partial(call, "propose_refund", **request) for request in requests))

    assert sorted(each.status for each in results) == [200] * 5 + [201]
    assert sum("warning" in each.body for each in results) == 3
    assert {each.body["id"] for each in results} == {str(Proposal.objects.get().id)}
    assert list(ToolCall.objects.values_list("step", flat=True)) == [1, 2, 3, 4, 5, 6]


def test_a_built_in_drafter_stops_when_it_is_paused(world, drafter, call):
    assert managing.built_in_agent(world.shop, "Rule drafter") == drafter
    managing.set_paused(caller=drafter, is_paused=True, actor=world.admin.actor)
    assert call("list_orders").code == "paused"


def test_a_drafters_time_and_tokens_are_kept_with_its_run(drafter, call):
    call("list_orders")
    case = Case.objects.get()
    usage = {"model": "scripted", "input_tokens": 900, "output_tokens": 40}

    runs.record_usage(
        case=case, message=latest_message(case), agent=drafter.actor, duration=timedelta(seconds=2), **usage
    )

    assert Run.objects.values(*usage, "duration_ms").get() == {**usage, "duration_ms": 2000}


@pytest.mark.parametrize(
    "passing", [locks.Busy(), database_failed(QueryCanceled()), database_failed(OperationalError())]
)
def test_an_agent_is_told_to_wait_out_a_refusal_that_will_pass(passing):
    body = results.refused(passing).body
    assert (body["next_step"][:24], body["retry_after_seconds"]) == ("Wait retry_after_seconds", 5)
