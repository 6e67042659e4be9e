"""An order as the shop's database holds it. Amounts are major units, and may have more decimals than money has."""

import time
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

NO_DECIMALS = ("JPY", "KRW")


def now() -> int:
    return int(time.time())


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Item(Strict):
    """After discounts, and without its taxes, which are by the rate's id."""

    id: int
    kind: Literal["line_items", "fee_lines", "shipping_lines"] = "line_items"
    name: str = ""
    sku: str = ""
    quantity: int | float = 1
    total: Decimal
    taxes: dict[int, Decimal] = {}

    @property
    def tax(self) -> Decimal:
        return sum(self.taxes.values(), Decimal())


class Order(Strict):
    id: int
    number: str = ""
    status: str = "completed"
    currency: str = "USD"
    items: list[Item]
    # By default, the items and their taxes, rounded once.
    total: Decimal | None = None
    gateway: str = "stripe"
    gateway_title: str = "Card"
    transaction_id: str = ""
    # Its reference in the processor's stand-in, where that is not the transaction's id.
    payment: str = ""
    is_paid: bool = True
    customer_id: int = 0
    email: str = ""
    name: str = ""
    meta: dict[str, Any] = {}
    created: int = Field(default_factory=now)
    modified: int = Field(default_factory=now)

    @property
    def decimals(self) -> int:
        return 0 if self.currency in NO_DECIMALS else 2

    @property
    def amount(self) -> Decimal:
        exact = sum((each.total + each.tax for each in self.items), Decimal())
        return exact.quantize(Decimal(1).scaleb(-self.decimals), ROUND_HALF_UP) if self.total is None else self.total


class Row(Strict):
    """A refund. Each of its items has the id of the one that it refunds."""

    id: int = 0
    amount: Decimal
    reason: str = ""
    items: list[Item] = []
    refunded_payment: bool = False
    meta: dict[str, Any] = {}
    created: int = Field(default_factory=now)
    # Only in the true books: the processor's id for the refund, or whatever id its request carried.
    stands_for: str = ""


class Note(Strict):
    id: int
    text: str
    is_for_customer: bool = False
    created: int = Field(default_factory=now)


class Record(Strict):
    order: Order
    rows: list[Row] = []
    notes: list[Note] = []
    # Units that went back in stock, by item.
    restocked: dict[int, float] = {}
    emails: int = 0
    locked_until: float = 0
    down_until: float = 0

    @property
    def left(self) -> Decimal:
        return self.order.amount - sum(each.amount for each in self.rows)
