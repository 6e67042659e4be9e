"""Customers whom the shop believes it has refunded, though that refund failed or came back."""

from dataclasses import dataclass
from datetime import datetime

from ledger.models import Origin, OutsideRefund, Payment, Shop
from ledger.outside import listed_but_failed
from ledger.states import SENT
from refunds.statements.models import Kind


@dataclass(frozen=True)
class Owed:
    payment: Payment
    amount_minor: int
    reference: str
    since: datetime


def owed_by_the_shop(shop: Shop) -> list[Owed]:
    """Oldest first. What the desk has sent on the order since the failure counts towards it."""
    failed = OutsideRefund.objects.filter(origin=Origin.ELSEWHERE, is_live=False).values("payment_id")
    payments = Payment.objects.filter(account__shop=shop, opening_minor__gt=0, pk__in=failed)
    details = ("outside_refunds", "statement_rows", "order__operations")
    owed = [
        each
        for payment in payments.select_related("order", "account").prefetch_related(*details)
        for each in _on(payment)
    ]
    return sorted(owed, key=lambda each: each.since)


def _on(payment: Payment) -> list[Owed]:
    failed_at = {row.reference: row.made_at for row in payment.statement_rows.all() if row.kind == Kind.REFUND_FAILURE}
    refunds = listed_but_failed(payment, list(payment.outside_refunds.all()))
    since = {each.reference: failed_at.get(each.reference, each.made_at) for each in refunds}
    if not since:
        return []
    later = [each for each in payment.order.operations.all() if each.created_at > min(since.values())]
    made_good_minor, owed = sum(each.paid_minor for each in later if each.state in SENT), []
    for refund in refunds:
        if (left_minor := refund.amount_minor - made_good_minor) > 0:
            owed.append(Owed(payment, left_minor, refund.reference, since[refund.reference]))
        made_good_minor = max(0, -left_minor)
    return owed
