"""Reads Razorpay's parameters, and refuses what Razorpay would refuse."""

import re
from collections.abc import Collection, Mapping

from refunds.sandbox.server.books import MAX_AMOUNT, Page, Payment
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.front import fingerprint
from refunds.sandbox.server.messages import RefundRequest
from refunds.sandbox.server.razorpay.errors import invalid
from refunds.sandbox.server.razorpay.objects import PAYMENT_PREFIX

THREE_DECIMALS = ("bhd", "iqd", "jod", "kwd", "omr", "tnd")
LATEST_TIME = 2**40
MAX_RECEIPT_LENGTH = 40


def payment_id(identifier: str) -> str:
    """Looser than Razorpay's fourteen letters and digits, so that a test can use readable ids."""
    if not re.fullmatch(rf"{PAYMENT_PREFIX}[\w-]{{1,200}}", identifier, re.ASCII):
        raise invalid(f"{identifier[:100]} is not a valid id")
    return identifier


def refund_request(payment: Payment, fields: Json, key: str | None) -> RefundRequest:
    _check_key(key)
    allow_only(fields, ("amount", "speed", "receipt", "notes"))
    if (speed := fields.get("speed", "normal")) not in ("normal", "optimum"):
        raise invalid("The selected speed is invalid.", "speed")
    receipt = fields.get("receipt")
    if receipt is not None and not (isinstance(receipt, str) and len(receipt) <= MAX_RECEIPT_LENGTH):
        raise invalid(f"The receipt may not be greater than {MAX_RECEIPT_LENGTH} characters.", "receipt")
    notes = _notes(fields.get("notes") or {})
    hint = notes.get("currency", "").lower() or None
    return RefundRequest(
        payment=payment.reference,
        amount=_amount(fields.get("amount"), payment.currency_for(hint)),
        currency_hint=hint,
        reason=speed,
        metadata=notes,
        key=key,
        fingerprint=fingerprint(payment.reference, fields),
        reference=receipt or None,
    )


def page(query: Mapping[str, str], payment: str | None = None) -> Page:
    allow_only(query, ("count", "skip", "from", "to"))
    return Page(
        limit=integer(query, "count", 1, 100, default=10),
        payment=payment,
        created_from=integer(query, "from", 0, LATEST_TIME, default=0),
        created_to=integer(query, "to", 0, LATEST_TIME, default=LATEST_TIME),
        skip=integer(query, "skip", 0, 10**9, default=0),
    )


def allow_only(given: Mapping[str, object], names: Collection[str]) -> None:
    if extra := [name[:100] for name in given if name not in names]:
        raise invalid(f"{', '.join(extra[:10])} is/are not required and should not be sent")


def integer(query: Mapping[str, str], name: str, lowest: int, highest: int, *, default: int | None = None) -> int:
    if name not in query and default is not None:
        return default
    if not re.fullmatch(r"[0-9]{1,18}", text := query.get(name, "")) or not lowest <= int(text) <= highest:
        raise invalid(f"The {name} must be an integer between {lowest} and {highest}.", name)
    return int(text)


def _check_key(key: str | None) -> None:
    if key is not None and len(key) < 10:
        raise invalid("The idempotency key must be at least 10 characters long.")
    if key is not None and not re.fullmatch(r"[\w-]+", key, re.ASCII):
        raise invalid("The idempotency key must only contain alphanumeric characters, underscores, and hyphens")


def _amount(given: object, currency: str) -> int | None:
    if given is None:
        return None
    amount = integer({"amount": str(given)}, "amount", 0, MAX_AMOUNT)  # Razorpay's own examples send it as text too.
    if currency == "inr" and amount < 100:
        raise invalid("The amount must be at least INR 1.00", "amount")
    if amount == 0:
        raise invalid("The amount must be at least 1.", "amount")
    if currency in THREE_DECIMALS and amount % 10:
        raise invalid("The last digit of the amount must be 0 in a currency with three decimals.", "amount")
    return amount


def _notes(given: object) -> dict[str, str]:
    if not isinstance(given, dict) or not all(isinstance(value, str | int) for value in given.values()):
        raise invalid("The notes must be pairs of a key and a plain value.", "notes")
    notes = {name: str(value) for name, value in given.items()}
    if len(notes) > 15 or any(len(text) > 256 for pair in notes.items() for text in pair):
        raise invalid("The notes can have 15 pairs, of up to 256 characters each.", "notes")
    return notes
