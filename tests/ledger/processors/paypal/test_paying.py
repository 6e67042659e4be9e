"""Refunds through PayPal, judged by the stand-in's books."""

import json
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.policy.rules import assess
from approvals.snapshots import load_snapshot
from ledger.errors import Refusal
from ledger.processors.suite.relay import Relay
from ledger.processors.suite.rig import Scene
from tests.support.money_scenes import kinds, refused, totals


def sent(world, *faults, amount=2500):
    order = world.order()
    world.sandbox.add_payment(world.payment(order).reference, 10000, "usd", enforce_balance=True)
    for fault in faults:
        world.arm(order, fault, **({"seconds": 3600} if fault == "lagging_list" else {}))
    return order, world.refunded(order, amount)


def test_a_refund_names_its_amount_and_bears_our_id_three_times(paypal):
    order, proposal = sent(paypal)
    (request,), our_id = paypal.sent(order), str(proposal.operation_id)
    amount = {"currency_code": "USD", "value": "25.00"}
    assert (request.key, json.loads(request.body)) == (
        our_id,
        {"amount": amount, "invoice_id": our_id, "custom_id": our_id},
    )
    assert (paypal.paid(order), totals(paypal, order)) == ([2500], (0, 2500, 7500))


@pytest.mark.parametrize("checks_invoices", [True, False], ids=["DUPLICATE_INVOICE_ID", "CAPTURE_FULLY_REFUNDED"])
def test_a_refusal_of_the_resend_after_a_lost_reply_keeps_the_money_reserved(paypal, later, checks_invoices):
    paypal.sandbox.set_switches(checks_receipts=checks_invoices, search_lag_seconds=3 * 3600)
    order, proposal = sent(paypal, "reset_after_commit", "lagging_list", amount=10000)
    paypal.sandbox.forget_keys()
    later(paypal, minutes=1)
    first, second = paypal.sent(order)
    assert (second.status, second.key, second.body) == (422, first.key, first.body)
    codes = paypal.operation(proposal).attempts.order_by("number").values_list("reply__code", flat=True)
    assert list(codes) == ["no_reply", "duplicate_invoice_id" if checks_invoices else "capture_fully_refunded"]
    assert (paypal.operation(proposal).state, totals(paypal, order)) == ("unknown", (10000, 0, 0))

    paypal.sandbox.run_delayed()
    later(paypal, minutes=5)
    assert (paypal.operation(proposal).state, kinds(paypal), paypal.paid(order)) == ("succeeded", [], [10000])


def test_a_lost_reply_that_no_list_shows_is_settled_by_the_replay(paypal, later):
    paypal.sandbox.set_switches(replay_status=200)
    order, proposal = sent(paypal, "reset_after_commit", "lagging_list", "pending")
    paypal.sandbox.set_status(paypal.sandbox.refunds()[0].id, "succeeded")
    later(paypal, minutes=1)
    assert [each.status for each in paypal.sent(order)] == [None, 200]
    assert (paypal.operation(proposal).state, paypal.paid(order)) == ("succeeded", [2500])


def test_nothing_is_resent_once_paypal_may_have_forgotten_the_key(paypal, later):
    order, proposal = sent(paypal, "reset_before_commit")
    later(paypal, days=29)
    assert (len(paypal.sent(order)), paypal.operation(proposal).state) == (1, "unknown")
    assert paypal.exceptions()[0].facts == {"why": "window_closed"}


def test_after_an_error_of_its_own_paypal_is_only_asked(paypal, later):
    paypal.sandbox.set_switches("harsh", list_lag_seconds=3600)
    order, proposal = sent(paypal, "error_after_commit")
    later(paypal, minutes=1)
    paypal.sandbox.run_delayed()
    later(paypal, minutes=5)
    assert (len(paypal.sent(order)), paypal.paid(order), paypal.operation(proposal).state) == (1, [2500], "succeeded")


def test_a_known_refusal_fails_the_refund_and_an_unfamiliar_one_does_not(paypal, later):
    _, declined = sent(paypal, "declined")
    assert (paypal.operation(declined).state, paypal.operation(declined).failure_code) == (
        "failed",
        "refund_time_limit_exceeded",
    )
    paypal.sandbox.set_traits("*", "refuses_without_a_reason")
    order, proposal = sent(paypal)
    later(paypal, minutes=5)
    assert (paypal.operation(proposal).state, totals(paypal, order), len(paypal.sent(order))) == (
        "unknown",
        (2500, 0, 7500),
        1,
    )


@pytest.mark.parametrize(
    ("status", "state"), [("succeeded", "succeeded"), ("failed", "failed"), ("canceled", "failed")]
)
def test_a_pending_refund_is_followed_to_its_end(paypal, later, status, state):
    _, proposal = sent(paypal, "pending")
    assert (paypal.operation(proposal).state, paypal.operation(proposal).failure_code) == ("pending", "echeck")
    paypal.sandbox.set_status(paypal.sandbox.refunds()[0].id, status)
    later(paypal, minutes=5)
    assert paypal.operation(proposal).state == state


@pytest.mark.parametrize(
    ("currency", "minor", "value"), [("HUF", 150000, "1500"), ("TWD", 30000, "300"), ("JPY", 980, "980")]
)
def test_three_currencies_have_no_decimals(paypal, currency, minor, value):
    order = paypal.order(minor * 4, currency)
    paypal.sandbox.add_payment(paypal.payment(order).reference, int(value) * 4, currency, enforce_balance=True)
    paypal.refunded(order, minor)
    assert json.loads(paypal.sent(order)[0].body)["amount"]["value"] == value
    assert (paypal.paid(order), totals(paypal, order)) == ([int(value)], (0, minor, 3 * minor))
    if currency != "JPY":
        with refused("unsupported_amount"):
            paypal.propose(order, minor + 50)


def test_a_capture_that_is_pending_or_absent_is_not_refunded(paypal):
    pending, absent = (
        paypal.order(),
        paypal.order(payments=[{"account": "paypal", "reference": "8", "captured_minor": 10000}]),
    )
    paypal.sandbox.add_payment(paypal.payment(pending).reference, 10000, "usd", captured=0)
    with pytest.raises(Refusal, match="No money was captured"):
        paypal.refunded(pending, 2500)
    with pytest.raises(Refusal, match="has no"):
        paypal.refunded(absent, 2500)
    assert paypal.sandbox.requests() == []


def test_an_old_order_brings_a_warning_and_paypal_decides(paypal):
    for days, warnings in ((179, 0), (181, 1)):
        order = paypal.order(placed_at=(timezone.now() - timedelta(days=days)).isoformat())
        proposal = paypal.propose(order, 2500)
        said = [each.sentence for each in assess(load_snapshot(order), [proposal]).results]
        assert said.count("The order is over 180 days old, so PayPal may refuse to refund it.") == warnings
        paypal.approve(proposal)
        assert (paypal.execute(proposal).state, paypal.paid(order)) == ("succeeded", [2500])


def test_a_refused_connection_proves_that_nothing_was_sent_with_a_token_in_hand(rig):
    with Relay(rig.sandbox.url) as relay:
        scene = Scene(rig, relay)
    outcome = scene.send(scene.terms())
    assert (outcome.verdict, outcome.code) == ("not_executed", "connection_failed")


def test_one_token_serves_many_calls_and_a_send_never_fetches_one(scene):
    scene.send(scene.terms())
    scene.adapter_with().payment(scene.payment)
    assert [each.method for each in scene.relay.seen] == ["POST", "GET"]

    scene.rig.sandbox.set_switches(token_serial=1)
    turned_away = [scene.send(scene.terms()) for _ in "12"]
    assert [(each.verdict, each.code) for each in turned_away] == [
        ("not_executed", "http_401"),
        ("not_executed", "no_token"),
    ]
    scene.adapter.payment(scene.payment)
    assert scene.send(scene.terms()).verdict == "accepted"
    assert [each.path for each in scene.relay.seen].count("/v1/oauth2/token") == 1


def test_a_token_is_renewed_an_hour_before_it_expires(scene, time_machine):
    start = time.time()
    for hours, renewals in ((7.9, 0), (8.1, 1)):
        time_machine.move_to(start + hours * 3600)
        scene.adapter.payment(scene.payment)
        assert [each.path for each in scene.relay.seen].count("/v1/oauth2/token") == renewals
