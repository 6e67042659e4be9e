"""A recall of the shop's orders, judged by the processor's books and the shop's."""

from tests.approvals.recalls.scene import released, standings
from tests.refunds.connectors.woocommerce.site import TERMINAL


def test_each_is_paid_once_and_recorded_where_the_desk_keeps_the_books(shop):
    ours, plugins = shop.order(gateway=TERMINAL), shop.order(1002)
    recall = released(shop, items=["mug"])
    shop.run_due_work()
    assert (shop.paid(ours), shop.paid(plugins), standings(recall)) == ([6000], [6000], {"paid": 2})
    assert (shop.rows(), shop.record().restocked, len(shop.site.requests())) == (["60.00"], {}, 1)
    assert (shop.counted(ours), shop.counted(plugins), shop.kinds()) == (6000, 6000, [])


def test_an_order_that_has_not_shipped_gets_a_task(shop):
    order = shop.order(gateway=TERMINAL, status="processing")
    released(shop, items=["mug"])
    shop.run_due_work()
    assert (shop.paid(order), shop.rows(), shop.kinds()) == ([6000], ["60.00"], ["stop_shipment"])
