"""The order in which waiting refunds go, judged by the order in which they reach the processor."""

import time
from contextlib import ExitStack
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals import backlog, tasks
from approvals.admin import controls
from approvals.models import Proposal, Status
from ledger.accounts import bulkhead, switch
from refunds.notices import tasks as notices
from refunds.notices.alert_message import lines_for
from refunds.sandbox.client import Fault
from tests.approvals.recalls.scene import lamp_order, released
from tests.support.world import SET_UP, World


def approve_some(world, count):
    orders = [world.order() for _ in range(count)]
    return orders, [world.approved(order) for order in orders]


def arrivals(world, orders):
    places = {world.payment(order).reference: place for place, order in enumerate(orders)}
    return [places[request.payment] for request in world.sandbox.requests()]


def test_a_backlog_goes_as_it_was_approved_however_it_fell_due(world):
    orders, proposals = approve_some(world, 3)
    for minutes, proposal in enumerate(proposals):
        Proposal.objects.filter(pk=proposal.pk).update(due_at=timezone.now() - timedelta(minutes=minutes))
    assert list(tasks.due()) == [(backlog.TASK, world.stripe.id)]
    backlog.work_through(world.stripe.id)
    assert arrivals(world, orders) == [0, 1, 2]
    assert not list(tasks.due())


def test_a_refund_that_met_a_429_goes_before_those_that_fell_due_meanwhile(world, time_machine):
    orders, proposals = approve_some(world, 3)
    world.arm(orders[2], Fault.RATE_LIMITED)
    world.execute(proposals[2])
    Proposal.objects.filter(due_at__isnull=False).update(due_at=timezone.now())
    time_machine.move_to(timezone.now() + timedelta(minutes=1))
    backlog.work_through(world.stripe.id)
    assert arrivals(world, orders) == [2, 2, 0, 1]
    assert [world.paid(order) for order in orders] == [[10000]] * 3


def test_a_task_that_waited_in_a_pile_joins_the_backlog_and_a_fresh_one_is_paid_at_once(world):
    orders, (piled, fresh) = approve_some(world, 2)
    with CaptureQueriesContext(connection) as queries:
        tasks.execute(str(piled.id), int(time.time()) - 60)
    assert len(queries) == 1
    tasks.execute(str(fresh.id), int(time.time()))
    assert arrivals(world, orders) == [1]
    world.run_due_work()
    assert arrivals(world, orders) == [1, 0]


@pytest.mark.parametrize("scope", ["shop", "installation"])
def test_a_recall_costs_nothing_while_the_switch_is_off_and_goes_on_with_it(world, scope):
    order, shop_id = lamp_order(world), world.shop.id if scope == "shop" else None
    released(world)
    switch.turn_off(shop_id=shop_id, actor=SET_UP, reason="A look")
    assert not list(tasks.due())
    switch.turn_on(shop_id=shop_id, actor=SET_UP)
    world.run_due_work()
    assert world.paid(order) == [2000]


def test_one_shops_backlog_is_no_other_shops(world, sandbox):
    other = World(sandbox, slug="other")
    (ours,), (theirs,) = approve_some(world, 1)[0], approve_some(other, 1)[0]
    Proposal.objects.update(due_at=timezone.now())
    assert sorted(account_id for _, account_id in tasks.due()) == [world.stripe.id, other.stripe.id]
    backlog.work_through(other.stripe.id)
    assert (world.paid(ours), other.paid(theirs)) == ([], [10000])


def test_backlogs_that_compete_for_threads_end_up_with_as_many_each(monkeypatch):
    monkeypatch.setattr(bulkhead, "_crowded_out_at", {})
    held = {-1: [], -2: []}

    def ask(account_id):
        place = ExitStack()
        if place.enter_context(bulkhead.place_in_the_backlog_of(account_id)):
            held[account_id].append(place)

    for account_id in [-1] * 50 + [-2] * 50:
        ask(account_id)
    assert (len(held[-1]), len(held[-2])) == (32, 4)
    for _ in range(20):  # The larger finishes a refund, and is the first to ask again.
        held[-1].pop().close()
        ask(-1)
        ask(-2)
    counts = len(held[-1]), len(held[-2])
    for place in held[-1] + held[-2]:
        place.close()
    assert counts == (pytest.approx(18, abs=1), pytest.approx(18, abs=1))


def test_refunds_that_a_cap_holds_cost_no_request_and_supervisors_hear_before_their_approvals_lapse(world, later):
    controls.set_caps(member=world.admin, account=world.stripe, count_per_day=0, per_refund_minor={}, per_day_minor={})
    _, proposals = approve_some(world, 2)
    world.sandbox.set_limits(None)

    def alerts_after(period):
        later(seconds=period.total_seconds())
        notices.find_overdue()
        return list(world.shop.alerts.filter(subject_id__startswith="lapsing"))

    assert not alerts_after(timedelta(hours=5))
    alerts = alerts_after(timedelta(hours=2))
    assert [line.text for line in lines_for(world.shop, alerts)] == [
        "2 approved refunds are still unsent, and their approvals will soon lapse"
    ]
    assert len(alerts_after(timedelta(hours=12))) == 1
    assert {world.reload(each).status for each in proposals} == {Status.AWAITING_APPROVAL}
    assert world.sandbox.traffic().total == 0
