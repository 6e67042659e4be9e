"""One customer's orders with what was refunded or claimed on each, as the review shows it and the policy counts it.

Everything has its time, so the record can be read as it stood when a refund was approved.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, Self

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import JSONObject
from django.utils import timezone

from approvals.models import Proposal, Status
from ledger.core.states import RELEASED
from ledger.core.terms import Reason
from ledger.models import Entry, Order, Payment

YEAR = timedelta(days=365)
# A guard looks back from the moment of approval, and no approval holds for this long.
_READ_BACK = YEAR + timedelta(days=8)
# A refund that is booked this soon after its payment was stored came with it, and bears no date of its own.
_SAME_IMPORT = timedelta(minutes=1)


@dataclass(frozen=True)
class Tally:
    """Counts take in every currency. Amounts are in one, since nothing is converted."""

    orders: int
    refunded_orders: int
    paid_minor: int
    ours_minor: int
    # The part of ours that was requested, not computed.
    bare_minor: int
    others_minor: int
    # Orders with such a claim, whether it waits, was approved or was rejected.
    not_received: int
    has_other_currencies: bool

    @property
    def refunded_minor(self) -> int:
        return self.ours_minor + self.others_minor


@dataclass(frozen=True)
class CustomerRecord:
    # Of `orders_of`.
    rows: list[dict[str, Any]]

    @classmethod
    def load(cls, customer_id: int) -> Self:
        return cls(list(orders_of(customer_id)))

    def tally(
        self, currency: str, *, period: timedelta = YEAR, until: datetime | None = None, beside: int | None = None
    ) -> Tally:
        """Refunds and claims on the order `beside`, and on those merged into it, are left out."""
        since = (until or timezone.now()) - period

        def within(text: str) -> bool:
            at = datetime.fromisoformat(text)
            return since <= at and (until is None or at <= until)

        orders = refunded = paid = ours = bare = others = claims = 0
        currencies = set()
        for row in self.rows:
            approved = [each for each in row["ours"] if within(each["at"])]
            is_recent = datetime.fromisoformat(row["placed_at"]) >= since
            booked = [each for each in row["others"] if within(each["at"]) and (is_recent or not _came_with_it(each))]
            elsewhere = max(0, sum(each["minor"] for each in booked))
            is_claimed = any(map(within, row["claims"]))
            if not (is_recent or approved or elsewhere or is_claimed or row["id"] == beside):
                continue
            if beside is not None and beside in (row["id"], row["merged_into"]):
                approved, elsewhere, is_claimed = [], 0, False
            currencies.add(row["currency"])
            orders += row["merged_into"] is None
            refunded += bool(approved or elsewhere)
            claims += is_claimed
            if row["currency"] == currency:
                paid += row["paid"] or 0
                ours += sum(each["minor"] for each in approved)
                bare += sum(each["minor"] for each in approved if not each["is_computed"] or each["first_run"] == 0)
                others += elsewhere
        return Tally(orders, min(refunded, orders), paid, ours, bare, others, claims, bool(currencies - {currency}))


def orders_of(customer: Any) -> QuerySet[Any, Any]:
    """The rows of a `CustomerRecord`, for an id or, so that they cost a page no query, an `OuterRef`."""
    since = (timezone.now() - _READ_BACK).replace(hour=0, minute=0, second=0, microsecond=0)
    return _orders_since(since).filter(customer=customer)


@lru_cache(maxsize=1)
def _orders_since(since: datetime) -> QuerySet[Any, Any]:
    """Building it costs more than running it, so one serves a day. It is never run as it is."""
    order = OuterRef("pk")
    proposals = Proposal.objects.filter(order=order)
    ours = proposals.filter(
        Q(operation__state__isnull=True) | ~Q(operation__state__in=RELEASED),
        status=Status.APPROVED,
        decided_at__gte=since,
    )
    claims = proposals.filter(reason=Reason.NOT_RECEIVED, created_at__gte=since).exclude(
        status__in=[Status.WITHDRAWN, Status.SUPERSEDED]
    )
    others = Entry.objects.filter(payment__order=order, created_at__gte=since).exclude(
        elsewhere_minor=0, excess_minor=0
    )
    paid = Payment.objects.filter(order=order).order_by().values("order").values_list(Sum("captured_minor"))
    # A price adjustment is a run of no units.
    first_run = F("goods_json__units__0__quantity")
    approval = JSONObject(at="decided_at", minor="amount_minor", is_computed="is_computed", first_run=first_run)
    booking = JSONObject(at="created_at", minor=F("elsewhere_minor") + F("excess_minor"), since="payment__created_at")
    row = JSONObject(
        **{name: name for name in ("id", "merged_into", "placed_at", "currency")},
        paid=Subquery(paid),
        ours=ArraySubquery(ours.values_list(approval)),
        others=ArraySubquery(others.values_list(booking)),
        claims=ArraySubquery(claims.values("created_at")),
    )
    is_wanted = Q(placed_at__gte=since) | Exists(proposals) | Exists(others)
    return Order.objects.filter(is_wanted).values_list(row, flat=True)


def _came_with_it(booking: dict[str, Any]) -> bool:
    return datetime.fromisoformat(booking["at"]) - datetime.fromisoformat(booking["since"]) < _SAME_IMPORT
