"""How many refunds were requested and paid, and for how much."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from django.db.models import Count, QuerySet, Sum

from approvals.models import Proposal
from ledger.core.states import State
from ledger.models import Shop
from refunds.console.reports.period import Period


@dataclass(frozen=True)
class Bucket:
    starts_on: date
    requested: int
    paid: int
    paid_minor: dict[str, int]  # By currency.


@dataclass(frozen=True)
class Volume:
    buckets: list[Bucket]

    @property
    def requested(self) -> int:
        return sum(each.requested for each in self.buckets)

    @property
    def paid(self) -> int:
        return sum(each.paid for each in self.buckets)

    @property
    def paid_minor(self) -> dict[str, int]:
        return dict(sorted(sum((Counter(each.paid_minor) for each in self.buckets), Counter()).items()))


def volume(shop: Shop, period: Period) -> Volume:
    requested = dict(requests(shop, period).values_list(period.bucket_of("created_at")).annotate(Count("id")))
    paid = (
        shop.operations.filter(period.holds("succeeded_at"), state=State.SUCCEEDED)
        .values_list(period.bucket_of("succeeded_at"), "currency")
        .annotate(count=Count("*"), total=Sum("paid_minor"))
        .order_by("currency")
    )
    counts: Counter[date] = Counter()
    totals: dict[date, dict[str, int]] = {day: {} for day in period.buckets()}
    for day, currency, count, total_minor in paid:
        counts[day] += count
        totals[day][currency] = total_minor
    return Volume([Bucket(max(day, period.first), requested.get(day, 0), counts[day], totals[day]) for day in totals])


def requests(shop: Shop, period: Period) -> QuerySet[Proposal]:
    """One row for each request: its first version, without its edits, reissues or further payments."""
    return shop.proposals.filter(period.holds("created_at"), supersedes=None, leg=0)
