"""An order as a file describes it, and the arithmetic that every layout shares."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby, islice
from typing import TypeVar

from django.utils.translation import gettext as _

from ledger.inputs import MAX_LINES, MAX_QUANTITY
from ledger.shares import spread
from refunds.tables.problems import excerpt
from refunds.tables.reading import Table
from refunds.tables.rows import Row

Value = TypeVar("Value")


@dataclass(slots=True)
class Item:
    name: str
    sku: str
    quantity: int
    total_minor: int
    tax_minor: int = 0
    ref: str = ""
    refunded_quantity: int | None = None


@dataclass(slots=True)
class Tender:
    gateway: str
    reference: str
    captured_minor: int
    refunded_minor: int | None
    label: str = ""
    # Only a reference that the processor itself knows can be refunded through its account.
    is_known_to_processor: bool = True


@dataclass(slots=True)
class Draft:
    row: int
    number: str
    currency: str
    placed_at: datetime
    total_minor: int
    shipping_minor: int
    items: list[Item]
    tenders: list[Tender] = field(default_factory=list)
    status: str = ""
    delivered_at: datetime | None = None
    customer_id: str = ""
    email: str = ""
    name: str = ""
    adds_up: bool = True

    def fit_to_total(self) -> None:
        """Lines may never be worth more than the order. A gap beyond the shop's own rounding is reported."""
        self.shipping_minor = min(self.shipping_minor, self.total_minor)
        over_minor = sum(item.total_minor for item in self.items) + self.shipping_minor - self.total_minor
        self.adds_up = abs(over_minor) <= len(self.items) + 1
        if over_minor > 0:
            take_off(self.items, over_minor)
        elif self.adds_up and self.items:
            max(self.items, key=lambda item: item.total_minor).total_minor -= over_minor


def take_off(items: list[Item], amount_minor: int) -> None:
    if not amount_minor:
        return
    for item, share in zip(items, spread(amount_minor, [item.total_minor for item in items]), strict=True):
        item.total_minor -= share
        item.tax_minor = min(item.tax_minor, item.total_minor)


def share_tax(items: list[Item], tax_minor: int, *, is_included: bool) -> None:
    """For files that give only the order's tax."""
    weights = [item.total_minor for item in items]
    for item, share in zip(items, spread(tax_minor, weights) if any(weights) else [], strict=False):
        item.total_minor += 0 if is_included else share
        item.tax_minor = min(share, item.total_minor)


def rows_by_order(table: Table) -> Iterator[tuple[str, list[Row]]]:
    for number, group in groupby(table.rows(), lambda row: row.reference("order", required=True)):
        rows = list(islice(group, MAX_LINES + 1))
        if len(rows) > MAX_LINES:
            raise rows[-1].problem("order", _("An order can have {most:,} lines at most."), most=MAX_LINES)
        yield number, rows


def once(rows: list[Row], key: str, read: Callable[[Row, str], Value]) -> Value:
    """A value of the whole order. Its other rows may repeat it or leave it empty."""
    if len(rows) == 1:
        return read(rows[0], key)
    filled = [row for row in rows if not row.is_blank(key)]
    first, *others = filled or rows[:1]
    value = read(first, key)
    for row in others:
        if row.text(key) != first.text(key) and read(row, key) != value:
            sentence = _("“{text}” differs from row {first} of the same order.")
            raise row.problem(key, sentence, text=excerpt(row.text(key)), first=first.number)
    return value


def amount(row: Row, key: str, currency: str) -> int:
    """Zero if the file has no such column. In a column that it has, an empty cell is not taken for zero."""
    minor = row.money(key, currency, default=None if row.table.has(key) else 0)
    if minor < 0:
        raise row.problem(key, _("“{text}” is negative, which this amount cannot be."), text=excerpt(row.text(key)))
    return minor


def amount_or_zero(row: Row, key: str, currency: str) -> int:
    return row.money(key, currency, default=0) and amount(row, key, currency)


def count(row: Row, key: str, *, least: int = 1, most: int = MAX_QUANTITY) -> int:
    number = row.integer(key)
    if not least <= number <= most:
        raise row.problem(key, _("{number} is not from {least} to {most:,}."), number=number, least=least, most=most)
    return number
