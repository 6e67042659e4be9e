"""What an adapter offers if its account is the shop itself, which keeps the orders and may pay their refunds."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, field_validator

from ledger.core.inputs import OrderData
from ledger.core.terms import ShopTerms
from ledger.processors.contract import Adapter, DisputeReport, ReadFailed, RefundReport
from ledger.processors.sales import Sale, Sales
from ledger.processors.shop_books import Books, Gateway

# In `ShopOrder.data`, these stand for the account's own name, and for that of a manual one.
THROUGH_THE_SHOP, BY_HAND = "shop", "manual"


class LineFacts(BaseModel):
    id: str
    refundable: int
    # Of those, the units that are still to ship.
    unshipped: int = 0
    is_gift_card: bool = False
    is_in_a_return: bool = False
    duty_ids: tuple[str, ...] = ()


class Parcel(BaseModel):
    carrier: str = ""
    number: str = ""
    url: str = ""

    @field_validator("url")
    @classmethod
    def _is_safe_to_link(cls, url: str) -> str:
        """Any app in the shop can set it."""
        return url if url.startswith("https://") and len(url) <= 500 and url.isprintable() else ""


class OrderFacts(BaseModel):
    """What the shop last said of an order beyond its amounts. Only its parcels lead to the customer."""

    updated_at: datetime
    # By the desk's clock, just before the read.
    asked_at: datetime
    url: str
    # By the line's ref on the desk's order.
    lines: dict[str, LineFacts]
    location: str = ""
    # All of the shipping, as the shop wants it stated in a refund.
    shipping_minor: int = 0
    has_shipping_refund: bool = False
    # After this, the shop may hide the order before a refund on it is confirmed.
    payable_until: datetime | None = None
    notifies: bool = False
    can_hold_credit: bool = False
    parcels: list[Parcel] = []
    # How likely the shop thinks it that the purchase was a fraud.
    risk: Literal["", "low", "medium", "high"] = ""
    # Only of a shop that does not pay, and is told afterwards.
    books: Books | None = None

    # The desk's own notes. The first is the `next_observation` taken before the read.
    observation: int = 0
    # Of all that was read, so that a read which finds nothing new stores nothing again.
    fingerprint: str = ""
    # Why the order's amounts could not be brought up to date.
    problem: str = ""
    # What the shop said that some goods are worth, by `quote_key`.
    quotes: dict[str, int] = {}


@dataclass(frozen=True)
class ShopOrder:
    id: str
    number: str
    data: OrderData
    facts: OrderFacts
    # Oldest first, with those that failed.
    refunds: list[RefundReport]
    disputes: list[DisputeReport]
    # By payment reference, the id under which a file or a processor would know that payment.
    payment_ids: Mapping[str, str]
    # Where its one payment was taken, if not by the shop.
    gateway: Gateway | None = None


class ShopOrders(Sales):
    """Here each `Sale` is an order: its reference is the order's id, and its time is that of its last change."""

    @abstractmethod
    def order(self, order_id: str) -> ShopOrder | None:
        """None if it is of the other mode, test or live. An order that is absent may only be hidden, so that raises."""

    def quote(self, order_id: str, terms: ShopTerms, currency: str) -> int:
        """What the shop would refund for the lines and the shipping. Only a shop that pays is asked."""
        raise ReadFailed("no_quote")

    def of_customer(self, *, customer_id: str, email: str) -> list[Sale]:
        """Their latest orders, newest first, where the shop can be asked for that."""
        return []

    def with_lines(self, sales: list[Sale]) -> list[Sale]:
        return sales


def orders_of(adapter: Adapter) -> ShopOrders:
    """For a read that someone is waiting for, so it does not wait for an idle turn as a sync does."""
    assert adapter.sales_reader is not None and issubclass(adapter.sales_reader, ShopOrders)
    return adapter.sales_reader(adapter, lambda: None)


def quote_key(terms: ShopTerms) -> str:
    return " ".join([str(terms.shipping_minor), *(f"{line.id}x{line.quantity}" for line in terms.lines)])
