"""Whatever the shop's rounding, an order's parts add up to its total, and a row's to its amount."""

from decimal import Decimal
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.core import shares
from ledger.core.terms import Units
from ledger.processors.shop_books import PaidRefund
from refunds.connectors.woocommerce import row_input
from refunds.connectors.woocommerce.parts import parts_of
from refunds.sandbox.server.woocommerce.objects import order_object
from refunds.sandbox.server.woocommerce.records import Order, Record

FIGURES = st.decimals(0, 500, places=6) | st.decimals(0, 500, places=2)
ITEMS = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["line_items", "line_items", "fee_lines", "shipping_lines"]),
        "quantity": st.integers(1, 7) | st.just(1.5),
        "total": FIGURES,
        "taxes": st.dictionaries(st.integers(1, 3), st.decimals(0, 50, places=6), max_size=2),
    }
)
CURRENCIES = st.sampled_from(["USD", "JPY"])


def order_of(items, **fields):
    order = Order(id=1, items=[{"id": place, **each} for place, each in enumerate(items, start=1)], **fields)
    return order_object(Record(order=order), 6), int(order.amount.scaleb(order.decimals)), order


@given(st.lists(ITEMS, max_size=8), CURRENCIES)
def test_parts_add_up_and_each_is_within_two_units_of_its_worth(items, currency):
    sent, total_minor, order = order_of(items, currency=currency)
    parts = parts_of(sent)
    assert (sum(each.total_minor for each in parts.lines) + parts.shipping_minor, parts.doubt) == (total_minor, None)
    worths = {str(each.id): (each.total + each.tax).scaleb(order.decimals) for each in order.items}
    assert all(abs(line.total_minor - worths[line.id]) < 2 for line in parts.lines)


@given(st.lists(ITEMS, max_size=6), st.decimals(0, 300, places=2), st.decimals(0, 3000, places=2))
def test_parts_add_up_to_any_total_beside_any_voucher(items, voucher, total):
    sent, total_minor, _order = order_of([*items, {"kind": "fee_lines", "total": -voucher}], total=total)
    parts = parts_of(sent)
    assert sum(each.total_minor for each in parts.lines) + parts.shipping_minor == total_minor
    assert parts.shipping_tax_minor <= parts.shipping_minor


@given(st.lists(ITEMS, min_size=1, max_size=6), CURRENCIES, st.integers(0, 90))
def test_a_rows_items_and_taxes_add_up_to_its_amount(items, currency, percent_deducted):
    sent, _total_minor, order = order_of(items, currency=currency)
    parts = parts_of(sent)
    units = [
        Units(each.id, 0, 1, shares.share(each.total_minor, of=each.quantity, units=range(1)), 0)
        for each in parts.lines
    ]
    amount_minor = (sum(each.amount_minor for each in units) + parts.shipping_minor) * (100 - percent_deducted) // 100
    row = row_input.for_refund(
        sent, PaidRefund(uuid4(), amount_minor, currency, tuple(units), parts.shipping_minor, False)
    )
    figures = [Decimal(part["refund_total"]) for each in row["line_items"] for part in (each, *each["refund_tax"])]
    assert sum(figures) == Decimal(row["amount"]) == Decimal(amount_minor).scaleb(-order.decimals)
    assert row["api_refund"] is False


@pytest.mark.parametrize(
    ("more", "total", "lines", "doubt"),
    [
        ([{"kind": "fee_lines", "total": "-10"}], None, [2250, 750], "discount"),
        ([{"kind": "fee_lines", "total": "2"}], None, [3000, 1000, 200], None),
        ([], "25.00", [1500, 500], "uneven"),
        ([], "48.00", [3000, 1000, 300], "uneven"),
    ],
)
def test_a_voucher_comes_off_the_goods_and_a_total_that_differs_is_doubted(more, total, lines, doubt):
    items = [{"total": "30"}, {"total": "10"}, {"kind": "shipping_lines", "total": "5"}, *more]
    parts = parts_of(order_of(items, total=total)[0])
    assert ([each.total_minor for each in parts.lines], parts.shipping_minor, parts.doubt) == (lines, 500, doubt)
