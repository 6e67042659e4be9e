"""Limits on what the desk sends by itself. A hand-off is a person's doing, and counts against none."""

from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Count, Q, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.books import locking
from ledger.core.actors import Actor
from ledger.core.money import MAX_MINOR, exponent, format_money
from ledger.core.states import State
from ledger.core.terms import Terms
from ledger.db import history
from ledger.errors import Invalid
from ledger.models import Account, Caps, Operation
from ledger.processors.registry import guarantees_of

PILOT_PER_REFUND_MINOR = 2500  # 25.00, or ¥2,500.
PILOT_COUNT_PER_DAY = 10
# The operations that use up the caps of the day on which they were admitted.
USES_THE_CAPS = Q(is_hand_off=False) & ~Q(state__in=[State.FAILED, State.CANCELLED])


@dataclass(frozen=True)
class CapReached:
    sentence: str
    until: datetime


@transaction.atomic
def set_caps(
    account: Account,
    *,
    count_per_day: int | None,
    per_refund_minor: dict[str, int],
    per_day_minor: dict[str, int],
    actor: Actor,
) -> None:
    for currency, amount_minor in [*per_refund_minor.items(), *per_day_minor.items()]:
        exponent(currency)
        if not 0 <= amount_minor <= MAX_MINOR:
            raise Invalid("invalid_amount", _("The cap for {currency} is out of range."), currency=currency)
    caps = locking.lock_caps(account.id)
    if count_per_day is None and not per_refund_minor and not per_day_minor:
        if caps:  # With no row, guards on this account need not take turns.
            history.delete(caps, actor=actor, reason="Caps removed")
        return
    values = {"count_per_day": count_per_day, "per_refund_minor": per_refund_minor, "per_day_minor": per_day_minor}
    history.change(caps or Caps(account=account), actor=actor, reason="Caps set", **values)


def set_pilot_caps(account: Account, *, actor: Actor) -> None:
    per_refund = {account.shop.currency: PILOT_PER_REFUND_MINOR}
    set_caps(account, count_per_day=PILOT_COUNT_PER_DAY, per_refund_minor=per_refund, per_day_minor={}, actor=actor)


def needs_hand_off(account: Account, caps: Caps | None, *, amount_minor: int, currency: str) -> bool:
    if not guarantees_of(account).can_send:
        return True
    if caps is None or not (caps.per_refund_minor or caps.per_day_minor):
        return False
    # An amount above the whole day's cap would otherwise wait for a day that never comes.
    ceilings = [each[currency] for each in (caps.per_refund_minor, caps.per_day_minor) if currency in each]
    return not ceilings or amount_minor > min(ceilings)


def daily_cap_reached(account: Account, caps: Caps | None, terms: Terms) -> CapReached | None:
    """The caller holds the caps' lock, so nothing else is admitted between this count and its own commit."""
    currency = terms.currency
    if caps is None or (caps.count_per_day is None and currency not in caps.per_day_minor):
        return None
    start, end = account.shop.day_around(timezone.now())
    used = (
        Operation.objects.filter(USES_THE_CAPS, account=account, admitted_at__gte=start, admitted_at__lt=end)
        .exclude(id=terms.operation_id)
        .aggregate(count=Count("id"), amount_minor=Sum("amount_minor", filter=Q(currency=currency), default=0))
    )
    if caps.count_per_day is not None and used["count"] >= caps.count_per_day:
        sentence = _("Today’s cap of {count} refunds is reached. This one waits for tomorrow.")
        return CapReached(sentence.format(count=caps.count_per_day), end)
    if currency in caps.per_day_minor:
        left_minor = max(0, caps.per_day_minor[currency] - used["amount_minor"])
        if terms.amount_minor > left_minor:
            sentence = _("Only {left} of today’s cap is left. This refund waits for tomorrow.")
            return CapReached(sentence.format(left=format_money(left_minor, currency)), end)
    return None
