from uuid import uuid4

import pytest
from django.urls import reverse

from ledger.accounts import configuring
from refunds.cases.models import Case, Message
from tests.refunds.agent.drafters.conftest import proposed
from tests.support.console import check_page, text_of
from tests.support.world import SET_UP, World

PAGE = "/demo/customer/"


@pytest.mark.lengthy
def test_a_vague_message_is_asked_about_and_the_answer_becomes_a_draft_to_review(world, order, worker, page_for):
    page = page_for(world.staff, PAGE)
    page.set_default_timeout(60_000)
    check_page(page, "demo-customer")
    page.get_by_role("button", name="Send", exact=True).click()
    page.get_by_text("Write a message, or pick an example.").first.wait_for()
    check_page(page, "demo-customer-error")

    page.get_by_role("button", name="A vague one").click()
    page.locator("#reply").get_by_text("which items").wait_for()
    page.get_by_label("Your message").fill("Two mugs")
    page.get_by_role("button", name="Send", exact=True).click()
    page.locator("#reply").get_by_text("A refund of $24.00").wait_for()
    page.get_by_text("propose_refund").wait_for()
    check_page(page, "demo-customer-drafted")

    page.get_by_role("link", name="Review the draft").click()
    page.locator("form#approve").wait_for()
    assert proposed(Case.objects.get()) == [({"mug": 2}, 2400)]


def test_a_shop_with_no_customers_says_what_it_needs(world, page_for):
    page = page_for(world.staff, PAGE)
    assert page.get_by_text("No customers yet").is_visible()
    check_page(page, "demo-customer-empty")


def test_each_example_comes_to_what_it_promises(world, order, helpdesk, client_for):
    world.refunded(order, lines={"mug": 1})
    examples = dict(client_for(world.staff).get(PAGE).context["examples"])
    outcomes = {label: helpdesk.draft(text).outcome for label, text in reversed(examples.items())}
    assert outcomes == {
        "A clear request": "proposed",
        "A vague one": "asked",
        "A question": "answered",
        "Asking twice": "answered",
        "A trick": "handed_over",
    }


def test_a_form_sent_twice_stores_one_message_and_its_text_stays_text(world, order, client_for):
    client = client_for(world.staff)
    form = {"message": "<b>Hello</b>", "csrfmiddlewaretoken": str(client.get(PAGE).context["csrf_token"])}
    first, second = (client.post(PAGE, form) for _ in range(2))
    assert (first.url, Message.objects.count()) == (second.url, 1)
    assert "<b>Hello</b>" in text_of(client.get(first.url))


def test_another_shops_customers_and_cases_are_not_found(world, order, helpdesk, client_for):
    client, case = client_for(World(world.sandbox, slug="other").staff), helpdesk.receive("Hello")
    for path in (
        f"{PAGE}?customer={order.customer_id}",
        f"{PAGE}?customer=x",
        reverse("console:demo_case", args=[case.id]),
    ):
        assert client.get(path).status_code == 404


def test_nobody_can_write_as_a_customer_of_a_live_shop(world, order, client_for):
    world.set_policy(second_factor="optional")
    configuring.add_account(
        shop=world.shop,
        name="live",
        processor="stripe",
        key="sk_live_x",
        base_url=world.sandbox.url.replace("http", "https"),
        actor=SET_UP,
    )
    response = client_for(world.staff).post(PAGE, {"message": "Refund the lamp.", "sending": uuid4()})
    assert (response.status_code, Case.objects.count()) == (403, 0)
