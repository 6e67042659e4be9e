"""What became of each agent's proposals, and how it used its tools."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, Subquery, Sum, When

from approvals.models import WAITING, Proposal, Status
from ledger.core.actors import ActorKind
from ledger.models import Shop
from refunds.console.models import CallTally, Decision
from refunds.console.reports import summaries
from refunds.console.reports.period import Period
from refunds.console.reports.volume import requests

_TERMS = ("fingerprint", "total_minor", "deduction_minor", "reason", "payment_id")


@dataclass(frozen=True)
class Scorecard:
    name: str
    proposed: int = 0
    unchanged: int = 0
    edited: int = 0
    rejected: int = 0
    waiting: int = 0
    calls: int = 0
    repeated: int = 0
    refused: int = 0

    @property
    def withdrawn(self) -> int:
        return self.proposed - self.decided - self.waiting

    @property
    def decided(self) -> int:
        return self.unchanged + self.edited + self.rejected


def scorecards(shop: Shop, period: Period) -> list[Scorecard]:
    summaries.bring_up_to_date()
    figures: dict[str, Counter[str]] = defaultdict(Counter)
    for agent, is_approval, is_edited, is_waiting, count in _proposals(shop, period):
        figures[agent]["proposed"] += count
        if is_approval is not None:
            figures[agent][("edited" if is_edited else "unchanged") if is_approval else "rejected"] += count
        elif is_waiting:
            figures[agent]["waiting"] += count
    for row in _calls(shop, period):
        figures[row.pop("agent_id")].update(row)
    names = {str(key): name for key, name in shop.callers.values_list("id", "name")}
    cards = [Scorecard(names.get(agent, agent), **counts) for agent, counts in figures.items()]
    return sorted(cards, key=lambda card: (-card.proposed, card.name))


def _proposals(shop: Shop, period: Period) -> QuerySet[Any, Any]:
    """How many of each agent's requests had each fate."""
    versions = Proposal.objects.filter(group=OuterRef("group"), leg=0)

    def of_a_later_version(condition: Q) -> When:
        # Few were superseded, and only they need looking into.
        return When(status=Status.SUPERSEDED, then=Exists(versions.filter(condition)))

    # A replacement is written by a person too, but keeps the terms.
    same_terms = Q(**{name: F(f"supersedes__{name}") for name in _TERMS})
    waits = Q(status__in=WAITING)
    fates = requests(shop, period).annotate(
        is_approval=Subquery(Decision.objects.filter(group=OuterRef("group")).values("is_approval")),
        is_edited=Case(of_a_later_version(~same_terms & Q(author_kind=ActorKind.PERSON)), default=False),
        is_waiting=Case(When(waits, then=True), of_a_later_version(waits), default=False),
    )
    by_agents = fates.filter(author_kind=ActorKind.AGENT)
    return by_agents.values_list("author_id", "is_approval", "is_edited", "is_waiting").annotate(Count("id"))


def _calls(shop: Shop, period: Period) -> QuerySet[Any, Any]:
    tallies = CallTally.objects.filter(period.holds("starts_at"), shop=shop).values("agent_id")
    return tallies.annotate(calls=Sum("call_count"), repeated=Sum("repeated_count"), refused=Sum("refused_count"))
