"""We pay 20 of 100 at Stripe. Whenever its plugin hears of that, the shop shows 20 and the desk counts 20."""

import pytest

from refunds.orders.write_back.models import WriteBack
from tests.refunds.connectors.woocommerce.site import LAMP, MUGS, POST


@pytest.fixture
def order(shop):
    return shop.order()


def is_in_step(shop, order, *amounts):
    assert shop.rows() == [f"{each / 100:.2f}" for each in amounts]
    assert (shop.paid(order), shop.counted(order), shop.kinds()) == (list(amounts), sum(amounts), [])
    assert shop.site.requests() == []
    return set(WriteBack.objects.values_list("standing", flat=True)) == {"recorded"}


def test_its_row_is_linked_and_one_private_note_names_the_items(shop, later):
    order = shop.order(items=[{**MUGS, "name": "Mug <b>"}, LAMP, POST])
    shop.site.arm(1001, "note_reply_lost")
    proposal = shop.told(order)
    later(hours=1)
    assert is_in_step(shop, order, 2000)
    (ours,) = [each for each in shop.record().notes if str(proposal.operation_id) in each.text]
    assert ("1 × Mug &lt;b&gt;" in ours.text, ours.is_for_customer, WriteBack.objects.get().due_at) == (
        True,
        False,
        None,
    )


def test_its_row_comes_before_stripes_reply(shop, order):
    shop.arm(order, "reset_after_commit")
    proposal = shop.refunded(order)
    assert (shop.operation(proposal).state, shop.rows()) == ("unknown", ["20.00"])
    shop.read_again(order)
    shop.run_due_work()
    assert is_in_step(shop, order, 2000)
    assert not shop.shop.exceptions.exists()


def test_its_row_comes_two_days_late(shop, order, later):
    shop.site.arm(1001, "plugin_event_late", 2 * 24 * 3600)
    proposal = shop.told(order)
    later(days=2)
    assert (shop.standing(proposal), shop.rows(), shop.kinds()) == ("awaited", [], [])
    shop.site.run_delayed()
    later(hours=1)
    assert is_in_step(shop, order, 2000)


def test_a_repeated_event_leaves_a_lock_that_drops_the_next_refunds(shop, order, later):
    shop.site.arm(1001, "plugin_event_repeated", 0)
    first, second = shop.told(order), shop.told(order, 500)
    later(days=3)
    assert (shop.rows(), shop.standing(second), shop.kinds()) == (["20.00"], "awaited", [])
    later(hours=2)
    assert (shop.standing(first), shop.standing(second), shop.kinds()) == ("recorded", "missing", ["shop_differs"])
    shop.site.refund_in_admin(1001, "5.00", reason=f"Refund Desk {second.operation_id}")
    later(hours=1)
    assert is_in_step(shop, order, 2000, 500)


@pytest.mark.parametrize("deleted", [0, 1])
def test_a_doubled_row_counts_once_and_is_a_task_until_either_is_deleted(shop, order, later, deleted):
    shop.site.arm(1001, "plugin_books_twice")
    proposal = shop.told(order)
    assert (shop.rows(), shop.standing(proposal), shop.counted(order)) == (["20.00", "20.00"], "doubled", 2000)
    assert shop.kinds() == ["shop_differs"]
    shop.site.delete_row(1001, shop.record().rows[deleted].id)
    later(minutes=1)
    assert is_in_step(shop, order, 2000)


def test_an_old_event_that_doubles_a_row_long_after_is_noticed(shop, order):
    shop.site.set_switches(events_carry_refunds=True)
    shop.site.arm(1001, "plugin_event_repeated", 3600)
    first, second = shop.told(order), shop.told(order, lines={"2": 1})
    shop.site.run_delayed()
    assert (shop.rows(), shop.counted(order)) == (["20.00", "34.00", "20.00"], 5400)
    shop.run_due_work()
    assert (shop.standing(first), shop.standing(second)) == ("doubled", "recorded")


def test_two_refunds_of_one_amount_each_get_their_own_row(shop, order):
    shop.told(order)
    shop.told(order, lines={"1": 2}, deduction={"amount": "20.00", "reason": "Used"})
    assert is_in_step(shop, order, 2000, 2000)


def test_when_a_refund_fails_the_plugin_deletes_a_colleagues_row_and_keeps_ours(shop, order):
    proposal = shop.told(order)
    shop.site.refund_in_admin(1001, "20.00", reason="Paid in cash")
    assert shop.counted(order) == 4000
    shop.sandbox.set_status(shop.operation(proposal).reference, "failed")
    shop.check(order)
    assert (shop.standing(proposal), shop.counted(order)) == ("stale", 2000)


@pytest.mark.parametrize("where", ["dashboard", "shop"])
def test_a_colleagues_refund_at_stripe_counts_once(shop, order, where):
    shop.site.set_switches(lock_seconds=0)
    if where == "shop":
        shop.site.refund_in_admin(1001, "34.00", {"id": 2, "quantity": 1, "refund_total": "34.00"}, pays=True)
    else:
        shop.sandbox.refund_elsewhere("ch_1001", 3400)
    assert shop.counted(order) == 3400
    shop.told(order)
    assert is_in_step(shop, order, 3400, 2000)
