"""Which days an account's statements cover. For signed days, that is what they covered at the sign-off."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from ledger.models import Shop
from refunds.finance.closing.periods import DAY, Period
from refunds.finance.closing.posting import first_open_day
from refunds.finance.statements.layouts.stripe import PAYMENTS
from refunds.finance.statements.models import Statement

# A first and a last day.
Span = tuple[date, date]

# It has each payment's running total, and no single refund.
_TOTALS_ONLY = PAYMENTS.layout.name


def covered_days(shop: Shop, period: Period) -> dict[int, list[Span]]:
    spans = defaultdict(list, covered_open_days(shop, through=period.last))
    for covered in shop.sign_offs.filter(last_day__gte=period.first).values_list("covered", flat=True):
        for account_id, runs in covered.items():
            spans[int(account_id)] += [(date.fromisoformat(first), date.fromisoformat(last)) for first, last in runs]
    return {account_id: _joined(runs, period.first, period.last) for account_id, runs in spans.items()}


def covered_open_days(shop: Shop, *, through: date) -> dict[int, list[Span]]:
    spans, first_open = defaultdict(list), first_open_day(shop)
    statements = Statement.objects.filter(shop=shop, reversed_at=None).exclude(layout=_TOTALS_ONLY)
    for account_id, first_at, last_at in statements.values_list("account_id", "first_at", "last_at"):
        spans[account_id].append((first_at.astimezone(shop.zone).date(), last_at.astimezone(shop.zone).date()))
    return {account_id: _joined(runs, first_open, through) for account_id, runs in spans.items()}


def _joined(spans: Iterable[Span], earliest: date, latest: date) -> list[Span]:
    joined: list[Span] = []
    for first, last in sorted((max(first, earliest), min(last, latest)) for first, last in spans):
        if first > last:
            continue
        if joined and first <= joined[-1][1] + DAY:
            joined[-1] = (joined[-1][0], max(last, joined[-1][1]))
        else:
            joined.append((first, last))
    return joined
