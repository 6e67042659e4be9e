"""A case says how it stands, wherever it is shown, long after its message was answered."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.decisions import deciding
from approvals.models import Proposal
from refunds.cases import inbox
from refunds.cases.models import Case
from refunds.cases.standing import Standing, standings_of
from tests.refunds.console.inbox.test_case_pages import link
from tests.support.console import check_page, text_of
from tests.support.money_scenes import line


def stands(api, case):
    shown = api.case(case)
    return shown["standing"], shown["in_inbox"]


def withdraw(world, proposal):
    deciding.withdraw(shop=world.shop, proposal_id=proposal.id, actor=world.staff.actor)


def test_a_case_follows_its_refund_until_it_is_paid(world, api, client_for):
    order, case, client = world.order(), api.open_case(), client_for(world.staff)
    assert stands(api, case) == ("needs_answer", True)
    proposal = api.row(api.propose(case, order))
    assert stands(api, case) == ("refund_proposed", False)
    world.approve(proposal)
    assert stands(api, case) == ("refund_under_way", False)
    world.execute(proposal)
    assert world.paid(order) == [10000]
    assert (stands(api, case), api.case(case)["outcome"]) == (("refunded", False), "proposed")
    for path in (f"/cases/{case}/", "/inbox/?all=1", f"/orders/{order.id}/", f"/customers/{order.customer_id}/"):
        page = client.get(path)
        assert '<span class="tag good">Refunded</span>' in page.text and "Refund proposed" not in text_of(page)


def test_a_case_is_not_called_refunded_while_one_of_its_refunds_is_not(world, api):
    order, case = world.order(lines=[line("a", 6000), line("b", 4000)]), api.open_case()
    first, second = (world.propose(order, lines={ref: 1}) for ref in "ab")
    for each in (first, second):
        inbox.link_proposal(case_id=case, proposal=each, member=world.staff)
    world.approve(first)
    world.execute(first)
    assert stands(api, case) == ("refund_proposed", False)
    deciding.reject(proposal_id=second.id, member=world.staff, reason="Used.")
    assert stands(api, case) == ("partly_refunded", False)


def test_a_rejection_ends_a_case_until_another_refund_takes_its_place(world, api):
    order, case = world.order(), api.open_case()
    deciding.reject(proposal_id=api.row(api.propose(case, order)).id, member=world.staff, reason="Too much.")
    world.run_due_work()
    assert stands(api, case) == ("refund_rejected", False) and "could not approve" in api.case(case)["reply"]
    inbox.link_proposal(case_id=case, proposal=world.refunded(order, 500), member=world.staff)
    assert stands(api, case) == ("refunded", False)


@pytest.mark.parametrize("by", ["staff", "a change to the order"])
def test_a_withdrawn_refund_brings_its_case_back_once(world, api, client_for, by):
    order, case = world.order(), api.open_case()
    proposal = api.row(api.propose(case, order))
    if by == "staff":
        withdraw(world, proposal)
    else:
        world.order(number=order.number, lines=[line("a", 6000), line("b", 4000)])
    world.run_due_work()
    assert stands(api, case) == ("refund_withdrawn", True) and "was withdrawn" in api.case(case)["reply"]
    assert "Refund withdrawn" in text_of(client_for(world.staff).get("/inbox/"))
    inbox.mark_dealt_with(case_id=case, member=world.staff)
    world.run_due_work()
    assert stands(api, case) == ("refund_withdrawn", False)


@pytest.mark.parametrize("where", ["the same case", "a new case"])
def test_the_customers_own_withdrawal_needs_nobody(world, api, where):
    order, case = world.order(), api.open_case()
    proposal = api.row(api.propose(case, order))
    if where == "a new case":
        second = api.open_case("I will keep it after all.")
    else:
        api.shop.post(f"/cases/{(second := case)}/messages", {"message": "I will keep it after all."})
    assert api.agent.post(f"/cases/{second}/proposals/{proposal.id}/withdraw").status_code == 200
    world.run_due_work()
    assert stands(api, case) == stands(api, second) == ("refund_withdrawn", False)


def test_a_withdrawal_that_was_made_good_before_the_worker_came_brings_nothing_back(world, api):
    order, case = world.order(), api.open_case()
    withdraw(world, api.row(api.propose(case, order)))
    assert api.propose(case, order).status_code == 201
    world.run_due_work()
    assert stands(api, case) == ("refund_proposed", False)


def test_a_hand_over_that_was_dealt_with_promises_no_colleague(world, api):
    world.order()
    case, unanswered = api.open_case(), api.open_case("Thanks!")
    api.agent.post(f"/cases/{case}/hand-over")
    assert stands(api, case) == ("handed_over", True) and "colleague" in api.case(case)["reply"]
    for each in (case, unanswered):
        inbox.mark_dealt_with(case_id=each, member=world.staff)
        assert stands(api, each) == ("dealt_with", False)
    assert api.case(case)["outcome"] == "handed_over" and api.case(case)["reply"].startswith("Our team has dealt with")
    assert api.case(unanswered)["reply"] is None


def test_a_refund_started_from_the_customers_link_belongs_to_the_case(world, api, client_for):
    order, case, client = world.order(), api.open_case(), client_for(world.staff)
    page = client.get(f"/cases/{case}/")
    for step in ("/customers/", rf"/orders/{order.id}/\?", "/customers/"):
        page = client.get(link(page, step))
    form = link(page, f"/orders/{order.id}/refund/")
    request_id = client.get(form).context["form"]["request_id"].value()
    client.post(form, {"request_id": request_id, "basis": "amount", "amount": "5", "reason": "goodwill"})
    assert list(Case.objects.get().proposals.all()) == [Proposal.objects.get()]
    assert stands(api, case) == ("refund_proposed", False)


def test_a_list_of_cases_takes_three_queries(world, api):
    for _each in range(3):
        order = world.order()
        api.propose(api.open_case(), order)
    cases = list(Case.objects.all())
    with CaptureQueriesContext(connection) as queries:
        assert standings_of(cases) == [Standing.REFUND_PROPOSED] * 3
    assert len(queries) == 3


def test_the_pages_in_a_browser(world, api, page_for):
    order, other = world.order(), world.order()
    case = api.open_case("The lamp is cracked. Please refund it to my other card.")
    withdraw(world, api.row(api.propose(case, order)))
    inbox.link_proposal(case_id=api.open_case("It came late."), proposal=world.refunded(other, 500), member=world.staff)
    world.run_due_work()
    twice = world.propose(order, reason="duplicate_charge")
    page = page_for(world.staff, "/inbox/?all=1")
    check_page(page, "cases-as-they-stand")
    page.locator("li", has_text="Refund withdrawn").get_by_role("link").click()
    page.get_by_role("button", name="Mark as dealt with").wait_for()
    check_page(page, "case-withdrawn")
    page = page_for(world.staff, f"/proposals/{twice.id}/")
    page.get_by_text("this order has one charge").wait_for()
    check_page(page, "review-one-charge")
