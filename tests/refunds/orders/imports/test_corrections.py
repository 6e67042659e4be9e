"""What a later file may put right on an order, and what that does to its refunds."""

from approvals.manual.linking import link
from ledger.db import history
from ledger.models import Customer, Order, Payment
from tests.refunds.orders.imports.exports import as_csv, shopify_head, shopify_line, shopify_rows, woocommerce_head
from tests.refunds.orders.imports.files import plain
from tests.support.world import SET_UP


def test_a_corrected_address_is_applied_and_voids_unsent_approvals(world, load):
    load(plain({"customer_email": "ada@exmaple.com"}))
    proposal = world.approved(Order.objects.get(), lines={"lamp": 1})
    load(plain({"customer_email": "ada@example.com"}))
    assert Customer.objects.get().email == "ada@example.com"
    assert world.reload(proposal).status == "awaiting_approval"
    assert not proposal.approvals.filter(voided_at=None).exists()


def test_a_corrected_address_moves_the_order_and_renames_nobody_who_has_other_orders(load):
    ada, bo = {"customer_email": "ada@example.com"}, {"customer_email": "bo@example.com"}
    load(plain(ada, ada, {"customer_email": "bo@exmaple.com"}))
    load(plain(ada, bo, bo))
    first, second, third = (each.customer for each in Order.objects.order_by("number"))
    assert (first.email, second.email, third) == ("ada@example.com", "bo@example.com", second)


def test_a_corrected_payment_id_withdraws_what_was_to_be_paid_to_the_wrong_one(world, load):
    load(plain({}))
    order = Order.objects.get()
    proposal = world.approved(order, lines={"lamp": 1})
    load(plain({"payment_reference": "pi_right"}))
    assert world.reload(proposal).status == "withdrawn"
    load(plain({"payment_reference": "pi_right", "status": "shipped"}))
    assert [(each.reference, each.refundable_minor) for each in order.payments.all()] == [
        ("pi_P1", 0),
        ("pi_right", 8000),
    ]


def test_a_correction_that_is_not_safe_sets_only_that_order_aside_and_the_preview_says_so(world, load):
    ada = {"customer_email": "ada@example.com"}
    load(plain(ada, ada, ada, {}))
    first, second, third, _fourth = Order.objects.order_by("number")
    world.propose(first, lines={"lamp": 1})
    world.refunded(second, lines={"lamp": 1})
    changes = [{"customer_email": "bo@example.com"}, {"payment_reference": "pi_other"}, {"paid": "0"}, {"item": "Jug"}]
    text = plain(*({"paid": "80.00", **each} for each in changes))
    preview, done = load(text, dry_run=True), load(text)
    assert (preview.set_aside, preview.updated) == (done.set_aside, 1)
    assert [(each["number"], each["column"]) for each in done.set_aside] == [
        ("P1", "customer_email"),
        ("P2", "payment_reference"),
        ("P3", "payment_reference"),
    ]
    assert [world.payment(each).captured_minor for each in (first, second, third)] == [8000] * 3
    assert Customer.objects.filter(email="bo@example.com").count() == 0


def test_a_linked_payment_is_not_doubled_by_a_new_id(world, load):
    load(plain({"account": "Card", "payment_reference": "token"}))
    payment = Payment.objects.get()
    link(source=payment, account=world.stripe, reference="pi_linked", captured_minor=8000, actor=SET_UP)
    assert load(plain({"account": "Card", "payment_reference": "token", "status": "shipped"})).updated == 1
    assert len(load(plain({"account": "Card", "payment_reference": "other"})).set_aside) == 1
    assert sum(each.captured_minor for each in Payment.objects.all()) == 8000


def test_a_file_without_payment_ids_replaces_none(load):
    load(plain({}))
    assert load(plain({"payment_reference": "", "status": "shipped"})).updated == 1
    assert list(Payment.objects.values_list("reference", "captured_minor")) == [("pi_P1", 8000)]


def test_a_refunded_line_keeps_its_amount_while_the_rest_of_its_order_is_corrected(world, load):
    load(plain({}, {"order": "P1", "item": "Jug"}))
    world.refunded(Order.objects.get(), lines={"lamp": 1})
    load(plain({"line_total": "70.00"}, {"order": "P1", "item": "Jug", "line_total": "90.00"}))
    order = Order.objects.get()
    assert (order.doubt, [line.total_minor for line in order.lines.all()]) == ("repriced", [8000, 9000])


def as_the_first_release_left_it(number):
    history.change(Order.objects.get(number=number), actor=SET_UP, reason="Set up", shipping_tax_minor=None)


def test_what_the_first_release_misread_is_corrected_by_the_same_file(world, load):
    misread = {"order": "#1", "currency": "USD", "account": "Card", "payment_reference": "r#1", "quantity": 1}
    load(plain({**misread, "sku": "LAMP", "line_total": "74.00", "shipping": "10.00"}))
    as_the_first_release_left_it("#1")
    proposal = world.propose(Order.objects.get(), lines={"LAMP": 1})
    head = shopify_head(Subtotal=60, Shipping=10, Taxes=14, Total=84, Tax_1_Name="VAT 20%", Tax_1_Value=14)
    load(as_csv(shopify_rows(head, shopify_line("Lamp", "60.00"))))
    order = Order.objects.get()
    assert (order.lines.get().total_minor, order.shipping_minor, order.shipping_tax_minor) == (7200, 1200, 200)
    assert world.reload(proposal).status == "withdrawn"


def test_an_unpaid_order_that_the_first_release_took_for_paid_is_left_with_nothing_to_refund(load):
    load(plain({"account": "bacs", "payment_reference": "", "refunded": "5.00"}))
    as_the_first_release_left_it("P1")
    cells = {"order_currency": "EUR", "order_total": "80.00", "paid_date": "", "status": "on-hold"}
    cells |= {"refund_items": "amount:5|reason:|date:", "line_item_1": "name:Lamp|quantity:2|total:80.00"}
    assert load(as_csv([woocommerce_head("P1", **cells)])).updated == 1
    assert Payment.objects.get().refundable_minor == 0
