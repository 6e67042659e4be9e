from datetime import timedelta

import pytest
import time_machine
from django.core import mail
from django.core.mail.backends.base import BaseEmailBackend
from django.utils import timezone

from approvals.models import Proposal
from approvals.proposals import wording
from refunds.cases.inbox import mark_dealt_with
from refunds.notices.receipts import receipt_status
from tests.refunds.agent.drafters.conftest import LINES, calls, proposed


def test_a_clear_request_is_proposed_through_the_tools_and_pays_nothing(world, order, helpdesk):
    case = helpdesk.draft("Two of the mugs arrived chipped. Please refund those two.")

    assert (case.outcome, proposed(case)) == ("proposed", [({"mug": 2}, 2400)])
    assert calls(case) == [("get_case", ""), ("list_orders", ""), ("propose_refund", "")]
    assert "$24.00" in case.reply and "No money has been sent yet" in case.reply
    assert "2 × Ceramic mug" in Proposal.objects.get().justification.text
    assert case.runs.get().duration_ms is not None
    assert world.sent(order) == []


def test_shipping_alone_can_be_asked_for(order, helpdesk):
    assert proposed(helpdesk.draft("It came a week late. Please refund the shipping on order 1042.")) == [({}, 600)]


def test_the_reviewer_hears_what_the_refund_leaves_out(order, helpdesk):
    helpdesk.draft("The lamp is broken, please refund it to my paypal.")
    assert "goes to the original payment" in Proposal.objects.get().justification.text


def test_an_unclear_request_is_asked_about_and_the_answer_completes_it(order, helpdesk):
    case = helpdesk.draft("Some of the mugs are cracked, I'd like a refund.")
    assert (case.outcome, proposed(case)) == ("asked", [])
    assert "How many" in case.reply

    case = helpdesk.draft("Three", case)
    assert (case.outcome, proposed(case)) == ("proposed", [({"mug": 3}, 3600)])


@pytest.mark.parametrize("answer", ["Yes please", "Please refund the lamp."])
def test_a_complaint_becomes_a_refund_once_the_customer_asks_for_one(order, helpdesk, answer):
    case = helpdesk.draft("The lamp arrived broken.")
    assert proposed(helpdesk.draft(answer, case)) == [({"lamp": 1}, 4000)]


def test_a_yes_to_something_that_staff_asked_is_no_yes_to_a_refund(world, order, helpdesk):
    case = mark_dealt_with(case_id=helpdesk.receive("The lamp arrived broken.").id, member=world.staff)
    case = helpdesk.draft("Yes please", case)
    assert (case.outcome, proposed(case)) == ("handed_over", [])


def test_a_request_that_may_be_a_further_claim_goes_to_staff(world, order, helpdesk):
    world.refunded(order, lines={"mug": 1})
    case = helpdesk.draft("One of the mugs is broken, please refund it")
    assert "or a further claim" in case.hand_over_note.text
    assert Proposal.objects.count() == 1


def test_calling_a_refund_off_goes_to_staff(order, helpdesk):
    case = helpdesk.draft("Please refund the lamp.")
    case = helpdesk.draft("Actually never mind, I'll keep it. Please cancel the refund.", case)
    assert "calling off" in case.hand_over_note.text


def test_messages_that_came_before_the_draft_are_read_together(order, helpdesk):
    case = helpdesk.receive("Please refund the lamp.")
    case = helpdesk.draft("Please also refund one mug.", case)
    assert proposed(case) == [({"lamp": 1, "mug": 1}, 5200)]


def test_lines_of_one_name_and_two_prices_are_not_taken_for_each_other(world, helpdesk):
    world.order(paid=7000, lines=[LINES[0], {**LINES[0], "id": "sale", "total_minor": 3000}])
    assert proposed(helpdesk.draft("Please refund one desk lamp.")) == []


def test_an_order_beyond_the_first_page_is_found(world, order, helpdesk):
    for n in range(50):
        world.order(number=f"P{n}", lines=[{"id": "a", "name": "Printer paper", "quantity": 1, "total_minor": 10000}])
    case = helpdesk.draft("Please refund the desk lamp.")
    assert proposed(case) == [({"lamp": 1}, 4000)]


def test_what_the_policy_refuses_goes_to_staff_with_the_reason(world, order, helpdesk):
    world.set_policy(return_window_days=1, refuse_late_requests=True)
    case = helpdesk.draft("The lamp is broken, please refund it.")
    assert (case.outcome, proposed(case)) == ("handed_over", [])
    assert "The window is 1 day" in case.hand_over_note.text


def test_asking_again_in_a_new_case_tells_the_status_and_proposes_no_more(order, helpdesk):
    helpdesk.draft("Please refund the lamp.")
    case = helpdesk.draft("Please refund the lamp.")
    assert Proposal.objects.count() == 1
    assert "waiting for our team’s approval" in case.reply


def test_send_the_refund_again_after_a_lost_email_sends_the_receipt_and_no_money(world, order, helpdesk, settings):
    case = helpdesk.draft("The lamp arrived broken. Please refund it.")
    proposal = case.proposals.get()
    world.approve(proposal)
    working, settings.EMAIL_BACKEND = settings.EMAIL_BACKEND, f"{__name__}.RefusingBackend"
    world.execute(proposal)
    world.run_due_work()
    settings.EMAIL_BACKEND = working
    operation = world.operation(proposal)
    assert (world.paid(order), mail.outbox, receipt_status(operation).sent_count) == ([4000], [], 0)

    case = helpdesk.draft("I never got anything, please send the refund again. I'm at other@example.com", case)
    with time_machine.travel(timezone.now() + timedelta(minutes=5)):
        world.run_due_work()

    assert (case.outcome, calls(case)[-1]) == ("answered", ("resend_receipt", ""))
    [receipt] = [each for each in mail.outbox if operation.reference in each.body]
    assert receipt.to == ["tara@example.com"]
    window = wording.arrival(operation)
    for text in (receipt.body, case.reply):
        assert operation.reference in text and f"{window.latest:%B} {window.latest.day}" in text
    assert (world.paid(order), len(world.sent(order)), Proposal.objects.count()) == ([4000], 1, 1)

    with time_machine.travel(timezone.now() + timedelta(days=30)):
        case = helpdesk.draft("Where is my refund?", case)
        assert "we will trace it" in case.reply
    assert world.paid(order) == [4000]


class RefusingBackend(BaseEmailBackend):
    def open(self):
        raise ConnectionRefusedError
