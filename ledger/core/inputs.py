"""The shapes and limits of what comes in, whether by REST, a tool, a form or a file."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ledger.core.doubts import Doubt
from ledger.core.money import MAX_MINOR

MAX_LINES = 1000
MAX_QUANTITY = 1_000_000
MAX_PAYMENTS = 50
MAX_REFUNDS = 500
MAX_RETURNS = 200
MAX_PARCELS = 20


def _storable(text: str) -> str:
    if "\x00" in text:
        raise ValueError("must not contain a NUL character")
    return text


def _identifier(text: str) -> str:
    if not text.isprintable() or text != text.strip():
        raise ValueError("must have only printable characters, and no space at either end")
    return text


def _email(text: str) -> str:
    try:
        # Mailboxes may have letters of any script, which Django's check does not know.
        mailbox, at, domain = text.rpartition("@")
        validate_email(re.sub(r"[^\W\x00-\x7f]", "a", mailbox) + at + domain)
    except ValidationError:
        raise ValueError("must be an email address") from None
    return text


def _not_a_number(value: Any) -> Any:
    # pydantic would take a number as a Unix time, and guess whether it counts seconds or milliseconds.
    if not isinstance(value, datetime) and not (isinstance(value, str) and value[4:5] == "-"):
        raise ValueError("must be a date and time with its offset, such as 2026-03-01T09:30:00Z")
    return value


def _in_living_memory(moment: datetime) -> datetime:
    if not 1970 <= moment.year <= 2200:
        raise ValueError("must fall between the years 1970 and 2200")
    return moment.astimezone(UTC)


Storable = AfterValidator(_storable)
Ref = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_identifier)]
LongRef = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_identifier)]
Email = Annotated[str, Field(max_length=254), AfterValidator(_email)]
Minor = Annotated[int, Field(strict=True, ge=0, le=MAX_MINOR)]
Quantity = Annotated[int, Field(strict=True, ge=1, le=MAX_QUANTITY)]
Moment = Annotated[AwareDatetime, BeforeValidator(_not_a_number), AfterValidator(_in_living_memory)]
Currency = Annotated[str, Field(pattern="^[A-Za-z]{3}$", examples=["EUR"]), AfterValidator(str.upper)]
Locale = Annotated[str, Field(max_length=35, pattern="^[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8})*$", examples=["de-AT"])]
Amount = Annotated[str, Field(max_length=40, description='A plain decimal string, such as "12.50".'), Storable]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class LineQuantity(Input):
    id: Ref
    quantity: Quantity


class CustomerData(Input):
    id: LongRef | None = None
    email: Email | None = None
    name: Annotated[str, Field(max_length=200), Storable] | None = None
    locale: Locale | None = Field(default=None, description="The language in which they shop.")


class LineData(Input):
    id: Ref
    name: Annotated[str, Field(min_length=1, max_length=300), Storable]
    quantity: Quantity
    total_minor: Minor = Field(description="What was paid for the whole line, after discounts and with tax.")
    sku: Annotated[str, Field(max_length=100), Storable] | None = None
    tax_minor: Minor | None = None
    refunded_quantity: Annotated[int, Field(strict=True, ge=0)] | None = Field(
        default=None, description="All units refunded so far, by the desk or not."
    )

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if (self.tax_minor or 0) > self.total_minor:
            raise ValueError("tax_minor is part of total_minor, and cannot exceed it")
        if (self.refunded_quantity or 0) > self.quantity:
            raise ValueError("refunded_quantity cannot exceed quantity")
        return self


class RefundData(Input):
    id: LongRef = Field(description="The shop's own id for the refund.")
    amount_minor: Annotated[int, Field(strict=True, gt=0, le=MAX_MINOR)]
    reference: LongRef | None = Field(default=None, description="The processor's id for it, or the desk's own.")
    made_at: Moment | None = None
    lines: Annotated[list[LineQuantity], Field(max_length=MAX_LINES)] | None = None


class PaymentData(Input):
    account: Ref
    reference: LongRef = Field(description="The processor's id for the payment.")
    captured_minor: Minor
    label: Annotated[str, Field(max_length=100), Storable] | None = None
    refunded_minor: Minor | None = Field(default=None, description="All that was refunded so far, by the desk or not.")
    refunds: Annotated[list[RefundData], Field(max_length=MAX_REFUNDS)] | None = Field(
        default=None, description="Every refund of this payment that the shop knows of, by the desk or not."
    )

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        _refuse_repeats("refund", (each.id for each in self.refunds or ()))
        if sum(each.amount_minor for each in self.refunds or ()) > MAX_MINOR:
            raise ValueError(f"the refunds may add up to {MAX_MINOR} at most")
        if (self.refunded_minor or 0) > self.captured_minor:
            raise ValueError("refunded_minor cannot exceed captured_minor")
        return self


class ReturnData(Input):
    ref: Ref
    lines: list[LineQuantity] = Field(min_length=1, max_length=MAX_LINES)
    received_at: Moment | None = None


class ParcelData(Input):
    number: Ref = Field(description="The tracking number.")
    carrier: Ref | None = None
    url: Annotated[str, Field(max_length=500, pattern=r"^https://\S+$"), AfterValidator(_identifier)] | None = None


class OrderData(Input):
    customer: CustomerData = CustomerData()
    currency: Currency
    placed_at: Moment
    shipped_at: Moment | None = None
    delivered_at: Moment | None = None
    status: Literal["unshipped", "shipped", "delivered", "cancelled"] | None = None
    tracking: Annotated[list[ParcelData], Field(max_length=MAX_PARCELS)] | None = Field(
        default=None, description="All its parcels. An update that leaves this out keeps those that are stored."
    )
    shipping_minor: Minor | None = Field(default=None, description="What was paid for it, after discounts, with tax.")
    shipping_tax_minor: Minor | None = None
    doubt: Doubt | None = Field(
        default=None, description="Why the lines' amounts are not certain. Refunding one then needs a supervisor."
    )
    discount_minor: Minor | None = Field(
        default=None, description="An order-wide discount not yet taken off the lines. The desk spreads it over them."
    )
    lines: list[LineData] = Field(max_length=MAX_LINES)
    payments: list[PaymentData] = Field(max_length=MAX_PAYMENTS)
    returns: Annotated[list[ReturnData], Field(max_length=MAX_RETURNS)] | None = None

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        _refuse_repeats("line", (line.id for line in self.lines))
        _refuse_repeats("payment", (f"{each.account}/{each.reference}" for each in self.payments))
        _refuse_repeats("return", (each.ref for each in self.returns or ()))
        lines_minor = sum(line.total_minor for line in self.lines)
        if max(lines_minor, sum(each.captured_minor for each in self.payments)) > MAX_MINOR:
            raise ValueError(f"the lines, and the payments, may each add up to {MAX_MINOR} at most")
        if (self.discount_minor or 0) > lines_minor:
            raise ValueError("discount_minor cannot exceed the lines' total")
        if (self.shipping_tax_minor or 0) > (self.shipping_minor or 0):
            raise ValueError("shipping_tax_minor is part of shipping_minor, and cannot exceed it")
        bought = {line.id: line.quantity for line in self.lines}
        holders = [(f"return {each.ref}", each.lines) for each in self.returns or ()]
        holders += [(f"refund {each.id}", each.lines or []) for one in self.payments for each in one.refunds or ()]
        for name, lines in holders:
            _refuse_repeats(f"in {name}, line", (line.id for line in lines))
            for line in lines:
                if line.quantity > bought.get(line.id, 0):
                    raise ValueError(f"{name} has more of line {line.id} than the order has")
        return self

    def header(self) -> dict[str, Any]:
        """The order's own columns."""
        implied = "delivered" if self.delivered_at else "shipped" if self.shipped_at else ""
        return {
            "status": self.status or implied,
            "placed_at": self.placed_at,
            "shipped_at": self.shipped_at,
            "delivered_at": self.delivered_at,
            "shipping_minor": self.shipping_minor or 0,
            "shipping_tax_minor": self.shipping_tax_minor or 0,
            "doubt": self.doubt.value if self.doubt else "",
        }


class Deduction(Input):
    amount: Amount
    reason: Annotated[str, Field(min_length=1, max_length=500), Storable]


class Adjustment(Input):
    """Money off an item that is kept. Its units can still be refunded later, for the rest of their price."""

    line: Ref = Field(description="The line's id.")
    amount: Amount = Field(description="For the whole line, with tax, in the order's currency.")


class RefundRequest(Input):
    """One of: `lines`, `shipping` and `deduction`, which the desk prices; an `adjustment`; or a bare `amount`."""

    order: Ref = Field(description="The order's number.")
    reason: Literal[
        "damaged", "not_received", "late_delivery", "returned", "cancelled", "duplicate_charge", "goodwill", "other"
    ]
    return_ref: Ref | None = Field(
        default=None, description="A return that is recorded on the order. Give its lines too."
    )
    lines: Annotated[list[LineQuantity], Field(max_length=MAX_LINES)] | None = None
    shipping: Annotated[bool, Field(strict=True)] | None = Field(default=None, description="Refund the shipping too.")
    deduction: Deduction | None = None
    adjustment: Adjustment | None = None
    amount: Amount | None = None
    currency: Currency | None = None
    restock: Annotated[bool, Field(strict=True)] | None = Field(
        default=None,
        description="Where the refund is paid through the shop: put shipped units back in stock. "
        "By default, only for the reason “returned”.",
    )
    store_credit: Annotated[bool, Field(strict=True)] | None = Field(
        default=None, description="Give store credit in place of money, if the customer asked and the policy allows it."
    )
    another: Annotated[bool, Field(strict=True)] | None = Field(
        default=None,
        description="These are further units, beside the like ones that already have a refund. Never for a retry.",
    )

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.another and not self.lines:
            raise ValueError("another asks for further units, so give their lines")
        if self.adjustment:
            if self.lines or self.shipping or self.deduction or self.return_ref or self.amount is not None:
                raise ValueError("an adjustment goes alone, with no lines, shipping, deduction, return or amount")
        elif self.amount is not None:
            if self.lines or self.shipping or self.deduction:
                raise ValueError("give either an amount, or lines with shipping and deduction, not both")
            if not self.currency:
                raise ValueError("an amount needs its currency")
        elif not self.lines and not self.shipping:
            raise ValueError("give lines, shipping, or an amount with its currency")
        _refuse_repeats("line", (line.id for line in self.lines or ()))
        return self

    def quantities(self) -> dict[str, int]:
        return {line.id: line.quantity for line in self.lines or ()}


def _refuse_repeats(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{what} {name} is listed more than once")
