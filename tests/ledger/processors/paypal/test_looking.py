"""PayPal has no list of a capture's refunds, and its search lags."""

import contextlib
import time
from datetime import UTC, datetime, timedelta

import pytest

from ledger.accounts import switch
from ledger.errors import Refusal
from ledger.processors.contract import ReadFailed
from ledger.settlement import lookups
from tests.support.money_scenes import kinds, totals

HOURS = 3600


def pass_over(world, **how):
    world.account.refresh_from_db()
    lookups.read_account(world.account, **how)


def test_a_pass_reaches_back_over_the_lag_of_the_search(paypal):
    order = paypal.order()
    refund = paypal.sandbox.refund_elsewhere(paypal.payment(order).reference, 3000)
    paypal.sandbox.backdate_refund(refund.id, int(time.time()) - 2 * HOURS)
    paypal.sandbox.set_switches(search_lag_seconds=4 * HOURS)
    pass_over(paypal)
    assert totals(paypal, order) == (0, 0, 10000)
    paypal.sandbox.set_switches(search_lag_seconds=HOURS)
    pass_over(paypal)
    assert totals(paypal, order) == (0, 3000, 7000)


@pytest.mark.parametrize(
    ("first", "then", "state"), [("pending", "succeeded", "succeeded"), ("webhook_missing", "failed", "returned")]
)
def test_a_stale_row_of_the_search_undoes_nothing(paypal, first, then, state):
    paypal.arm(order := paypal.order(), first)
    proposal = paypal.refunded(order, 2500)
    (refund,) = paypal.sandbox.refunds()
    paypal.sandbox.backdate_refund(refund.id, int(time.time()) - 2 * HOURS)
    paypal.sandbox.set_status(refund.id, then)
    paypal.deliver(*paypal.events(order))
    before = totals(paypal, order), kinds(paypal)

    paypal.sandbox.set_switches(search_lag_seconds=HOURS, search_repeats_rows=True)
    pass_over(paypal, deep=True)
    assert (paypal.operation(proposal).state, switch.is_on(paypal.shop.id)) == (state, True)
    assert (totals(paypal, order), kinds(paypal)) == before


def test_a_refund_that_only_the_captures_status_betrays_stops_a_send_until_it_is_found(paypal, later):
    paypal.sandbox.set_switches("harsh", search_lag_seconds=3 * HOURS)
    proposal = paypal.approved(order := paypal.order())
    paypal.sandbox.refund_elsewhere(paypal.payment(order).reference, 4000)
    paypal.execute(proposal)
    assert "does not list yet" in paypal.reload(proposal).explanation

    paypal.sandbox.set_switches("harsh", search_lag_seconds=0)
    later(paypal, minutes=5)
    assert (paypal.sent(order), totals(paypal, order)) == ([], (0, 4000, 6000))


def test_a_refund_that_failed_does_not_hide_the_one_made_in_its_place(scene):
    sandbox = scene.rig.sandbox
    sandbox.set_switches(orders_list_others_refunds=False, search_lag_seconds=HOURS)
    sandbox.set_status(scene.send(scene.terms()).refund.reference, "failed")
    assert [each.status for each in scene.adapter.refunds(payment=scene.payment)] == ["failed"]
    sandbox.refund_elsewhere(scene.payment, 2500)
    with pytest.raises(ReadFailed, match="refund_not_listed"):
        list(scene.adapter.refunds(payment=scene.payment))


def test_nothing_is_sent_on_a_capture_whose_order_is_hidden(paypal):
    paypal.sandbox.set_switches(shows_orders=False)
    proposal = paypal.refunded(order := paypal.order())
    assert (paypal.sent(order), proposal.status) == ([], "approved")
    assert "connect the app that took the payment" in proposal.explanation


def test_a_refund_without_a_link_to_its_capture_is_placed_by_the_search(scene):
    scene.rig.sandbox.set_switches(links_to_capture=False, search_lag_seconds=HOURS)
    sent = scene.send(scene.terms()).refund
    with pytest.raises(ReadFailed):
        scene.adapter.refund(sent.reference)
    scene.rig.sandbox.set_switches(links_to_capture=False)
    assert scene.adapter.refund(sent.reference) == sent


def test_the_search_is_read_in_spans_and_pages_as_far_back_as_it_goes(scene):
    sandbox, ages = scene.rig.sandbox, (0, 29, 31, 95, 1000)
    for days in ages:
        sandbox.backdate_refund(
            sandbox.refund_elsewhere(scene.payment, 100 + days).id, int(time.time()) - days * 24 * HOURS
        )
    found = scene.adapter.refunds(since=datetime(2000, 1, 1, tzinfo=UTC))
    assert [each.amount_minor - 100 for each in found] == list(ages)
    for _ in range(255):
        sandbox.refund_elsewhere(scene.payment, 1)
    sandbox.set_switches(search_repeats_rows=True)
    assert len({each.reference for each in scene.adapter.refunds(since=datetime.now(UTC) - timedelta(days=1))}) == 256


def test_disputes_go_on_past_the_first_page(scene):
    opened = {scene.rig.sandbox.open_dispute(scene.payment, 1) for _ in range(52)}
    assert {each.reference for each in scene.adapter.disputes(since=datetime(2000, 1, 1, tzinfo=UTC))} == opened


@pytest.mark.parametrize(
    ("stage", "status", "paid"),
    [
        ("inquiry", "open", []),
        ("won", "won", [1000]),
        ("blocked", "won", [1000]),
        ("lost", "lost", [1000]),
        ("resolved", "open", []),
    ],
)
def test_a_dispute_holds_its_payment_until_its_outcome_is_clear(paypal, stage, status, paid):
    order = paypal.order()
    paypal.sandbox.move_dispute(paypal.sandbox.open_dispute(paypal.payment(order).reference, 4000), stage)
    paypal.deliver(*paypal.events(order))
    payment = paypal.payment(order)
    assert (payment.disputes.get().status, payment.disputed_minor) == (status, 0 if status == "won" else 4000)
    with contextlib.suppress(Refusal):
        paypal.refunded(order, 1000)
    assert paypal.paid(order) == paid
