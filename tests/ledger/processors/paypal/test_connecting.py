"""`connect --processor paypal`, its settings page, and the probe."""

import pytest
from django.core.management import CommandError

from ledger.accounts import configuring, probing
from ledger.models import Account, Entry
from ledger.processors.registry import resend_window
from refunds.sandbox.client import PAYPAL_CLIENT_ID
from tests.support.console import check_page
from tests.support.money_scenes import refused
from tests.support.processors import SECRETS, payment_reference
from tests.support.world import SET_UP


@pytest.fixture
def spare(paypal, monkeypatch):
    monkeypatch.setattr(probing, "PATIENCE_SECONDS", 0.1)
    paypal.sandbox.add_payment(reference := payment_reference("paypal", 9), 10000, "usd")
    return reference


def test_an_account_is_added_only_if_its_app_can_do_the_work(paypal, connect):
    new = ("wallet", "--processor", "paypal", "--url", paypal.sandbox.url)
    key = {"client_id": PAYPAL_CLIENT_ID, "client_secret": paypal.sandbox.api_key}
    for options, secrets, complaint in [
        ((), {"client_secret": "not-the-secret"}, "does not accept this key"),
        ((), {"client_id": "two words"}, "client ID has only"),
        ((), {"webhook_secret": "https://shop.example/hook"}, "webhook ID has only"),
        (("--option", "mode=production"), {}, "Type live or test"),
        (("--option", "mode=live"), {}, "must start with https"),
    ]:
        with pytest.raises(CommandError, match=complaint):
            connect(*new, *options, **key | secrets)
    paypal.sandbox.set_switches(features=["refunds"])
    with pytest.raises(CommandError, match="Grant it: Customer disputes; Transaction search"):
        connect(*new, **key)
    assert not Account.objects.filter(name="wallet").exists()

    paypal.sandbox.set_switches(search_lag_seconds=3 * 3600)
    said = connect(*new, **key)
    assert "It is a test account" in said and "PAYMENT.CAPTURE.REFUNDED" in said


def test_a_test_account_cannot_be_pointed_at_live_money(paypal):
    with refused("wrong_mode"):  # Saving makes no request.
        configuring.set_credentials(paypal.account, base_url="https://API-M.paypal.com", actor=SET_UP)
    with refused("wrong_mode"):
        configuring.set_credentials(paypal.account, options={"mode": "live"}, actor=SET_UP)


def test_the_probe_does_not_wait_for_the_search(paypal, connect, spare):
    paypal.sandbox.set_switches(search_lag_seconds=3 * 3600)
    report = connect("paypal", "--probe", spare, "--json")
    assert {each["name"]: each["passed"] for each in report["probe"]} == {
        "repeat": True,
        "together": True,
        "found": True,
        "heard": None,
    }
    assert (paypal.sandbox.paid(spare), Entry.objects.count()) == ([100, 100], 0)


def test_the_probe_shows_an_app_that_cannot_read_the_shops_orders(paypal, spare):
    paypal.sandbox.set_switches(shows_orders=False)
    checks = probing.probe(paypal.account, payment=spare, currency="USD", actor=SET_UP)
    assert [each.name for each in checks if each.passed is False] == ["found"]
    assert resend_window(paypal.account)


def test_the_probe_says_when_its_event_has_come(paypal, spare, monkeypatch):
    def once_events_have_come(is_so):
        paypal.deliver(*paypal.sandbox.events())
        return is_so()

    monkeypatch.setattr(probing, "_eventually", once_events_have_come)
    assert all(each.passed for each in probing.probe(paypal.account, payment=spare, currency="USD", actor=SET_UP))


def test_the_form_and_the_accounts_page_in_a_browser(paypal, page_for):
    page = page_for(paypal.admin, "/settings/accounts/paypal/")
    check_page(page, "account-new-paypal")
    page.get_by_label("Name").fill("wallet")
    page.get_by_label("Client ID").fill(PAYPAL_CLIENT_ID)
    page.get_by_label("Secret key").fill("two words")
    page.get_by_role("button", name="Add the account").click()
    page.get_by_text("It has no spaces").first.wait_for()

    page = page_for(paypal.admin, f"/settings/accounts/{paypal.account.id}/")
    page.get_by_role("button", name="Check the key").click()
    page.get_by_text("PayPal accepts this key").wait_for()
    check_page(page, "account-paypal")
    assert SECRETS["paypal"] not in page.content()
