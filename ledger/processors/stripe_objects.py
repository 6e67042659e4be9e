"""Stripe's amounts and objects, in the ledger's words. A reader raises `ValueError` on anything unexpected."""

from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, Field

from ledger.errors import Invalid
from ledger.money import EXPONENTS, MAX_MINOR, exponent, format_money
from ledger.processors.contract import DisputeReport, DisputeStatus, Hint, PaymentReport, RefundReport, Status

# Where Stripe's decimals depart from ISO 4217's.
_DECIMALS = {"ISK": 2, "UGX": 2, "MGA": 0}

_STATUSES = {"succeeded": Status.SUCCEEDED, "failed": Status.FAILED, "canceled": Status.FAILED}
_DISPUTE_STATUSES = {
    "won": DisputeStatus.WON,
    "warning_closed": DisputeStatus.WON,
    "prevented": DisputeStatus.WON,  # Settled by a refund, which is booked as one.
    "charge_refunded": DisputeStatus.WON,
    "lost": DisputeStatus.LOST,
}


def to_wire(amount_minor: int, currency: str) -> int:
    if currency == "UGX":
        sentence = _("Stripe’s documentation gives two scales for UGX, so the desk won’t send it.")
        raise Invalid("unsupported_amount", sentence)
    decimals = exponent(currency)
    wire, remainder = divmod(amount_minor * 10 ** _DECIMALS.get(currency, decimals), 10**decimals)
    if remainder or (decimals == 3 and wire % 10):
        sentence = _("Stripe cannot pay exactly {amount}, and amounts are never rounded.")
        raise Invalid("unsupported_amount", sentence, amount=format_money(amount_minor, currency))
    return int(wire)


def from_wire(wire: int, currency: str) -> int:
    if currency not in EXPONENTS:
        raise ValueError("unknown currency")
    decimals = EXPONENTS[currency]
    amount_minor, remainder = divmod(wire * 10**decimals, 10 ** _DECIMALS.get(currency, decimals))
    if remainder:
        raise ValueError("a fraction of a minor unit")
    return int(amount_minor)


def read_refund(data: Any, *, mode: str) -> RefundReport | None:
    """None for the released part of an authorisation, which Stripe lists as a refund though nobody is paid."""
    refund = _Refund.model_validate(data)
    category = _dig(refund.balance_transaction, "reporting_category")
    if category == "partial_capture_reversal" or refund.reason == "expired_uncaptured_charge":
        return None
    return RefundReport(
        reference=refund.id,
        payment_references=refund.payment_references(),
        amount_minor=from_wire(refund.amount, refund.currency.upper()),
        currency=refund.currency.upper(),
        # A status that we don't know keeps the money reserved.
        status=_STATUSES.get(refund.status or "", Status.PENDING),
        mode=mode,
        made_at=datetime.fromtimestamp(refund.created, UTC),
        operation_id=_uuid(_dig(refund.metadata, "operation_id")),
        bank_reference=_dig(
            refund.destination_details, _dig(refund.destination_details, "type") or "card", "reference"
        ),
        code=(refund.failure_reason or refund.pending_reason or "")[:100],
    )


def read_payment(data: Any) -> PaymentReport:
    """From a payment intent or from a charge, each of which names the other."""
    currency = _dig(data, "currency").upper()
    if currency not in EXPONENTS:
        raise ValueError("unknown currency")
    return PaymentReport(
        tuple(filter(None, (_dig(data, key) for key in ("id", "latest_charge", "payment_intent")))), currency
    )


def read_dispute(data: Any) -> DisputeReport | None:
    """None for an inquiry that can still be answered with a refund: no money has been taken."""
    dispute = _AboutAPayment.model_validate(data)
    if dispute.status in ("warning_needs_response", "warning_under_review") and data.get("is_charge_refundable"):
        return None
    return DisputeReport(
        reference=dispute.id,
        payment_references=dispute.payment_references(),
        amount_minor=from_wire(dispute.amount, dispute.currency.upper()),
        currency=dispute.currency.upper(),
        status=_DISPUTE_STATUSES.get(dispute.status or "", DisputeStatus.OPEN),
    )


def read_event(event: Any) -> Hint:
    event_id, event_type = _dig(event, "id"), _dig(event, "type")[:100]
    if not event_id or not event_type:
        raise ValueError("not an event")
    mode = "live" if event.get("livemode") else "test"
    own_id, intent, charge = (_dig(event, "data", "object", key) for key in ("id", "payment_intent", "charge"))
    if event_type.startswith(("refund.", "charge.refund.")):
        return Hint(event_id, event_type, mode, own_id, tuple(filter(None, (intent, charge))))
    if event_type == "charge.refunded" or event_type.startswith("charge.dispute."):
        charge = own_id if event_type == "charge.refunded" else charge
        return Hint(event_id, event_type, mode, payment_references=tuple(filter(None, (intent, charge))))
    return Hint(event_id, event_type, mode)


class _AboutAPayment(BaseModel):
    model_config = ConfigDict(strict=True)

    id: str = Field(pattern=r"^[!-~]{1,200}$")
    amount: int = Field(gt=0, le=MAX_MINOR * 100)
    currency: str
    status: str | None
    charge: str | None = None
    payment_intent: str | None = None

    def payment_references(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.payment_intent, self.charge)))


class _Refund(_AboutAPayment):
    created: int = Field(ge=0, lt=2**35)
    reason: str | None = None
    failure_reason: str | None = None
    pending_reason: str | None = None
    metadata: Any = None
    balance_transaction: Any = None
    destination_details: Any = None


def _dig(data: Any, *path: str) -> str:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data[:200] if isinstance(data, str) and data.isprintable() else ""


def _uuid(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None
