"""What staff delete or mistype in the shop hides no refund, and one shop's ids name nobody in another."""

import pytest

from approvals import execution
from approvals.manual import hand_offs
from ledger.processors.shop_books import marker
from refunds.connectors.woocommerce.rows import references_of
from tests.support.world import World


def paid_by_hand(shop, order, amount):
    proposal = shop.refunded(order, amount)
    execution.claim_hand_off(proposal_id=proposal.id, member=shop.staff)
    paid = {"reference": "transfer-1", "amount_minor": amount, "currency": "USD"}
    hand_offs.confirm(operation_id=proposal.operation_id, member=shop.staff, **paid)
    return proposal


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


def test_a_marked_row_at_another_amount_is_a_task(shop, later):
    proposal = paid_by_hand(shop, shop.order(gateway="bacs"), 5000)
    shop.site.refund_in_admin(1001, "5.00", reason=marker(proposal.operation_id))
    later(minutes=1)
    assert (shop.standing(proposal), "shop_differs" in shop.kinds()) == ("wrong", True)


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
