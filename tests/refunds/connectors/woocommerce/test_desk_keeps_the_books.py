"""One payment and one row, whatever becomes of the post."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from threading import Barrier

import pytest
from django.db import connection

from approvals.manual import exception_desk, rulings
from ledger.books.counting.matching import count
from refunds.notices import events
from refunds.orders.write_back import recording
from refunds.orders.write_back.models import WriteBack
from tests.refunds.connectors.woocommerce.site import TERMINAL
from tests.support.console import text_of


@pytest.fixture
def order(shop):
    return shop.order(gateway=TERMINAL)


def rule(shop, order, verdict):
    ours, theirs = sorted(count(order).refunds, key=lambda each: each.operation is None)
    rulings.rule(
        member=shop.supervisor, order_id=order.id, verdict=verdict, refund=theirs.key, other=ours.key, reason="Asked."
    )
    shop.run_due_work()


def test_the_row_has_the_lines_their_taxes_and_the_restock_and_pays_nothing(shop, order, client_for):
    proposal = shop.told(order, lines={"1": 2}, shipping=True, reason="returned")
    (body,) = shop.site.requests()
    assert (body["api_refund"], body["amount"], "reason" in body) == (False, "46.00", False)
    record = shop.record()
    taken = [
        (each.id, each.quantity, str(each.total), {k: str(v) for k, v in each.taxes.items()})
        for each in record.rows[0].items
    ]
    assert taken == [(1, 2, "33.33", {1: "5.00", 2: "1.67"}), (3, 0, "5.00", {1: "1.00"})]
    assert (record.restocked, record.notes, shop.paid(order)) == ({1: 2}, [], [4600])
    assert (shop.counted(order), shop.kinds(), order.lines.get(ref="1").opening_quantity) == (4600, [], 0)
    page = text_of(client_for(shop.staff).get(f"/refunds/{proposal.id}/"))
    assert f"In WooCommerce Recorded The shop has it as refund #{record.rows[0].id}." in page


def test_a_deduction_comes_off_the_items_and_damaged_goods_stay_out_of_stock(shop, order):
    shop.told(order, lines={"1": 1, "2": 1}, deduction={"amount": "5.40", "reason": "Used"})
    (row,) = shop.record().rows
    assert (row.amount, [each.total + each.tax for each in row.items]) == (Decimal("48.60"), [18, Decimal("30.60")])
    assert (shop.record().restocked, shop.read_again(order).doubt) == ({}, "")


@pytest.mark.parametrize(
    ("fault", "posts"),
    [("row_reply_lost", 1), ("row_made_late", 1), ("row_request_lost", 2), ("row_deleted_on_error", 2)],
)
def test_after_a_fault_it_lists_and_waits_before_any_repeat(shop, order, later, fault, posts):
    shop.site.arm(1001, fault, 3600)
    proposal = shop.told(order, reason="returned")
    later(minutes=5)
    assert len(shop.site.requests()) == 1
    shop.site.run_delayed()
    later(minutes=5)
    assert [each["api_refund"] for each in shop.site.requests()] == [False] * posts
    assert (shop.rows(), shop.record().restocked, shop.paid(order)) == (["20.00"], {1: 1}, [2000])
    assert (shop.standing(proposal), shop.counted(order), shop.kinds()) == ("recorded", 2000, [])


def test_three_failed_posts_become_a_task_whose_steps_close_it(shop, order, later, client_for):
    for _ in range(4):
        shop.site.arm(1001, "row_deleted_on_error")
    proposal = shop.told(order)
    for _ in range(5):
        later(minutes=10)
    (task,) = shop.exceptions()
    steps, reason = (
        text_of(client_for(shop.staff).get(f"/exceptions/{task.id}/")),
        f"Refund Desk {proposal.operation_id}",
    )
    assert len(shop.site.requests()) == 3
    assert all(each in steps for each in ("1 × Mug", "$20.00", reason, "Refund manually"))
    shop.site.refund_in_admin(1001, "20.00", reason=reason)
    later(hours=1)
    assert (shop.standing(proposal), shop.counted(order), shop.kinds()) == ("recorded", 2000, [])


def test_a_row_that_lost_its_marker_goes_to_a_person_and_is_not_posted_again(shop, order, later):
    shop.site.arm(1001, "row_left_unmarked")
    proposal = shop.told(order)
    assert (shop.payment(order).paid_back_minor, shop.kinds()) == (2000, [])  # Its marker may yet be saved.
    later(minutes=30)
    assert (shop.rows(), shop.counted(order), shop.kinds()) == (["20.00"], 4000, ["made_elsewhere", "shop_differs"])
    rule(shop, order, "same")
    assert (shop.standing(proposal), shop.counted(order), shop.kinds()) == ("recorded", 2000, [])
    assert len(shop.site.requests()) == 1


def test_a_colleagues_row_of_the_same_amount_stops_the_post_until_it_is_ruled_another(shop, order, later):
    proposal = shop.refunded(order)
    shop.site.refund_in_admin(1001, "20.00")
    shop.run_due_work()
    assert (shop.standing(proposal), shop.site.requests()) == ("unsure", [])
    rule(shop, order, "different")
    later(minutes=1)
    assert (shop.rows(), shop.counted(order), shop.kinds()) == (["20.00", "20.00"], 4000, ["made_elsewhere"])


def test_an_earlier_refund_of_the_same_amount_is_not_taken_for_ours(shop, order):
    shop.site.refund_in_admin(1001, "20.00")
    shop.told(order)
    assert (shop.rows(), shop.counted(order), shop.kinds()) == (["20.00", "20.00"], 4000, [])


def test_workers_that_race_post_once(shop, order):
    shop.refunded(order)
    events.read_events()
    write_back, barrier = WriteBack.objects.get(), Barrier(4)

    def work(_):
        barrier.wait()
        try:
            recording.advance(write_back.id)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    assert (shop.rows(), len(shop.site.requests())) == (["20.00"], 1)


def test_a_desk_that_has_forgotten_its_post_finds_the_marker(shop, order):
    proposal = shop.told(order)
    WriteBack.objects.all().delete()
    WriteBack.objects.create(operation_id=proposal.operation_id)
    shop.run_due_work()
    assert (shop.standing(proposal), len(shop.site.requests())) == ("recorded", 1)


def test_a_row_that_someone_deletes_is_not_made_again_and_they_are_asked_once(shop, order, later):
    shop.told(order)
    shop.site.delete_row(1001, shop.record().rows[0].id)
    later(seconds=1)
    assert shop.counted(order) == 2000
    later(hours=1)
    exception_desk.acknowledge(exception_id=shop.exceptions("shop_differs")[0].id, member=shop.supervisor)
    later(hours=2)
    assert (shop.rows(), shop.kinds(), WriteBack.objects.get().due_at) == ([], [], None)


def test_a_refund_is_recorded_only_once_it_is_confirmed_and_a_task_follows_if_it_comes_back(shop, order, later):
    shop.arm(order, "pending")
    proposal = shop.told(order)
    (refund,) = shop.sandbox.refunds()
    assert shop.rows() == []
    shop.sandbox.set_status(refund.id, "succeeded")
    later(minutes=1)
    assert shop.rows() == ["20.00"]
    shop.sandbox.set_status(refund.id, "failed")
    shop.check(order)
    assert (shop.standing(proposal), shop.counted(order), shop.kinds()) == ("stale", 0, ["shop_differs", "still_owed"])
    shop.site.delete_row(1001, shop.record().rows[0].id)
    later(hours=1)
    assert (shop.standing(proposal), shop.kinds()) == ("absent", ["still_owed"])


@pytest.mark.parametrize(
    ("switches", "advice"), [({"front": "down"}, "server error"), ({"permission": "read"}, "read-only")]
)
def test_a_shop_that_cannot_be_written_to_changes_no_payment(shop, order, later, client_for, switches, advice):
    proposal = shop.refunded(order)
    shop.site.set_switches(**switches)
    shop.run_due_work()
    assert advice in text_of(client_for(shop.staff).get(f"/refunds/{proposal.id}/"))
    assert (shop.operation(proposal).state, shop.kinds()) == ("succeeded", [])
    later(hours=25)
    assert (shop.standing(proposal), shop.kinds()) == ("blocked", ["shop_differs"])
    shop.site.set_switches()
    later(hours=2)
    assert (shop.rows(), len(shop.sent(order)), shop.kinds()) == (["20.00"], 1, [])


@pytest.mark.parametrize("fault", ["reset_after_commit", "reset_before_commit"])
def test_a_shop_that_is_down_does_not_delay_settling_a_lost_reply(shop, order, later, fault):
    shop.arm(order, fault)
    proposal = shop.refunded(order)
    assert shop.operation(proposal).state == "unknown"
    shop.site.set_switches(front="down")
    later(seconds=30)
    assert (shop.operation(proposal).state, shop.paid(order), shop.rows()) == ("succeeded", [2000], [])
