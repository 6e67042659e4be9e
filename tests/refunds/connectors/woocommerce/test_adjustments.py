from tests.refunds.connectors.woocommerce.site import TERMINAL
from tests.support.adjustments import off


def test_an_adjustment_stands_on_its_line_with_its_taxes_and_no_quantity(shop):
    order = shop.order(gateway=TERMINAL)
    shop.told(order, **off("12.00", "1"))
    shop.told(shop.read_again(order), lines={"1": 3}, reason="returned")

    items = [each for row in shop.record().rows for each in row.items]
    taken = sorted((each.id, each.quantity, str(each.total), str(each.tax)) for each in items)
    assert taken == [(1, 0, "10.00", "2.00"), (1, 3, "40.00", "8.00")]
    assert (shop.record().restocked, shop.paid(order), shop.counted(order)) == ({1: 3}, [1200, 4800], 6000)
    assert (shop.read_again(order).doubt, shop.kinds()) == ("", [])
