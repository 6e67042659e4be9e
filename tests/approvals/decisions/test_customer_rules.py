"""The rules that look at a customer's other orders, judged by the sandbox's books."""

from contextlib import suppress
from datetime import timedelta
from threading import Barrier, BrokenBarrierError

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.admin.policies import set_policy
from approvals.customer_record import CustomerRecord
from approvals.decisions import approving, deciding
from approvals.policy.rules import assess
from approvals.snapshots import load_snapshot
from ledger.errors import Forbidden, Invalid, Refusal
from ledger.models import Order
from ledger.processors.shops import OrderFacts
from ledger.settlement import lookups
from tests.support.money_scenes import together

PER_CUSTOMER = {"limits": {"USD": {"staff_minor": 15000}}, "customer_limit_days": 30}
OLU = {"id": "c2", "email": "olu@example.com", "name": "Olu Bello"}


def assessed(proposal):
    snapshot = load_snapshot(Order.objects.get(pk=proposal.order_id))
    return assess(snapshot, snapshot.legs(proposal.group))


def refund_elsewhere(world, order, amount):
    world.sandbox.refund_elsewhere(world.payment(order).reference, amount)
    lookups.read_payment(world.payment(order))


def test_limits_count_a_customers_refunds_by_anyone_in_one_currency_and_for_the_period(world, time_machine):
    time_machine.move_to(timezone.now())
    world.refunded(world.order(), 4000)
    refund_elsewhere(world, world.refunded(world.order(), 500).order, 501)
    world.refunded(world.order(currency="EUR"))
    world.refunded(world.order(customer=OLU))
    world.propose(world.order())
    world.set_policy(**PER_CUSTOMER)
    proposal = world.propose(world.order())
    with pytest.raises(Forbidden, match=r"to this customer in 30 days would total \$150.01, above the staff"):
        world.approve(proposal)
    time_machine.shift(timedelta(days=31))
    world.approve(proposal)
    world.execute(proposal)
    assert world.paid(proposal.order) == [10000]


def test_goodwill_cannot_be_spread_over_orders(world):
    world.set_policy(limits={"USD": {"bare_amount_minor": 1500}}, customer_limit_days=30)
    world.approved(world.order())
    world.approved(world.order(), 1000)
    assert not assessed(world.propose(world.order(), 500)).needs_supervisor
    assert assessed(world.propose(world.order(), 501)).needs_supervisor


def test_two_approvals_at_one_moment_do_not_both_slip_under_the_limit(world, monkeypatch):
    world.set_policy(**PER_CUSTOMER)
    first, second = world.propose(world.order()), world.propose(world.order())
    both_have_counted = Barrier(2)

    def count_and_wait(*args):
        # Without the lock, both get here having seen nothing. With it, the first waits in vain and goes on.
        assessment = assess(*args)
        with suppress(BrokenBarrierError):
            both_have_counted.wait(2)
        return assessment

    monkeypatch.setattr(approving, "assess", count_and_wait)
    results = together(lambda: world.approve(first), lambda: world.approve(second, by=world.staff2))
    assert [each.code for each in results if isinstance(each, Refusal)] == ["supervisor_needed"]
    for each in (first, second):
        world.execute(each)
    assert world.paid(first.order) + world.paid(second.order) == [10000]


def test_nothing_later_sends_back_what_was_approved_earlier(world):
    world.set_policy(**PER_CUSTOMER, refunded_percent=10, not_received_claims=2)
    first = world.approved(world.order(), reason="not_received")
    second = world.propose(world.order(), 9000, reason="not_received")
    world.approve(second, by=world.supervisor)
    world.execute(second)
    refund_elsewhere(world, second.order, 1000)
    world.execute(first)
    assert world.paid(first.order) == [10000]


def test_the_guard_applies_a_rule_that_came_after_the_approval(world):
    first, second = world.approved(world.order()), world.approved(world.order())
    world.set_policy(**PER_CUSTOMER)
    world.execute(second)
    world.execute(first)
    assert (world.paid(first.order), world.sent(second.order)) == ([10000], [])
    assert world.reload(second).status == "awaiting_approval"


def test_a_share_refunded_counts_by_orders_and_by_amount(world):
    world.set_policy(refunded_percent=50)
    world.approved(world.order(30000))
    proposal = world.propose(world.order())
    assert "got back $300.00 of the $400.00" in assessed(proposal).concerns[0]
    world.order(20000)
    assert not assessed(proposal).needs_supervisor
    world.set_policy(refunded_percent=33)
    assert "1 of this customer’s 3 orders" in assessed(proposal).concerns[0]


def test_a_rejected_claim_counts_a_withdrawn_one_does_not_and_agents_are_not_told_why(world):
    world.set_policy(not_received_claims=2)
    mistaken = world.propose(world.order(), reason="not_received")
    deciding.withdraw(shop=world.shop, proposal_id=mistaken.id, actor=world.staff.actor)
    first = world.propose(world.order(), reason="not_received")
    assert not assessed(first).needs_supervisor
    deciding.reject(proposal_id=first.id, member=world.staff, reason="Signed for.")
    assert not assessed(world.propose(world.order())).needs_supervisor
    second = assessed(world.propose(world.order(), reason="not_received"))
    assert second.needs_supervisor and "of 2 orders" in second.concerns[0]
    assert not any("received" in each.sentence + each.rule for each in second.results)


def test_the_shops_risk_level_can_need_a_supervisor(world):
    proposal = world.propose(world.order())
    needed = {}
    for level in ("", "medium", "high"):
        world.set_policy(supervised_risk=level)
        for risk in ("low", "medium", "high"):
            facts = OrderFacts(updated_at=timezone.now(), asked_at=timezone.now(), url="", lines={}, risk=risk)
            Order.objects.update(source_facts=facts.model_dump(mode="json"))
            needed[level, risk] = assessed(proposal).needs_supervisor
    assert {key for key in needed if needed[key]} == {("medium", "medium"), ("medium", "high"), ("high", "high")}


def test_while_they_are_off_the_rules_read_and_lock_nothing(world, monkeypatch):
    monkeypatch.setattr(CustomerRecord, "load", None)
    with CaptureQueriesContext(connection) as queries:
        proposal = world.refunded(world.order())
    assert world.paid(proposal.order) == [10000]
    assert not any("approvals of customer" in each["sql"] for each in queries)


def test_the_queue_and_the_supervisors_learn_what_another_order_has_changed(world, later):
    world.set_policy(**PER_CUSTOMER)
    first, second = world.propose(world.order()), world.propose(world.order())
    later(seconds=1)
    world.approve(first)
    later(seconds=1)
    assert world.reload(second).flags == ["supervisor"]
    assert [each.subject_id for each in world.shop.alerts.all()] == [str(second.group)]


def test_an_admin_who_approves_cannot_loosen_them(world):
    strict = {"customer_limit_days": 30, "refunded_percent": 50, "not_received_claims": 2, "supervised_risk": "medium"}
    looser = {"customer_limit_days": 29, "refunded_percent": 51, "not_received_claims": 3, "supervised_risk": "high"}
    both, boss = world.add_member("both", "admin", "staff"), world.add_member("boss", "admin", "supervisor")
    set_policy(member=both, **strict)
    for name, value in looser.items():
        for change in (value, "" if name == "supervised_risk" else None):
            with pytest.raises(Forbidden):
                set_policy(member=both, **{name: change})
    with pytest.raises(Forbidden):
        set_policy(member=boss, customer_limit_days=None)
    with pytest.raises(Invalid):
        set_policy(member=world.admin, customer_limit_days=366)
    assert set_policy(member=boss, refunded_percent=None).refunded_percent is None
    assert set_policy(member=world.admin, **looser).customer_limit_days == 29
