"""PayPal's resources and errors, in the ledger's words. A reader raises `ValueError` on anything unexpected."""

import re
from datetime import datetime
from typing import Any
from uuid import UUID

from ledger.processors.contract import (
    NO_CURRENCY,
    DisputeReport,
    DisputeStatus,
    Outcome,
    PaymentReport,
    RefundReport,
    Status,
    Verdict,
)
from ledger.processors.http import GATEWAY_ERRORS
from ledger.processors.parsing import text_at, uuid_in, value_at
from ledger.processors.paypal.amounts import from_money

_STATUSES = {"COMPLETED": Status.SUCCEEDED, "FAILED": Status.FAILED, "CANCELLED": Status.FAILED}
_SEARCH_STATUSES = {"S": Status.SUCCEEDED, "D": Status.FAILED, "V": Status.FAILED}
_CAPTURED = ("COMPLETED", "PARTIALLY_REFUNDED", "REFUNDED")
# Any other outcome does not say who has the money, so the dispute stays open and before a person.
_OUTCOMES = {
    "RESOLVED_SELLER_FAVOUR": DisputeStatus.WON,
    "CANCELED_BY_BUYER": DisputeStatus.WON,
    "RESOLVED_BUYER_FAVOUR": DisputeStatus.LOST,
}
# Each proves that this request paid nothing. After a lost attempt, our own refund may be the cause of it.
_REJECTIONS = {
    *("REFUND_AMOUNT_EXCEEDED", "CAPTURE_FULLY_REFUNDED", "REFUND_TIME_LIMIT_EXCEEDED", "REFUND_NOT_ALLOWED"),
    *("PARTIAL_REFUND_NOT_ALLOWED", "MAX_NUMBER_OF_REFUNDS_EXCEEDED", "REFUND_FAILED_INSUFFICIENT_FUNDS"),
    *("REFUND_CAPTURE_CURRENCY_MISMATCH", "DECIMALS_NOT_SUPPORTED", "DECIMAL_PRECISION", "PENDING_CAPTURE"),
    *("TRANSACTION_DISPUTED", "REFUND_NOT_PERMITTED_DUE_TO_CHARGEBACK", "PAYER_ACCOUNT_LOCKED_OR_CLOSED"),
    "REFUND_IS_RESTRICTED",
}


def read_error(status: int, body: Any) -> Outcome:
    """The outcome keeps a code only, since a description can quote what was sent."""
    issues = {text_at(each, "issue") for each in list_at(body, "details")}
    if status in (401, 403, 429):
        return Outcome(Verdict.NOT_EXECUTED, code=f"http_{status}")
    if status == 422 and "DUPLICATE_INVOICE_ID" in issues:
        return Outcome(Verdict.UNKNOWN, code="duplicate_invoice_id", bars_resend=True, already_made=True)
    if status in (409, 422) and "PREVIOUS_REQUEST_IN_PROGRESS" in issues:
        return Outcome(Verdict.UNKNOWN, code="in_progress")
    if status == 422 and issues and issues <= _REJECTIONS:
        return Outcome(Verdict.REJECTED, code=min(issues).lower())
    # We have not seen that PayPal remembers the key of a request that ended in an error of its own.
    may_repeat = status == 409 or status in GATEWAY_ERRORS
    code = min((each for each in issues - _REJECTIONS if re.fullmatch("[A-Z_]{1,100}", each)), default=f"http_{status}")
    return Outcome(Verdict.UNKNOWN, code=code.lower(), bars_resend=not may_repeat)


def read_refund(data: Any, *, capture: str, mode: str) -> RefundReport:
    # A status that we don't know keeps the money reserved.
    status = _STATUSES.get(_required(data, "status"), Status.PENDING)
    why = text_at(data, "status_details", "reason") or (data["status"] if status == Status.FAILED else "")
    return RefundReport(
        id_at(data, "id"),
        (capture,),
        *from_money(value_at(data, "amount")),
        status=status,
        mode=mode,
        made_at=time_at(data, "create_time"),
        operation_id=_our_id(data, "custom_id"),
        bank_reference=text_at(data, "acquirer_reference_number"),
        code=why.lower()[:100],
    )


def read_search_row(row: Any, *, mode: str) -> RefundReport:
    return RefundReport(
        id_at(row, "transaction_id"),
        (id_at(row, "paypal_reference_id"),),
        *from_money(value_at(row, "transaction_amount"), is_debit=True),
        status=_SEARCH_STATUSES.get(text_at(row, "transaction_status"), Status.PENDING),
        mode=mode,
        made_at=time_at(row, "transaction_initiation_date"),
        operation_id=_our_id(row, "custom_field"),
    )


def read_capture(data: Any) -> PaymentReport:
    references = (id_at(data, "id"),)
    if text_at(data, "amount", "currency_code") == NO_CURRENCY:
        return PaymentReport(references, NO_CURRENCY)
    amount_minor, currency = from_money(value_at(data, "amount"))
    return PaymentReport(references, currency, amount_minor if _required(data, "status") in _CAPTURED else 0)


def explains(refunds: list[RefundReport], capture: Any) -> bool:
    """Whether these refunds account for what the capture's own status says has gone back."""
    # One that failed explains nothing: someone may have paid its customer in the dashboard since.
    refunded_minor = sum(each.amount_minor for each in refunds if each.status != Status.FAILED)
    status = text_at(capture, "status")
    if status == "REFUNDED":
        return refunded_minor >= from_money(value_at(capture, "amount"))[0]
    return status != "PARTIALLY_REFUNDED" or refunded_minor > 0


def refunds_in_order(order: Any, capture: str) -> list[Any]:
    """The rows that are this capture's. An order may have several captures, and lists their refunds together."""
    for unit in list_at(order, "purchase_units"):
        captures = [text_at(each, "id") for each in list_at(unit, "payments", "captures")]
        if capture in captures:
            rows = unit["payments"].get("refunds", [])
            owners = [capture_of(row) or (capture if len(captures) == 1 else "") for row in rows]
            if not isinstance(rows, list) or not set(owners) <= set(captures):
                raise ValueError("a refund that could be any capture's")
            return [row for row, owner in zip(rows, owners, strict=True) if owner == capture]
    raise ValueError("the order lacks the capture")


def capture_of(refund: Any) -> str:
    """A refund names it only in a link, which is read and never followed. Empty if there is none."""
    addresses = (text_at(each, "href") for each in list_at(refund, "links") if text_at(each, "rel") == "up")
    named = (re.search(r"/payments/captures?/([\w-]+)$", each, re.ASCII) for each in addresses)
    return next((match[1] for match in named if match), "")


def read_dispute(data: Any) -> list[DisputeReport]:
    """One report for each payment, since a case about a double charge covers several."""
    reference, transactions = id_at(data, "dispute_id"), list_at(data, "disputed_transactions")
    outcome = text_at(data, "dispute_outcome", "outcome_code") if _required(data, "status") == "RESOLVED" else ""
    status, reports = _OUTCOMES.get(outcome, DisputeStatus.OPEN), []
    for each in transactions:
        capture, is_alone = id_at(each, "seller_transaction_id"), len(transactions) == 1
        amount = from_money((not is_alone and each.get("gross_amount")) or data.get("dispute_amount"))
        reports.append(DisputeReport(reference if is_alone else f"{reference}/{capture}", (capture,), *amount, status))
    if not reports:
        raise ValueError("it names no payment")
    return reports


def list_at(data: Any, *path: str) -> list[Any]:
    value = value_at(data, *path)
    return value if isinstance(value, list) else []


def id_at(data: Any, *path: str) -> str:
    if not is_id(text := text_at(data, *path)):
        raise ValueError("not an id")
    return text


def is_id(text: str) -> bool:
    """So that it can stand in a path as it is."""
    return re.fullmatch(r"[\w-]{1,90}", text, re.ASCII) is not None


def time_at(data: Any, name: str) -> datetime:
    moment = datetime.fromisoformat(text_at(data, name))
    if moment.tzinfo is None or not 1998 <= moment.year < 3000:
        raise ValueError("not a moment")
    return moment


def _required(data: Any, name: str) -> str:
    if not (text := text_at(data, name)):
        raise ValueError(f"no {name}")
    return text


def _our_id(data: Any, custom_field: str) -> UUID | None:
    """The invoice id first, since a refund may show its capture's custom id in place of its own."""
    return uuid_in(text_at(data, "invoice_id")) or uuid_in(text_at(data, custom_field))
