"""What a review shows, and each decision on it, as a browser without scripts makes them."""

from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.admin import membership
from approvals.models import Approval
from ledger.accounts import caps
from ledger.settlement import lookups
from tests.refunds.console import mishaps
from tests.refunds.console.review_scenes import (
    HOSTILE,
    Form,
    approve_form,
    cracked_lamp,
    hostile,
    review_path,
    split_payment,
)
from tests.support.console import text_of
from tests.support.money_scenes import two_returns
from tests.support.world import ROLES, SET_UP

HTMX = {"HX-Request": "true"}


@pytest.fixture
def staff(world, client_for):
    return client_for(world.staff)


def test_the_records_stand_apart_from_what_was_said(world, staff):
    world.set_policy(return_window_days=30)
    records, words = text_of(staff.get(review_path(cracked_lamp(world)))).split("From the conversation")
    assert "1 × Desk lamp of 2 ordered $40.00 Share of the discount −$4.00 Shipping $5.00 Deduction −$2.00" in records
    assert "Paid $77.00 This refund $39.00 Left after $38.00" in records
    assert "Asked 3 days after delivery. The window is 30 days." in records
    for said in ("cracked shade", "lamp.jpg", "not verified The photo shows", "Bulb kept", "2 tool calls"):
        assert said in words and said not in records
    assert "Amount $39.00 USD Customer Amara Okafor Paid back to Visa ···4242 Reason Damaged" in words


def test_the_customers_history_does_not_call_a_late_payment_failed(world, staff):
    mishaps.hand_off(world)
    mishaps.after_release(world)
    text = text_of(staff.get(review_path(world.propose(world.order()))))
    assert "Paid after all" in text and "To pay by hand" in text and "Failed" not in text


def test_earlier_refunds_look_alikes_and_the_customers_history(world, staff):
    world.refunded(world.order(1234))
    order = two_returns(world)
    world.refunded(order, return_ref="RT-1")
    text = text_of(staff.get(review_path(world.propose(order, return_ref="RT-2"))))
    assert "This looks like a repeat." in text
    assert "Other refunds on this order $50.00" in text
    assert "2 orders, 2 with a refund" in text
    assert "on other orders $12.34 Order 1001" in text


def test_a_bare_amount_is_marked_and_so_are_its_rivals(world, staff):
    order = world.order()
    world.propose(order, 7000)
    text = text_of(staff.get(review_path(world.propose(order, 6000))))
    assert "Requested, not computed No items back this amount. $60.00" in text
    assert "This one competes with: $70.00" in text


def test_linked_proposals_are_approved_as_one_with_the_hand_off_marked(world, staff):
    legs = split_payment(world)
    response = staff.get(review_path(legs[1]))
    assert "Visa ···4242 $70.00 Gift card ···77 $30.00 By hand" in text_of(response)
    Form(response, "approve").send(staff)
    assert [world.reload(leg).status for leg in legs] == ["approved", "approved"]


def test_an_amount_over_the_cap_is_marked_as_a_hand_off(world, staff):
    caps.set_pilot_caps(world.stripe, actor=SET_UP)
    small, large = (text_of(staff.get(review_path(world.propose(world.order(paid))))) for paid in (2500, 2501))
    assert "pays it by hand" in large and "pays it by hand" not in small


def test_it_says_why_a_proposal_came_back(world, client_for):
    proposal = world.approved(world.order())
    with time_machine.travel(timezone.now() + timedelta(hours=13)):
        world.execute(proposal)
        text = text_of(client_for(world.staff).get(review_path(proposal)))
    assert "This came back to the queue. The approval expired" in text


def test_hostile_text_stays_text(world, staff):
    proposal = hostile(world)
    world.staff2.user.name = HOSTILE
    world.staff2.user.save()
    proposal.openings.create(user=world.staff2.user, first_opened_at=timezone.now(), last_seen_at=timezone.now())
    staff.post(f"{review_path(proposal)}ask/", {"words": HOSTILE}, headers=HTMX)
    for path in (review_path(proposal), "/", f"/queue/approve/?proposal={proposal.id}"):
        response = staff.get(path)
        assert HOSTILE in text_of(response) and "<img src=x" not in response.text


def test_one_plain_post_approves_and_a_second_says_so(world, client_for):
    client, order = client_for(world.staff, enforce_csrf_checks=True), world.order(4000)
    proposal = world.propose(order, 392)
    form = approve_form(client, proposal)
    colleague = client_for(world.staff2, enforce_csrf_checks=True)
    colleagues = approve_form(colleague, proposal)
    assert set(form.fields) == {"csrfmiddlewaretoken", "digest", "seen_entry_id"}
    assert form.send(client, follow=True).redirect_chain[-1] == (f"/refunds/{proposal.id}/", 302)
    assert form.send(client, follow=True).redirect_chain[-1] == (f"/refunds/{proposal.id}/", 302)
    late = colleagues.send(colleague)
    assert late.status_code == 409 and "already approved" in text_of(late)
    world.run_due_work()
    world.execute(proposal)
    assert world.paid(order) == [392]


def test_a_get_never_decides(world, staff):
    proposal = world.propose(world.order())
    fields = {**approve_form(staff, proposal).fields, "words": "No"}
    for action in ("approve", "reject", "ask", "withdraw", "parcel"):
        assert staff.get(f"{review_path(proposal)}{action}/", fields, follow=True).status_code == 200
    assert proposal.history.count() == 1


@pytest.mark.parametrize(
    "damage", [{"digest": ""}, {"digest": "\x00"}, {"seen_entry_id": ""}, {"seen_entry_id": "9" * 30}]
)
def test_an_incomplete_form_approves_nothing(world, staff, damage):
    form = approve_form(staff, world.propose(world.order()))
    form.fields |= damage
    assert form.send(staff).status_code == 422
    assert not Approval.objects.exists()


def test_approving_from_a_page_whose_terms_have_changed_sends_nothing(world, staff):
    order = world.order(30000)
    old = world.propose(order, 2500)
    form = approve_form(staff, old)
    new = world.propose(order, 25000, supersedes=old.id)
    response = form.send(staff)
    assert response.status_code == 409
    assert "changed after you opened it. Nothing was approved. Open the new version, for $250.00" in text_of(response)
    assert Form(response, "approve").action is None
    # Nor does the old page's digest approve the new version.
    assert staff.post(f"{review_path(new)}approve/", form.fields).status_code == 409
    world.execute(old), world.execute(new)
    assert not Approval.objects.exists() and world.sent(order) == []
    assert staff.get(review_path(old)).url == review_path(new)


def test_a_refund_made_elsewhere_while_reading_calls_for_a_second_look(world, staff):
    order = world.order()
    proposal = world.propose(order, 2000)
    form = approve_form(staff, proposal)
    world.sandbox.refund_elsewhere(world.payment(order).reference, 2000, currency="USD")
    lookups.read_payment(world.payment(order))
    response = form.send(staff)
    assert response.status_code == 409 and not Approval.objects.exists()
    assert "while you were reading" in text_of(response) and "$20.00 Made outside the desk" in text_of(response)
    assert Form(response, "approve").send(staff).status_code == 302


def test_the_page_says_why_someone_cannot_approve_and_the_server_agrees(world, client_for):
    world.set_policy(limits={"USD": {"staff_minor": 5000}})
    proposal = world.propose(world.order(), by=world.supervisor2)
    form = approve_form(client_for(world.supervisor), proposal)
    for member, why in [
        (world.staff, "A supervisor must approve this."),
        (world.supervisor2, "You wrote this proposal"),
        (world.finance, "Only staff and supervisors approve"),
    ]:
        client = client_for(member)
        response = client.get(review_path(proposal))
        assert why in text_of(response) and Form(response, "approve").action is None
        assert form.send(client).status_code == 403
    assert not Approval.objects.exists()
    assert not proposal.openings.filter(user=world.finance.user).exists()


def test_two_people_approve_a_large_refund_in_turn(world, staff, client_for):
    world.set_policy(limits={"USD": {"second_person_minor": 5000}})
    proposal, second = world.propose(world.order()), client_for(world.staff2)
    text = text_of(approve_form(staff, proposal).send(staff, follow=True))
    assert "is recorded. It needs a second person’s approval." in text and "You have approved this." in text
    assert "Staff has approved this." in text_of(second.get(review_path(proposal)))
    approve_form(second, proposal).send(second)
    assert world.reload(proposal).status == "approved"


def test_in_solo_mode_a_writer_is_asked_for_the_password_within_15_queries(world, staff):
    for name in set(ROLES) - {"staff"}:
        membership.enrol(shop=world.shop, user=getattr(world, name).user, roles=[], actor=SET_UP)
    world.set_policy(solo_mode=True)
    proposal = world.propose(cracked_lamp(world).order, 100, by=world.staff)
    with CaptureQueriesContext(connection) as queries:
        assert "Confirm your password to approve" in text_of(staff.get(review_path(proposal)))
    assert len(queries) <= 15


def test_rejecting_needs_a_reason_and_keeps_what_was_typed(world, staff):
    proposal = world.propose(world.order())
    path = f"{review_path(proposal)}reject/"
    assert "Give a reason" in text_of(staff.post(path, {"words": " "}))
    too_long = staff.post(path, {"words": "x" * 4001})
    assert too_long.status_code == 422 and "x" * 4001 in too_long.text
    staff.post(path, {"words": "Outside the window"})
    assert (world.reload(proposal).status, world.reload(proposal).note.text) == ("rejected", "Outside the window")
    assert staff.get(review_path(proposal)).url == f"/refunds/{proposal.id}/"


def test_a_rejection_that_comes_too_late_says_so_and_keeps_the_reason(world, staff):
    proposal = world.approved(world.order())
    response = staff.post(f"{review_path(proposal)}reject/", {"words": "Outside the window"})
    assert response.status_code == 409
    assert "already approved" in text_of(response) and "Outside the window" in text_of(response)


def test_asking_a_supervisor(world, staff, client_for):
    proposal = world.propose(world.order())
    staff.post(f"{review_path(proposal)}ask/", {"words": "Third claim this month?"})
    assert approve_form(staff, proposal).action is None
    assert "Third claim this month?" in text_of(client_for(world.supervisor).get(review_path(proposal)))


def test_withdrawing_works_until_it_is_sent(world, staff):
    unsent, sent = world.approved(world.order()), world.refunded(world.order())
    assert "Withdraw refund" in text_of(staff.get(f"{review_path(unsent)}withdraw/"))
    assert "Withdrew $100.00" in text_of(staff.post(f"{review_path(unsent)}withdraw/", follow=True))
    world.execute(unsent)
    assert world.paid(unsent.order) == []
    assert "can no longer be withdrawn" in text_of(staff.post(f"{review_path(sent)}withdraw/"))


def test_a_received_parcel_makes_a_proposal_approvable(world, staff):
    world.set_policy(parcel_first=True)
    proposal = world.propose(world.order(), reason="returned")
    before = staff.get(review_path(proposal))
    assert "Mark the parcel received" in text_of(before) and Form(before, "approve").action is None
    assert "The parcel is back." in text_of(staff.post(f"{review_path(proposal)}parcel/", follow=True))
    assert approve_form(staff, proposal).action


def test_with_scripts_a_decision_leads_to_the_next_that_one_can_approve(world, staff, client_for):
    world.set_policy(limits={"USD": {"staff_minor": 5000}})
    first, second, _large, taken, free = (world.propose(world.order(paid)) for paid in (100, 200, 9000, 300, 400))
    client_for(world.staff2).get(review_path(taken))
    for current, following in [(second, review_path(free)), (free, review_path(first)), (first, review_path(taken))]:
        assert approve_form(staff, current).send(staff, headers=HTMX).url == following
    assert approve_form(staff, taken).send(staff, headers=HTMX).url == "/"
