"""An estimate of when a recall ends, and of whether its approvals will last that long."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import Count, Max, Min, Sum
from django.utils import timezone

from approvals.models import Recall, RecallOrder
from approvals.recalls.records import UNSENT, batched
from ledger.accounts import budget
from ledger.accounts.caps import USES_THE_CAPS, needs_hand_off
from ledger.core.states import State
from ledger.models import Account, Caps, Operation

# The measured rate is that of the sends in this period, once there are enough of them to tell.
_MEASURED_OVER = timedelta(minutes=2)
_ENOUGH_TO_MEASURE = 20


@dataclass(frozen=True)
class Forecast:
    # Refunds that the desk has still to send, and those that a person will have to pay.
    to_send: int
    hand_offs: int
    # Of `to_send`, those that would still be waiting at `expires_at`, and the accounts whose daily caps do that.
    lapsing: int
    capped_accounts: list[str]
    expires_at: datetime
    # None if nothing is to be sent, if some would lapse, or while an account's rate is unknown.
    ends_at: datetime | None
    is_measured: bool


@dataclass
class _Load:
    """Refunds on one account, by currency."""

    counts: Counter[str] = field(default_factory=Counter)
    amounts_minor: Counter[str] = field(default_factory=Counter)

    def add(self, currency: str, count: int, total_minor: int) -> None:
        self.counts[currency] += count
        self.amounts_minor[currency] += total_minor


def forecast_of(recall: Recall, *, first_expiry: datetime | None = None) -> Forecast:
    """As if it ran from now. Before it is approved, `first_expiry` is that of the approval which it has so far."""
    now, shop = timezone.now(), recall.shop
    expires_at = recall.approval_expires_at or first_expiry or now + timedelta(hours=shop.policy.approval_hours)
    accounts = shop.accounts.select_related("caps").in_bulk()
    loads: defaultdict[int, _Load] = defaultdict(_Load)
    hand_offs = 0
    for account_id, currency, amount_minor, count in _unsent(recall):
        account = accounts[account_id]
        if needs_hand_off(account, _caps_of(account), amount_minor=amount_minor, currency=currency):
            hand_offs += count
        else:
            loads[account_id].add(currency, count, amount_minor * count)
    used, measured = _used_today(recall, now), _measured_rates(recall, now)
    lapsing, capped, ends = 0, [], []
    for account_id, load in loads.items():
        account = accounts[account_id]
        rate = measured.get(account_id) or budget.refunds_per_second(account)
        days = list(_days(recall, now, expires_at))
        left, ends_at = _run(load, _caps_of(account), used[account_id], rate, days)
        lapsing += left
        ends.append(ends_at)
        if left and _run(load, _caps_of(account), used[account_id], None, days)[0]:
            capped.append(account.name)
    return Forecast(
        to_send=sum(load.counts.total() for load in loads.values()),
        hand_offs=hand_offs,
        lapsing=lapsing,
        capped_accounts=sorted(capped),
        expires_at=expires_at,
        ends_at=max(filter(None, ends)) if ends and all(ends) else None,
        is_measured=bool(loads) and loads.keys() <= measured.keys(),
    )


def _run(
    load: _Load, caps: Caps | None, used: _Load, rate: float | None, days: list[tuple[datetime, datetime]]
) -> tuple[int, datetime | None]:
    """How many are left after these days, and if none is, when the last goes. Each counts as its currency's average."""
    left = Counter(load.counts)
    for start, end in days:
        room = left.total() if rate is None else int(rate * (end - start).total_seconds())
        if caps and caps.count_per_day is not None:
            room = min(room, max(0, caps.count_per_day - used.counts.total()))
        sent = 0
        for currency in left:
            going = min(left[currency], room - sent)
            if caps and currency in caps.per_day_minor:
                free_minor = max(0, caps.per_day_minor[currency] - used.amounts_minor[currency])
                going = min(going, free_minor * load.counts[currency] // load.amounts_minor[currency])
            left[currency] -= going
            sent += going
        if not left.total():
            is_today = start == days[0][0]
            return 0, start + timedelta(seconds=sent / rate) if rate else (None if is_today else start)
        used = _Load()
    return left.total(), None


def _days(recall: Recall, start: datetime, until: datetime) -> Iterator[tuple[datetime, datetime]]:
    while start < until:
        end = min(recall.shop.day_around(start)[1], until)
        yield start, end
        start = end


def _unsent(recall: Recall) -> Iterator[tuple[int, str, int, int]]:
    """Each is an account, a currency, an amount, and how many refunds have those."""
    proposed = batched(recall).filter(UNSENT).values_list("payment__account", "currency", "amount_minor")
    yield from proposed.annotate(Count("id"))
    listed = recall.orders.filter(state=RecallOrder.State.LISTED).values_list("account_ids", "shares_minor", "currency")
    for account_ids, shares_minor, currency, count in listed.annotate(Count("id")):
        for account_id, amount_minor in zip(account_ids, shares_minor, strict=True):
            yield account_id, currency, amount_minor, count


def _used_today(recall: Recall, now: datetime) -> defaultdict[int, _Load]:
    capped = Caps.objects.filter(account__shop=recall.shop).values("account")
    today = Operation.objects.filter(account__in=capped, admitted_at__gte=recall.shop.day_around(now)[0])
    counted = today.filter(USES_THE_CAPS)
    used: defaultdict[int, _Load] = defaultdict(_Load)
    for account_id, currency, count, total in counted.values_list("account", "currency").annotate(
        Count("id"), Sum("amount_minor")
    ):
        used[account_id].add(currency, count, int(total))
    return used


def _measured_rates(recall: Recall, now: datetime) -> dict[int, float]:
    """Up to the last send and not to now, so that a pause or a cap does not pass for a slow processor."""
    lately = batched(recall).filter(operation__admitted_at__gte=now - _MEASURED_OVER, operation__is_hand_off=False)
    sends = lately.exclude(operation__state=State.RESERVED).values_list("operation__account")
    spans = sends.annotate(Count("id"), Min("operation__admitted_at"), Max("operation__admitted_at"))
    return {
        account_id: (count - 1) / (last - first).total_seconds()
        for account_id, count, first, last in spans
        if count >= _ENOUGH_TO_MEASURE and last > first
    }


def _caps_of(account: Account) -> Caps | None:
    return getattr(account, "caps", None)
