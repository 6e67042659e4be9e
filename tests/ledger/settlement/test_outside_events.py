"""Late failures, refunds made elsewhere and disputes, by webhook, by the read before sending and by the pass."""

from dataclasses import replace

import pytest

from approvals.proposals import review, wording
from ledger.accounts import configuring, switch
from ledger.core.actors import WORKER
from ledger.models import Source, Webhook
from ledger.processors.stripe import objects
from ledger.settlement import daily_check, lookups
from ledger.settlement.settling import Settled, settle
from tests.support.money_scenes import card, deliver, deliver_all, kinds, line, refused, totals
from tests.support.world import World


def account_pass(world):
    lookups.read_account(world.stripe, deep=True)


either_way = pytest.mark.parametrize("hear", [deliver_all, account_pass])


@either_way
def test_a_late_failure_makes_one_reversing_entry_and_no_resend(world, later, hear):
    order = world.order(currency="EUR")
    proposal = world.refunded(order, 2500)
    later(days=3)
    world.sandbox.set_status(proposal.operation_or_none.reference, "failed", "expired_or_canceled_card")
    hear(world)
    hear(world)
    later(days=1)
    entries = [(entry.kind, entry.refunded_minor) for entry in world.payment(order).entries.all()]
    assert entries == [("reserve", 0), ("refund", 2500), ("reversal", -2500)]
    assert (world.operation(proposal).state, totals(world, order)) == ("returned", (0, 0, 10000))
    assert [(each.kind, each.amount_minor) for each in world.exceptions()] == [("still_owed", 2500)]
    assert len(world.sent(order)) == 1
    again = world.propose(order, 2500)
    assert (again.status, again.operation_id != proposal.operation_id, kinds(world)) == ("awaiting_approval", True, [])


@either_way
def test_a_bank_reference_arrives_later(world, hear):
    proposal = world.refunded(world.order())
    world.sandbox.set_bank_reference(proposal.operation_or_none.reference, "ARN-77")
    hear(world)
    assert "ARN-77" in wording.customer_message([world.reload(proposal)])


def test_reordered_webhooks_leave_the_latest_truth(world):
    order = world.order()
    world.arm(order, "pending")
    proposal = world.refunded(order)
    world.sandbox.set_status(proposal.operation_or_none.reference, "succeeded")
    deliver(world, *reversed(world.sandbox.events()))
    assert world.operation(proposal).state == "succeeded"


def test_an_answer_is_discarded_if_other_news_came_meanwhile(world):
    order = world.order()
    world.arm(order, "pending")
    proposal = world.refunded(order)
    old, asked_at = lookups.fetch_refund(world.stripe, proposal.operation_or_none.reference)
    world.sandbox.set_status(old.reference, "succeeded")
    deliver_all(world)
    assert settle(world.stripe, old, source=Source.WEBHOOK, actor=WORKER, asked_at=asked_at) == Settled.STALE
    assert world.operation(proposal).state == "succeeded"


def test_a_webhook_is_only_a_hint_and_is_retried_while_the_processor_is_down(world, later):
    order = world.order()
    proposal = world.refunded(order)
    event = next(each for each in world.sandbox.events() if each["type"] == "refund.created")
    event["data"]["object"]["status"] = "failed"
    world.arm(order, "reads_fail")
    deliver(world, event)
    assert Webhook.objects.get().result == "waiting"
    later(minutes=1)
    assert (Webhook.objects.get().result, world.operation(proposal).state) == ("applied", "succeeded")


@pytest.mark.parametrize("events_come", [True, False])
def test_dashboard_refunds_block_a_waiting_proposal(world, events_come):
    order = world.order()
    proposal = world.approved(order, 7000)
    for amount in (2000, 3000):
        world.sandbox.refund_elsewhere(world.payment(order).reference, amount)
    if events_come:
        deliver(world, *[event for event in world.sandbox.events() if event["type"] == "charge.refunded"])
        assert totals(world, order) == (0, 5000, 5000)
    world.execute(proposal)
    assert [entry.elsewhere_minor for entry in world.payment(order).entries.all()] == [2000, 3000]
    assert (world.sent(order), kinds(world)) == ([], ["made_elsewhere"] * 2)
    with refused("policy_refused"):
        world.approve(proposal)


def test_a_refund_made_elsewhere_since_the_approval_sends_it_back_even_if_the_money_is_there(world):
    order = world.order()
    proposal, seen = world.approved(order, 2000), review.last_entry_id(order)
    world.sandbox.refund_elsewhere(world.payment(order).reference, 2000)
    world.execute(proposal)
    assert (world.sent(order), world.reload(proposal).status) == ([], "awaiting_approval")
    assert "look_alike" in world.reload(proposal).flags
    with refused("balance_changed"):
        world.approve(proposal, seen_entry_id=seen)
    world.approve(proposal)
    world.execute(proposal)
    assert world.paid(order) == [2000, 2000]


def test_the_reviewer_sees_the_true_balance(world):
    order = world.order()
    world.sandbox.refund_elsewhere(world.payment(order).reference, 5000)
    with refused("exceeds_refundable"):
        world.propose(order, 7000)


@either_way
def test_a_refund_made_elsewhere_can_fail_too(world, hear):
    order = world.order()
    refund = world.sandbox.refund_elsewhere(world.payment(order).reference, 5000)
    hear(world)
    assert totals(world, order) == (0, 5000, 5000)
    world.sandbox.set_status(refund.id, "failed")
    hear(world)
    assert (totals(world, order), kinds(world)) == ((0, 0, 10000), [])


@pytest.mark.parametrize(("won", "refundable"), [(True, 8000), (False, 0)])
def test_a_dispute_blocks_the_refund(world, won, refundable):
    order = world.order(8000, "EUR")
    proposal = world.approved(order)
    dispute = world.sandbox.open_dispute(world.payment(order).reference, 8000, "eur")
    world.execute(proposal)
    assert (world.sent(order), kinds(world)) == ([], ["dispute"])
    world.sandbox.close_dispute(dispute, won=won)
    deliver_all(world)
    world.execute(proposal)
    assert (world.sent(order), world.payment(order).refundable_minor) == ([], refundable)
    if won:
        world.approve(proposal)
        world.execute(proposal)
        assert world.paid(order) == [8000]


@either_way
def test_a_dispute_after_the_refund_is_recorded_as_an_overpayment(world, hear):
    order = world.order(8000, "EUR")
    world.refunded(order)
    world.sandbox.open_dispute(world.payment(order).reference, 8000, "eur")
    hear(world)
    (overpaid,) = world.exceptions("overpaid")
    assert (overpaid.facts["gone_minor"], overpaid.facts["captured_minor"]) == (16000, 8000)


def test_the_released_part_of_a_capture_is_not_a_refund(world):
    world.sandbox.add_payment("pi_part", 10000, "eur", captured=6000)
    order = world.order(currency="EUR", payments=[card("pi_part", 6000)])
    deliver_all(world)
    with refused("exceeds_refundable"):
        world.propose(order, 7000)
    assert totals(world, order) == (0, 0, 6000)
    world.refunded(order, 6000)
    assert world.paid(order) == [6000]


def test_news_goes_to_the_shop_whose_payment_it_is(world, sandbox):
    other = World(sandbox, "other")
    ours, theirs = world.order(5000, "EUR", number="1001"), other.order(8000, "EUR", number="1001")
    sandbox.refund_elsewhere("pi_other_1001", 2000, currency="eur")
    sandbox.refund_elsewhere("pi_unknown", 500, metadata={"order": "1001"}, currency="eur")
    deliver_all(world)
    deliver_all(other)
    assert (totals(world, ours), totals(other, theirs)) == ((0, 0, 5000), (0, 2000, 6000))
    assert set(other.stripe.webhooks.filter(payment_references__contains=["pi_unknown"]).values_list("result")) == {
        ("unmatched",)
    }


@either_way
def test_a_second_refund_with_our_id_is_booked_and_turns_the_switch_off(world, hear):
    order = world.order()
    proposal = world.refunded(order)
    world.sandbox.refund_elsewhere(world.payment(order).reference, 10000, {"operation_id": str(proposal.operation_id)})
    hear(world)
    hear(world)
    assert (world.payment(order).paid_back_minor, kinds(world)) == (20000, ["duplicate", "overpaid"])
    assert not switch.is_on(world.shop.id)


def test_a_refund_that_lands_after_release_claims_its_units_and_stops_the_second_try(world):
    order = world.order(20000, lines=[line("a", 5000), line("b", 15000)])
    world.arm(order, "declined")
    first = world.refunded(order)
    second = world.approved(order)
    world.sandbox.refund_elsewhere(world.payment(order).reference, 5000, {"operation_id": str(first.operation_id)})
    world.execute(second)
    assert (world.paid(order), kinds(world), world.reload(second).status) == ([5000], ["after_release"], "withdrawn")
    assert not switch.is_on(world.shop.id)
    with refused("already_refunded"):
        world.propose(order)
    with refused("units_already_claimed"):
        world.propose(order, lines={"a": 1, "b": 1})


def test_a_refund_that_already_bears_the_id_is_never_sent_again(world):
    order = world.order(20000, lines=[line("a", 5000), line("b", 15000)])
    proposal = world.approved(order)
    world.sandbox.refund_elsewhere(world.payment(order).reference, 5000, {"operation_id": str(proposal.operation_id)})
    world.execute(proposal)
    assert (world.sent(order), totals(world, order)) == ([], (0, 5000, 15000))
    with refused("units_already_claimed"):
        world.propose(order)


@pytest.mark.parametrize("wrong", [{"currency": "EUR"}, {"payment_references": ("pi_else",)}, {"mode": "live"}])
def test_a_report_that_differs_from_the_terms_settles_nothing(world, later, wrong):
    order = world.order()
    world.arm(order, "reset_after_commit")
    proposal = world.refunded(order)
    report, _ = lookups.fetch_refund(world.stripe, world.sandbox.refunds()[0].id)
    settle(world.stripe, replace(report, **wrong), source=Source.LOOK_UP, actor=WORKER)
    operation = world.operation(proposal)
    assert (operation.state, operation.may_resend, world.payment(order).reserved_minor) == ("unknown", False, 10000)
    assert "mismatch" in kinds(world)


def test_the_daily_check_flags_an_order_with_several_refunds_once(world):
    twice, split = world.order(), world.order(payments=[card("pi_1", 5000), card("pi_2", 5000)])
    world.refunded(twice, 100)
    world.refunded(twice, 200)
    legs = world.try_proposing(split).legs
    world.approve(legs[0])
    assert [world.execute(leg).state for leg in legs] == ["succeeded"] * 2
    assert daily_check.shops_due() == [world.shop.id]
    daily_check.check_orders(world.shop)
    daily_check.check_orders(world.shop)
    assert [(each.kind, each.order) for each in world.exceptions()] == [("several_refunds", twice)]
    assert daily_check.shops_due() == []


def test_a_new_refund_that_the_opening_balance_absorbs_still_sends_the_approval_back(world):
    order = world.order(payments=[card("pi_1", 10000, refunded_minor=3000)])
    proposal = world.approved(order, 2000)
    world.sandbox.refund_elsewhere("pi_1", 2000)
    world.execute(proposal)
    assert (world.paid(order), world.reload(proposal).status) == ([2000], "awaiting_approval")


def test_one_processor_account_connected_twice_raises_no_alarm(world):
    connection = {"key": world.sandbox.api_key, "base_url": world.sandbox.url}
    twin = configuring.add_account(shop=world.shop, name="twin", processor="stripe", actor=WORKER, **connection)
    world.refunded(world.order())
    lookups.read_account(twin, deep=True)
    assert kinds(world) == []


def test_an_inquiry_is_not_a_dispute_and_no_status_is_not_a_success():
    about = {"id": "x", "amount": 1, "currency": "usd", "charge": "ch_1", "created": 1}
    inquiry = {**about, "status": "warning_needs_response"}
    assert objects.read_dispute({**inquiry, "is_charge_refundable": True}).is_inquiry
    assert objects.read_dispute({**inquiry, "is_charge_refundable": False}).status == "open"
    assert objects.read_refund({**about, "status": None}, mode="test").status == "pending"
