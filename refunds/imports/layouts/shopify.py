"""Shopify's order export: a row for each line, with unit prices, and the order's own fields on its first row."""

from collections.abc import Iterator
from functools import partial

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from ledger.money import format_money
from refunds.imports.layouts import drafts
from refunds.imports.layouts.drafts import Draft, Item, Tender, once
from refunds.tables.layouts import Column, Kind, Layout
from refunds.tables.problems import excerpt
from refunds.tables.reading import Table
from refunds.tables.rows import Row

LAYOUT = Layout(
    "shopify",
    gettext_lazy("Shopify’s order export"),
    (
        Column("order", ("Name",), required=True),
        Column("email", ("Email",), required=True),
        Column("financial_status", ("Financial Status",), required=True),
        Column("fulfillment_status", ("Fulfillment Status",)),
        Column("currency", ("Currency",), required=True),
        Column("subtotal", ("Subtotal",), Kind.MONEY, required=True),
        Column("shipping", ("Shipping",), Kind.MONEY, required=True),
        Column("taxes", ("Taxes",), Kind.MONEY, required=True),
        Column("duties", ("Duties",), Kind.MONEY),
        Column("total", ("Total",), Kind.MONEY, required=True),
        Column("order_discount", ("Discount Amount",), Kind.MONEY),
        Column("refunded", ("Refunded Amount",), Kind.MONEY, required=True),
        Column("outstanding", ("Outstanding Balance",), Kind.MONEY),
        Column("placed_at", ("Created at",), Kind.DATE, required=True),
        Column("cancelled_at", ("Cancelled at",), Kind.DATE),
        Column("quantity", ("Lineitem quantity",), required=True),
        Column("item", ("Lineitem name",), required=True),
        Column("price", ("Lineitem price",), Kind.MONEY, required=True),
        Column("discount", ("Lineitem discount",), Kind.MONEY),
        Column("sku", ("Lineitem sku",)),
        Column("taxable", ("Lineitem taxable",)),
        Column("name", ("Billing Name",)),
        Column("method", ("Payment Method",), required=True),
        Column("payment_id", ("Payment ID",)),
        Column("payment_reference", ("Payment Reference",)),
    ),
)

_PAID = {"paid", "partially_paid", "partially_refunded", "refunded"}
_UNPAID = {"pending", "authorized", "voided", "expired", "unpaid", "due"}
_STATUSES = {"fulfilled": "shipped", "partial": "shipped", "unfulfilled": "unshipped"}


def read(table: Table) -> Iterator[Draft]:
    for number, rows in drafts.rows_by_order(table):
        yield _order(number, rows)


def _order(number: str, rows: list[Row]) -> Draft:
    heads = [row for row in rows if not row.is_blank("total")]
    if len(heads) > 1:
        raise heads[1].problem("total", _("The order has a total on row {first} already."), first=heads[0].number)
    head = (heads or rows)[0]
    currency = head.currency("currency")
    money = partial(drafts.amount, head, currency=currency)
    items = [_item(row, currency) for row in rows]
    total, subtotal, shipping, tax = money("total"), money("subtotal"), money("shipping"), money("taxes")
    duties = drafts.amount_or_zero(head, "duties", currency)

    # The subtotal is after the order's discount, which the lines do not show.
    lines_minor = sum(item.total_minor for item in items)
    if lines_minor < subtotal - len(items):
        sentence = _("The order’s lines come to only {lines}. Rows may be missing, or sorted apart.")
        raise head.problem("subtotal", sentence, lines=format_money(lines_minor, currency))
    drafts.take_off(items, max(0, lines_minor - subtotal))
    taxable = [item for item, row in zip(items, rows, strict=True) if row.keyword("taxable") != "false"]
    # Nothing says whether prices include tax, except which of the two adds up to the total.
    drafts.share_tax(taxable or items, tax, is_included=2 * (total - subtotal - shipping - duties) < tax)
    if duties:
        items.append(Item("Duties", "", 1, duties))

    draft = Draft(head.number, number, currency, once(rows, "placed_at", Row.moment), total, shipping, items)
    draft.email, draft.name = head.text("email"), head.text("name")
    is_cancelled = head.optional_moment("cancelled_at")
    draft.status = "cancelled" if is_cancelled else _STATUSES.get(head.keyword("fulfillment_status"), "")
    draft.tenders = _tenders(head, draft)
    draft.fit_to_total()
    # A repeated row, or an item that was taken off the order, would pass for a discount.
    if not head.is_blank("order_discount"):
        discount = abs(head.money("order_discount", currency))
        draft.adds_up &= lines_minor - subtotal <= discount + len(items)
    return draft


def _item(row: Row, currency: str) -> Item:
    quantity = drafts.count(row, "quantity")
    total_minor = drafts.amount(row, "price", currency) * quantity - drafts.amount_or_zero(row, "discount", currency)
    if total_minor < 0:
        raise row.problem("discount", _("The discount is more than the line’s price."))
    return Item(row.text("item", required=True), row.text("sku"), quantity, total_minor)


def _tenders(head: Row, draft: Draft) -> list[Tender]:
    """One at most: where an order has several tenders, the export does not say how much each paid."""
    status, refunded_minor = head.keyword("financial_status"), drafts.amount(head, "refunded", draft.currency)
    if status not in _PAID | _UNPAID:
        sentence = _("“{text}” is not one of Shopify’s payment statuses, such as paid.")
        raise head.problem("financial_status", sentence, text=excerpt(head.text("financial_status")))
    if refunded_minor > draft.total_minor:
        raise head.problem("refunded", _("More was refunded than the order’s total."))
    owed_minor = head.money("outstanding", draft.currency, default=None if status == "partially_paid" else 0)
    captured_minor = max(draft.total_minor - max(0, owed_minor) if status in _PAID else 0, refunded_minor)
    if not captured_minor:
        return []
    method, reference = head.text("method"), head.reference("payment_id") or head.reference("payment_reference")
    gateway = method.rpartition(" + ")[2]
    return [Tender(gateway, reference, captured_minor, refunded_minor, method, is_known_to_processor=False)]
