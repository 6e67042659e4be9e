"""The store's orders, and what their refunds have done to them. Amounts are minor units of the customer's currency."""

import json
import re
import time
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from refunds.sandbox.server.books import NotFound, Refund
from refunds.sandbox.server.processor import Processor
from refunds.sandbox.server.purchases import Money, Words
from refunds.sandbox.server.switches import Switches

Id = Annotated[int, Field(strict=True, ge=1, lt=10**15)]
Count = Annotated[int, Field(strict=True, ge=0, le=10**6)]

CREDIT_GATEWAY = "shopify_store_credit"

_TABLES = (
    "CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, name TEXT, updated INTEGER, details TEXT)",
    "CREATE INDEX IF NOT EXISTS orders_by_time ON orders (updated, id)",
    "CREATE TABLE IF NOT EXISTS subscriptions (topic TEXT, uri TEXT)",
    # A payment's reference begins with its order's id, which is what the cast gives.
    *(
        f"CREATE TRIGGER IF NOT EXISTS {table}_touch_their_order AFTER INSERT ON {table} BEGIN "
        "UPDATE orders SET updated = MAX(updated, NEW.created) WHERE id = CAST(NEW.payment AS INTEGER); END"
        for table in ("refunds", "disputes")
    ),
)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Line(_Strict):
    id: Id
    name: Words = "Item"
    sku: Words | None = None
    quantity: Annotated[Count, Field(ge=1)] = 1
    price: Money  # Of one unit, before discounts.
    # These three are for the whole line.
    discount: Money = 0
    tax: Money = 0
    duty: Money = 0
    unshipped: Count = 0
    is_gift_card: bool = False
    is_in_a_return: bool = False


class Tender(_Strict):
    id: Id
    amount: Money
    gateway: Words = "shopify_payments"
    is_manual: bool = False
    payment_id: Words | None = None


class Tracking(_Strict):
    company: Words | None = None
    number: Words | None = None
    url: Words | None = None


class Order(_Strict):
    id: Id
    name: Words = ""
    currency: Annotated[str, Field(pattern="^[A-Z]{3}$")] = "USD"
    test: bool = True
    taxes_included: bool = False
    email: Words | None = None
    customer_id: Id | None = None
    customer_name: Words = "A customer"
    locale: Words | None = None
    risk: Literal["ACCEPT", "INVESTIGATE", "CANCEL", "NONE"] = "NONE"
    tracking: list[Tracking] = []
    created: int = Field(default_factory=lambda: int(time.time()))
    is_delivered: bool = True
    lines: Annotated[list[Line], Field(max_length=2000)]
    shipping: Money = 0
    shipping_tax: Money = 0
    tenders: list[Tender]

    @classmethod
    def for_a_payment(cls, reference: str, amount: int, currency: str) -> Self:
        if not (match := re.fullmatch("([0-9]+)-([0-9]+)-(.+)", reference)):
            raise ValueError("A payment at Shopify is named ORDER-TRANSACTION-GATEWAY, such as 1-2-shopify_payments.")
        tender = Tender(id=int(match[2]), gateway=match[3], amount=amount)
        return cls(id=int(match[1]), currency=currency.upper(), lines=[Line(id=1, price=amount)], tenders=[tender])

    def payment_of(self, tender: Tender) -> str:
        """Its name in the books."""
        return f"{self.id}-{tender.id}-{tender.gateway}"


@dataclass(frozen=True)
class Goods:
    """What a refund was for. It is kept in the refund's metadata."""

    # Each is a line's id, a quantity and a restock type.
    lines: list[tuple[int, int, str]]
    shipping: int = 0

    @classmethod
    def of(cls, refund: Refund) -> Self:
        return cls(json.loads(refund.metadata.get("lines", "[]")), int(refund.metadata.get("shipping", 0)))

    def as_metadata(self) -> dict[str, str]:
        return {"lines": json.dumps(self.lines), "shipping": str(self.shipping)}


@dataclass
class Standing:
    """An order with its refunds."""

    order: Order
    updated: int
    refunds: list[Refund]
    switches: Switches

    @cached_property
    def goods(self) -> list[Goods]:
        kept = (each for each in self.refunds if each.status != "failed" or not self.switches.frees_failed_units)
        return list(map(Goods.of, kept))

    @cached_property
    def taken(self) -> Counter[tuple[int, str]]:
        taken: Counter[tuple[int, str]] = Counter()
        for line_id, quantity, restock in (line for each in self.goods for line in each.lines):
            taken[line_id, restock] += quantity
            taken[line_id, "any"] += quantity
        return taken

    def refundable(self, line: Line) -> int:
        return max(0, line.quantity - self.taken[line.id, "any"])

    def unshipped(self, line: Line) -> int:
        return max(0, min(line.unshipped - self.taken[line.id, "CANCEL"], self.refundable(line)))

    def objection(self, goods: Goods) -> str:
        lines, wanted = {each.id: each for each in self.order.lines}, Counter[int]()
        for line_id, quantity, restock in goods.lines:
            wanted[line_id] += quantity
            if line_id not in lines or not 0 < wanted[line_id] <= self.refundable(lines[line_id]):
                return "Quantity cannot refund more items than were purchased"
            unshipped = self.unshipped(lines[line_id])
            if quantity > {"CANCEL": unshipped, "RETURN": self.refundable(lines[line_id]) - unshipped}.get(
                restock, quantity
            ):
                return "Restock type does not fit the fulfillment status of these items"
        if goods.shipping > self.order.shipping - sum(each.shipping for each in self.goods):
            return "Shipping refund amount is more than was paid for shipping"
        return ""

    def worth(self, goods: Goods, duties: set[int]) -> int:
        order, total, wanted = self.order, goods.shipping, Counter[int]()
        if order.shipping and not (order.taxes_included or self.switches.shipping_amount_has_tax):
            total += order.shipping_tax * goods.shipping // order.shipping
        for line_id, quantity, _restock in goods.lines:
            wanted[line_id] += quantity
        for line in order.lines:
            whole = line.price * line.quantity - line.discount + (0 if order.taxes_included else line.tax)
            each, odd = divmod(whole + (line.duty if line.id in duties else 0), line.quantity)
            gone = line.quantity - self.refundable(line)
            places = range(gone, gone + wanted[line.id])
            with_odd = range(odd) if self.switches.odd_cents_go_first else range(line.quantity - odd, line.quantity)
            total += sum(each + (place in with_odd) for place in places)
        return total


class Orders:
    def __init__(self, processor: Processor) -> None:
        self._processor, self._store = processor, processor.store
        for statement in _TABLES:
            self._store.run(statement)

    def put(self, order: Order, *, enforce_balance: bool = True) -> None:
        order.name = order.name or f"#{order.id}"
        earlier = self._store.one("SELECT updated FROM orders WHERE id = ?", order.id)
        updated = max(int(time.time()), earlier[0] + 1) if earlier else order.created
        row = (order.id, order.name, updated, order.model_dump_json())
        self._store.run("INSERT OR REPLACE INTO orders VALUES (?, ?, ?, ?)", *row)
        for each in order.tenders:
            money = (each.amount, order.currency.lower(), each.amount)
            self._processor.add_payment(order.payment_of(each), *money, enforce_balance)

    def standing(self, order_id: int) -> Standing:
        row = self._store.one("SELECT * FROM orders WHERE id = ?", order_id)
        if row is None:
            raise NotFound("The sandbox has no such order.")
        order = Order.model_validate_json(row["details"])
        refunds = [each for tender in order.tenders for each in self._processor.books.refunds(order.payment_of(tender))]
        return Standing(order, row["updated"], refunds, self._processor.switches.read())

    def search(
        self, terms: dict[str, str], *, since: float, until: float, before: tuple[int, int], most: int
    ) -> list[Any]:
        """The ids and times of change, newest first."""
        name, email, customer_id = (terms.get(each) for each in ("name:", "email:", "customer_id:"))
        return self._store.run(
            "SELECT updated, id FROM orders WHERE updated BETWEEN ? AND ? AND (updated, id) < (?, ?) "
            "AND (? IS NULL OR name LIKE ? || '%') "
            "AND (? IS NULL OR lower(json_extract(details, '$.email')) = lower(?)) "
            "AND (? IS NULL OR json_extract(details, '$.customer_id') = CAST(? AS INTEGER)) "
            "ORDER BY updated DESC, id DESC LIMIT ?",
            *(since, min(until, before[0]), *before, name, name, email, email, customer_id, customer_id, most),
        ).fetchall()


def order_id_in(payment: str) -> int:
    return int(payment.partition("-")[0])


def is_credit(refund: Refund) -> bool:
    """It is kept on a payment like any refund, so that it counts against the order."""
    return refund.metadata.get("gateway") == CREDIT_GATEWAY
