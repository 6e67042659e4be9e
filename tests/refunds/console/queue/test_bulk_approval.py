"""Several refunds at once: a preview, then an approval and a result for each."""

from uuid import uuid4

import pytest

from approvals.models import Approval
from tests.refunds.console.review_scenes import Form, split_payment
from tests.support.console import text_of
from tests.support.money_scenes import line
from tests.support.world import World


@pytest.fixture
def staff(world, client_for):
    return client_for(world.staff)


def preview(client, *proposals):
    return client.get("/queue/approve/", {"proposal": [each.id for each in proposals]})


def test_the_preview_totals_each_currency_and_approves_nothing(world, staff):
    proposals = [world.propose(world.order(*paid)) for paid in [(1050, "USD"), (2000, "USD"), (4500, "JPY")]]
    text = text_of(preview(staff, *proposals, *split_payment(world)))
    assert "Total in JPY ¥4,500 Total in USD $130.50" in text
    assert "Approve 4 refunds" in text
    assert not Approval.objects.exists()


def test_one_that_changed_after_the_preview_is_refused_and_the_others_go_ahead(world, staff):
    orders = [world.order(30000) for _ in range(3)]
    proposals = [world.propose(order, 2500) for order in orders]
    form = Form(preview(staff, *proposals), "approve-several")
    proposals.append(world.propose(orders[1], 25000, supersedes=proposals[1].id))
    text = text_of(form.send(staff))
    assert "Approved 2 of 3 refunds" in text and "Total in USD $50.00" in text and "changed after you opened it" in text
    assert text_of(form.send(staff)) == text
    for proposal in proposals:
        world.execute(proposal)
    assert [world.paid(order) for order in orders] == [[2500], [], [2500]]


def test_what_cannot_be_approved_is_left_out_with_its_reason(world, staff, sandbox):
    world.set_policy(limits={"USD": {"staff_minor": 5000}})
    other = World(sandbox, slug="other")
    fine, large, done = world.propose(world.order(100)), world.propose(world.order()), world.approved(world.order(200))
    response = preview(staff, fine, large, done, other.propose(other.order(777)))
    assert Form(response, "approve-several").fields["proposal"] == [str(fine.id)]
    for reason in ("A supervisor must approve this.", "decided already", "not a proposal of this shop"):
        assert reason in text_of(response)
    assert "$7.77" not in text_of(response)


def test_a_proposal_sent_without_its_digest_is_not_approved(world, staff):
    response = staff.post("/queue/approve/", {"proposal": world.propose(world.order()).id})
    assert "Approved 0 of 1 refund" in text_of(response)
    assert not Approval.objects.exists()


def test_a_large_one_asks_for_the_password_first(world, staff):
    world.set_policy(limits={"USD": {"fresh_sign_in_minor": 5000}})
    response = preview(staff, world.propose(world.order()))
    assert "Confirm your password to approve" in text_of(response)
    Form(response, "approve-several").send(staff)
    assert not Approval.objects.exists()


def test_bad_selections_get_a_clear_answer(world, staff, client_for):
    assert "Nothing here to approve" in text_of(preview(staff))
    assert "can’t be read" in text_of(staff.get("/queue/approve/?proposal=1"))
    assert "at most 50" in text_of(staff.get("/queue/approve/", {"proposal": [uuid4() for _ in range(51)]}))
    assert preview(client_for(world.finance)).status_code == 403


def test_the_preview_counts_the_rows_above_against_the_limit_and_shows_each_ones_items(world, staff):
    world.set_policy(limits={"USD": {"staff_minor": 20000}})
    order = world.order(30000, lines=[line("a", 15000), line("b", 12000), line("c", 3000)])
    response = preview(staff, *(world.propose(order, lines={ref: 1}) for ref in "abc"))
    going, left_out = text_of(response).split("Left out")
    assert "Total in USD $180.00" in going and "1 × Item a" in going and "1 × Item c" in going
    assert "1 × Item b" in left_out and "would total $270.00, above the staff limit" in left_out
    assert "Approved 2 of 2 refunds" in text_of(Form(response, "approve-several").send(staff))


def test_the_preview_leaves_out_what_the_payment_could_not_also_cover(world, staff):
    order = world.order()
    text = text_of(preview(staff, world.propose(order, 7000), world.propose(order, 6000)))
    assert "Total in USD $70.00" in text and "Too little would be left" in text
