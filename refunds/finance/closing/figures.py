"""A period's figures for each account and currency. None of them reads a posting dated after the period."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, QuerySet, Sum

from ledger.core import signing
from ledger.core.states import RESERVING
from ledger.models import Account, Shop
from refunds.finance.closing.coverage import Span, covered_days
from refunds.finance.closing.differences import gaps
from refunds.finance.closing.models import NET, DayInFlight, Figure, Posting
from refunds.finance.closing.periods import Period
from refunds.finance.closing.posting import entries_since_posting


@dataclass
class Sheet:
    """One account in one currency."""

    account: Account
    currency: str
    covered: list[Span]
    totals: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)
    # Statement and books differ in this period only because they differed the other way in an earlier one.
    earlier_minor: int = 0
    earlier_count: int = 0
    difference_minor: int = 0
    # Refunds that differ. Two may cancel out, and the period still does not agree.
    difference_count: int = 0

    @property
    def net_minor(self) -> int:
        return sum(self.totals[figure] for figure in NET)

    @property
    def is_empty(self) -> bool:
        """As when an opening balance came in and was traced to refunds of other periods."""
        return not any(self.totals.values()) and not any(self.counts[figure] for figure in (*NET, Figure.PROCESSOR))

    @property
    def is_compared(self) -> bool:
        """A statement that came after its days were signed off covers none, but its rows are posted to an open day."""
        return bool(self.covered or self.counts[Figure.PROCESSOR])

    @property
    def is_unchecked(self) -> bool:
        """It holds refunds that no statement was there to confirm."""
        return not self.is_compared and self.difference_count > 0

    @property
    def differs(self) -> bool:
        return self.is_compared and self.difference_count > 0

    def as_json(self) -> dict[str, Any]:
        return {
            "account": self.account.id,
            "currency": self.currency,
            **{f"{figure}_minor": self.totals[figure] for figure in Figure},
            "net_minor": self.net_minor,
            "earlier_minor": self.earlier_minor,
            "difference_minor": self.difference_minor if self.is_compared else None,
            "refunds_that_differ": self.difference_count if self.is_compared else None,
            "covered": [[first.isoformat(), last.isoformat()] for first, last in self.covered],
        }


def sheets_of(shop: Shop, period: Period) -> list[Sheet]:
    """From the journal as it stands: call `post_what_is_new` first."""
    accounts, covered = shop.accounts.in_bulk(), defaultdict(list, covered_days(shop, period))
    sheets: dict[tuple[int, str], Sheet] = {}

    def sheet_for(row: dict[str, Any]) -> Sheet:
        key = row["account"], row["currency"]
        return sheets.setdefault(key, Sheet(accounts[key[0]], key[1], covered[key[0]]))

    moved = postings_in(shop, period).exclude(figure=Figure.IN_FLIGHT).values("account", "currency", "figure")
    for row in moved.annotate(total=Sum("amount_minor"), count=Count("*")):
        sheet = sheet_for(row)
        sheet.totals[row["figure"]], sheet.counts[row["figure"]] = int(row["total"]), row["count"]
    reserved = DayInFlight.objects.filter(shop=shop, day__lte=period.last).values("account", "currency")
    for row in reserved.annotate(total=Sum("amount_minor")).exclude(total=0).order_by():
        sheet_for(row).totals[Figure.IN_FLIGHT] = int(row["total"])
    for row in gaps(shop, period).iterator():
        sheet = sheet_for(row)
        if row["left_minor"]:
            sheet.difference_minor += int(row["gap_minor"])
            sheet.difference_count += 1
        else:
            sheet.earlier_minor += int(row["gap_minor"])
            sheet.earlier_count += 1
    shown = (sheet for sheet in sheets.values() if not sheet.is_empty)
    return sorted(shown, key=lambda sheet: (sheet.account.name, sheet.currency))


def digest_of(sheets: list[Sheet]) -> str:
    return signing.digest([sheet.as_json() for sheet in sheets])


def postings_in(shop: Shop, period: Period) -> QuerySet[Posting]:
    return Posting.objects.filter(shop=shop, day__range=(period.first, period.last)).exclude(amount_minor=0)


def in_flight_at_the_end(shop: Shop, period: Period) -> QuerySet[Posting]:
    """The postings of each refund that was reserved by then, and neither paid nor released."""
    reservations = Posting.objects.filter(shop=shop, figure=Figure.IN_FLIGHT, day__lte=period.last)
    # Such a refund is reserved still, or has moved since: on a later day, or too lately to have been posted.
    later = Posting.objects.filter(shop=shop, figure=Figure.IN_FLIGHT, day__gt=period.last)
    possible = shop.operations.filter(state__in=RESERVING).values("id")
    possible = possible.union(later.values("entry__operation"), entries_since_posting(shop).values("operation"))
    theirs = reservations.filter(entry__operation__in=possible).values("entry__operation")
    held = theirs.annotate(total=Sum("amount_minor")).exclude(total=0).values_list("entry__operation", flat=True)
    return reservations.filter(entry__operation__in=list(held))
