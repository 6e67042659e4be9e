"""The demo's ticket and Slack message, from its own seeding and through its own page."""

import pytest
from django.utils import timezone

from refunds.local.seeding import channels as seeding
from refunds.local.seeding.shop import DemoShop
from tests.refunds.channels.scene import Channels
from tests.support.console import text_of

PAGE = "/demo/channels/"


@pytest.fixture
def order(world):
    return world.order()


@pytest.fixture
def desk(world, order, time_machine):
    time_machine.move_to(timezone.now())
    desk, members = Channels(world, time_machine), ("staff", "supervisor", "supervisor2")
    demo = DemoShop(
        world.shop, world.payment(order).account, {each: getattr(world, each) for each in members}, None, {}
    )
    seeding.open_channels(demo)
    for kind in seeding.OPTIONS:
        getattr(desk, kind).set_webhook(f"signed-{world.sandbox.api_key}")
    return desk


@pytest.fixture
def client(desk, world, order, client_for):
    client = client_for(world.staff)
    offered = client.get(PAGE).context["form"].initial
    client.post(PAGE, {"customer": offered["customer"].id, "message": offered["message"]})
    desk.settle()
    return client


def press(desk, client, **given):
    value = client.get(PAGE).context["cards"][0]["buttons"][0]["value"]
    client.post(f"{PAGE}click/", {"value": value, **given})
    desk.settle()
    return client.get(PAGE)


def test_a_ticket_is_approved_in_slack_and_answered(desk, world, order, client):
    poll = {"path": f"{PAGE}?seen={client.get(PAGE).context['seen']}", "headers": {"HX-Request": "true"}}
    assert client.get(**poll).status_code == 204
    press(desk, client, action="approve")
    world.execute(order.proposals.get())
    desk.settle()
    assert (world.paid(order), text_of(client.get(**poll)).count("We have refunded $100.00")) == ([10000], 1)


def test_the_next_ticket_is_not_about_an_item_that_has_been_asked_for(world, client):
    lines = [{"id": "a", "name": "Mug", "quantity": 4, "total_minor": 4000}]
    lines += [{"id": "b", "name": "Kettle", "quantity": 1, "total_minor": 6000}]
    world.propose(world.order(lines=lines))
    assert client.get(PAGE).context["form"].initial["message"].startswith("One kettle from order 1002")


def test_a_rejection_can_be_left_and_its_reason_reaches_the_customer(desk, world, order, client):
    assert press(desk, client, action="reject").context["dialogue"]
    assert not press(desk, client, close="", reason="").context["dialogue"]
    press(desk, client, action="reject")
    page = text_of(press(desk, client, reason="Third time.", for_customer="The photo shows another lamp."))
    assert ("No money was sent. The photo shows another lamp." in page, world.sent(order)) == (True, [])
