from tests.refunds.connectors.shopify.store import LAMP, MUGS
from tests.support.adjustments import off


def test_an_adjustment_names_no_line_and_the_units_go_back_later_for_the_rest(shop):
    order = shop.order(lines=[MUGS | {"tax": 600}, LAMP], paid=10600)
    shop.refunded(order, **off("11.00", "1"))
    # Staff approve these, so the shop's quote called for no supervisor.
    shop.refunded(shop.read_again(order), lines={"1": 1}, reason="returned")
    shop.refunded(shop.read_again(order), lines={"1": 2, "2": 1}, reason="returned")

    sent = [[each["quantity"] for each in one.get("refundLineItems", ())] for one in shop.inputs()]
    assert (sent, [each.amount for each in shop.sandbox.refunds()]) == ([[], [1], [2, 1]], [1100, 1833, 7667])
    assert shop.inputs()[0]["discrepancyReason"] == "DAMAGE"
    order = shop.read_again(order)
    assert (shop.payment(order).refundable_minor, order.doubt, set(shop.kinds()) - {"several_refunds"}) == (
        0,
        "",
        set(),
    )
