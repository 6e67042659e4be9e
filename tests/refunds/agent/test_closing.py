"""An agent cannot close a request for money by its word alone, and what it is given to quote fits the case."""

import json

import pytest

from refunds.agent.drafters.draft import Draft, GaveUp
from refunds.agent.reading.money_words import speaks_of_money
from refunds.cases import inbox
from refunds.cases.models import Case
from tests.refunds.agent.drafters.conftest import Helpdesk
from tests.refunds.agent.test_second_claims import MUGS, is_waiting, is_with_staff, write_again
from tests.support.api import refusal


@pytest.fixture
def order(world):
    return world.order(lines=[*MUGS, {"id": "b", "name": "Desk lamp", "quantity": 1, "total_minor": 4400}])


def record(api, case, outcome="answered"):
    return api.agent.post(f"/cases/{case}/replies", {"outcome": outcome, "summary": "Said something."})


def test_words_about_money_are_noticed():
    about_money = [
        "Please refund the lamp.",
        "Another one of the mugs arrived broken too",
        "I was charged twice.",
        "It is cheaper now. Give me $10 back.",
        "Where is my refund?",
        "Ich möchte mein Geld zurück.",
        "Bitte um Rückerstattung.",
        "Je veux être remboursé.",
        "Devuélvanme el importe.",
    ]
    others = ["Thanks for the refund!", "My parcel has not arrived.", "Do you accept returns?", "Is it dimmable?", ""]
    assert [each for each in about_money + others if speaks_of_money(each)] == about_money


def test_a_request_for_money_is_not_closed_as_answered(api, order):
    for message in ("Please refund the lamp.", "Where is my refund?", "Ich möchte mein Geld zurück."):
        case = api.open_case(message)
        assert refusal(record(api, case)) == (409, "asks_for_money") and is_waiting(case)


def test_nor_by_way_of_a_question_until_staff_have_seen_it(api, world, order):
    case = api.open_case("I want a refund.")
    record(api, case, "asked")
    write_again(api, case, "The blue one.")
    assert refusal(record(api, case)) == (409, "asks_for_money") and is_waiting(case)
    inbox.mark_dealt_with(case_id=case, member=world.staff)
    write_again(api, case, "Is the lamp dimmable?")
    assert record(api, case).json()["outcome"] == "answered"


def test_a_question_about_a_refund_on_record_may_be_answered_unless_it_claims_more(api, world, order):
    world.refunded(order)
    assert record(api, api.open_case("Where is my refund for the mug?")).json()["outcome"] == "answered"
    claims_more = api.open_case("Where is my refund? Another mug is broken too.")
    assert refusal(record(api, claims_more)) == (409, "asks_for_money")


def test_so_may_one_about_a_refund_made_elsewhere(api, world):
    world.order(number="7", payments=[world.order_data("7")["payments"][0] | {"refunded_minor": 1500}])
    assert record(api, api.open_case("Where is my refund?")).json()["outcome"] == "answered"


def test_a_word_about_an_earlier_refund_does_not_close_a_new_request(api, world, order):
    paid = world.refunded(order)
    case = api.open_case("The desk lamp arrived broken. Please refund it.")
    draft = Draft(row := Case.objects.get(pk=case), row.messages.get(), api.agent.caller)
    draft.call("get_refund_status", {"proposal_id": paid.id})
    with pytest.raises(GaveUp, match="nobody has proposed"):
        draft.conclude()
    assert api.agent.post(f"/cases/{case}/proposals/{paid.id}/resend-receipt", {}).status_code == 200
    assert is_with_staff(case)


def test_a_new_message_that_replays_a_waiting_refund_goes_to_staff_if_units_remain(api, world, order):
    lamp = {"lines": [{"id": "b", "quantity": 1}]}
    for asked, outcome in (({}, "handed_over"), (lamp, "proposed")):
        first, second = api.open_case(), api.open_case("Another one is broken.")
        made = api.propose(first, order, **asked).json()
        assert api.propose(first, order, run_id="retry", **asked).json()["id"] == made["id"]
        assert api.propose(second, order, **asked).json()["id"] == made["id"]
        assert [api.case(each)["outcome"] for each in (first, second)] == ["proposed", outcome]


@pytest.mark.parametrize("is_paid", [False, True])
def test_the_rules_hand_over_a_third_claim_with_its_reason(world, order, is_paid):
    world.refunded(order)
    helpdesk, message = Helpdesk(world.shop), "One of the other mugs is cracked too, please refund it"
    case = helpdesk.draft(message)
    if is_paid:
        world.approve(second := case.proposals.get())
        world.execute(second)
    case = helpdesk.draft(message, case)
    assert is_with_staff(case.id) and "further units" in case.hand_over_note.text


def test_a_closed_case_is_not_said_to_be_looked_into(api, world, order):
    dealt_with, answered = api.open_case(), api.open_case("Is the lamp dimmable?")
    assert "looking into it" in api.agent.get(f"/cases/{dealt_with}").json()["customer_message"]
    inbox.mark_dealt_with(case_id=dealt_with, member=world.staff)
    record(api, answered)
    said = [api.agent.get(f"/cases/{each}").json()["customer_message"] for each in (dealt_with, answered)]
    assert said[0].startswith("Our team has dealt with") and said[1] == "Thank you for your message."


def test_a_sender_who_is_not_the_customer_is_quoted_nothing_about_the_order(api, world, order):
    paid = world.refunded(order)
    case = api.open_case(customer_id=None, customer_email="stranger@example.org", keep_unmatched=True)
    inbox.attach(case_id=case, member=world.staff, customer_id=order.customer_id)
    lamp = {"lines": [{"id": "b", "quantity": 1}]}
    responses = [
        api.agent.get(f"/cases/{case}/orders"),
        api.agent.get(f"/cases/{case}/proposals/{paid.id}"),
        api.quote(case, order, **lamp),
        api.propose(case, order),
        *(api.propose(case, order, **lamp) for _ in range(3)),
        api.agent.get(f"/cases/{case}"),
    ]
    assert [each.status_code for each in responses] == [200, 200, 200, 409, 201, 200, 409, 200]
    quoted = set()
    for each in responses:
        json.loads(each.content, object_hook=lambda part: quoted.add(part.get("customer_message")))
    (sentence,) = quoted - {None}
    assert sentence.endswith("only to the address that is on it.")
