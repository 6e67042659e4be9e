"""A colleague may refund the same item while the form is open. Only someone who knows of that asks for another."""

import pytest

from approvals.models import Proposal
from tests.refunds.console.filling import OpenPage, open_page
from tests.refunds.console.proposing.test_refund_form import LIVE, items, new
from tests.support.console import text_of
from tests.support.money_scenes import line


@pytest.mark.parametrize("was_waiting", [False, True])
def test_a_form_from_before_the_item_was_refunded_proposes_nothing_until_sent_again(world, client_for, was_waiting):
    order, client = world.order(5600, lines=[line("a", 5600, 4)]), client_for(world.staff)
    first = world.propose(order) if was_waiting else None
    page = open_page(client, new(order))
    first = first or world.propose(order)
    world.approve(first)
    world.execute(first)
    refused = page.press("Propose refund", **items(order, 1))
    assert "was paid after you opened this form" in text_of(refused) and Proposal.objects.count() == 1

    OpenPage(client, refused).press("Propose refund")
    second = Proposal.objects.exclude(pk=first.pk).get()
    world.approve(second, by=world.staff2)
    world.execute(second)
    assert world.paid(order) == [1400, 1400]


@pytest.mark.parametrize("bought", [1, 4])
def test_a_repeat_points_to_the_box_only_where_other_units_remain(world, client_for, bought):
    order, client = world.order(5600, lines=[line("a", 5600, bought)]), client_for(world.staff)
    world.propose(order)
    for response in (
        client.post(new(order), items(order, 1), headers=LIVE),
        client.post(new(order), items(order, 1), follow=True),
    ):
        assert ("If you mean other units" in text_of(response)) == (bought > 1)
