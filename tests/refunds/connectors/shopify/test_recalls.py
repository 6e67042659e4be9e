"""A recall of the shop's orders, judged by the store's own books."""

from approvals.models import WAITING, Proposal
from approvals.recalls import drafting
from tests.approvals.recalls.scene import approve_twice, left_out, released, standings, work
from tests.refunds.connectors.shopify.store import LAMP, MUGS, card

ONE_UNSHIPPED = [MUGS | {"unshipped": 1}, LAMP]


def the_rest(shop, recall):
    return work(drafting.draft_the_rest(recall_id=recall.id, member=shop.supervisor))


def units(shop, order_id):
    (sent,) = shop.inputs(card(order_id))
    return [(each["quantity"], each["restockType"]) for each in sent["refundLineItems"]]


def test_unshipped_units_are_cancelled_and_none_is_restocked(shop):
    orders = shop.order(), shop.order(1002, lines=ONE_UNSHIPPED)
    recall = released(shop, items=["mug"])
    shop.run_due_work()
    assert [shop.paid(each) for each in orders] == [[6000], [6000]]
    assert (units(shop, 1001), units(shop, 1002)) == ([(3, "NO_RESTOCK")], [(1, "CANCEL"), (2, "NO_RESTOCK")])
    assert (standings(recall), shop.kinds()) == ({"paid": 2}, [])


def test_an_order_that_ships_meanwhile_stays_out_of_the_queue_and_the_rest_pays_it(shop):
    order = shop.order(lines=ONE_UNSHIPPED)
    recall = released(shop, items=["mug"])
    shop.sell()
    shop.run_due_work()
    assert (shop.inputs(), standings(recall)) == ([], {"left_out": 1})
    assert not Proposal.objects.filter(status__in=WAITING).exists()

    approve_twice(shop, the_rest(shop, recall))
    shop.run_due_work()
    assert (shop.paid(order), units(shop, 1001)) == ([6000], [(3, "NO_RESTOCK")])


def test_a_refund_that_the_shop_values_differently_is_left_for_a_person(shop):
    order = shop.order(shipping=1000, shipping_tax=200, paid=11200)
    recall = released(shop, items=["mug"], is_whole_order=True)
    shop.switch(shipping_amount_has_tax=True)
    shop.run_due_work()
    assert (shop.inputs(), standings(recall)) == ([], {"left_out": 1})
    assert left_out(the_rest(shop, recall)) == {order.number: "needs_a_look"}
