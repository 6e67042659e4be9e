"""An order's payments, refunds and disputes. Only its transactions say that money moved.

These raise `ValueError` or `LookupError` for a shape that they don't know.
"""

import re
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from ledger.core.money import EXPONENTS, MAX_MINOR
from ledger.core.states import DisputeStatus
from ledger.models import Mode
from ledger.processors.contract import RefundReport, Status
from ledger.processors.parsing import text_at, uuid_in
from ledger.processors.shop_books import NOTE_PREFIX

OWN_GATEWAY = "shopify_payments"
# Its name is not documented. Examples have "shopify_store_credit".
_CREDIT_GATEWAY = re.compile("store.?credit", re.IGNORECASE)

# An error leaves it open whether the gateway paid, so that money stays reserved until a person has looked.
_STATUSES = {"SUCCESS": Status.SUCCEEDED, "FAILURE": Status.FAILED, "ERROR": Status.IN_REPAIR}
_DISPUTE_ENDS = {
    "WON": DisputeStatus.WON,
    "LOST": DisputeStatus.LOST,
    "ACCEPTED": DisputeStatus.LOST,
    # The customer was refunded to head it off.
    "PREVENTED": DisputeStatus.LOST,
}


class Parent(NamedTuple):
    """A transaction that took money. A refund must name all three, so together they are the payment's reference."""

    order: str
    transaction: str
    gateway: str

    @classmethod
    def named(cls, reference: str) -> "Parent | None":
        match = re.fullmatch(r"([0-9]{1,20})-([0-9]{1,20})-(.+)", reference)
        return cls(*match.groups()) if match else None

    @property
    def reference(self) -> str:
        return "-".join(self)


def gid(kind: str, number: str) -> str:
    return f"gid://shopify/{kind}/{number}"


def id_of(node: Any) -> str:
    if not (match := re.fullmatch(r"gid://shopify/\w+/([0-9]{1,20})", node["id"])):
        raise ValueError("not an id")
    return match[1]


def minor(money: Any, currency: str) -> int:
    """Of a `MoneyBag`, what the customer paid, and never the shop's own currency."""
    money = money.get("presentmentMoney", money)
    if money["currencyCode"] != currency or not re.fullmatch(r"[0-9]{1,15}(\.[0-9]{1,9})?", money["amount"]):
        raise ValueError("not an amount in the order's currency")
    amount = Decimal(money["amount"]).scaleb(EXPONENTS[currency])
    if amount % 1 or amount > MAX_MINOR:
        raise ValueError("not a whole number of minor units")
    return int(amount)


def moment(text: str) -> datetime:
    if (read := datetime.fromisoformat(text)).tzinfo is None:
        raise ValueError("no offset")
    return read


def whole(connection: Any) -> list[Any]:
    if connection["pageInfo"]["hasNextPage"]:
        raise ValueError("cut short")
    return list(connection["nodes"])


def mode_of(node: Any) -> str:
    return Mode.TEST if node["test"] else Mode.LIVE


def tenders_of(order: Any) -> dict[str, Any]:
    """By payment reference, the transactions that took money."""
    taken = [each for each in order["transactions"] if each["kind"] in ("SALE", "CAPTURE")]
    return {
        Parent(id_of(order), id_of(each), each["gateway"] or "manual").reference: each
        for each in taken
        if each["status"] == "SUCCESS" and minor(each["amountSet"], order["presentmentCurrencyCode"])
    }


def refunds_in(refund: Any, tenders: dict[str, Any], currency: str, mode: str) -> list[RefundReport]:
    """One for each transaction that gave something back, under that transaction's id."""
    by_id = {each["id"]: reference for reference, each in tenders.items()}
    through_shopify = {reference: each for reference, each in tenders.items() if not each.get("manualPaymentGateway")}
    note, reports = text_at(refund, "note"), []
    operation_id = uuid_in(note.removeprefix(NOTE_PREFIX)) if note.startswith(NOTE_PREFIX) else None
    for each in whole(refund["transactions"]):
        if each["kind"] != "REFUND" or not (amount_minor := minor(each["amountSet"], currency)):
            continue
        parent = by_id.get(text_at(each, "parentTransaction", "id"), "")
        is_credit = is_store_credit(text_at(each, "gateway"))
        was_paid_with_credit = is_store_credit(text_at(each, "parentTransaction", "gateway"))
        payments = [parent or largest(through_shopify or tenders, currency)]
        # A person's credit on a manual tender may be a hand-off's, and stays there. Ours never is.
        if is_credit and through_shopify and (operation_id or payments[0] in through_shopify):
            payments = sorted(through_shopify, key=lambda reference: reference != payments[0])
        status = _STATUSES.get(each["status"], Status.PENDING)
        reports.append(
            RefundReport(
                reference=id_of(each),
                payment_references=tuple(payments),
                amount_minor=amount_minor,
                currency=currency,
                status=status,
                mode=mode,
                made_at=moment(each["createdAt"]),
                operation_id=operation_id,
                code=text_at(each, "errorCode").lower()[:100] if status != Status.SUCCEEDED else "",
                is_store_credit=is_credit,
                spent_credit=parent if is_credit and was_paid_with_credit else "",
            )
        )
    return _as_one(reports) if len(reports) > 1 and operation_id else reports


def is_store_credit(gateway: str) -> bool:
    return bool(_CREDIT_GATEWAY.search(gateway))


def _as_one(reports: list[RefundReport]) -> list[RefundReport]:
    """Shopify chooses the parents of credit, and may spread ours over several. That is still one refund."""
    if not all(each.is_store_credit for each in reports):
        return reports
    status = reports[0].status if len({each.status for each in reports}) == 1 else Status.IN_REPAIR
    return [replace(reports[0], amount_minor=sum(each.amount_minor for each in reports), status=status)]


def refunds_of(order: Any) -> list[RefundReport]:
    """Oldest first."""
    tenders, currency = tenders_of(order), order["presentmentCurrencyCode"]
    reports = [each for refund in order["refunds"] for each in refunds_in(refund, tenders, currency, mode_of(order))]
    return sorted(reports, key=lambda each: each.made_at)


def largest(tenders: dict[str, Any], currency: str) -> str:
    if len(tenders) == 1:
        return next(iter(tenders))
    return max(tenders, key=lambda reference: minor(tenders[reference]["amountSet"], currency))


def scopes_in(reply: Any) -> set[str]:
    granted = {each["handle"] for each in reply["currentAppInstallation"]["accessScopes"]}
    return granted | {each.replace("write_", "read_") for each in granted}


def dispute_status(summary: Any) -> DisputeStatus:
    return _DISPUTE_ENDS.get(summary["status"], DisputeStatus.OPEN)
