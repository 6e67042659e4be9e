"""What a refund costs in requests, by the sandbox's count, and how an account's budget is shared."""

from datetime import timedelta

import pytest

from ledger.accounts import budget
from ledger.db import history
from ledger.models import Account, RateBucket, Webhook
from ledger.processors.contract import Endpoint
from ledger.processors.stripe import objects
from refunds.sandbox.client import Fault
from refunds.sandbox.server.traits import Trait
from tests.support.money_scenes import card, deliver_all
from tests.support.world import SET_UP


@pytest.fixture
def waits(monkeypatch):
    """The seconds that each caller would have slept, in place of sleeping."""
    slept = []
    monkeypatch.setattr(budget, "sleep", slept.append)
    return slept


def order_paid_by(world, reference):
    world.sandbox.add_payment(reference, 10000, "usd")
    return world.order(payments=[card(reference, 10000)])


def requests_for(world, action):
    world.sandbox.set_limits(None)
    action()
    return world.sandbox.traffic().requests


@pytest.mark.parametrize(
    ("reference", "read"), [("pi_1", "GET /v1/payment_intents/{id}"), ("ch_1", "GET /v1/charges/{id}")]
)
def test_a_healthy_refund_takes_one_request_to_propose_two_to_pay_and_none_for_its_events(world, reference, read):
    order = order_paid_by(world, reference)
    assert requests_for(world, lambda: world.approved(order)) == {read: 1}
    assert requests_for(world, lambda: world.execute(order.proposals.get())) == {read: 1, "POST /v1/refunds": 1}
    assert requests_for(world, lambda: deliver_all(world)) == {}
    assert list(Webhook.objects.values_list("result", flat=True).distinct()) == [Webhook.Result.APPLIED]
    assert world.paid(order) == [10000]


@pytest.mark.parametrize(("elsewhere", "lists"), [(10, 0), (11, 1)])
def test_the_one_read_shows_refunds_made_elsewhere_and_the_list_any_that_it_leaves_out(world, elsewhere, lists):
    order = order_paid_by(world, "pi_1")
    proposal = world.approved(order, 500)
    for _ in range(elsewhere):
        world.sandbox.refund_elsewhere("pi_1", 100)
    assert requests_for(world, lambda: world.execute(proposal)).get("GET /v1/refunds", 0) == lists
    assert (world.payment(order).elsewhere_minor, world.sent(order)) == (100 * elsewhere, [])


def test_a_disputed_payment_has_its_disputes_read_and_is_not_refunded(world):
    order = order_paid_by(world, "pi_1")
    proposal = world.approved(order)
    world.sandbox.open_dispute("pi_1", 10000)
    assert requests_for(world, lambda: world.execute(proposal))["GET /v1/disputes"] == 1
    assert (world.payment(order).disputed_minor, world.sent(order)) == (10000, [])


def test_a_key_that_may_not_expand_the_charge_still_pays_after_separate_reads(world):
    order = order_paid_by(world, "pi_1")
    proposal = world.approved(order)
    world.sandbox.set_traits("*", Trait.CANNOT_READ_CHARGES)
    assert {"GET /v1/refunds", "GET /v1/disputes"} < set(requests_for(world, lambda: world.execute(proposal)))
    assert world.paid(order) == [10000]


@pytest.mark.parametrize(
    "change",
    [
        {"refunds": None},
        {"refunds": {"data": []}},
        {"refunds": {"data": [], "has_more": True}},
        {"refunds": {"data": [{"id": "re_1"}], "has_more": False}},
        {"amount_refunded": 100},
    ],
)
def test_a_charge_that_may_not_show_all_its_refunds_is_never_taken_for_one_with_none(change):
    charge = {"id": "ch_1", "currency": "usd", "amount": 500, "amount_captured": 500, "amount_refunded": 0}
    charge["refunds"] = {"data": [], "has_more": False}
    assert objects.read_summary(charge, mode="test").refunds == []
    assert objects.read_summary(charge | change, mode="test").refunds is None
    assert objects.read_summary(charge, mode="test").may_be_disputed


@pytest.mark.parametrize(("mode", "rate", "refunds"), [("live", 20, 20), ("live", 25, 25), ("test", 20, 10)])
def test_stripes_budget_is_for_each_endpoint_within_a_share_of_the_whole(mode, rate, refunds):
    assert budget.refunds_per_second(Account(processor="stripe", mode=mode, requests_per_second=rate)) == refunds


def test_what_someone_waits_for_goes_before_the_background_which_makes_up_for_it(database, waits):
    account = Account(id=1, processor="razorpay", mode="live", requests_per_second=1)
    with budget.in_the_background():
        assert all(budget.wait_for_turn(account, Endpoint.PAYMENT) for _ in range(6))
    before = len(waits)
    assert budget.wait_for_turn(account, Endpoint.SEND)
    assert sum(waits[before:]) < 0.01
    drained_at = dict(RateBucket.objects.values_list("key", "drained_at"))
    assert drained_at["account:1"] - drained_at["account:1:first"] > timedelta(seconds=3)


def test_one_endpoints_queue_does_not_hold_up_anothers(database, waits):
    account = Account(id=1, processor="stripe", mode="live", requests_per_second=1)
    with budget.in_the_background():
        while budget.wait_for_turn(account, Endpoint.REFUNDS):
            pass
        assert budget.wait_for_turn(account, Endpoint.SEND)


def test_a_429_makes_the_background_back_off(world, waits):
    order = order_paid_by(world, "pi_1")
    proposal = world.approved(order)
    history.change(world.stripe, actor=SET_UP, reason="Set up", requests_per_second=1)
    world.arm(order, Fault.RATE_LIMITED)
    operation = world.execute(proposal)
    pause = RateBucket.objects.get(key=f"account:{world.stripe.id}").drained_at - operation.last_attempt_at
    assert (operation.state, pause >= timedelta(seconds=budget.BACK_OFF_TURNS)) == ("reserved", True)
