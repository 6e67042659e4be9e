import pytest
from django.utils import timezone

from approvals.admin import membership
from approvals.decisions import deciding
from approvals.models import Approval, Proposal
from approvals.recalls import releasing, working
from ledger.accounts import caps
from ledger.settlement import lookups
from refunds.notices.models import Receipt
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
from tests.refunds.compliance.audit.scenes import command, problems
from tests.support.money_scenes import card, gift_card, refused, tamper, together
from tests.support.world import SET_UP


def test_two_people_approve_and_each_order_is_paid_once_with_a_receipt_and_evidence(world, tmp_path):
    one, two, unchosen = lamp_order(world), lamp_order(world, 2), world.order()
    recall = preview(world)
    assert approve(recall, world.staff) == "It needs a second person’s approval."
    world.run_due_work()
    assert not Proposal.objects.exists()

    assert approve(recall, world.staff2) == ""
    assert standings(work(recall)) == {"waiting": 2}
    world.run_due_work()

    assert [world.paid(each) for each in (one, two, unchosen)] == [[2000], [4000], []]
    assert (work(recall).state, standings(recall), Receipt.objects.count()) == ("done", {"paid": 2}, 2)
    assert problems() == set()
    command("export_evidence", path := tmp_path / "e.jsonl", "--refund", one.proposals.get().id, "--shop", world.slug)
    (refund,) = command("verify_evidence", path)["refunds"]
    assert refund["approvers"] == [world.staff.user_id, world.staff2.user_id]


def test_a_whole_order_goes_back_to_each_payment_and_the_caps_hold(world):
    caps.set_caps(world.stripe, count_per_day=1, per_refund_minor={}, per_day_minor={}, actor=SET_UP)
    split = lamp_order(world, payments=[card("pi_split", 3000), gift_card(500)])
    recall = released(world, is_whole_order=True, reason="cancelled")
    world.run_due_work()
    assert (world.paid(split), standings(recall)) == ([3000], {"before_a_person": 1})
    over = lamp_order(world)
    released(world, numbers=[over.number])
    world.run_due_work()
    assert world.sent(over) == []


def test_the_rules_of_a_single_approval_hold_for_the_list(world):
    world.set_policy(limits={"USD": {"staff_minor": 2500, "fresh_sign_in_minor": 5000}})
    lamp_order(world), lamp_order(world, 2)
    recall, fresh = preview(world), {"signed_in_at": timezone.now()}
    for code, member, options in [
        ("own_proposal", world.supervisor, fresh),
        ("role_needed", world.finance, fresh),
        ("fresh_sign_in_needed", world.staff, {}),
        ("stale_recall", world.staff, {**fresh, "shown_digest": "0" * 64}),
    ]:
        with refused(code):
            approve(recall, member, **options)
    approve(recall, world.staff, **fresh)
    for code, member in [("already_approved", world.staff), ("supervisor_needed", world.staff2)]:
        with refused(code):
            approve(recall, member, **fresh)
    assert approve(recall, world.supervisor2, **fresh) == ""


def test_in_solo_mode_a_fresh_sign_in_stands_for_two(world):
    for member in (world.staff, world.staff2, world.supervisor2, world.finance, world.admin):
        membership.enrol(shop=world.shop, user=member.user, roles=[], actor=SET_UP)
    world.set_policy(solo_mode=True)
    order = lamp_order(world)
    recall = preview(world)
    with refused("fresh_sign_in_needed"):
        approve(recall, world.supervisor)
    approve(recall, world.supervisor, signed_in_at=timezone.now())
    world.run_due_work()
    assert world.paid(order) == [2000]


def test_whatever_changed_after_the_preview_is_left_out(world):
    same, repriced, elsewhere, asked = (lamp_order(world, 2) for _ in range(4))
    recall = approve_twice(world, preview(world))
    lamp_order(world, 3, number=repriced.number)
    world.sandbox.refund_elsewhere(world.payment(elsewhere).reference, 100)
    lookups.read_payment(world.payment(elsewhere))
    world.propose(asked)
    world.run_due_work()
    assert left_out(recall) == {
        repriced.number: "changed",
        elsewhere.number: "needs_a_look",
        asked.number: "open_proposal",
    }
    assert [world.paid(each) for each in (same, repriced, elsewhere, asked)] == [[4000], [], [100], []]


@pytest.mark.parametrize("forgery", ["row", "approval", "state"])
def test_the_database_alone_cannot_add_a_refund_or_an_approval(world, forgery):
    listed, added = lamp_order(world), lamp_order(world)
    recall, other = preview(world, [listed.number]), preview(world, [added.number])
    if forgery == "row":
        approve_twice(world, recall)
        tamper("UPDATE approvals_recallorder SET recall_id = %s WHERE recall_id = %s", recall.id, other.id)
    elif forgery == "approval":
        approve(other, world.staff)
        tamper("UPDATE approvals_recallapproval SET recall_id = %s, list_digest = %s", recall.id, recall.list_digest)
        assert approve(recall, world.staff2) == "It needs a second person’s approval."
    else:
        tamper("UPDATE approvals_recall SET state = 'running' WHERE id = %s", recall.id)
        with refused("record_not_verified"):
            work(recall)
        tamper("UPDATE approvals_recall SET due_at = NULL")
    world.run_due_work()
    assert (Approval.objects.count(), world.sandbox.requests()) == (0, [])


def test_a_worker_that_is_cut_off_or_doubled_proposes_each_refund_once(world, monkeypatch):
    orders = [lamp_order(world) for _ in range(3)]
    recall, save_rows, batches = approve_twice(world, preview(world)), releasing.save_rows, []

    def cut_off_in_the_second_batch(rows):
        batches.append(rows)
        if len(batches) == 2:
            raise SystemExit
        save_rows(rows)

    monkeypatch.setattr(releasing, "BATCH", 1)
    monkeypatch.setattr(releasing, "save_rows", cut_off_in_the_second_batch)
    with pytest.raises(SystemExit):
        work(recall)
    assert Proposal.objects.count() == 1
    together(*[lambda: working.work_on(recall.id)] * 2)
    work(recall)
    # A row that is put back does not bring a withdrawn refund back with it.
    deciding.withdraw(shop=world.shop, proposal_id=orders[2].proposals.get().id, actor=world.staff.actor)
    tamper("UPDATE approvals_recallorder SET state = 'listed'")
    work(recall)
    world.run_due_work()
    assert [world.paid(each) for each in orders] == [[2000], [2000], []]


def test_a_customer_who_writes_in_later_gets_the_recalls_refund(world):
    order = lamp_order(world, 2)
    released(world, is_whole_order=True)
    ours = order.proposals.get()
    for asked in [{}, {"lines": {"a": 2, "b": 1}, "shipping": True}, {"by": world.staff}, {"amount": 5500}]:
        answer = world.try_proposing(order, **asked)
        assert (answer.proposal, answer.replayed) == (ours, True)
    world.run_due_work()
    with refused("already_refunded"):
        world.propose(order)
    assert world.paid(order) == [5500]


def test_a_customer_who_writes_in_at_that_very_moment_gets_one_refund(world):
    for _ in range(2):
        order = lamp_order(world)
        recall = approve_twice(world, preview(world, [order.number]))
        asked, _ = together(lambda: world.try_proposing(order), lambda: working.work_on(recall.id))  # noqa: B023
        work(recall)
        assert asked.proposal == order.proposals.get()
        if not asked.replayed:
            world.approve(asked.proposal)
            world.execute(asked.proposal)
        world.run_due_work()
        assert world.paid(order) == [2000]
