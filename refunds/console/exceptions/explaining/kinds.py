"""Every kind of exception, the most urgent first, with the function that explains it."""

from collections.abc import Callable
from typing import NamedTuple

from django.db.models import Case, When
from django.utils.translation import gettext as _

from ledger.models import ExceptionKind
from refunds.console.exceptions.explaining import shipments, shop_books, unfinished, unplanned
from refunds.console.exceptions.explaining.explanation import Explanation
from refunds.console.exceptions.explaining.situation import Situation

Explainers = dict[str, Callable[[Situation], Explanation]]

# Money or goods went wrong, or are about to.
URGENT: Explainers = {
    ExceptionKind.DUPLICATE: unplanned.duplicate,
    ExceptionKind.AFTER_RELEASE: unplanned.after_release,
    ExceptionKind.TAMPERED: unfinished.tampered,
    ExceptionKind.MISMATCH: unplanned.mismatch,
    ExceptionKind.OVERPAID: unplanned.overpaid,
    ExceptionKind.WRONG_REFUND: unplanned.wrong_refund,
    ExceptionKind.STOP_SHIPMENT: shipments.stop_shipment,
    ExceptionKind.SHIPPED_ANYWAY: shipments.shipped_anyway,
}
CUSTOMER_WAITING: Explainers = {
    ExceptionKind.UNKNOWN_OUTCOME: unfinished.unknown_outcome,
    ExceptionKind.STILL_OWED: unfinished.still_owed,
    ExceptionKind.CANNOT_SEND: unfinished.cannot_send,
    ExceptionKind.IN_REPAIR: unfinished.in_repair,
    ExceptionKind.STILL_PENDING: unfinished.still_pending,
    ExceptionKind.NOT_ARRIVED: unfinished.not_arrived,
}
TO_CHECK: Explainers = {
    ExceptionKind.DISPUTE: unplanned.dispute,
    ExceptionKind.MADE_ELSEWHERE: unplanned.made_elsewhere,
    ExceptionKind.SHOP_DIFFERS: shop_books.shop_differs,
    ExceptionKind.SEVERAL_REFUNDS: unplanned.several_refunds,
}
EXPLAINERS = URGENT | CUSTOMER_WAITING | TO_CHECK
# Sorts the most urgent first.
RANK = Case(*(When(kind=kind, then=rank) for rank, kind in enumerate(EXPLAINERS)), default=0)


class Urgency(NamedTuple):
    label: str
    tone: str


def explain(situation: Situation) -> Explanation:
    return EXPLAINERS[situation.exception.kind](situation)


def urgency_of(kind: str) -> Urgency:
    if kind in URGENT:
        return Urgency(_("Urgent"), "bad")
    return Urgency(_("Customer waiting"), "warn") if kind in CUSTOMER_WAITING else Urgency(_("To check"), "")
