"""Orders that PayPal's plugin took the money for."""

import time

import pytest

from ledger.accounts import configuring
from ledger.settlement import lookups
from refunds.connectors.woocommerce.gateways import gateway_of
from tests.support.processors import connection_for, payment_reference
from tests.support.world import SET_UP

CAPTURE = payment_reference("paypal", 1001)


@pytest.fixture
def paypal(shop):
    paypal = shop.sandbox.speaking("paypal")
    paypal.reset()
    paypal.add_payment(CAPTURE, 10000, "usd")
    configuring.add_account(shop=shop.shop, name="paypal", processor="paypal", actor=SET_UP, **connection_for(paypal))
    return paypal


@pytest.fixture
def order(shop, paypal):
    return shop.order(gateway="ppcp-gateway", transaction_id=CAPTURE)


def test_a_dashboard_refund_that_overwrites_the_payments_id_counts_once_and_ours_still_finds_the_capture(
    shop, paypal, order
):
    theirs = paypal.refund_elsewhere(CAPTURE, 3000)
    assert shop.record().order.transaction_id == theirs.id
    lookups.read_payment(shop.payment(order))
    assert shop.counted(order) == 3000
    shop.told(order)
    assert (paypal.paid(CAPTURE), shop.rows(), shop.counted(order)) == ([3000, 2000], ["30.00", "20.00"], 5000)
    assert shop.kinds() == []


def test_a_plugin_that_books_our_refund_first_is_linked_and_not_doubled(shop, paypal, order):
    shop.site.set_switches(paypal_plugin_books_all=True)
    proposal = shop.told(order)
    assert (shop.rows(), shop.site.requests(), shop.standing(proposal)) == (["20.00"], [], "recorded")


def test_a_plugin_that_books_it_after_us_is_a_task(shop, paypal, order):
    shop.site.set_switches(paypal_plugin_books_all=True, event_seconds=3600)
    proposal = shop.told(order)
    shop.site.run_delayed()
    assert (shop.rows(), shop.counted(order)) == (["20.00", "20.00"], 2000)
    shop.run_due_work()
    assert (shop.standing(proposal), shop.kinds()) == ("doubled", ["shop_differs"])


@pytest.mark.parametrize(("amount", "was_read"), [(20, True), (30, True), (20, False)])
def test_a_deleted_rows_id_is_not_handed_on_to_a_refund_made_by_hand(shop, paypal, order, amount, was_read):
    paypal.refund_elsewhere(CAPTURE, 2000)
    (row,) = shop.record().rows
    lookups.read_payment(shop.payment(order))
    if was_read:
        assert shop.counted(order) == 2000
    shop.site.delete_row(1001, row.id)
    time.sleep(1)  # The shop's times are in whole seconds.
    shop.site.refund_in_admin(1001, f"{amount}.00")
    assert shop.counted(order) == 2000 + amount * 100


def test_refunds_that_the_plugin_paid_and_one_that_it_only_booked_each_count_once(shop, paypal, order):
    shop.site.refund_in_admin(1001, "10.00", pays=True)
    paypal.refund_elsewhere(CAPTURE, 2000)
    shop.site.refund_in_admin(1001, "30.00", pays=True)
    lookups.read_payment(shop.payment(order))
    assert (shop.rows(), shop.counted(order)) == (["10.00", "20.00", "30.00"], 6000)


def test_a_declined_cards_intent_is_never_taken_for_paypals_payment():
    meta = [{"key": "_stripe_intent_id", "value": "pi_declined"}]
    assert gateway_of({"payment_method": "ppcp-gateway", "transaction_id": "", "meta_data": meta}, {}).references == ()
