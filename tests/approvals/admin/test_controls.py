import json
from datetime import datetime, timedelta
from io import StringIO
from zoneinfo import ZoneInfo

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from approvals import execution
from approvals.admin import controls
from approvals.guard import preflight
from ledger.accounts import caps, configuring, switch
from ledger.db import history
from ledger.db.rate_limits import take_slot
from ledger.models import Caps
from tests.support.money_scenes import deliver_all, refused, together
from tests.support.world import SET_UP, World


def command(*arguments):
    out = StringIO()
    call_command("switch", *arguments, "--json", stdout=out)
    return json.loads(out.getvalue())


def test_the_switch_holds_sends_while_everything_else_goes_on(world, later):
    held, in_flight = world.order(), world.order()
    world.arm(in_flight, "pending")
    pending = world.refunded(in_flight)
    controls.turn_off(member=world.supervisor, reason="Odd totals")
    world.refunded(held, 2500)
    later(minutes=5)
    assert list(switch.in_flight(world.shop.id)) == [pending.operation_or_none]
    world.sandbox.set_status(pending.operation_or_none.reference, "succeeded")
    deliver_all(world)
    assert (world.sent(held), world.operation(pending).state) == ([], "succeeded")
    assert controls.backlog(world.shop.id) == controls.Backlog(1, {"USD": 2500})
    controls.turn_on(member=world.admin)
    world.run_due_work()
    assert world.paid(held) == [2500]


def test_who_may_work_the_switch(world):
    for action, code in [
        (lambda: controls.turn_off(member=world.staff, reason="x"), "role_needed"),
        (lambda: controls.turn_off(member=world.supervisor, reason=" "), "reason_required"),
        (lambda: controls.turn_off(member=world.admin, reason="x", everywhere=True), "role_needed"),
        (lambda: controls.turn_on(member=world.supervisor), "role_needed"),
    ]:
        with refused(code):
            action()
    assert switch.is_on(world.shop.id)


def test_the_guard_reads_the_switch_itself(world, monkeypatch):
    order = world.order()
    proposal, read = world.approved(order), preflight._read

    def read_then_stop(proposal):
        controls.turn_off(member=world.admin, reason="Stop")
        return read(proposal)

    monkeypatch.setattr(preflight, "_read", read_then_stop)
    assert (world.execute(proposal), world.sent(order)) == (None, [])


def test_the_command_works_one_shop_or_the_installation(world, sandbox):
    other = World(sandbox, "other")
    assert command("off", "--reason", "Audit", "--shop", "other")["on"] is False
    assert (switch.is_on(world.shop.id), switch.is_on(other.shop.id)) == (True, False)
    assert command("off", "--reason", "Outage")["on"] is False
    order = world.order()
    world.refunded(order)
    assert world.sent(order) == []
    assert command("status", "--shop", "shop")["on"] is False
    assert command("on")["going"] == {"count": 1, "total_minor": {"USD": 10000}}
    assert (switch.is_on(world.shop.id), switch.is_on(other.shop.id)) == (True, False)
    for arguments in (["off"], ["status", "--shop", "nope"]):
        with pytest.raises(CommandError):
            command(*arguments)


def test_with_one_shop_the_command_tells_and_undoes_the_whole_truth(world):
    controls.turn_off(member=world.supervisor, reason="Odd totals")
    assert command("status")["on"] is False
    assert command("on")["on"] is True
    assert switch.is_on(world.shop.id)


def test_a_burst_of_unknown_outcomes_turns_the_switch_off(world):
    history.change(world.shop, actor=SET_UP, reason="Set up", unknown_burst_limit=3)
    for _ in range(3):
        assert switch.is_on(world.shop.id)
        order = world.order()
        world.arm(order, "reset_before_commit")
        world.refunded(order)
    assert not switch.is_on(world.shop.id)


def test_a_new_live_account_starts_under_the_pilot_caps(world):
    live = configuring.add_account(
        shop=world.shop, name="live", processor="stripe", key="sk_live_x", base_url="https://127.0.0.1", actor=SET_UP
    )
    assert (Caps.objects.get().account, live.caps.per_refund_minor, live.caps.count_per_day) == (
        live,
        {"USD": 2500},
        10,
    )


def test_pilot_caps_hand_off_the_large_and_send_exactly_ten(world, later):
    caps.set_pilot_caps(world.stripe, actor=SET_UP)
    large, foreign = world.refunded(world.order(), 2501), world.refunded(world.order(100, "EUR"))
    assert (large.operation_or_none.is_hand_off, foreign.operation_or_none.is_hand_off) == (True, True)
    proposals = [world.approved(world.order(), 500) for _ in range(11)]
    together(*[lambda proposal=proposal: world.execute(proposal) for proposal in proposals])
    assert [refund.amount for refund in world.sandbox.refunds()] == [500] * 10
    controls.turn_off(member=world.supervisor, reason="Pilot over")
    controls.set_caps(
        member=world.admin, account=world.stripe, count_per_day=None, per_refund_minor={}, per_day_minor={}
    )
    later(minutes=5)
    with refused("not_claimed"):
        execution.claim_hand_off(proposal_id=large.id, member=world.staff)
    assert len(world.sandbox.requests()) == 10


def test_the_day_turns_at_the_shops_midnight_and_counts_what_is_in_flight(world, time_machine):
    history.change(world.shop, actor=SET_UP, reason="Set up", time_zone="Asia/Kolkata")
    caps.set_caps(world.stripe, count_per_day=None, per_refund_minor={}, per_day_minor={"INR": 1000000}, actor=SET_UP)
    start, proposals = datetime(timezone.now().year + 1, 11, 3, 23, 50, tzinfo=ZoneInfo("Asia/Kolkata")), []
    for minutes, amount in [(0, 900000), (20, 900000), (350, 200000)]:
        time_machine.move_to((start + timedelta(minutes=minutes)).timestamp())
        order = world.order(amount, "INR")
        world.arm(order, "pending")
        proposals.append(world.refunded(order))
    assert [refund.amount for refund in world.sandbox.refunds()] == [900000, 900000]
    assert "₹1,000.00" in proposals[2].explanation


def test_a_resend_does_not_count_against_the_caps_again(world, later):
    caps.set_caps(world.stripe, count_per_day=1, per_refund_minor={}, per_day_minor={}, actor=SET_UP)
    order = world.order()
    world.arm(order, "reset_before_commit")
    world.refunded(order)
    caps.set_caps(world.stripe, count_per_day=0, per_refund_minor={"USD": 1}, per_day_minor={}, actor=SET_UP)
    later(minutes=1)
    assert world.paid(order) == [10000]


def test_the_rate_limiter_hands_out_each_slot_once(database):
    waits = together(*[lambda: take_slot("test", interval=timedelta(hours=1), depth=3)] * 6)
    assert sorted(round(wait / timedelta(hours=1)) for wait in waits if wait is not None) == [0, 1, 2]


def test_with_no_slot_nothing_is_asked_or_sent(world):
    order = world.order()
    proposal = world.approved(order)
    history.change(world.stripe, actor=SET_UP, reason="Set up", requests_per_second=1)
    take_slot(f"account:{world.stripe.id}:first", interval=timedelta(hours=1), depth=1)
    world.sandbox.set_limits(None)
    assert (world.execute(proposal), world.sandbox.traffic().total) == (None, 0)
    assert "waiting its turn" in world.reload(proposal).explanation
