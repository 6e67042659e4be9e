"""What a customer is told of where money goes, and that a case's ending sends them nothing more."""

import pytest

from approvals.decisions import deciding
from refunds.agent.drafters.drafting import draft_case
from refunds.cases import inbox
from refunds.cases.destinations import asks_for_another
from refunds.channels.replying import way_to_reply
from refunds.notices import endpoints
from tests.refunds.channels.scene import TARA

GOES_BACK = "Refunds go back to the payment method that was used for the order."
OTHER_CARD = "The desk lamp from order 1001 arrived broken. Please refund it to my other card."


def test_asking_for_another_card_or_account_is_noticed_in_each_language():
    asking = [
        OTHER_CARD,
        "Could it go on my wife’s\ncredit card?",
        "That card has been cancelled.",
        "Send it to my PayPal.",
        "My IBAN is below.",
        "Bitte auf ein anderes Konto überweisen.",
        "Merci de rembourser sur une autre carte.",
        "Devuélvanlo a otra tarjeta, por favor.",
    ]
    others = ["Refund it to my card.", "The other lamp is fine.", "I was charged twice.", "Thanks!\n> my other card"]
    assert [each for each in asking + others if asks_for_another(each)] == asking


def test_the_reply_names_the_card_until_that_message_is_answered(world, api):
    order, case = world.order(), api.open_case(OTHER_CARD)
    api.shop.post(f"/cases/{case}/messages", {"message": "It is the desk lamp."})
    api.propose(case, order)
    assert api.case(case)["reply"].startswith(f"{GOES_BACK} For order 1001, that is Visa ···4242. A refund of $100.00")
    api.shop.post(f"/cases/{case}/messages", {"message": "Any news?"})
    api.propose(case, order)
    assert api.case(case)["reply"].startswith("A refund of $100.00")


@pytest.mark.parametrize(("locale", "start"), [("en", GOES_BACK), ("de", "Erstattungen gehen")])
def test_a_hand_over_says_where_money_goes_and_promises_none(world, api, locale, start):
    world.order(customer={"id": "c1", "locale": locale, **TARA})
    draft_case(case := api.open_case(OTHER_CARD, draft=True))
    shown = api.case(case)
    assert shown["outcome"] == "handed_over" and shown["reply"].startswith(start) and "Visa" not in shown["reply"]


def test_staff_start_from_where_the_money_goes_and_dealing_with_it_sends_nothing(channels, world):
    world.order()
    channels.connect("zendesk")
    number = channels.ticket(OTHER_CARD)
    notes = channels.notes(number)
    assert way_to_reply(channels.case(number)).facts == GOES_BACK
    inbox.mark_dealt_with(case_id=channels.case(number).id, member=world.staff)
    channels.settle()
    assert (channels.replies(number), channels.notes(number)) == ([], notes)


def test_an_automatic_answer_says_where_the_money_goes_once(channels, world):
    proposal = world.propose(world.order())
    channels.connect("zendesk")
    number = channels.ticket("Where is my refund for order 1001? Will it go to my PayPal?")
    world.approve(proposal)
    world.execute(proposal)
    channels.settle()
    answer, paid = channels.replies(number)
    assert GOES_BACK in answer and GOES_BACK not in paid and "We have refunded" in paid
    assert way_to_reply(channels.case(number)).facts == ""


@pytest.mark.parametrize("is_solved", [False, True])
def test_a_withdrawal_brings_a_ticket_back_and_sends_no_reply(channels, world, is_solved):
    order = world.order()
    channels.connect("zendesk")
    number = channels.ticket()
    if is_solved:
        channels.zendesk.change_ticket(number, status="solved")
        channels.settle()
    deciding.withdraw(shop=world.shop, proposal_id=order.proposals.get().id, actor=world.staff.actor)
    channels.settle()
    assert (list(inbox.inbox(world.shop)), channels.replies(number)) == ([channels.case(number)], [])


def test_a_late_event_does_not_call_a_closed_hand_over_current(world, api, receiver):
    endpoints.add_endpoint(member=world.admin, url=receiver.url, topics=["case"])
    world.order()
    api.agent.post(f"/cases/{(case := api.open_case())}/hand-over")
    inbox.mark_dealt_with(case_id=case, member=world.staff)
    world.run_due_work()
    data = receiver.events("case.handed_over")[0]["data"]
    assert (data["is_current"], data["case"]["standing"], data["case"]["in_inbox"]) == (False, "dealt_with", False)
