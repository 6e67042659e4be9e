"""WooCommerce's orders as the WebToffee plugin exports them: a row for each, with items and refunds packed in cells."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from refunds.imports.layouts import drafts
from refunds.imports.layouts.drafts import Draft, Item, Tender
from refunds.tables.layouts import Column, Kind, Layout
from refunds.tables.numbers import to_minor
from refunds.tables.problems import Unreadable, excerpt
from refunds.tables.reading import Table
from refunds.tables.rows import Row

LAYOUT = Layout(
    "woocommerce",
    gettext_lazy("WooCommerce’s order export"),
    (
        Column("order", ("order_number", "order_id"), required=True),
        Column("placed_at", ("order_date",), Kind.DATE, required=True),
        Column("paid_at", ("paid_date",), Kind.DATE, required=True),
        Column("status", ("status",), required=True),
        Column("shipping", ("shipping_total",), Kind.MONEY, required=True),
        Column("shipping_tax", ("shipping_tax_total",), Kind.MONEY),
        Column("fees", ("fee_total",), Kind.MONEY),
        Column("fee_tax", ("fee_tax_total",), Kind.MONEY),
        Column("tax", ("tax_total",), Kind.MONEY),
        Column("total", ("order_total",), Kind.MONEY, required=True),
        Column("currency", ("order_currency",), required=True),
        Column("method", ("payment_method",), required=True),
        Column("method_title", ("payment_method_title",)),
        Column("reference", ("transaction_id",), required=True),
        Column("customer_id", ("customer_id",)),
        Column("email", ("customer_email",)),
        Column("billing_email", ("billing_email",)),
        Column("first_name", ("billing_first_name",)),
        Column("last_name", ("billing_last_name",)),
        Column("refunds", ("refund_items",), required=True),
        Column("line_item", ("line_item_{n}",), required=True),
    ),
)

# Nothing in these cells is escaped, so a name or a reason can hold "|", ":" and ";". They are read by their fixed keys.
_NUMBER = r"[0-9]{1,15}(?:\.[0-9]{1,15})?"
_FIGURES = re.compile(
    rf"\|quantity:(?P<quantity>[1-9][0-9]{{0,5}})\|total:(?P<total>{_NUMBER})(?:\|sub_total:{_NUMBER})?"
    rf"(?:\|refunded(?:_qty)?:[-0-9.]*)*(?:\|tax:(?P<tax>{_NUMBER})?)?(?=$|\|(?!tax:))"
)
_REFUND = re.compile(rf"-?(?P<amount>{_NUMBER})\|reason:.*\|date:[-0-9: ]*;?")
_STATUSES = {"completed": "shipped", "processing": "unshipped", "cancelled": "cancelled", "failed": "cancelled"}
_STATUSES |= {"pending": "unshipped", "on_hold": "unshipped"}


def read(table: Table) -> Iterator[Draft]:
    slots = [key for key in table.positions if key.startswith("line_item")]
    slots.sort(key=lambda key: (len(key), key))
    for row in table.rows():
        yield _order(row, slots)


def _order(row: Row, slots: list[str]) -> Draft:
    currency = row.currency("currency")
    money = partial(drafts.amount, row, currency=currency)
    items = [_item(row, slot, currency) for slot in slots if not row.is_blank(slot)]
    shipping_tax = money("shipping_tax")
    fees, fee_tax = row.money("fees", currency, default=0), row.money("fee_tax", currency, default=0)
    if not any(item.tax_minor for item in items):
        drafts.share_tax(items, max(0, money("tax") - shipping_tax - fee_tax), is_included=False)
    if fees > 0:
        items.append(Item("Fees", "", 1, fees + max(0, fee_tax), max(0, fee_tax)))
    elif fees < 0:  # How plugins give a discount.
        drafts.take_off(items, min(-fees - min(0, fee_tax), sum(item.total_minor for item in items)))

    number, status = row.reference("order", required=True), row.keyword("status").removeprefix("wc_")
    shipping = money("shipping") + shipping_tax
    draft = Draft(row.number, number, currency, row.moment("placed_at"), money("total"), shipping, items)
    draft.status = _STATUSES.get(status, "")
    draft.customer_id = "" if (customer_id := row.reference("customer_id")) == "0" else customer_id
    draft.email = row.text("email") or row.text("billing_email")
    draft.name = f"{row.text('first_name')} {row.text('last_name')}".strip()
    draft.tenders = _tenders(row, draft, status)
    draft.fit_to_total()
    return draft


def _item(row: Row, slot: str, currency: str) -> Item:
    text = row.text(slot)
    found = list(_FIGURES.finditer(text))
    if len(found) != 1 or not text.startswith("name:"):
        raise row.problem(slot, _("“{text}” is not an item with a name, quantity and total."), text=excerpt(text))
    figures = found[0]
    name, has_sku, sku = text[len("name:") : figures.start()].rpartition("|sku:")
    name, sku = (name, sku) if has_sku else (sku, "")
    total, tax = (_minor(row, slot, figures[part] or "0", currency) for part in ("total", "tax"))
    return Item(re.sub(r"\|product_id:[0-9]*$", "", name), sku, int(figures["quantity"]), total + tax, tax)


def _tenders(row: Row, draft: Draft, status: str) -> list[Tender]:
    refunded_minor, method = _refunded_minor(row, draft.currency), row.keyword("method")
    if refunded_minor > draft.total_minor:
        raise row.problem("refunds", _("More was refunded than the order’s total."))
    if status == "refunded":
        refunded_minor = draft.total_minor
    # Cash on delivery is "processing" before anyone has paid.
    is_paid = row.optional_moment("paid_at") or status == "completed" or (status == "processing" and method != "cod")
    if not draft.total_minor or not (is_paid or refunded_minor):
        return []
    return [Tender(method, row.reference("reference"), draft.total_minor, refunded_minor, row.text("method_title"))]


def _refunded_minor(row: Row, currency: str) -> int:
    text = row.text("refunds")
    before, *refunds = re.split("(?:^|;)amount:", text)
    matches = [match for each in refunds if each.count("|date:") == 1 and (match := _REFUND.fullmatch(each))]
    if before or len(matches) != len(refunds):
        sentence = _("“{text}” is not a list of refunds, each with an amount, reason and date.")
        raise row.problem("refunds", sentence, text=excerpt(text))
    return sum(_minor(row, "refunds", match["amount"], currency) for match in matches)


def _minor(row: Row, key: str, digits: str, currency: str) -> int:
    """A spreadsheet leaves packed amounts alone, so they keep their point whatever the file's decimal mark."""
    try:
        return to_minor(Decimal(digits), currency)
    except Unreadable as problem:
        raise problem.at(row.number, row.table.heading(key)) from None
