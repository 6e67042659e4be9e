"""A further claim and a retry are asked for in the same words. Only a retry may be closed without a person."""

import pytest

from approvals.models import Proposal
from refunds.cases.models import Case
from tests.refunds.agent.drafters.conftest import Helpdesk, proposed
from tests.refunds.console.filling import open_page
from tests.refunds.console.proposing.test_refund_form import LIVE, items, new
from tests.support.api import refusal
from tests.support.console import text_of
from tests.support.money_scenes import together

MUGS = [{"id": "a", "name": "Ceramic mug", "quantity": 4, "total_minor": 5600}]


@pytest.fixture
def order(world):
    return world.order(paid=5600, lines=MUGS)


@pytest.fixture
def first(world, order):
    return world.refunded(order)


def is_waiting(case_id):
    case = Case.objects.get(pk=case_id)
    return not case.outcome and case.waiting_since is not None


def test_another_takes_a_further_unit_is_flagged_and_replays_in_its_case(api, world, order, first):
    case = api.open_case()
    made = api.propose(case, order, another=True)
    assert made.status_code == 201 and "look_alike" in api.row(made).flags
    for retry in (api.propose(case, order, another=True, run_id="2"), api.propose(api.open_case(), order)):
        assert (retry.json()["id"], retry.json()["replayed"]) == (made.json()["id"], True)
    assert api.quote(case, order, another=True).json()["repeats"]["id"] == made.json()["id"]

    api.pay(made)
    assert refusal(api.propose(case, order, another=True, run_id="3")) == (409, "already_refunded")
    assert api.propose(api.open_case(), order, another=True).status_code == 201
    assert world.paid(order) == [1400, 1400]


def test_another_with_nothing_before_it_is_the_first_claim(api, order):
    case = api.open_case()
    made = api.propose(case, order, another=True).json()
    assert api.propose(case, order, another=True, run_id="2").json()["id"] == made["id"]
    assert api.propose(api.open_case(), order).json()["id"] == made["id"]


def test_racing_retries_of_a_further_claim_make_one(api, order, first):
    case = api.open_case()
    calls = [lambda run=run: api.propose(case, order, another=True, run_id=run) for run in "abc"]
    assert sorted(each.status_code for each in together(*calls)) == [200, 200, 201]
    assert Proposal.objects.count() == 2


def test_a_further_claim_that_was_withdrawn_can_be_made_anew(api, order, first):
    case = api.open_case()
    made = api.propose(case, order, another=True).json()
    api.agent.post(f"/cases/{case}/proposals/{made['id']}/withdraw", {})
    assert api.propose(case, order, another=True, run_id="2").status_code == 201


def test_an_edited_further_claim_can_still_be_paid(world, order, first):
    second = world.propose(order, another=True)
    edited = world.propose(order, reason="other", supersedes=second.id)
    world.approve(edited)
    world.execute(edited)
    assert world.paid(order) == [1400, 1400]


def test_another_never_refunds_a_unit_twice_or_repeats_an_amount(api, world):
    order = world.order()
    world.refunded(order)
    case = api.open_case()
    refused = api.propose(case, order, another=True)
    assert (refusal(refused), refused.json()["units_remain"]) == ((409, "already_refunded"), False)
    assert api.case(case)["outcome"] == "answered"
    assert api.propose(case, order, amount="1.00", another=True).status_code == 422


def test_where_units_remain_the_refusal_says_how_to_ask_and_closes_nothing(api, order, first):
    case = api.open_case()
    refused = api.propose(case, order)
    assert refusal(refused) == (409, "already_refunded") and "another: true" in refused.json()["next_step"]
    closing = api.agent.post(f"/cases/{case}/replies", {"outcome": "answered", "summary": "Paid already."})
    assert refusal(closing) == (409, "needs_a_person")
    assert is_waiting(case)


def write_again(api, case, message="A third mug has cracked."):
    assert api.shop.post(f"/cases/{case}/messages", {"message": message}).status_code == 201


def is_with_staff(case_id):
    case = Case.objects.get(pk=case_id)
    return case.outcome == "handed_over" and case.waiting_since is not None


def test_a_third_claim_in_the_case_of_a_paid_second_is_not_closed(api, world, order, first):
    case = api.open_case()
    api.pay(api.propose(case, order, another=True))
    write_again(api, case)
    refused = api.propose(case, order, another=True).json()
    assert refused["units_remain"] and "hand_over" in refused["next_step"] and "another" not in refused["next_step"]
    assert is_waiting(case) and world.paid(order) == [1400, 1400]


def test_a_third_claim_in_the_case_of_a_waiting_second_goes_to_staff(api, order, first):
    case = api.open_case()
    api.propose(case, order, another=True)
    api.propose(case, order, another=True, run_id="2")
    assert api.case(case)["outcome"] == "proposed"
    write_again(api, case)
    assert api.propose(case, order, another=True).json()["replayed"]
    assert is_with_staff(case)


def test_a_new_message_that_replays_an_approved_refund_goes_to_staff(api, world, order):
    world.approve(world.propose(order))
    case = api.open_case("Another mug is broken.")
    assert api.propose(case, order).json()["replayed"]
    assert is_with_staff(case)


def test_naming_a_paid_refund_in_supersedes_closes_nothing(api, order, first):
    case = api.open_case()
    assert api.propose(case, order, another=True, supersedes=str(first.id)).json()["units_remain"]
    assert is_waiting(case)


def test_a_claim_for_more_units_than_remain_is_not_closed(api, order):
    three = [{"id": "a", "quantity": 3}]
    api.pay(api.propose(api.open_case(), order, lines=three))
    case = api.open_case()
    assert api.propose(case, order, lines=three).json()["units_remain"]
    assert refusal(api.propose(case, order, lines=three, another=True)) == (409, "units_already_claimed")
    assert is_waiting(case)


def test_the_same_adjustment_on_a_line_of_several_units_is_not_closed(api, order):
    scratch = {"lines": None, "adjustment": {"line": "a", "amount": "2.00"}}
    api.pay(api.propose(api.open_case(), order, **scratch))
    case = api.open_case("A second mug is scratched too.")
    assert "another" not in api.propose(case, order, **scratch).json()["next_step"]
    assert is_waiting(case)


@pytest.mark.parametrize("receipt_first", [True, False])
def test_a_receipt_does_not_close_what_may_be_a_further_claim(api, order, first, receipt_first):
    case = api.open_case()
    calls = [
        lambda: api.propose(case, order),
        lambda: api.agent.post(f"/cases/{case}/proposals/{first.id}/resend-receipt", {}),
    ]
    assert sorted(call().status_code for call in (calls[::-1] if receipt_first else calls)) == [200, 409]
    assert is_with_staff(case)


def test_later_thanks_do_not_close_a_claim_that_still_waits(api, order, first):
    case = api.open_case()
    api.propose(case, order)
    write_again(api, case, "Thanks!")
    closing = api.agent.post(f"/cases/{case}/replies", {"outcome": "answered", "summary": "Only thanks."})
    assert refusal(closing) == (409, "needs_a_person") and is_waiting(case)


def test_the_answer_to_a_question_is_read_with_it_and_may_close_the_case(api, order, first):
    case = api.open_case()
    api.propose(case, order)
    api.agent.post(f"/cases/{case}/replies", {"outcome": "asked", "summary": "Is a second mug broken?"})
    write_again(api, case, "No, just the one.")
    shown = api.agent.get(f"/cases/{case}").json()
    asked = {"message_id": shown["messages"][0]["id"], "outcome": "asked", "summary": "Is a second mug broken?"}
    assert shown["recorded_replies"] == [asked]
    api.agent.post(f"/cases/{case}/replies", {"outcome": "answered", "summary": "Paid already."})
    assert api.case(case)["outcome"] == "answered"


def test_the_rules_draft_one_further_mug_and_flag_it(world, order, first):
    case = Helpdesk(world.shop).draft("One of the other mugs is cracked too, please refund it")
    assert proposed(case) == [({"a": 1}, 1400)]
    assert "look_alike" in case.proposals.get().flags


def test_the_rules_ask_about_a_further_complaint_and_draft_on_yes(world, order, first):
    helpdesk = Helpdesk(world.shop)
    case = helpdesk.draft("Another one of the mugs arrived broken too")
    assert case.outcome == "asked"
    assert proposed(helpdesk.draft("Yes please", case)) == [({"a": 1}, 1400)]


def test_thanks_needs_no_person_and_gets_no_reply(world, order, first):
    case = Helpdesk(world.shop).draft("Thanks for the refund!")
    assert (case.outcome, case.reply, case.waiting_since) == ("answered", "", None)


def test_a_yes_to_another_agents_question_drafts_nothing(api, world, order):
    case = api.open_case("One mug arrived broken.")
    api.agent.post(f"/cases/{case}/replies", {"outcome": "asked", "summary": "Shall we send a new one?"})
    assert proposed(Helpdesk(world.shop).draft("Yes please", Case.objects.get(pk=case))) == []


def test_staff_refund_a_further_unit_beside_the_first_with_no_supervisor(world, order, first, client_for):
    client = client_for(world.staff)
    typed = open_page(client, new(order)).values_for(new(order)) | items(order, 1)
    total = text_of(client.post(new(order), typed, headers=LIVE))
    assert "It looks like another refund on this order, of $14.00" in total and "supervisor" not in total
    client.post(new(order), typed)
    client.post(new(order), typed)
    second = Proposal.objects.exclude(pk=first.pk).get()
    world.approve(second, by=world.staff2)
    world.execute(second)
    assert world.paid(order) == [1400, 1400]


def test_staff_say_so_when_the_first_is_still_waiting(world, order, client_for):
    world.propose(order)
    client = client_for(world.staff)
    assert "These are further units" in text_of(client.get(new(order)))
    client.post(new(order), items(order, 1))
    assert Proposal.objects.count() == 1
    client.post(new(order), items(order, 1, another="on"))
    assert Proposal.objects.count() == 2


def test_a_refund_that_staff_could_not_propose_leaves_the_case_waiting(api, world, client_for):
    order = world.order()
    world.refunded(order)
    case = api.open_case()
    client_for(world.staff).post(f"{new(order)}?case={case}", items(order, 1))
    assert is_waiting(case)
