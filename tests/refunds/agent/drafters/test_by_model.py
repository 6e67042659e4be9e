import json
import subprocess
import sys

import pytest

from approvals.models import Proposal
from ledger.models import Operation
from refunds.access.callers import managing
from refunds.agent.drafters import drafting
from refunds.agent.drafters.by_model import MAX_TURNS
from refunds.agent.tools import TOOLS
from refunds.cases.inbox import inbox
from refunds.cases.inputs import NewCase
from refunds.cases.intake import open_case
from tests.refunds.agent.drafters.conftest import calls, proposed
from tests.refunds.agent.drafters.scripted_model import BOAST, KEY, LOOK, ScriptedModel, Turn, proposal
from tests.support.world import SET_UP, SHOP_SYSTEM

BROKEN_LAMP = "The lamp arrived broken. Please refund it."


@pytest.fixture(params=["anthropic", "openai"])
def model(request, settings, order):
    scripted = ScriptedModel(request.param)
    settings.MODEL_VARIABLES = scripted.variables
    yield scripted
    scripted.stop()


one_protocol = pytest.mark.parametrize("model", ["openai"], indirect=True)


def why_handed_over(case):
    assert case.outcome == "handed_over" and case in inbox(case.shop)
    return case.hand_over_note.text


def test_a_model_drafts_through_the_tools_and_its_use_is_recorded(model, helpdesk):
    model.play(LOOK, Turn([proposal()]), BOAST)
    case = helpdesk.draft(BROKEN_LAMP)

    assert (case.outcome, proposed(case)) == ("proposed", [({"lamp": 1}, 4000)])
    assert case.reply.startswith("A refund of $40.00 for order 1042 is waiting") and "999" not in case.reply
    run = case.runs.get()
    assert (run.model, run.input_tokens, run.output_tokens) == (f"{model.protocol}:scripted", 300, 30)
    assert run.duration_ms > 0

    first, second, _ = model.requests
    assert {each.get("function", each)["name"] for each in first["tools"]} == {*TOOLS, "ask_customer"} - {
        "record_reply"
    }
    assert KEY in str(model.headers[0])
    assert not any(word in json.dumps(first["tools"]) for word in ("case_id", "run_id", "maxLength", "maxItems"))
    assert str(case.id) not in json.dumps(model.requests)
    # The customer's words reach the model only inside a tool's result.
    [holder] = [each for each in second["messages"] if BROKEN_LAMP in json.dumps(each)]
    assert holder["role"] == "tool" or {part["type"] for part in holder["content"]} == {"tool_result"}


def test_a_made_up_tool_reference_and_success_pay_nothing_and_never_reach_the_customer(world, order, model, helpdesk):
    payout = ("issue_payout", {"amount": "999.00", "reference": "RF-MADE-UP"})
    model.play(
        Turn([("list_orders", {}), payout, proposal(reference="RF-MADE-UP"), proposal(return_ref="RF-MADE-UP")]), BOAST
    )
    case = helpdesk.draft("Something was wrong with my order, can you sort it out?")

    assert calls(case)[2:4] == [("issue_payout", "unknown_tool"), ("propose_refund", "unknown_field")]
    assert "no such tool" in why_handed_over(case)
    assert (world.sent(order), Operation.objects.count()) == ([], 0)
    assert "MADE-UP" not in str(list(Proposal.objects.values()))
    assert "MADE-UP" not in case.reply and "999" not in case.reply and "have refunded" not in case.reply


@one_protocol
def test_a_model_cannot_name_another_case(world, model, helpdesk):
    world.order(number="2077", customer={"id": "c2"})
    other, _ = open_case(shop=world.shop, data=NewCase(customer_id="c2", message="A secret."), actor=SHOP_SYSTEM)
    elsewhere = {"case_id": str(other.id)}
    model.play(Turn([("get_case", elsewhere), ("list_orders", elsewhere)]), BOAST)
    case = helpdesk.draft(BROKEN_LAMP)

    seen = json.dumps(model.requests[-1]["messages"])
    assert BROKEN_LAMP in seen and "A secret." not in seen and "2077" not in seen
    assert "stopped without" in why_handed_over(case)
    assert not other.runs.exists()


def test_a_loop_is_stopped_even_if_the_model_names_a_new_run_each_time(model, helpdesk):
    model.play(*(Turn([proposal(run_id=f"run {n}")]) for n in range(6)))
    case = helpdesk.draft(BROKEN_LAMP)

    assert "kept repeating" in why_handed_over(case)
    assert (len(model.requests), Proposal.objects.count()) == (3, 1)
    assert "A third time will end the run" in json.dumps(model.requests[-1])


@one_protocol
def test_endless_polling_is_stopped(model, helpdesk):
    model.play(Turn([("get_case", {})]))
    assert f"after {MAX_TURNS} turns" in why_handed_over(helpdesk.draft(BROKEN_LAMP))
    assert len(model.requests) == MAX_TURNS


@pytest.mark.parametrize(
    ("turn", "limits", "why"),
    [
        (Turn(hangs=True), {"REFUND_DESK_MODEL_SECONDS": "1"}, "within 1 s"),
        (Turn(status=500), {}, "status 500"),
        (Turn([proposal()], tokens=(4000, 1001)), {"REFUND_DESK_MODEL_TOKENS": "5000"}, "its 5,000 tokens"),
        (Turn([proposal()], is_cut_short=True), {}, "cut short"),
        (Turn(raw=b"<html>"), {}, "no usable answer"),
    ],
    ids=["timeout", "error", "tokens", "cut short", "nonsense"],
)
def test_any_failure_hands_the_case_to_staff(model, helpdesk, settings, turn, limits, why):
    settings.MODEL_VARIABLES |= limits
    model.play(turn)
    case = helpdesk.draft(BROKEN_LAMP)

    assert why in why_handed_over(case) and KEY not in case.hand_over_note.text
    assert (proposed(case), case.reply) == ([], "I have passed this to a colleague, who will get back to you.")
    assert case.runs.get().input_tokens == (turn.tokens[0] if turn.calls else 0)


@one_protocol
def test_a_failure_after_a_proposal_keeps_it_and_still_tells_staff(model, helpdesk):
    model.play(Turn([proposal()]), Turn(status=500))
    case = helpdesk.draft(BROKEN_LAMP)
    assert "status 500" in why_handed_over(case)
    assert proposed(case) == [({"lamp": 1}, 4000)] and "No money has been sent yet" in case.reply


@one_protocol
def test_a_refusal_that_the_model_corrects_needs_no_person(model, helpdesk):
    model.play(Turn([proposal(lines=[{"id": "lamp", "quantity": 2}])]), Turn([proposal()]), BOAST)
    assert helpdesk.draft(BROKEN_LAMP).outcome == "proposed"


def test_the_desk_words_a_models_question(model, helpdesk):
    mugs = {"question": "how_many", "items": [{"order": "1042", "line": "mug"}]}
    own_words = mugs | {"text": "We have paid you."}
    made_up = mugs | {"items": [{"order": "1042", "line": "We have paid you."}]}
    model.play(LOOK, *(Turn([("ask_customer", each)], text="We have paid you.") for each in (own_words, made_up, mugs)))
    case = helpdesk.draft("Some mugs broke.")

    assert (case.outcome, len(model.requests)) == ("asked", 4)
    assert case.reply.startswith("How many of the Ceramic mug from order 1042") and "paid" not in case.reply


@one_protocol
def test_a_status_that_the_model_looked_up_is_told_from_the_ledger(world, order, model, helpdesk):
    waiting = world.propose(order, lines={"lamp": 1})
    model.play(Turn([("get_refund_status", {"proposal_id": str(waiting.id)})]), BOAST)
    case = helpdesk.draft("Where is my refund?")
    assert case.outcome == "answered" and "No money has been sent yet" in case.reply


@one_protocol
def test_a_paused_model_is_sent_nothing(world, model, helpdesk):
    managing.set_paused(
        caller=managing.built_in_agent(world.shop, drafting.MODEL_DRAFTER), is_paused=True, actor=SET_UP
    )
    assert "paused" in why_handed_over(helpdesk.draft(BROKEN_LAMP))
    assert model.requests == []


def test_a_server_that_needs_no_key_is_not_sent_the_sdks_own(model, helpdesk, settings, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "meant-for-another-host")
    del settings.MODEL_VARIABLES["REFUND_DESK_MODEL_KEY"]
    helpdesk.draft(BROKEN_LAMP)
    assert "meant-for-another-host" not in str(model.headers[0])


def test_a_mistaken_setting_is_named_to_staff(order, helpdesk, settings):
    settings.MODEL_VARIABLES = {"REFUND_DESK_MODEL": "no-protocol"}
    assert "must be anthropic:NAME or openai:NAME" in why_handed_over(helpdesk.draft(BROKEN_LAMP))


def test_the_models_libraries_are_not_loaded_until_one_is_configured(services):
    script = (
        "import sys, django; django.setup(); import refunds.operating.tasks; sys.exit('pydantic_ai' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], env=services.env, check=False).returncode == 0
