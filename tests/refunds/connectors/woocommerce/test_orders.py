"""Orders come from the shop, each on the account that took its payment, and are read again before money leaves."""

import time
from io import StringIO

import pytest
from django.core.management import call_command

from approvals import execution
from approvals.manual import hand_offs
from approvals.proposals.order_updates import put_order
from ledger.accounts import configuring
from ledger.core.inputs import OrderData
from ledger.models import Order
from refunds.orders.syncing import running
from refunds.orders.syncing.customer_orders import read_orders_of
from refunds.orders.syncing.models import SetAside
from tests.refunds.connectors.woocommerce.site import LAMP, MUGS, POST, sold
from tests.support.money_scenes import refused
from tests.support.world import SET_UP


def route_of(order):
    return [(each.account.name, each.reference) for each in order.payments.filter(captured_minor__gt=0)]


def from_a_file(shop, account, reference="ch_1001", number="1001", **fields):
    lines = [
        {"id": "a", "name": "Mug", "sku": "MUG", "quantity": 3, "total_minor": 6000},
        {"id": "b", "name": "Lamp", "quantity": 1, "total_minor": 3400},
    ]
    payments = [{"account": account, "reference": reference, "captured_minor": 10000}]
    usual = {
        "lines": lines,
        "shipping_minor": 600,
        "payments": payments,
        "placed_at": time.strftime("%FT%TZ", time.gmtime()),
    }
    data = OrderData.model_validate({"currency": "USD", **usual, **fields})
    return put_order(shop=shop.shop, number=number, data=data, actor=SET_UP, from_file=True)[0]


def test_an_order_comes_with_its_parts_its_customer_and_its_refunds_and_none_of_its_secrets(shop):
    shop.sell(number="A-17", customer_id=7)
    shop.site.refund_in_admin(1001, "20.00", {"id": 1, "quantity": 1, "refund_total": "20.00"})
    order = shop.fetch("A-17")
    lines = [(each.name, each.total_minor, each.tax_minor, each.opening_quantity) for each in order.lines.all()]
    assert lines == [("Mug", 6000, 1000, 1), ("Lamp", 3400, 0, 0)]
    assert (order.shipping_minor, order.shipping_tax_minor, order.status) == (600, 100, "shipped")
    assert (order.customer.external_id, order.customer.name, shop.counted(order)) == ("7", "Ada King", 2000)
    assert "secret" not in str(order.source_facts)


@pytest.mark.parametrize(
    ("fields", "route"),
    [
        ({"gateway": "stripe_sepa"}, ("stripe", "ch_1001")),
        ({"transaction_id": "", "meta": {"_stripe_intent_id": "pi_1"}}, ("stripe", "pi_1")),
        ({"transaction_id": ""}, ("manual", "order-1001")),
        ({"gateway": "woocommerce_payments"}, ("manual", "ch_1001")),
        (
            {"gateway": "ppcp-gateway", "transaction_id": "R1", "meta": {"_ppcp_refunds": ["R1"]}},
            ("manual", "order-1001"),
        ),
    ],
)
def test_each_gateway_has_its_account_or_is_refunded_by_hand(shop, fields, route):
    assert route_of(shop.order(**fields)) == [route]


def test_a_test_shop_never_routes_to_a_live_account(shop):
    live = {"key": "sk_live_" + "a" * 24, "base_url": "https://127.0.0.1:9"}
    configuring.add_account(shop=shop.shop, name="real", processor="stripe", actor=SET_UP, **live)
    configuring.set_credentials(shop.account, options={"gateways": "stripe=real"}, actor=SET_UP)
    assert route_of(shop.order()) == [("manual", "ch_1001")]


def test_a_payment_keeps_its_route_and_a_manual_one_is_linked_once_it_has_an_account(shop):
    first, second = shop.order(), shop.order(1002, gateway="other")
    shop.site.refund_in_admin(1002, "10.00")
    assert shop.counted(second) == 1000
    configuring.set_credentials(shop.account, options={"gateways": "stripe=manual, other=stripe"}, actor=SET_UP)
    shop.sell(transaction_id="ch_overwritten")
    assert route_of(shop.read_again(first)) == [("stripe", "ch_1001")]
    assert (route_of(shop.read_again(second)), shop.counted(second)) == ([("stripe", "ch_1002")], 1000)


def test_a_payment_that_its_processor_denies_takes_the_id_that_the_shop_corrects_it_to(shop):
    order = shop.order(transaction_id="ch_mistyped")
    order.payments.update(processor_check="missing")
    shop.sell()
    assert route_of(shop.read_again(order)) == [("stripe", "ch_1001")]


def test_unpaid_orders_are_left_and_an_unreadable_one_stops_nothing(shop):
    unpaid = sold(1, is_paid=False, status="processing", gateway="cod"), sold(2, status="failed")
    shop.site.put_orders(*unpaid, sold(3, total="10.005"), sold(4, currency="BTC"), sold(5))
    call_command("sync_orders", "--account=site", "--since=2020-01-01", stdout=(said := StringIO()))
    assert "New orders: 1, for $100.00." in said.getvalue()
    assert sorted(SetAside.objects.values_list("reference", "cause")) == [("3", "unreadable"), ("4", "unreadable")]


def test_the_sweep_misses_nothing_while_edits_shift_the_pages(shop, monkeypatch):
    monkeypatch.setattr("refunds.connectors.woocommerce.api.PAGE_SIZE", 4)
    then = int(time.time()) - 3600
    seconds = [0, 1, 1, *[2] * 9, 3, 4, 4]
    shop.site.put_orders(*(sold(id, modified=then + each) for id, each in enumerate(seconds, start=1)))
    shop.site.set_switches(shuffles_ties=True, edits_while_paging=2)
    time.sleep(1 - time.time() % 1)
    run = shop.sync()
    assert run.problem == "list_shifted"
    while running.advance(run):
        pass
    edited = {each.order.number or str(each.order.id) for each in shop.site.records() if each.order.modified > then + 4}
    assert (run.state, len(edited)) == ("done", 2)
    assert {*Order.objects.values_list("number", flat=True), *edited} == {str(each) for each in range(1, 16)}
    call_command("sync_orders", "--account=site", stdout=StringIO())
    assert Order.objects.count() == 15


def test_the_sweep_finds_a_refund_that_no_webhook_told_of(shop):
    shop.sell()
    shop.sync()
    shop.site.refund_in_admin(1001, "30.00")
    call_command("sync_orders", "--account=site", stdout=StringIO())
    assert Order.objects.get().payments.get().paid_back_minor == 3000


def test_a_proposal_sees_what_the_shop_has_just_refunded(shop):
    order = shop.order()
    shop.site.refund_in_admin(1001, "90.00")
    with refused("exceeds_refundable"):
        shop.propose(order)


def test_nothing_is_sent_for_a_unit_that_a_colleague_has_refunded_since_the_approval(shop):
    proposal = shop.approved(order := shop.order(), lines={"2": 1})
    shop.site.refund_in_admin(1001, "34.00", {"id": 2, "quantity": 1, "refund_total": "34.00"})
    shop.execute(proposal)
    assert (shop.sent(order), shop.reload(proposal).status, shop.kinds()) == ([], "withdrawn", ["made_elsewhere"])


def test_a_part_of_a_price_that_went_back_needs_a_supervisor_for_the_rest(shop):
    order = shop.order()
    shop.site.refund_in_admin(1001, "4.00", {"id": 2, "refund_total": "4.00"})
    assert shop.read_again(order).doubt == "part_refunded"
    with refused("supervisor_needed"):
        shop.approved(order, lines={"2": 1})


@pytest.mark.parametrize(
    ("switches", "fields", "advice"),
    [({"front": "html"}, {}, "a web page in place of data"), ({}, {"status": "trash"}, "Restore it there")],
)
def test_a_first_send_waits_for_a_shop_that_cannot_be_read(shop, later, switches, fields, advice):
    proposal = shop.approved(order := shop.order())
    shop.sell(**fields)
    shop.site.set_switches(**switches)
    shop.execute(proposal)
    assert (shop.sent(order), advice in shop.reload(proposal).explanation) == ([], True)
    shop.site.set_switches()
    shop.sell()
    later(minutes=5)
    assert shop.paid(order) == [2000]


def test_a_hand_off_that_is_recorded_in_the_shop_counts_once_and_one_that_is_not_is_a_task(shop, later):
    proposals = []
    for id in (1001, 1002):
        proposals.append(proposal := shop.refunded(shop.order(id, gateway="bacs")))
        execution.claim_hand_off(proposal_id=proposal.id, member=shop.staff)
        paid = {"reference": f"transfer-{id}", "amount_minor": 2000, "currency": "USD"}
        hand_offs.confirm(operation_id=proposal.operation_id, member=shop.staff, **paid)
    shop.site.refund_in_admin(1001, "20.00", {"id": 1, "quantity": 1, "refund_total": "20.00"})
    later(hours=25)
    assert [(shop.standing(each), shop.counted(each.order)) for each in proposals] == [
        ("recorded", 2000),
        ("missing", 2000),
    ]
    assert (shop.site.requests(), shop.kinds()) == ([], ["shop_differs"])


@pytest.mark.parametrize("account", ["stripe", "manual"])
def test_a_files_order_is_adopted_and_its_refund_is_paid_at_the_processor(shop, account):
    filed = from_a_file(shop, account)
    order = shop.order()
    assert (order.id, route_of(order)) == (filed.id, [("stripe", "ch_1001")])
    shop.told(order, lines={"a": 1})
    assert (shop.sandbox.paid("ch_1001"), shop.rows(), shop.counted(order)) == ([2000], ["20.00"], 2000)
    with refused("order_field_fixed"):
        from_a_file(shop, account)


def test_an_order_that_was_made_from_its_payment_gets_its_real_lines(shop):
    from_a_file(shop, "stripe", "pi_1", lines=[{"id": "1", "name": "Purchase", "quantity": 1, "total_minor": 10000}])
    order = shop.order(items=[{**MUGS, "id": 11}, LAMP, POST], meta={"_stripe_intent_id": "pi_1"})
    assert (route_of(order), [each.name for each in order.lines.all()]) == ([("stripe", "pi_1")], ["Mug", "Lamp"])


@pytest.mark.parametrize("filed", [{"number": "other"}, {"reference": "ch_other"}, {"currency": "EUR"}])
def test_an_order_whose_number_or_payment_is_anothers_is_set_aside(shop, filed):
    from_a_file(shop, "stripe", **filed)
    with refused("set_aside"):
        shop.order()


def test_no_payment_can_be_put_on_the_shops_own_account(shop):
    with refused("unknown_account"):
        from_a_file(shop, "site")


@pytest.mark.parametrize(
    "who", [{"customer_id": "7", "email": None}, {"customer_id": None, "email": "Ada@example.com"}]
)
def test_a_customer_who_writes_has_their_orders_read_and_nobody_elses(shop, who):
    shop.site.put_orders(sold(1, customer_id=7), sold(2, customer_id=8, email="nevada@example.com"))
    read_orders_of(shop.shop, **who)
    assert [each.number for each in Order.objects.all()] == ["1"]
