"""Stripe's amounts and objects, in the ledger's words. A reader raises `ValueError` on anything unexpected."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, StrictBool, StrictInt

from ledger.core.money import EXPONENTS
from ledger.processors.contract import (
    AWAITS_CUSTOMER,
    NO_CURRENCY,
    UNREADABLE,
    DisputeReport,
    DisputeStatus,
    Hint,
    PaymentReport,
    PaymentSummary,
    RefundReport,
    Status,
)
from ledger.processors.parsing import Reference, UnixTime, text_at, uuid_in, value_at
from ledger.processors.units import WireUnits

# Its documentation gives two scales for UGX.
UNITS = WireUnits(decimals={"ISK": 2, "UGX": 2, "MGA": 0}, thousandths_end_in_zero=True, uncertain={"UGX"})

_STATUSES = {"succeeded": Status.SUCCEEDED, "failed": Status.FAILED, "canceled": Status.FAILED}
_DISPUTE_STATUSES = {
    "won": DisputeStatus.WON,
    "warning_closed": DisputeStatus.WON,
    "charge_refunded": DisputeStatus.WON,  # Settled by a refund, which is booked as one.
    "lost": DisputeStatus.LOST,
}
_INQUIRIES = ("warning_needs_response", "warning_under_review")
_TRANSFER_FIELDS = ("transfer", "source_transfer", "transfer_data", "transfer_group")


def read_refund(data: Any, *, mode: str) -> RefundReport | None:
    """None for the released part of an authorisation, which Stripe lists as a refund though nobody is paid."""
    refund = _Refund.model_validate(data)
    category = text_at(refund.balance_transaction, "reporting_category")
    if category == "partial_capture_reversal" or refund.reason == "expired_uncaptured_charge":
        return None
    code = AWAITS_CUSTOMER if refund.status == "requires_action" else refund.failure_reason or refund.pending_reason
    return RefundReport(
        reference=refund.id,
        payment_references=refund.payment_references(),
        amount_minor=UNITS.from_wire(refund.amount, refund.currency.upper()),
        currency=refund.currency.upper(),
        # A status that we don't know keeps the money reserved.
        status=_STATUSES.get(refund.status or "", Status.PENDING),
        mode=mode,
        made_at=datetime.fromtimestamp(refund.created, UTC),
        operation_id=uuid_in(text_at(refund.metadata, "operation_id")),
        bank_reference=text_at(
            refund.destination_details, text_at(refund.destination_details, "type") or "card", "reference"
        ),
        code=(code or "")[:100],
    )


def read_payment(data: Any) -> PaymentReport:
    """From a payment intent or from a charge, each of which names the other."""
    currency = text_at(data, "currency").upper()
    references = tuple(filter(None, (text_at(data, key) for key in ("id", "latest_charge", "payment_intent"))))
    if currency == NO_CURRENCY:
        return PaymentReport(references, currency)
    if currency not in EXPONENTS:
        raise ValueError("unknown currency")
    wire = _Payment.model_validate(data).captured()
    return PaymentReport(references, currency, UNITS.from_wire(wire, currency) if wire else 0, is_transferred(data))


def read_summary(data: Any, *, mode: str) -> PaymentSummary:
    """From a charge with its refunds expanded, or from an intent with such a charge. Only its latest can have paid."""
    charge = value_at(data, "latest_charge")
    if isinstance(charge, dict):
        data = {**data, "latest_charge": charge.get("id")}
    else:
        charge = data
    is_undisputed = value_at(charge, "disputed") is False
    return PaymentSummary(read_payment(data), _all_refunds_in(charge, mode), may_be_disputed=not is_undisputed)


def _all_refunds_in(charge: Any, mode: str) -> list[RefundReport] | None:
    """None on any doubt, such as a list that is cut short or that does not account for the charge's own total."""
    try:
        whole = _RefundedCharge.model_validate(charge)
        reports = [read_refund(row, mode=mode) for row in charge["refunds"]["data"]]
    except ValueError:
        return None
    rows = whole.refunds.data
    listed = sum(row.amount for row in rows if _STATUSES.get(row.status or "") != Status.FAILED)
    # An id in the place of a balance transaction would hide that a row is only a released authorisation.
    is_expanded = not any(isinstance(row.balance_transaction, str) for row in rows)
    is_whole = not whole.refunds.has_more and listed >= whole.amount_refunded and is_expanded
    return list(filter(None, reports)) if is_whole else None


def is_transferred(payment: Any) -> bool:
    """Whether Connect has moved the money of this charge or payment intent between accounts."""
    return any(value_at(payment, name) for name in _TRANSFER_FIELDS)


def read_dispute(data: Any) -> DisputeReport:
    dispute = _AboutAPayment.model_validate(data)
    # One that can still be answered with a refund has taken no money.
    is_inquiry = dispute.status in _INQUIRIES and bool(data.get("is_charge_refundable"))
    status = DisputeStatus.WON if is_inquiry else _DISPUTE_STATUSES.get(dispute.status or "", DisputeStatus.OPEN)
    if dispute.status == "prevented":
        status = DisputeStatus.LOST if _was_paid_off(data) else DisputeStatus.WON
    return DisputeReport(
        reference=dispute.id,
        payment_references=dispute.payment_references(),
        amount_minor=UNITS.from_wire(dispute.amount, dispute.currency.upper()),
        currency=dispute.currency.upper(),
        status=status,
        is_inquiry=is_inquiry,
    )


def _was_paid_off(dispute: Any) -> bool:
    """A dispute is prevented by blocking it, or by paying the customer. Stripe does not say how that shows."""
    is_resolution = text_at(dispute, "payment_method_details", "card", "case_type") == "resolution"
    return is_resolution or sum(each.amount for each in _Movements.model_validate(dispute).balance_transactions) < 0


def read_event(event: Any) -> Hint:
    event_id, event_type = text_at(event, "id"), text_at(event, "type")[:100]
    if not event_id or not event_type:
        raise ValueError("not an event")
    hint = Hint(event_id, event_type, "live" if event.get("livemode") else "test")
    subject = value_at(event, "data", "object")
    own_id, intent, charge = (text_at(subject, key) for key in ("id", "payment_intent", "charge"))
    payments = tuple(filter(None, (intent, own_id if event_type == "charge.refunded" else charge)))
    # What an event claims can only spare a read, so one whose claim is unreadable is still a hint.
    with suppress(*UNREADABLE):
        if event_type.startswith(("refund.", "charge.refund.")):
            hint = replace(hint, refund_reference=own_id, payment_references=payments)
            hint = replace(hint, report=read_refund(subject, mode=hint.mode))
        elif event_type.startswith("charge.dispute."):
            hint = replace(hint, payment_references=payments)
        elif event_type == "charge.refunded":
            hint = replace(hint, payment_references=payments)
            hint = replace(
                hint, refunded_minor=UNITS.from_wire(subject["amount_refunded"], subject["currency"].upper())
            )
    return hint


class _Payment(BaseModel):
    model_config = ConfigDict(strict=True)

    status: str | None = None
    # What was authorised, and so the most that can have been captured.
    amount: int
    amount_received: int | None = None  # An intent's.
    amount_captured: int | None = None  # A charge's.

    def captured(self) -> int:
        if self.amount_captured is not None:
            return 0 if self.status in ("pending", "failed") else self.amount_captured
        return self.amount if self.amount_received is None else self.amount_received


class _AboutAPayment(BaseModel):
    model_config = ConfigDict(strict=True)

    id: Reference
    amount: int
    currency: str
    status: str | None
    charge: str | None = None
    payment_intent: str | None = None

    def payment_references(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.payment_intent, self.charge)))


class _Movement(BaseModel):
    amount: int


class _Movements(BaseModel):
    balance_transactions: list[_Movement]


class _Refund(_AboutAPayment):
    created: UnixTime
    reason: str | None = None
    failure_reason: str | None = None
    pending_reason: str | None = None
    metadata: Any = None
    balance_transaction: Any = None
    destination_details: Any = None


class _RefundList(BaseModel):
    data: list[_Refund]
    has_more: StrictBool


class _RefundedCharge(BaseModel):
    amount_refunded: StrictInt
    refunds: _RefundList
