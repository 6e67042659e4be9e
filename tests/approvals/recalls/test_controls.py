from datetime import timedelta

import pytest
from django.utils import timezone

from approvals import execution
from approvals.admin import restoring, revoking
from approvals.manual import hand_offs
from approvals.models import WAITING, Proposal
from approvals.recalls import controls, drafting
from ledger.models import Attempt
from ledger.settlement import payment_checks
from refunds.notices.overdue import overdue_in
from tests.approvals.recalls.scene import (
    approve,
    approve_twice,
    lamp_order,
    left_out,
    preview,
    released,
    standings,
    work,
)
from tests.support.money_scenes import card, gift_card, refused, together
from tests.support.world import SET_UP


def test_a_pause_binds_the_guard_at_once_with_no_history_and_no_read(world, monkeypatch):
    orders = [lamp_order(world) for _ in range(2)]
    recall, rows = released(world), Proposal.history.count()
    controls.pause(recall_id=recall.id, member=world.staff)
    with monkeypatch.context() as patch:
        patch.setattr(payment_checks, "check_and_read", None)
        assert world.execute(orders[0].proposals.get()) is None
        world.run_due_work()
    assert (Proposal.history.count(), world.sandbox.requests()) == (rows, [])
    assert not Proposal.objects.exclude(due_at=None).exists()
    assert world.paid(world.refunded(world.order()).order) == [10000]

    with refused("role_needed"):
        controls.resume(recall_id=recall.id, member=world.staff)
    controls.resume(recall_id=recall.id, member=world.supervisor)
    world.run_due_work()
    assert [world.paid(each) for each in orders] == [[2000], [2000]]


def test_no_send_is_admitted_once_a_pause_has_committed(world, monkeypatch):
    first, second = lamp_order(world), lamp_order(world)
    recall, read = released(world), payment_checks.check_and_read

    def pause():
        controls.pause(recall_id=recall.id, member=world.staff)
        return Attempt.objects.count()

    _, admitted = together(lambda: execution.execute(proposal_id=first.proposals.get().id), pause)
    assert Attempt.objects.count() == admitted

    controls.resume(recall_id=recall.id, member=world.supervisor)
    monkeypatch.setattr(payment_checks, "check_and_read", lambda *given, **more: (read(*given, **more), pause())[0])
    world.execute(second.proposals.get())
    assert world.sent(second) == []


def test_withdrawing_stops_what_is_unsent_and_only_a_half_sent_refund_goes_to_staff(world):
    paid, guarded, unsent = (lamp_order(world) for _ in range(3))
    half = lamp_order(world, payments=[card("pi_one", 1750), card("pi_two", 1750)])
    recall = released(world)
    world.execute(paid.proposals.get())
    world.execute(half.proposals.get(leg=0))
    controls.withdraw(recall_id=recall.id, member=world.supervisor)
    world.execute(guarded.proposals.get())
    world.run_due_work()
    assert (world.sent(guarded), world.sent(unsent), world.sent(half, 1)) == ([], [], [])
    assert standings(recall) == {"paid": 1, "left_out": 2, "before_a_person": 1}
    assert world.paid(world.refunded(unsent).order) == [2000]

    rest = Proposal.objects.get(status__in=WAITING)
    world.approve(rest)
    world.execute(rest)
    assert (world.paid(half, 0), world.paid(half, 1)) == ([1750], [250])


def test_refunds_whose_approval_runs_out_stay_out_of_the_queue_and_a_new_recall_pays_them(world, later):
    proposed, listed = lamp_order(world), lamp_order(world)
    recalls = released(world, numbers=[proposed.number]), approve_twice(world, preview(world, [listed.number]))
    for recall in recalls:
        controls.pause(recall_id=recall.id, member=world.staff)
    later(hours=13)
    assert [(work(each).state, standings(each)) for each in recalls] == [("lapsed", {"left_out": 1})] * 2
    assert not Proposal.objects.filter(status__in=WAITING).exists()
    assert sorted(each.path for each in overdue_in(world.shop)) == sorted(f"/recalls/{each.id}/" for each in recalls)
    for recall in recalls:
        approve_twice(world, work(drafting.draft_the_rest(recall_id=recall.id, member=world.supervisor)))
    world.run_due_work()
    assert (world.paid(proposed), world.paid(listed)) == ([2000], [2000])


def test_a_recall_ends_with_an_approvers_authority_and_with_a_restore(world):
    order = lamp_order(world)
    recall = released(world)
    revoking.void_unsent_approvals(world.staff, actor=SET_UP, reason="Voided", explanation="")
    world.run_due_work()
    assert (work(recall).state, order.proposals.get().status) == ("withdrawn", "withdrawn")

    recall = approve_twice(world, preview(world))
    restoring.stop_sending(actor=SET_UP)
    restoring.distrust(actor=SET_UP)
    assert (left_out(work(recall)), world.sandbox.requests()) == ({order.number: "stopped"}, [])


def test_a_pause_holds_a_hand_off_and_a_try_that_was_turned_away(world, later):
    by_hand, retried = lamp_order(world, payments=[gift_card(3500)]), lamp_order(world)
    recall = released(world)
    world.arm(retried, "rate_limited")
    assert [world.execute(each.proposals.get()).state for each in (by_hand, retried)] == ["reserved"] * 2
    controls.pause(recall_id=recall.id, member=world.staff)
    with refused("not_claimed"):
        execution.claim_hand_off(proposal_id=by_hand.proposals.get().id, member=world.staff)
    later(minutes=5)
    assert len(world.sent(retried)) == 1
    controls.resume(recall_id=recall.id, member=world.supervisor)
    later(minutes=1)
    assert world.paid(retried) == [2000]


def test_an_edited_refund_stays_on_the_recalls_page_and_is_approved_by_itself(world):
    order = lamp_order(world, 2)
    recall = released(world)
    edited = world.propose(order, by=world.staff, supersedes=order.proposals.get().id)
    controls.withdraw(recall_id=recall.id, member=world.supervisor)
    assert standings(work(recall)) == {"before_a_person": 1}
    world.approve(edited, by=world.staff2)
    world.execute(edited)
    assert (world.paid(order), standings(recall)) == ([2000], {"paid": 1})


def test_one_approval_that_outlasts_the_other_sends_nothing(world, later, time_machine):
    order = lamp_order(world)
    recall = preview(world)
    approve(recall, world.staff, signed_in_at=timezone.now())
    later(hours=6)
    approve(recall, world.staff2, signed_in_at=timezone.now())
    work(recall)
    time_machine.shift(timedelta(hours=7))  # The workers were down, and the backlog is first to wake.
    world.execute(order.proposals.get())
    assert (world.sent(order), work(recall).state, standings(recall)) == ([], "lapsed", {"left_out": 1})


@pytest.mark.parametrize(("reason", "tasks"), [("damaged", 1), ("cancelled", 1), ("late_delivery", 0)])
def test_recalled_goods_that_have_not_shipped_are_stopped(world, reason, tasks):
    order = lamp_order(world, status="unshipped", delivered_at=None)
    recall = released(world, reason=reason)
    world.run_due_work()
    assert (recall.unshipped_count, world.paid(order)) == (tasks, [2000])
    assert [each.facts["quantities"] for each in world.exceptions("stop_shipment")] == [{"a": 1}] * tasks


def test_the_robot_takes_nothing_of_a_paused_or_withdrawn_recall(world):
    orders = [lamp_order(world, payments=[gift_card(3500)]) for _ in range(2)]
    recall = released(world)
    world.run_due_work()
    first, second = (
        execution.claim_hand_off(proposal_id=each.proposals.get().id, member=world.staff, for_robot=True)
        for each in orders
    )

    def take(operation):
        return hand_offs.take_for_robot(shop=world.shop, operation_id=operation.id, actor=SET_UP)

    controls.pause(recall_id=work(recall).id, member=world.staff)
    assert work(recall).state == "paused"
    with refused("not_claimed"):
        take(first)
    controls.resume(recall_id=recall.id, member=world.supervisor)
    assert take(first).robot_took_at
    controls.withdraw(recall_id=recall.id, member=world.supervisor)
    with refused("not_claimed"):
        take(second)
