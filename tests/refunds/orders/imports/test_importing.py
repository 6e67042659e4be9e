import json
from datetime import UTC, datetime
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.forms.models import model_to_dict
from django.utils import timezone

from ledger.db import history
from ledger.models import Customer, Entry, Line, Order, Payment
from ledger.orders import erased
from refunds.orders.imports import spooling
from refunds.orders.imports.layouts.plain import TEMPLATE, Mapping
from tests.refunds.orders.imports.files import SHOPIFY, WOOCOMMERCE, plain
from tests.support.world import SET_UP

MODELS = (Customer, Order, Line, Payment)


def lines_of(number):
    lines = Line.objects.filter(order__number=number)
    return list(lines.values_list("name", "quantity", "total_minor", "opening_quantity"))


def payments():
    return [(p.account.name, p.reference, p.captured_minor, p.refundable_minor) for p in Payment.objects.all()]


def history_size():
    return sum(model.history.count() for model in MODELS) + Entry.objects.count()


def test_a_shopify_export_gives_its_totals_once_and_can_only_be_refunded_by_hand(world, load):
    summary = load(SHOPIFY)
    assert (summary.orders, summary.created, summary.lines, summary.units) == (4, 4, 6, 10)
    assert (summary.total_minor, summary.refunded_minor) == ({"INR": 270100}, {"INR": 101800})
    assert summary.tax_minor == {"INR": 39295}
    assert lines_of("#11") == [("Cup, tall", 3, 108000, 0), ('Ruler 12"', 1, 36000, 0)]
    assert lines_of("#12") == [("Clock", 1, 70000, 1), ("Battery", 2, 20000, 2)]
    assert lines_of("#13") == [("Pen", 2, 23600, 0)]
    assert payments() == [
        ("manual", "rTokenEleven", 149000, 149000),
        ("manual", "rTokenTwelve", 90000, 0),
        ("manual", "rTokenThirteen", 23600, 11800),
    ]
    order = Order.objects.get(number="#11")
    assert (order.placed_at, order.customer.email) == (datetime(2026, 3, 1, 18, 40, tzinfo=UTC), "Zoë@example.com")
    assert world.exceptions() == []

    before = history_size()
    again = load(SHOPIFY)
    assert (again.created, again.updated, again.unchanged, history_size()) == (0, 0, 4, before)

    assert world.execute(world.approved(order, lines={"CUP": 1})).is_hand_off
    assert world.sent(order) == []


def test_a_woocommerce_export_is_unpacked_and_each_payment_finds_its_account(load):
    summary = load(WOOCOMMERCE, time_zone="Europe/Berlin")
    assert (summary.total_minor, summary.refunded_minor) == ({"EUR": 8599, "JPY": 3000}, {"EUR": 1200, "JPY": 300})
    # The parts come to a cent more than was paid.
    assert lines_of("W-71") == [("Cap | blue: M", 2, 1200, 0), ("Coat", 1, 4799, 0)]
    assert payments() == [("stripe", "ch_71", 6599, 5399), ("manual", "9900000000000072", 3000, 2700)]
    order = Order.objects.get(number="W-71")
    assert (order.placed_at.hour, order.shipping_minor, order.customer.external_id) == (8, 600, "")


def test_imported_orders_are_stored_as_the_api_stores_them_with_signed_history(world, load):
    customer = {"customer_id": "c1", "customer_email": "tara@example.com"}
    load(plain({**customer, "sku": "L", "line_tax": "8.00", "refunded_quantity": 1, "refunded": "40.00"}))
    line = {"id": "L", "sku": "L", "name": "Lamp", "quantity": 2, "total_minor": 8000, "tax_minor": 800}
    payment = {"account": "stripe", "reference": "pi_2", "captured_minor": 8000, "refunded_minor": 4000}
    world.order(
        currency="EUR",
        placed_at="2026-05-01T10:00:00Z",
        delivered_at=None,
        lines=[{**line, "refunded_quantity": 1}],
        payments=[{**payment, "label": "stripe"}],
    )
    own = ["id", "number", "order", "payment", "reference", "created_at", "actor_kind", "actor_id"]
    for model in (Order, Line, Payment, Entry):
        imported, sent = (model_to_dict(row, exclude=own) for row in model.objects.order_by("id"))
        assert imported == sent
    assert Entry.objects.earliest("id").is_authentic()
    for model in MODELS:
        first = model.history.earliest("history_id")
        assert first.is_authentic()
        assert (first.actor, first.history_type) == (SET_UP, "+")


def test_customers_are_recognised_across_rows_batches_and_files(world, load, monkeypatch):
    monkeypatch.setattr(spooling, "BATCH", 2)
    known = world.order().customer
    people = [("", "TARA@example.com"), ("", "bo@x.org"), ("b7", "Bo@x.org"), ("b7", ""), ("b8", "bo@x.org"), ("", "?")]
    summary = load(plain(*({"customer_id": id_, "customer_email": email} for id_, email in people)))
    tara, bo, same, by_id, other, nobody = (Order.objects.get(number=f"P{n}").customer for n in range(1, 7))
    assert (tara, same, by_id, bo.external_id) == (known, bo, bo, "b7")
    assert len({tara, bo, other, nobody}) == 4
    assert "Orders whose email address is not valid, and is left out: 1 (P6)." in summary.notes


def test_an_old_file_does_not_bring_an_erased_customer_back(world, load):
    customer = world.order().customer
    erased.remember(customer)
    history.change(customer, actor=SET_UP, reason="Erased", external_id="", email="", name="", erased_at=timezone.now())
    load(plain({"customer_email": "Tara@example.com", "customer_name": "Tara Singh", "placed_at": "2020-01-01"}))
    assert list(Customer.objects.values_list("email", "name")) == [("", "")]
    assert Payment.objects.get(order__number="P1").label == ""


def test_a_changed_order_is_updated_under_the_rules_of_the_api(world, load):
    load(plain({}, {}))
    waiting, paid = Order.objects.order_by("number")
    proposal = world.propose(waiting, lines={"lamp": 1})
    world.refunded(paid, lines={"lamp": 1})

    changed = plain({"line_total": "70.00"}, {"refunded": "40.00"})
    assert load(changed, dry_run=True).updated == 2
    assert world.reload(proposal).status == "awaiting_approval"

    assert load(changed).updated == 2
    assert world.reload(proposal).status == "withdrawn"
    # An export does not know what the desk sent, so its refund is another one until a supervisor says otherwise.
    assert (world.paid(paid), world.payment(paid).refundable_minor) == ([4000], 0)


def test_a_payment_stays_on_its_first_account_when_its_gateway_is_named_differently_later(load):
    load(plain({"account": "oldbank"}))
    load(plain({"account": "stripe", "refunded": "5.00"}))
    assert payments() == [("manual", "pi_P1", 8000, 7500)]


def test_the_template_and_mapped_columns_are_read(load):
    assert load(TEMPLATE).total_minor == {"EUR": 11690}
    columns = {"order": "Nr", "placed_at": "Datum", "order_total": "Betrag", "payment_reference": "Zahlung"}
    text = "Nr;Datum;Betrag;Zahlung\nA1;03.04.2026;1.250;pi_a\nA2;30.04.2026;9,5;pi_b\n"
    load(text, mapping=Mapping(columns, "EUR", "stripe"))
    assert payments()[2:] == [("stripe", "pi_a", 125000, 125000), ("stripe", "pi_b", 950, 950)]
    assert Order.objects.get(number="A1").placed_at.month == 4


def test_the_command_reports_in_json_and_names_the_flag_that_settles_a_doubt(world, tmp_path):
    path, out = tmp_path / "orders.csv", StringIO()
    path.write_text(plain({"placed_at": "03/04/2026"}))
    with pytest.raises(CommandError, match=r"Row 2, column “placed_at”.*Use --date-order"):
        call_command("import_orders", path)
    call_command("import_orders", path, "--json", "--dry-run", "--date-order", "day-first", stdout=out)
    answer = json.loads(out.getvalue())
    assert (answer["orders"], answer["created"], answer["total_minor"]) == (1, 1, {"EUR": 8000})
    assert not Order.objects.exists()
