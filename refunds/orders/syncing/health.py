"""How an account's sync stands, for its pages and the doctor."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from ledger.models import Account
from refunds.orders.syncing.models import Feed, Run, SetAside
from refunds.orders.syncing.source import explain

# Four passes in a row have then been missed.
_LATE = timedelta(hours=1)


@dataclass(frozen=True)
class Health:
    feed: Feed | None
    backfill: Run | None
    # Why the run that is under way cannot go on, or "".
    problem: str
    set_aside: QuerySet[SetAside]

    @property
    def is_running(self) -> bool:
        return bool(self.backfill and self.backfill.is_running)

    @property
    def keeps_up(self) -> bool:
        return bool(self.feed and self.feed.keeps_up)

    @property
    def is_late(self) -> bool:
        read_until = self.feed.read_until if self.feed and self.keeps_up else None
        return bool(read_until and timezone.now() - read_until > _LATE)


def health_of(account: Account) -> Health:
    runs = Run.objects.filter(feed__account=account).order_by("id")
    troubled = runs.filter(state=Run.State.RUNNING).exclude(problem="").last()
    return Health(
        Feed.objects.filter(account=account).first(),
        runs.filter(is_backfill=True).last(),
        explain(account, troubled.problem) if troubled else "",
        SetAside.objects.filter(account=account).exclude(reference__in=account.payments.values("reference")),
    )
