"""Exactly what is to be paid. An approval is bound to these values, and the operation keeps a copy.

Digests outlive releases, so a version's serialiser never changes. To add a field, give it a default, write the next
serialiser and list it in `SERIALISERS`. Only terms of that version may set the field, since no others sign it.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from enum import StrEnum, auto
from typing import Any
from uuid import UUID

from django.db import models
from django.utils.translation import gettext_lazy as _

from ledger.core import signing


class Reason(models.TextChoices):
    DAMAGED = "damaged", _("Damaged")
    NOT_RECEIVED = "not_received", _("Not received")
    LATE_DELIVERY = "late_delivery", _("Late delivery")
    RETURNED = "returned", _("Returned")
    CANCELLED = "cancelled", _("Cancelled")
    DUPLICATE_CHARGE = "duplicate_charge", _("Charged twice")
    GOODWILL = "goodwill", _("Goodwill")
    OTHER = "other", _("Other")


@dataclass(frozen=True)
class Units:
    """A run of one line's units, numbered from zero, with their share of what was paid.

    A run of none is a price adjustment: money off the line, whose units stay with the customer.
    """

    line: str
    first: int
    quantity: int
    amount_minor: int
    tax_minor: int

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + self.quantity)


STORE_CREDIT = "store_credit"


@dataclass(frozen=True)
class Destination:
    account_id: int
    mode: str
    payment_reference: str
    # Then nothing goes back to the payment, and the amount counts against it all the same.
    is_store_credit: bool = False


@dataclass(frozen=True)
class Goods:
    """What a refund is for. No two live refunds may share any of it."""

    units: tuple[Units, ...] = ()
    shipping_minor: int = 0
    return_ref: str = ""

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Goods":
        return cls(tuple(Units(**each) for each in data["units"]), data["shipping_minor"], data["return_ref"])

    def as_json(self) -> dict[str, Any]:
        return dict(signing.jsonable(asdict(self)))

    def quantities(self) -> dict[str, int]:
        by_line: dict[str, int] = {}
        for run in self.units:
            if run.quantity:
                by_line[run.line] = by_line.get(run.line, 0) + run.quantity
        return by_line

    def by_line(self) -> dict[str, list[Units]]:
        runs: dict[str, list[Units]] = {}
        for run in self.units:
            runs.setdefault(run.line, []).append(run)
        return runs

    @property
    def line_refs(self) -> set[str]:
        """Refunded or adjusted."""
        return {run.line for run in self.units}

    @property
    def adjustment(self) -> Units | None:
        """A refund that has one is for nothing else."""
        return next((run for run in self.units if not run.quantity), None)

    @property
    def adjusted_line(self) -> str:
        return self.adjustment.line if self.adjustment else ""

    def is_within(self, other: "Goods") -> bool:
        theirs = other.quantities()
        same_items = all(quantity <= theirs.get(line, 0) for line, quantity in self.quantities().items())
        return same_items and self.adjusted_line == other.adjusted_line and self.shipping_minor <= other.shipping_minor

    def overlaps(self, other: "Goods") -> bool:
        by_line = other.by_line()
        same_unit = any(
            mine.first < theirs.numbers.stop and theirs.first < mine.numbers.stop
            for mine in self.units
            for theirs in by_line.get(mine.line, [])
        )
        same_return = self.return_ref and self.return_ref == other.return_ref
        return bool(same_unit or same_return or (self.shipping_minor and other.shipping_minor))


class Restock(StrEnum):
    NONE = auto()
    # Not shipped yet: taken out of fulfilment, and back into stock.
    CANCEL = auto()
    RETURN = auto()


@dataclass(frozen=True)
class ShopLine:
    """Units of one line, under the shop's own id for it."""

    id: str
    quantity: int
    restock: str
    duty_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class ShopTerms:
    """What a refund that is paid through the shop does there, besides moving money."""

    # Of linked refunds only one does, or the shop would take the units back twice.
    carries_goods: bool = False
    lines: tuple[ShopLine, ...] = ()
    # As the shop wants it stated, which may be without its tax.
    shipping_minor: int = 0
    # The choice for units that have shipped, and where any units go.
    restocks: bool = False
    location: str = ""
    # The shop writes to the customer, and so the desk does not.
    notifies: bool = False
    # What the shop says that these lines and this shipping are worth.
    quoted_minor: int = 0

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "ShopTerms":
        lines = tuple(ShopLine(**each | {"duty_ids": tuple(each["duty_ids"])}) for each in data["lines"])
        return replace(cls(**data), lines=lines)

    def as_json(self) -> dict[str, Any]:
        return dict(signing.jsonable(asdict(self)))

    def units(self, restock: Restock) -> int:
        return sum(line.quantity for line in self.lines if line.restock == restock)


@dataclass(frozen=True)
class Terms:
    shop_id: int
    customer_id: int
    order_id: int
    order_number: str
    destination: Destination
    goods: Goods
    deduction_minor: int
    amount_minor: int
    currency: str
    reason: str
    operation_id: UUID
    version: int
    in_shop: ShopTerms | None = None

    @classmethod
    def for_a_trial(cls, payment_reference: str, amount_minor: int, currency: str, *, operation_id: UUID) -> "Terms":
        """For trying an adapter with test money. They name no shop, order or account, so no guard would admit them."""
        destination = Destination(0, "test", payment_reference)
        return cls(
            0, 0, 0, "", destination, Goods(), 0, amount_minor, currency, Reason.OTHER, operation_id, newest_version()
        )

    def as_json(self) -> dict[str, Any]:
        return dict(signing.jsonable(SERIALISERS[self.version](self)))

    def digest(self) -> str:
        return signing.digest(self.as_json())


def newest_version() -> int:
    return max(SERIALISERS)


def _version_1(terms: Terms) -> dict[str, Any]:
    destination, goods = terms.destination, terms.goods
    return {
        "version": 1,
        "shop_id": terms.shop_id,
        "customer_id": terms.customer_id,
        "order_id": terms.order_id,
        "order_number": terms.order_number,
        "destination": {
            "account_id": destination.account_id,
            "mode": destination.mode,
            "payment_reference": destination.payment_reference,
        },
        "goods": {
            "units": [
                {
                    "line": run.line,
                    "first": run.first,
                    "quantity": run.quantity,
                    "amount_minor": run.amount_minor,
                    "tax_minor": run.tax_minor,
                }
                for run in goods.units
            ],
            "shipping_minor": goods.shipping_minor,
            "return_ref": goods.return_ref,
        },
        "deduction_minor": terms.deduction_minor,
        "amount_minor": terms.amount_minor,
        "currency": terms.currency,
        "reason": terms.reason,
        "operation_id": terms.operation_id,
    }


def _version_2(terms: Terms) -> dict[str, Any]:
    shop = terms.in_shop
    in_shop = shop and {
        "carries_goods": shop.carries_goods,
        "lines": [
            {"id": line.id, "quantity": line.quantity, "restock": line.restock, "duty_ids": line.duty_ids}
            for line in shop.lines
        ],
        "shipping_minor": shop.shipping_minor,
        "restocks": shop.restocks,
        "location": shop.location,
        "notifies": shop.notifies,
        "quoted_minor": shop.quoted_minor,
    }
    signed: dict[str, Any] = _version_1(terms) | {"version": 2, "in_shop": in_shop}
    if terms.destination.is_store_credit:
        signed["destination"]["kind"] = STORE_CREDIT
    return signed


SERIALISERS: dict[int, Callable[[Terms], dict[str, Any]]] = {1: _version_1, 2: _version_2}
