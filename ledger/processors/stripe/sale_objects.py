"""Stripe's charges and Checkout sessions as sales. Words that don't fit are cut or dropped; amounts never are."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ledger.core.card_numbers import without_card_numbers
from ledger.core.inputs import MAX_LINES, CustomerData, LineData
from ledger.processors.contract import UNREADABLE
from ledger.processors.parsing import Reference, value_at
from ledger.processors.sales import Sale
from ledger.processors.stripe.objects import UNITS, is_transferred

_ORDER_NUMBER_KEYS = ("order_number", "order_id")
# Shopify's Payment ID, such as r8KxT2…, and its older Payment Reference. A plain word in lower case is neither.
_SHOPIFY_ID = re.compile(r"\b(?:r(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{5,99}|c[0-9]{4,30}\.[0-9]{1,4})\b")
_MOST_IDS = 5


class _Listed(BaseModel):
    """Without these a row has no place in the list."""

    model_config = ConfigDict(strict=True)

    id: Reference
    created: int = Field(ge=0, lt=2**32)


class _Charge(_Listed):
    payment_intent: Reference | None = None
    currency: str = Field(pattern="^[A-Za-z]{3}$")
    status: str
    captured: bool
    amount_captured: int = Field(ge=0)
    amount_refunded: int = Field(ge=0)
    disputed: bool


def read_charge(data: Any) -> Sale:
    try:
        charge = _Charge.model_validate(data)
    except ValidationError:
        row = _Listed.model_validate(data)
        references = tuple(filter(None, (_text(data, "payment_intent")[:200], row.id)))
        return Sale(row.id, references, datetime.fromtimestamp(row.created, UTC), "", 0, is_unreadable=True)
    currency = charge.currency.upper()
    # Not `amount`, which is what was authorised.
    wire = charge.amount_captured if charge.status == "succeeded" and charge.captured else 0
    captured_minor = _exact(wire, currency) if wire else 0
    method = _text(data, "payment_method_details", "type")
    return Sale(
        cursor=charge.id,
        references=tuple(filter(None, (charge.payment_intent, charge.id))),
        made_at=datetime.fromtimestamp(charge.created, UTC),
        currency=currency,
        captured_minor=captured_minor or 0,
        is_unreadable=captured_minor is None,
        is_transferred=is_transferred(data),
        order_number=_order_number(data),
        shop_payment_ids=_shopify_ids(data),
        customer=_customer(
            emails=[_text(data, "billing_details", "email"), _text(data, "receipt_email")],
            name=_text(data, "billing_details", "name") or _text(data, "shipping", "name"),
            stripe_id=_text(data, "customer"),
        ),
        label=_label(data, method),
        description=without_card_numbers(_text(data, "description"))[:300],
        # The total includes the released part of an authorisation, so only the refunds themselves can tell.
        may_have_refunds=charge.amount_refunded > 0,
        may_have_disputes=charge.disputed,
        is_paid_at_once=method in ("card", "link"),
    )


def with_session(sale: Sale, session: Any, items: list[Any]) -> Sale:
    customer = _customer(
        emails=[_text(session, "customer_details", "email"), sale.customer.email or ""],
        name=_text(session, "customer_details", "name") or sale.customer.name or "",
        stripe_id=sale.customer.id or "",
    )
    sale = replace(sale, customer=customer, order_number=sale.order_number or _order_number(session))
    if _text(session, "currency").upper() != sale.currency or not 0 < len(items) <= MAX_LINES:
        return sale
    try:
        lines = tuple(_line(item, number, sale.currency) for number, item in enumerate(items, 1))
        shipping = session.get("shipping_cost") or {}
        shipping_minor = _minor(shipping.get("amount_total", 0), sale.currency)
        shipping_tax_minor = _minor(shipping.get("amount_tax", 0), sale.currency)
    except UNREADABLE:
        return sale
    # After a partial capture, nothing says which items were paid for.
    if sum(line.total_minor for line in lines) + shipping_minor != sale.captured_minor:
        return sale
    return replace(sale, lines=lines, shipping_minor=shipping_minor, shipping_tax_minor=shipping_tax_minor)


def _line(item: Any, number: int, currency: str) -> LineData:
    return LineData(
        id=str(number),
        name=_text(item, "description")[:300] or _text(item, "price", "product")[:300] or str(number),
        sku=_text(item, "price", "lookup_key")[:100] or None,
        quantity=item.get("quantity") or 1,
        total_minor=_minor(item["amount_total"], currency),
        tax_minor=_minor(item["amount_tax"], currency),
    )


def _minor(wire: int, currency: str) -> int:
    return 0 if wire == 0 else UNITS.from_wire(wire, currency)


def _exact(wire: int, currency: str) -> int | None:
    if currency in UNITS.uncertain:
        return None
    try:
        return UNITS.from_wire(wire, currency)
    except ValueError:
        return None


def _customer(*, emails: list[str], name: str, stripe_id: str) -> CustomerData:
    """Stripe's id is a last resort: the shop's own systems know the customer by another, but by the same address."""
    for email in filter(None, emails):
        with suppress(ValidationError):
            return CustomerData(email=email, name=name[:200] or None)
    return CustomerData(id=stripe_id[:200].strip() or None, name=name[:200] or None)


def _order_number(data: Any) -> str:
    numbers = (_text(data, "metadata", key) for key in _ORDER_NUMBER_KEYS)
    return next((number for number in numbers if 0 < len(number) <= 100), "")


def _shopify_ids(data: Any) -> tuple[str, ...]:
    """No document says which field holds it, so the description and every value of the metadata are tried."""
    keys = data["metadata"] if isinstance(data.get("metadata"), dict) else ()
    texts = [*(_text(data, "metadata", key) for key in keys), _text(data, "description")]
    # A part of an email address is nobody's id, and must not be kept.
    words = " ".join(word for text in texts for word in text.split() if "@" not in word)
    return tuple(dict.fromkeys(_SHOPIFY_ID.findall(words)))[:_MOST_IDS]


def _label(data: Any, method: str) -> str:
    brand, last4 = (_text(data, "payment_method_details", method, key) for key in ("brand", "last4"))
    name = (brand or method).replace("_", " ").capitalize()
    return (f"{name} ···{last4}" if last4 else name)[:100]


def _text(data: Any, *path: str) -> str:
    value = value_at(data, *path)
    printable = (each if each.isprintable() else " " for each in value[:1000]) if isinstance(value, str) else ()
    return "".join(printable).strip()
