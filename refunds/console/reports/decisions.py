"""How long requests waited for a decision, and how long the review itself took."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, F, Q

from ledger.models import Shop
from refunds.console.models import Decision
from refunds.console.reports import summaries
from refunds.console.reports.durations import Spread, spread_of
from refunds.console.reports.period import Period

WAIT_EDGES = [timedelta(minutes=15), timedelta(hours=1), timedelta(hours=4), timedelta(days=1)]
REVIEW_EDGES = [timedelta(seconds=15), timedelta(minutes=1), timedelta(minutes=5), timedelta(hours=1)]


@dataclass(frozen=True)
class Decisions:
    approved: int
    rejected: int
    wait: Spread
    review: Spread


def decisions(shop: Shop, period: Period) -> Decisions:
    """Only a request's first, so that one which is later withdrawn or reissued does not change a past figure."""
    summaries.bring_up_to_date()
    firsts = Decision.objects.filter(period.holds("made_at"), shop=shop)
    counts = firsts.aggregate(
        approved=Count("pk", filter=Q(is_approval=True)), rejected=Count("pk", filter=Q(is_approval=False))
    )
    return Decisions(
        **counts, wait=spread_of(firsts, F("wait"), WAIT_EDGES), review=spread_of(firsts, F("review"), REVIEW_EDGES)
    )
