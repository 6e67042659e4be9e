"""What the probe and the doctor find out about a store."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from ledger.accounts import connecting, probing
from ledger.models import Account, Webhook
from ledger.settlement import lookups, webhooks
from refunds.connectors.shopify import api
from refunds.connectors.shopify.adapter import Shopify
from refunds.operating import doctor_outside
from refunds.orders.syncing import running
from tests.refunds.connectors.shopify.store import card
from tests.support.console import check_page
from tests.support.money_scenes import refused
from tests.support.world import SET_UP


def probe(shop):
    return {each.name: each for each in probing.probe(shop.account, payment="#1001", currency="", actor=SET_UP)}


def said(shop):
    return " ".join(str(each) for each in doctor_outside.syncs() if "shopify" in str(each))


@pytest.mark.parametrize("is_kind", [True, False])
def test_the_probe_tells_the_stand_ins_switches_apart(shop, is_kind):
    scopes = [*shop.sandbox.switches()["scopes"], *(["read_all_orders"] if is_kind else [])]
    shop.switch(allows_discrepancies=is_kind, shows_customers=is_kind, scopes=scopes)
    shop.order(enforce_balance=True)
    checks = probe(shop)

    assert {name: each.passed for name, each in checks.items()} == {
        **dict.fromkeys(["repeat", "together", "found", "changed", "excess", "no_money", "credit"], True),
        **dict.fromkeys(["older_orders", "email"], is_kind or None),
        **{"deduction": is_kind, "failed_units": None},
    }
    assert "cannot be refunded from this transaction" in checks["excess"].sentence
    assert sum(shop.sandbox.paid(card())) == (400 if is_kind else 300)


def test_the_probe_fails_a_store_that_refunds_more_than_was_paid(shop):
    shop.sell(enforce_balance=False)
    assert probe(shop)["excess"].passed is False


def test_the_probe_leaves_real_orders_and_those_with_our_refunds_alone(shop):
    shop.refunded(shop.order())
    with refused("probe_payment"):
        probe(shop)
    shop.sell(1002, test=False)
    with refused("probe_payment"):
        probing.probe(shop.account, payment="#1002", currency="", actor=SET_UP)
    assert shop.sandbox.paid(None) == [2000]


def test_what_the_probe_cannot_show_does_not_fail_the_command(shop):
    shop.sell(enforce_balance=True)
    call_command("connect", "shopify", "--probe=#1001", stdout=(written := StringIO()))
    assert "cannot be made to fail" in written.getvalue()
    shop.sandbox.set_webhook(None)


def test_the_probes_page(shop, page_for):
    shop.sell(enforce_balance=True)
    page = page_for(shop.admin, f"/settings/accounts/{shop.account.id}/")
    page.get_by_role("link", name="Probe Shopify").click()
    page.get_by_label("Test payment").fill("#1001")
    page.get_by_role("button", name="Run the probe").click()
    page.get_by_text("An item was refunded with a deduction").wait_for()
    check_page(page, "shopify-probe")


def test_the_doctor_follows_the_sync(shop):
    assert "not kept up to date" in said(shop)
    shop.sell()
    run = shop.sync()
    assert "its orders are kept up to date" in said(shop)
    shop.switch(is_frozen=True)
    running.advance(running.run_to_advance(run.feed_id))
    assert "frozen or locked" in said(shop)


def test_a_webhooks_read_waits_while_the_budget_is_needed_for_refunds(shop, monkeypatch):
    monkeypatch.setattr(api, "_short_until", {})
    monkeypatch.setattr(api, "_SHARE_FOR_REFUNDS_ALONE", 1.5)  # More than the bucket ever holds.
    proposal = shop.approved(order := shop.order())
    shop.sandbox.refund_in_admin(card(), 1500)
    body, headers = shop.sandbox.sealed(shop.events(order)[0], shop.sandbox.api_key)
    (stored,) = webhooks.store_webhook(shop.account, body=body, headers=headers)
    webhooks.apply_webhook(stored.id)
    assert (shop.payment(order).elsewhere_minor, Webhook.objects.get().due_at is not None) == (0, True)
    shop.execute(proposal)
    assert shop.payment(order).elsewhere_minor == 1500


def test_a_deep_pass_that_takes_hours_is_not_followed_by_another_at_once(shop, time_machine, monkeypatch):
    time_machine.move_to(timezone.now())
    asked_since = []

    def slowly(self, *, payment="", since=None):
        asked_since.append(timezone.now() - since)
        time_machine.shift(timedelta(hours=7))
        return iter(())

    monkeypatch.setattr(Shopify, "refunds", slowly)
    lookups.read_account(shop.account, deep=True)
    lookups.read_account(Account.objects.get(pk=shop.account.pk))
    assert [each.days for each in asked_since] == [45, 0]


def test_a_wrong_signing_secret_is_shown(shop, client):
    shop.sandbox.refund_in_admin(shop.payment(order := shop.order()).reference, 1500)
    body, headers = shop.sandbox.sealed(shop.events(order)[0], "another")
    sent = {"content_type": "application/json", "headers": headers, "SERVER_NAME": "localhost"}
    assert client.post(f"/webhooks/{shop.account.webhook_id}", body, **sent).status_code >= 400
    assert "did not match" in connecting.problem_with_events(shop.account)
