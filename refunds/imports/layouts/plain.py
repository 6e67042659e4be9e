"""The desk's own layout, a row for each line. A mapping reads any other file as if it had these columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from ledger.errors import Invalid
from ledger.models import OrderStatus
from ledger.money import exponent, format_money
from refunds.imports.layouts import drafts
from refunds.imports.layouts.drafts import Draft, Item, Tender, once
from refunds.tables.layouts import Column, Kind, Layout
from refunds.tables.problems import Unreadable, excerpt
from refunds.tables.reading import Table
from refunds.tables.rows import Row

FIELDS = {
    "order": (Kind.TEXT, gettext_lazy("Order number")),
    "placed_at": (Kind.DATE, gettext_lazy("Date placed")),
    "currency": (Kind.TEXT, gettext_lazy("Currency")),
    "customer_id": (Kind.TEXT, gettext_lazy("Customer’s id")),
    "customer_email": (Kind.TEXT, gettext_lazy("Customer’s email")),
    "customer_name": (Kind.TEXT, gettext_lazy("Customer’s name")),
    "status": (Kind.TEXT, gettext_lazy("Status")),
    "delivered_at": (Kind.DATE, gettext_lazy("Date delivered")),
    "line_id": (Kind.TEXT, gettext_lazy("Line’s id")),
    "item": (Kind.TEXT, gettext_lazy("Item’s name")),
    "sku": (Kind.TEXT, gettext_lazy("SKU")),
    "quantity": (Kind.TEXT, gettext_lazy("Quantity")),
    "line_total": (Kind.MONEY, gettext_lazy("Line’s total, with tax")),
    "unit_price": (Kind.MONEY, gettext_lazy("Price of one unit, with tax")),
    "line_tax": (Kind.MONEY, gettext_lazy("Tax within the line’s total")),
    "refunded_quantity": (Kind.TEXT, gettext_lazy("Units already refunded")),
    "shipping": (Kind.MONEY, gettext_lazy("Shipping")),
    "order_total": (Kind.MONEY, gettext_lazy("Order’s total")),
    "account": (Kind.TEXT, gettext_lazy("Account or gateway")),
    "payment_reference": (Kind.TEXT, gettext_lazy("Payment’s reference")),
    "paid": (Kind.MONEY, gettext_lazy("Amount paid")),
    "refunded": (Kind.MONEY, gettext_lazy("Amount already refunded")),
}
REQUIRED = ("order", "placed_at")
LAYOUT = Layout(
    "plain",
    gettext_lazy("the desk’s plain layout"),
    tuple(Column(key, (key,), kind, key in (*REQUIRED, "currency")) for key, (kind, _label) in FIELDS.items()),
)
TEMPLATE = """\
order,placed_at,currency,customer_id,customer_email,customer_name,status,delivered_at,item,sku,quantity,line_total,\
line_tax,refunded_quantity,shipping,account,payment_reference,paid,refunded
EXAMPLE-1,2026-01-31 14:30,EUR,c-17,ada@example.com,Ada Example,delivered,2026-02-03,Desk lamp,LAMP,2,80.00,\
12.77,0,4.90,manual,transfer-481,96.90,0.00
EXAMPLE-1,,,,,,,,Bulb,BULB,3,12.00,1.92,0,,,,,
EXAMPLE-2,2026-02-01 09:05,EUR,,bo@example.com,Bo Example,shipped,,Notebook,NOTE,4,20.00,\
3.19,1,0.00,manual,transfer-482,20.00,5.00
"""


@dataclass(frozen=True)
class Mapping:
    """The file's heading for each field, and the currency and account of a file that has no column for them."""

    columns: dict[str, str] = field(default_factory=dict)
    currency: str = ""
    account: str = ""

    def layout(self) -> Layout:
        if unknown := sorted(set(self.columns) - set(FIELDS)):
            sentence = _("There is no field “{name}”. There are: {names}.")
            raise Invalid("unknown_field", sentence, name=excerpt(unknown[0]), names=", ".join(FIELDS))
        for key in REQUIRED:
            if key not in self.columns:
                sentence = _("Say which column has this: {label} ({key}).")
                raise Invalid("unmapped_field", sentence, label=FIELDS[key][1], key=key)
        if "currency" not in self.columns:
            if not self.currency:
                raise Invalid("unmapped_field", _("Say which column has the currency, or give one for every order."))
            exponent(self.currency)
        columns = (Column(key, (heading,), FIELDS[key][0], required=True) for key, heading in self.columns.items())
        return Layout("mapped", gettext_lazy("your own columns"), tuple(columns))


def read(table: Table, mapping: Mapping) -> Iterator[Draft]:
    if not any(map(table.has, ("line_total", "unit_price", "order_total"))):
        raise Unreadable("missing_column", _("The file needs one of line_total, unit_price and order_total."))
    if not table.has("paid"):
        table.note(_("No column says what was paid, so every order is taken as paid in full."))
    if not table.has("refunded"):
        table.note(_("No column says what was already refunded."))
    used = {position for positions in table.positions.values() for position in positions}
    if unused := [excerpt(name) for position, name in enumerate(table.headings) if name and position not in used]:
        table.note(_("Columns that were not read: {names}.").format(names=", ".join(unused[:30])))
    for number, rows in drafts.rows_by_order(table):
        yield _order(table, number, rows, mapping)


def _order(table: Table, number: str, rows: list[Row], mapping: Mapping) -> Draft:
    currency = once(rows, "currency", Row.currency) if table.has("currency") else mapping.currency
    shipping = once(rows, "shipping", partial(drafts.amount_or_zero, currency=currency))
    stated = once(rows, "order_total", partial(drafts.amount, currency=currency))
    if table.has("line_total") or table.has("unit_price"):
        items = [_item(row, currency) for row in rows if not _is_only_a_payment(row)]
    elif len(rows) > 1:
        raise rows[1].problem("order", _("An order with several rows needs a column for each line’s total or price."))
    else:
        items = [_item(rows[0], currency, total_minor=max(0, stated - shipping))]
    total = sum(item.total_minor for item in items) + shipping
    draft = Draft(rows[0].number, number, currency, once(rows, "placed_at", Row.moment), total, shipping, items)
    if table.has("order_total"):
        draft.total_minor = stated
        draft.fit_to_total()
    draft.customer_id, draft.name = once(rows, "customer_id", Row.reference), once(rows, "customer_name", Row.text)
    draft.email, draft.status = once(rows, "customer_email", Row.text), once(rows, "status", _status)
    draft.delivered_at = once(rows, "delivered_at", Row.optional_moment)
    draft.tenders = _tenders(rows, draft, mapping)
    return draft


def _is_only_a_payment(row: Row) -> bool:
    return not row.is_blank("paid") and all(map(row.is_blank, ("item", "sku", "quantity", "line_total", "unit_price")))


def _item(row: Row, currency: str, *, total_minor: int | None = None) -> Item:
    quantity = drafts.count(row, "quantity") if row.table.has("quantity") else 1
    if total_minor is None:
        by_unit = row.is_blank("line_total") and row.table.has("unit_price")
        total_minor = drafts.amount(row, "unit_price" if by_unit else "line_total", currency)
        total_minor *= quantity if by_unit else 1
    tax_minor = drafts.amount_or_zero(row, "line_tax", currency)
    if tax_minor > total_minor:
        raise row.problem("line_tax", _("The tax is part of the line’s total, and cannot be more than it."))
    item = Item(row.text("item"), row.text("sku"), quantity, total_minor, tax_minor, row.reference("line_id"))
    if not row.is_blank("refunded_quantity"):
        item.refunded_quantity = drafts.count(row, "refunded_quantity", least=0, most=quantity)
    return item


def _status(row: Row, key: str) -> str:
    status = row.keyword(key).replace("canceled", "cancelled")
    if status and status not in OrderStatus.values:
        names = ", ".join(OrderStatus.values)
        raise row.problem(key, _("“{text}” is not one of {names}."), text=excerpt(row.text(key)), names=names)
    return status


def _tenders(rows: list[Row], draft: Draft, mapping: Mapping) -> list[Tender]:
    """A row that names no payment belongs to the one above it."""
    by_payment: dict[tuple[str, str], list[Row]] = {}
    named = "", ""
    for row in rows:
        account, reference = row.text("account"), row.reference("payment_reference")
        if reference or account not in ("", named[0]):
            named = account or named[0], reference
        by_payment.setdefault(named, []).append(row)
    has_paid = rows[0].table.has("paid")
    tenders: list[Tender] = []
    for (account, reference), own in by_payment.items():
        if tenders and not has_paid:
            raise own[0].problem("payment_reference", _("An order with several payments needs the amount of each."))
        paid = once(own, "paid", partial(drafts.amount, currency=draft.currency)) if has_paid else draft.total_minor
        refunded = once(own, "refunded", partial(drafts.amount_or_zero, currency=draft.currency))
        if refunded > paid:
            sentence = _("More was refunded than the {paid} that was paid.")
            raise own[0].problem("refunded", sentence, paid=format_money(paid, draft.currency))
        is_stated = not all(row.is_blank("refunded") for row in own)
        tenders.append(Tender(account or mapping.account, reference, paid, refunded if is_stated else None, account))
    if sum(each.captured_minor for each in tenders) > draft.total_minor:
        sentence = _("More was paid than the order’s {total}. Rows may be missing, or sorted apart.")
        raise rows[0].problem("paid", sentence, total=format_money(draft.total_minor, draft.currency))
    return [each for each in tenders if each.captured_minor]
