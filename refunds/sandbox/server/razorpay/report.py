"""Razorpay's settlement reconciliation report. The sandbox settles everything at once, and charges no fees."""

import json
from datetime import datetime, timedelta, timezone

from refunds.sandbox.server.books import Books
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.razorpay.objects import REFUND_PREFIX
from refunds.sandbox.server.sheets import major_units, write_csv

INDIA = timezone(timedelta(hours=5, minutes=30))
SETTLEMENT_ID = "setl_Sandbox0000001"
SETTLEMENT_UTR = "SANDBOXUTR0001"
COLUMNS = (
    *("transaction_entity", "entity_id", "amount", "currency", "fee (exclusive tax)", "tax", "debit", "credit"),
    *("payment_method", "card_type", "issuer_name", "entity_created_at", "payment_captured_at", "payment_notes"),
    *("refund_notes", "arn", "entity_description", "order_id", "order_receipt", "order_notes", "dispute_id"),
    *("dispute_created_at", "dispute_reason", "settlement_id", "settled_at", "settlement_utr", "settled_by"),
)


def as_csv(books: Books) -> str:
    """As the dashboard exports it: major units, day-first dates, and no column for a refund's payment or receipt."""
    return write_csv(COLUMNS, (_row(item) for item in _items(books)))


def settled_in(books: Books, year: int, month: int, day: int) -> list[Json]:
    """As the API gives it. A day of 0 is the whole month."""
    dated = ((datetime.fromtimestamp(item["settled_at"], INDIA), item) for item in _items(books))
    return [item for at, item in dated if (at.year, at.month) == (year, month) and day in (0, at.day)]


def _items(books: Books) -> list[Json]:
    payments = [
        _item("payment", payment.reference, payment.captured or 0, payment.currency, at)
        for payment, at in books.captures()
    ]
    refunds = [
        _item("refund", REFUND_PREFIX + refund.token, refund.amount, refund.currency, refund.created)
        | {"payment_id": refund.payment, "notes": refund.metadata, "arn": refund.bank_reference}
        for refund in books.refunds(None)
        if refund.status == "succeeded"
    ]
    return sorted(payments + refunds, key=lambda item: item["created_at"])


def _item(kind: str, identifier: str, amount: int, currency: str, at: int) -> Json:
    return {
        "entity_id": identifier,
        "type": kind,
        "debit": amount if kind == "refund" else 0,
        "credit": amount if kind == "payment" else 0,
        "amount": amount,
        "currency": currency.upper(),
        "fee": 0,
        "tax": 0,
        "on_hold": False,
        "settled": True,
        "created_at": at,
        "settled_at": at,
        "settlement_id": SETTLEMENT_ID,
        "settlement_utr": SETTLEMENT_UTR,
        "notes": {},
        "payment_id": None,
        "method": "card",
    }


def _row(item: Json) -> Json:
    at = datetime.fromtimestamp(item["created_at"], INDIA).strftime("%d/%m/%Y %H:%M:%S")
    money = {name: major_units(item[name], item["currency"]) for name in ("amount", "tax", "debit", "credit")}
    is_refund = item["type"] == "refund"
    return money | {
        "transaction_entity": item["type"],
        "entity_id": item["entity_id"],
        "currency": item["currency"],
        "fee (exclusive tax)": major_units(item["fee"], item["currency"]),
        "payment_method": item["method"],
        "entity_created_at": at,
        "payment_captured_at": "" if is_refund else at,
        "refund_notes": json.dumps(item["notes"]) if is_refund else "",
        "arn": item.get("arn"),
        "settlement_id": SETTLEMENT_ID,
        "settled_at": at,
        "settlement_utr": SETTLEMENT_UTR,
        "settled_by": "Razorpay",
    }
