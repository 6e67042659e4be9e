"""An odd order is set aside by name, a doubtful one needs a supervisor, and a damaged file imports nothing."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from approvals.models import Flag
from approvals.policy.answers import Answer
from approvals.policy.rules import assess
from approvals.snapshots import load_snapshot
from ledger.errors import Refusal
from ledger.models import Order
from refunds.common.tables.problems import Unreadable
from refunds.orders.imports import spooling
from tests.refunds.orders.imports.exports import as_csv, shopify_head, shopify_line, shopify_rows
from tests.refunds.orders.imports.files import SHOPIFY, WOOCOMMERCE, plain


def results(proposal):
    snapshot = load_snapshot(Order.objects.get(pk=proposal.order_id))
    return {each.rule: each for each in assess(snapshot, snapshot.legs(proposal.group)).results}


def test_each_odd_order_is_named_with_its_row_column_and_cause_and_the_others_are_imported(world, load, monkeypatch):
    monkeypatch.setattr(spooling, "BATCH", 2)
    taken = world.payment(world.order()).reference
    odd = [
        ({"line_total": "about 8"}, "line_total", "“about 8” is not a number"),
        ({"line_total": "-8.00"}, "line_total", "negative"),
        ({"refunded": "80.01"}, "refunded", "More was refunded"),
        ({"payment_reference": taken}, "payment_reference", "already belongs to order 1001"),
        ({"payment_reference": "pi_twice"}, "payment_reference", "also on row 8"),
        ({"payment_reference": "pi_twice", "account": "Card"}, "payment_reference", "also on row 7"),
        ({"order": "1001"}, "currency", "currency cannot change"),
        ({"order": "apart"}, "order", "also on row 2"),
    ]
    text = plain({"order": "apart"}, *(change for change, _column, _cause in odd), {"order": "good"})
    for dry_run in (True, False):
        summary = load(text, dry_run=dry_run)
        assert (summary.created, summary.total_minor) == (1, {"EUR": 8000})
        for row, (found, (_change, column, cause)) in enumerate(zip(summary.set_aside, odd, strict=True), 3):
            assert (found["row"], found["column"], cause in found["cause"]) == (row, column, True), found
    assert sorted(Order.objects.values_list("number", flat=True)) == ["1001", "good"]


def test_an_exports_broken_order_is_set_aside(load):
    for text, place in [
        ("\n".join(SHOPIFY.splitlines()[:4]), ("#12", 4, "Subtotal")),
        (WOOCOMMERCE.replace("late", "x;amount:9"), ("72", 3, "refund_items")),
    ]:
        [found] = load(text, dry_run=True).set_aside
        assert (found["number"], found["row"], found["column"]) == place


def test_a_file_that_is_damaged_as_a_whole_imports_nothing(load, monkeypatch):
    monkeypatch.setattr(spooling, "BATCH", 1)
    monkeypatch.setattr(spooling, "MAX_UNREADABLE", 2)
    for text, message in [
        (plain({}, {}, {})[:-20], "Row 4: .* cut off"),
        (plain({}, {}, {"line_total": "8,50"}), "Row 4, column “line_total”: .* another decimal mark"),
        (plain({}, {"order": ""}), "Row 3, column “order”: The cell is empty"),
        (plain({"placed_at": "26/05/01"}), "“26/05/01” could have the year first or last"),
        (plain(*[{"placed_at": "46314.4"}] * 2), "Row 2, column “placed_at”: Order P1: .* No other order"),
        (plain({}, *[{"quantity": "x"}] * 3), "Row 3, column “quantity”: .* Over 2 orders"),
        (SHOPIFY.replace("Refunded Amount", "Other"), "Shopify.* lacks the column “Refunded Amount”"),
        (WOOCOMMERCE.replace("9900000000000072", "9.9E+15"), "Row 3, column “transaction_id”: A spreadsheet"),
        ("Order,Currency,Kind,Amount\n1,EUR,sale,5.00", "not those of a layout that the desk knows"),
        (SHOPIFY.splitlines()[0], "no orders"),
    ]:
        with pytest.raises(Unreadable, match=message):
            load(text)
    assert not Order.objects.exists()


def test_a_known_order_that_is_set_aside_needs_a_supervisor_until_a_file_can_be_applied(world, load):
    load(plain({}, {}))
    proposal = world.propose(Order.objects.get(number="P1"), 500)
    load(plain({"refunded": "all"}, {}))
    assert "could not be applied" in results(proposal)["doubtful_amounts"].sentence
    assert Flag.SUPERVISOR in world.reload(proposal).flags
    load(plain({}, {}))
    assert "doubtful_amounts" not in results(proposal)


def test_an_item_of_a_doubtful_order_needs_a_supervisor_who_is_told_why(world, load):
    head = shopify_head(Subtotal=87, Total=87, Outstanding_Balance=40, Financial_Status="partially_paid")
    summary = load(as_csv(shopify_rows(head, shopify_line("Lamp", "60.00"), shopify_line("Book", "27.00"))))
    assert summary.doubts == {"part_paid": {"count": 1, "first": ["#1"]}}
    order = Order.objects.get()
    item, goodwill = world.propose(order, lines={"BOOK": 1}), world.propose(order, 300)
    assert "Only part of this order was paid" in results(item)["doubtful_amounts"].sentence
    with pytest.raises(Refusal, match="supervisor"):
        world.approve(item, by=world.staff)
    world.approve(item, by=world.supervisor)
    assert world.reload(item).status == "approved"
    assert "doubtful_amounts" not in results(goodwill)


def test_a_part_payment_marks_a_single_line_of_several_units(load):
    head = shopify_head(Subtotal=60, Total=60, Outstanding_Balance=30, Financial_Status="partially_paid")
    for line, marks in [(shopify_line("Mug", "20.00", 3), ["part_paid"]), (shopify_line("Lamp", "60.00"), [])]:
        assert list(load(as_csv(shopify_rows(head, line)), dry_run=True).doubts) == marks


def test_the_window_runs_from_shipping_where_delivery_is_unknown(world, load):
    world.set_policy(return_window_days=30)
    shipped = timezone.now() - timedelta(days=4, hours=1)
    head = shopify_head(Subtotal=60, Total=60, Created_at="2020-01-01 10:00", Fulfilled_at=shipped.isoformat())
    load(as_csv(shopify_rows(head, shopify_line("Lamp", "60.00"))))
    window = results(world.propose(Order.objects.get(), lines={"LAMP": 1}))["return_window"]
    assert (window.answer, window.sentence) == (Answer.PASS, "Asked 4 days after shipping. The window is 30 days.")


def test_the_command_lists_what_it_set_aside_and_says_so_in_its_status(world, tmp_path):
    path, out = tmp_path / "orders.csv", StringIO()
    path.write_text(plain({}, {"quantity": "two"}))
    with pytest.raises(SystemExit, match="3"):
        call_command("import_orders", path, stdout=out)
    assert "Row 3, column “quantity”: Order P2: “two” is not a number." in out.getvalue()
    assert Order.objects.get().number == "P1"
