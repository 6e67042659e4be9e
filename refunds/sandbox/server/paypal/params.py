"""Checking what a client sent, as PayPal's schemas and error lists describe it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from refunds.sandbox.server.books import MAX_AMOUNT, Payment
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.front import fingerprint
from refunds.sandbox.server.messages import RefundRequest
from refunds.sandbox.server.paypal.errors import refused
from refunds.sandbox.server.paypal.objects import money

_LONGEST = {"invoice_id": 127, "custom_id": 127, "note_to_payer": 255}


def refund_request(payment: Payment, fields: Json, key: str | None) -> RefundRequest:
    """Without `amount`, it asks for all that is left."""
    for name in _LONGEST.keys() & fields.keys():
        if not (isinstance(fields[name], str) and 1 <= len(fields[name]) <= _LONGEST[name]):
            raise refused(400, "INVALID_STRING_LENGTH")
    amount, currency = _amount(fields["amount"], payment) if "amount" in fields else (None, None)
    if payment.captured == 0:
        raise refused(422, "PENDING_CAPTURE")
    return RefundRequest(
        payment=payment.reference,
        amount=amount,
        currency_hint=currency,
        reason=fields.get("note_to_payer"),
        metadata={"custom_id": fields["custom_id"]} if "custom_id" in fields else {},
        key=key,
        fingerprint=fingerprint(payment.reference, fields),
        reference=fields.get("invoice_id"),
    )


def integer(query: Mapping[str, str], name: str, *, default: int, most: int) -> int:
    text = query.get(name, str(default))
    if not (re.fullmatch("[0-9]{1,10}", text) and 1 <= int(text) <= most):
        raise refused(400, "INVALID_PARAMETER_VALUE")
    return int(text)


def unix_time(query: Mapping[str, str], name: str, pattern: str = r"(\.\d+)?(Z|[+-]\d\d:?\d\d)") -> int:
    """`pattern` is for what follows the seconds."""
    if name not in query:
        raise refused(400, "MISSING_REQUIRED_PARAMETER")
    if re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d" + pattern, query[name]):
        with suppress(ValueError):
            return int(datetime.fromisoformat(query[name]).timestamp())
    raise refused(400, "INVALID_PARAMETER_SYNTAX")


def _amount(given: object, payment: Payment) -> tuple[int, str]:
    if not (isinstance(given, dict) and {"value", "currency_code"} <= given.keys()):
        raise refused(400, "MISSING_REQUIRED_PARAMETER")
    value, currency = given["value"], given["currency_code"]
    if not (isinstance(value, str) and len(value) <= 32 and re.fullmatch(r"-?[0-9]+|-?[0-9]*\.[0-9]+", value)):
        raise refused(400, "INVALID_PARAMETER_SYNTAX")
    if not (isinstance(currency, str) and re.fullmatch("[A-Z]{3}", currency)):
        raise refused(422, "INVALID_CURRENCY_CODE")
    if payment.currency_for(currency.lower()) != currency.lower():
        raise refused(422, "REFUND_CAPTURE_CURRENCY_MISMATCH")
    smallest = money(1, currency)["value"]
    if len(value.partition(".")[2]) > len(smallest.partition(".")[2]):
        raise refused(422, "DECIMALS_NOT_SUPPORTED" if smallest == "1" else "DECIMAL_PRECISION")
    amount = int(Decimal(value) / Decimal(smallest))
    if not 0 < amount <= MAX_AMOUNT:
        raise refused(422, "REFUND_AMOUNT_EXCEEDED" if amount > 0 else "CANNOT_BE_ZERO_OR_NEGATIVE")
    return amount, currency.lower()
