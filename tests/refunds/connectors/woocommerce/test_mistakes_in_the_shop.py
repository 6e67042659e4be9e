"""What staff delete or mistype in the shop hides no refund, and one shop's ids name nobody in another."""

import pytest

from approvals import execution
from approvals.manual import hand_offs
from ledger.processors.shop_books import marker
from refunds.connectors.woocommerce.rows import references_of
from tests.refunds.connectors.woocommerce.site import TERMINAL
from tests.support.console import text_of
from tests.support.world import World


def paid_by_hand(shop, order, amount):
    proposal = shop.refunded(order, amount)
    execution.claim_hand_off(proposal_id=proposal.id, member=shop.staff)
    paid = {"reference": "transfer-1", "amount_minor": amount, "currency": "USD"}
    hand_offs.confirm(operation_id=proposal.operation_id, member=shop.staff, **paid)
    return proposal


@pytest.fixture
def counted(shop, later):
    """Once the desk has read the shop, and acted on that."""

    def read(order):
        later(seconds=1)
        shop.read_again(order)
        later(minutes=2)
        return shop.counted(order)

    return read


@pytest.fixture
def steps(shop, client_for):
    return lambda: text_of(client_for(shop.staff).get(f"/exceptions/{shop.exceptions('shop_differs')[0].id}/"))


def test_a_deleted_row_hides_no_later_refund_of_a_manual_payment(shop, later):
    proposal = paid_by_hand(shop, order := shop.order(gateway="bacs"), 5000)
    row = shop.site.refund_in_admin(1001, "50.00")
    later(minutes=1)
    assert (shop.counted(order), shop.standing(proposal)) == (5000, "recorded")
    shop.site.delete_row(1001, row.id)
    shop.site.refund_in_admin(1001, "30.00")
    later(minutes=1)
    assert shop.counted(order) == 8000
    later(minutes=1)
    assert shop.standing(proposal) == "missing"


def test_a_hand_off_that_is_mistyped_mended_and_doubled_counts_once(shop, counted, steps, client_for):
    proposal = paid_by_hand(shop, order := shop.order(gateway="bacs"), 3000)
    reason = marker(proposal.operation_id)
    assert counted(order) == 3000
    assert f"give “{reason}” as the reason" in text_of(client_for(shop.staff).get(f"/refunds/{proposal.id}/"))
    row = shop.site.refund_in_admin(1001, "3.00", reason=reason)
    assert (counted(order), shop.standing(proposal), shop.kinds()) == (3000, "wrong", ["shop_differs"])
    assert f"$30.00, and give this as the reason: {reason}" in steps()
    shop.site.delete_row(1001, row.id)
    shop.site.refund_in_admin(1001, "30.00", reason=reason)
    assert (counted(order), shop.standing(proposal), shop.kinds()) == (3000, "recorded", [])
    shop.site.refund_in_admin(1001, "30.00", reason=reason)
    assert (counted(order), shop.standing(proposal), shop.kinds()) == (3000, "doubled", ["shop_differs"])


def test_a_hand_offs_row_that_is_made_again_counts_once_and_hides_no_later_refund(shop, counted):
    proposal = paid_by_hand(shop, order := shop.order(gateway="bacs"), 3000)
    row = shop.site.refund_in_admin(1001, "30.00")
    assert counted(order) == 3000
    shop.site.delete_row(1001, row.id)
    assert (counted(order), shop.standing(proposal)) == (3000, "missing")
    shop.site.refund_in_admin(1001, "30.00", reason=marker(proposal.operation_id))
    assert (counted(order), shop.standing(proposal), shop.kinds()) == (3000, "recorded", [])
    shop.site.refund_in_admin(1001, "30.00")
    assert counted(order) == 6000


def test_a_colleagues_deleted_row_is_not_taken_for_a_later_hand_offs(shop, counted):
    order = shop.order(gateway="bacs")
    row = shop.site.refund_in_admin(1001, "30.00")
    assert counted(order) == 3000
    shop.site.delete_row(1001, row.id)
    proposal = paid_by_hand(shop, order, 3000)
    shop.site.refund_in_admin(1001, "30.00", reason=marker(proposal.operation_id))
    assert counted(order) == 6000
    shop.site.refund_in_admin(1001, "30.00")
    assert counted(order) == 9000


@pytest.mark.parametrize(("typed", "total"), [("2.00", 2000), ("25.00", 2500)])
def test_of_a_mistyped_row_and_its_correction_the_task_keeps_the_right_one(shop, counted, steps, typed, total):
    order = shop.order()
    shop.site.arm(1001, "plugin_event_lost")
    proposal = shop.told(order)
    wrong = shop.site.refund_in_admin(1001, typed, reason=marker(proposal.operation_id))
    assert (counted(order), shop.standing(proposal)) == (total, "wrong")
    assert "Don’t record it again yet" in steps()
    right = shop.site.refund_in_admin(1001, "20.00", reason=marker(proposal.operation_id))
    assert counted(order) == total
    assert all(
        each in steps() for each in (f"point at refund #{wrong.id} ", f"Keep refund #{right.id}.", "status back")
    )
    shop.site.delete_row(1001, wrong.id)
    assert (counted(order), shop.standing(proposal)) == (total, "recorded")


def test_the_steps_for_a_deleted_row_do_not_restock_again(shop, counted, steps):
    shop.told(order := shop.order(gateway=TERMINAL), reason="returned")
    shop.site.delete_row(1001, shop.record().rows[0].id)
    assert (counted(order), shop.record().restocked) == (2000, {1: 1})
    assert "Untick “Restock refunded items”" in steps()


def test_a_row_that_the_gateway_paid_is_another_refund_whatever_its_reason(shop, counted):
    order = shop.order()
    shop.site.arm(1001, "plugin_event_lost")
    proposal = shop.told(order)
    shop.site.refund_in_admin(1001, "20.00", reason=marker(proposal.operation_id), pays=True)
    assert (counted(order), shop.paid(order), shop.standing(proposal)) == (4000, [2000, 2000], "awaited")
    shop.check(order)
    assert counted(order) == 4000


def test_a_user_id_that_another_source_has_used_merges_no_customers(shop):
    alice = {"id": "5", "email": "alice@example.com"}
    hers = World.order(shop, number="A1", customer=alice)
    his, again = (shop.order(id, customer_id=5, email="bob@example.com") for id in (1001, 1002))
    hers.customer.refresh_from_db()
    assert (hers.customer.email, his.customer.email, again.customer) == (
        alice["email"],
        "bob@example.com",
        his.customer,
    )


@pytest.mark.parametrize(
    ("price", "amount", "is_its_note"),
    [
        *[(price, "1200.00", True) for price in ("$1,200.00", "1.200,00 €", "1 200 kr", "¥1,200", "1200")],
        ("$200.00", "20.00", False),
        ("$2.00", "200.00", False),
    ],
)
def test_the_plugins_note_names_only_a_row_of_its_amount(price, amount, is_its_note):
    when = {"date_created_gmt": "2026-03-01T09:30:00"}
    row = {"id": 7, "amount": amount, "reason": "", "refunded_payment": True, "line_items": [], **when}
    note = {"id": 8, "note": f"Refunded {price} - Refund ID: re_12345678", **when}
    assert references_of({}, [row], [note]) == ({"7": "re_12345678"} if is_its_note else {})
