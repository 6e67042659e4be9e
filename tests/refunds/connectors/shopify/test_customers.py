"""A customer who writes is looked up in the shop, and what it knows of their parcels can be erased."""

import time

import pytest

from ledger.models import Customer, Order
from refunds.compliance.privacy.erasing import erase_customer
from refunds.compliance.privacy.exporting import export_customers
from refunds.connectors.shopify.api import AdminApi
from tests.refunds.connectors.shopify.store import card
from tests.support.api import refusal
from tests.support.console import check_page
from tests.support.world import SET_UP

PARCEL = {"company": "DHL", "number": "JJD0099", "url": "https://example.com/track/JJD0099"}


def write(api, **who):
    return api.shop.post("/cases", {"message": "The mug came broken.", **who})


@pytest.mark.parametrize("who", [{"customer_email": "O'Neil@example.com"}, {"customer_id": "7"}])
def test_an_unseen_customers_orders_are_fetched_and_nobody_elses(shop, api, who):
    shop.sell(1001, email="o'neil@example.com")
    shop.sell(1002, email="o'neil@example.com")
    shop.sell(1003, email="other@example.com", customer_id=8)
    assert write(api, **who).status_code == 201
    assert sorted(Order.objects.values_list("number", flat=True)) == ["#1001", "#1002"]


@pytest.mark.parametrize("who", [{"customer_id": "7 OR name:'#1001'"}, {"customer_email": "a'name:'#1@example.com"}])
def test_what_the_helpdesk_sends_is_never_a_search_term(shop, api, who):
    shop.sell()
    assert (write(api, **who).status_code >= 400, Order.objects.count()) == (True, 0)


def test_a_case_opens_on_the_order_as_it_is_now(shop, api):
    order = shop.order(created=int(time.time()) - 3600)
    shop.sandbox.refund_in_admin(card(), 1500)
    write(api, customer_id="7")
    assert shop.payment(order).refundable_minor == 8500


def test_a_shop_that_is_down_holds_up_only_a_customer_whom_nobody_else_knows(shop, api):
    shop.order()
    shop.switch(is_frozen=True)
    assert write(api, customer_id="7").status_code == 201
    unknown = write(api, customer_id="8")
    assert (refusal(unknown), "frozen" in unknown.json()["detail"]) == ((503, "shop_unavailable"), True)


def test_tickets_leave_the_last_of_the_budget_to_refunds(shop, api, monkeypatch):
    shop.order()
    shop.sell(1002)
    monkeypatch.setattr(AdminApi, "is_short", lambda self: True)
    assert (write(api, customer_id="7").status_code, Order.objects.count()) == (201, 1)


def test_the_review_shows_tracking_risk_and_language(shop, page_for):
    hostile = {"company": "<b>Post</b>", "number": "X1", "url": "javascript:alert(1)"}
    order = shop.order(tracking=[PARCEL, hostile], risk="CANCEL", locale="de-AT")
    shop.propose(order)
    page = page_for(shop.staff, "/")
    page.get_by_role("link", name="A customer").click()
    page.get_by_text("German (Austria)").wait_for()
    assert page.get_by_role("link", name="JJD0099").get_attribute("href") == PARCEL["url"]
    assert page.get_by_role("link", name="X1").count() == 0
    assert all(each in page.locator("main").inner_text() for each in ("<b>Post</b> X1", "High"))
    check_page(page, "shopify-review-facts")
    page.goto(f"/orders/{order.id}/")
    check_page(page, "shopify-order")


def test_a_language_that_is_none_costs_no_order(shop):
    assert shop.order(locale="<none>").customer.email == "ada@example.com"


def test_tracking_numbers_are_exported_and_stay_erased(shop):
    order = shop.order(tracking=[PARCEL], locale="de")
    assert b"JJD0099" in export_customers([order.customer], actor=SET_UP)
    erase_customer(order.customer, actor=SET_UP)
    assert "JJD0099" not in str(Order.objects.get().source_facts)
    assert ("JJD0099" in str(shop.read_again(order).source_facts), Customer.objects.get().locale) == (False, "")
