"""Whatever holds a lock, the switch answers, and once it is off nothing is admitted."""

from datetime import timedelta
from io import StringIO
from threading import Barrier, Event

import pytest
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from approvals import execution
from approvals.admin import controls, restoring
from ledger import sending, tasks
from ledger.accounts import caps, switch
from ledger.books import locking
from ledger.core.actors import WORKER
from ledger.db import locks
from ledger.models import Account, Operation
from ledger.settlement import webhooks
from tests.support.money_scenes import gift_card, refused, together
from tests.support.waiting import wait_for
from tests.support.world import SET_UP, WEBHOOK_SECRET


def waiting_for_locks():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_locks WHERE NOT granted AND pid = ANY("
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database())"
        )
        return cursor.fetchone()[0]


def while_holding(lock, *actions):
    """Run the actions together while another connection has the lock. It is let go once the last in the list ends."""
    is_held, is_done = Barrier(len(actions) + 1), Event()

    def hold():
        with transaction.atomic():
            connection.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            lock()
            is_held.wait(30)
            assert is_done.wait(30), "The last action waited for the lock."

    def run(action):
        is_held.wait(30)
        try:
            return action()
        finally:
            if action is actions[-1]:
                is_done.set()

    return together(hold, *[lambda action=action: run(action) for action in actions])[1:]


@pytest.fixture
def patient_guards(monkeypatch):
    monkeypatch.setattr(locks, "BRIEF_WAIT", "60s")


@pytest.fixture
def hasty_guards(monkeypatch):
    monkeypatch.setattr(locks, "BRIEF_WAIT", "20ms")


def trip(world):
    with transaction.atomic():
        switch.trip(shop_id=world.shop.id, actor=WORKER, reason="Paid twice")


def turn_off(world):
    controls.turn_off(member=world.supervisor, reason="Odd totals")


def test_guards_that_queue_on_the_caps_admit_nothing_after_a_trip(world, patient_guards):
    caps.set_pilot_caps(world.stripe, actor=SET_UP)
    proposals = [world.approved(world.order(), 500) for _ in range(5)]

    def trip_once_all_are_queued():
        wait_for(lambda: waiting_for_locks() == 5)
        trip(world)

    guards = [lambda proposal=proposal: world.execute(proposal) for proposal in proposals]
    while_holding(lambda: locking.lock_caps(world.stripe.id), *guards, trip_once_all_are_queued)
    assert (world.sandbox.requests(), Operation.objects.count()) == ([], 0)
    assert all("switched off" in world.reload(each).explanation for each in proposals)


@pytest.mark.parametrize("stop", [trip, turn_off])
def test_a_stop_commits_only_after_a_guard_that_has_read_the_switch(world, monkeypatch, stop):
    proposal, inside, begin = world.approved(world.order()), Event(), sending.begin_attempt

    def slow_begin(*args, **kwargs):
        inside.set()
        wait_for(waiting_for_locks, seconds=20)
        return begin(*args, **kwargs)

    def admitted_before_the_stop():
        assert inside.wait(30)
        stop(world)
        return Operation.objects.count()

    monkeypatch.setattr(sending, "begin_attempt", slow_begin)
    assert together(lambda: world.execute(proposal), admitted_before_the_stop)[1] == 1


def test_a_trip_does_not_give_up_on_a_guard_that_is_slow_inside_the_gate(world, hasty_guards):
    def trip_as_a_look_up_would():
        with locks.waiting_briefly():
            trip(world)

    def outlast_its_patience():
        wait_for(waiting_for_locks, seconds=20)
        connection.cursor().execute("SELECT pg_sleep(0.2)")

    def a_slow_guard():
        locks.pass_send_gate()
        connection.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 0")

    while_holding(a_slow_guard, trip_as_a_look_up_would, outlast_its_patience)
    assert not switch.is_on(world.shop.id)


def test_the_switch_is_off_and_answers_while_after_restore_waits_for_an_order(world):
    order = world.order()
    world.approved(order)

    def turn_both_off():
        wait_for(waiting_for_locks, seconds=20)
        was_on = switch.is_on(world.shop.id)
        turn_off(world)
        call_command("switch", "off", "--reason", "To be sure", stdout=StringIO())
        return was_on

    def after_restore():
        call_command("after_restore", stdout=StringIO(), stderr=StringIO())

    assert while_holding(lambda: locking.lock_order(order.id), after_restore, turn_both_off)[1] is False
    assert timezone.now() < switch.held_until() < switch.UNTIL_AFTER_RESTORE


def test_refunds_stay_off_if_after_restore_is_cut_off(world, monkeypatch):
    proposal = world.approved(world.order())
    monkeypatch.setattr(restoring, "refresh_flags", lambda records: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        call_command("after_restore")
    world.execute(proposal)
    assert world.sandbox.requests() == []
    with refused("held_after_restore"):
        switch.turn_on(shop_id=None, actor=SET_UP)


def test_the_switch_and_other_refunds_do_not_wait_for_a_guard_that_waits_for_its_order(world, patient_guards):
    caps.set_pilot_caps(world.stripe, actor=SET_UP)
    locked, other = world.order(), world.order()
    stuck, free = world.approved(locked, 500), world.approved(other, 700)

    def pay_the_other_and_turn_off():
        wait_for(waiting_for_locks)
        world.execute(free)
        turn_off(world)

    while_holding(lambda: locking.lock_order(locked.id), lambda: world.execute(stuck), pay_the_other_and_turn_off)
    assert (world.sent(locked), world.paid(other), switch.is_on(world.shop.id)) == ([], [700], False)


def test_a_guard_that_stalls_inside_the_gate_loses_its_admission(world, monkeypatch):
    order = world.order()
    proposal, inside, is_off, begin = world.approved(order), Event(), Event(), sending.begin_attempt

    def stall(*args, **kwargs):
        inside.set()
        assert is_off.wait(10), "The switch waited for the stalled guard."
        return begin(*args, **kwargs)

    def execute():
        with pytest.raises(DatabaseError):
            world.execute(proposal)

    def turn_off_meanwhile():
        assert inside.wait(30)
        turn_off(world)
        is_off.set()

    monkeypatch.setattr(locks, "_STALL_IN_THE_GATE", "500ms")
    monkeypatch.setattr(sending, "begin_attempt", stall)
    together(execute, turn_off_meanwhile)
    assert (world.sent(order), world.operation(proposal)) == ([], None)


@pytest.mark.parametrize("fault", [None, "reset_before_commit"])
def test_a_refund_whose_order_is_locked_is_left_to_the_sweep(world, later, hasty_guards, fault):
    order = world.order()
    proposal = world.approved(order)
    if fault:
        world.arm(order, fault)
        world.execute(proposal)

    def lock_it_all():
        locking.lock_order(order.id)
        list(order.proposals.select_for_update(of=["self"])), list(order.operations.select_for_update())

    while_holding(lock_it_all, lambda: world.execute(proposal))
    assert world.paid(order) == []
    later(minutes=2)
    assert world.paid(order) == [10000]


def test_a_notification_about_a_locked_order_keeps_no_thread_waiting(world, later, hasty_guards):
    order = world.order()
    world.sandbox.refund_elsewhere(world.payment(order).reference, 300)
    body, signature = world.sandbox.signed(world.sandbox.events()[0], WEBHOOK_SECRET)
    [webhook] = webhooks.store_webhook(world.stripe, body=body, headers={"Stripe-Signature": signature})

    def read_the_news():
        tasks.apply_webhook(webhook.id)
        tasks.read_account(world.stripe.id)

    while_holding(lambda: locking.lock_order(order.id), read_the_news)
    later(minutes=1)
    assert world.payment(order).elsewhere_minor == 300


def test_a_deep_pass_that_meets_a_locked_order_is_made_again(world, hasty_guards):
    order = world.order()
    operation = world.operation(world.refunded(order))
    world.sandbox.backdate_refund(operation.reference, int((timezone.now() - timedelta(days=9)).timestamp()))
    world.sandbox.set_status(operation.reference, "failed")
    Account.objects.update(deep_passed_at=timezone.now() - timedelta(hours=7))

    while_holding(lambda: locking.lock_order(order.id), lambda: tasks.read_account(world.stripe.id))
    tasks.read_account(world.stripe.id)
    assert Operation.objects.get().state == "returned"


def test_whoever_claims_a_hand_off_on_a_locked_order_is_told_to_try_again(world, hasty_guards):
    order = world.order(payments=[gift_card(10000)])
    proposal = world.refunded(order)

    def claim():
        with refused("busy"):
            execution.claim_hand_off(proposal_id=proposal.id, member=world.staff)
        with connection.cursor() as cursor:
            cursor.execute("SHOW lock_timeout")
            return cursor.fetchone()[0]

    assert while_holding(lambda: locking.lock_order(order.id), claim) != ["20ms"]
    assert execution.claim_hand_off(proposal_id=proposal.id, member=world.staff).state == "sending"
