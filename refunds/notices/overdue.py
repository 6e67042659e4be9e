"""What an alert counts as overdue: what is past the target time, unclaimed hand-offs, and approvals about to lapse."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Min, Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.models import RecallState, Status
from ledger.core.money import format_money
from ledger.models import Shop
from refunds.teamwork import snoozes, targets

_PAUSE_WARNING = timedelta(hours=2)
_LAPSE_IS_NEWS = timedelta(days=1)


@dataclass(frozen=True)
class Overdue:
    subject_id: str
    what: str
    path: str
    # Empty for a case.
    amount: str = ""
    order: str = ""


def overdue_in(shop: Shop) -> Iterator[Overdue]:
    """Whatever is snoozed is left out until it comes back."""
    policy = shop.policy
    yield from _lapsing_approvals(shop)
    yield from _recalls(shop)
    hand_offs = shop.operations.filter(targets.unclaimed_hand_offs(policy)).order_by("created_at")
    for pk, minor, currency, number in hand_offs.values_list("id", "amount_minor", "currency", "order__number"):
        what, amount = _("Nobody has claimed this hand-off"), format_money(minor, currency, shop.locale)
        yield Overdue(f"hand_off:{pk}", what, f"/hand-offs/{pk}/", amount, number)
    if policy.target_hours is None:
        return
    proposals = shop.proposals.filter(targets.overdue_proposals(policy), ~snoozes.snoozed_proposals(shop.id))
    first_legs = proposals.order_by("requested_at", "group", "leg").distinct("requested_at", "group")
    for pk, group, minor, currency, number in first_legs.values_list(
        "id", "group", "total_minor", "currency", "order__number"
    ):
        what, amount = _("A decision is overdue"), format_money(minor, currency, shop.locale)
        yield Overdue(f"proposal:{group}", what, f"/proposals/{pk}/", amount, number)
    cases = shop.cases.filter(targets.overdue_cases(policy), ~snoozes.snoozed_cases(shop.id))
    for pk, since in cases.order_by("waiting_since").values_list("id", "waiting_since"):
        # A case can come back to the inbox, and be late again.
        yield Overdue(f"case:{pk}:{since:%Y%m%d%H%M%S}", _("A customer’s answer is overdue"), f"/cases/{pk}/")


def _lapsing_approvals(shop: Shop) -> Iterator[Overdue]:
    """One line for them all, and one alert for each day on which some would lapse."""
    soon = timezone.now() + timedelta(hours=shop.policy.approval_hours / 2)
    lapsing = shop.proposals.filter(status=Status.APPROVED, due_at__isnull=False, approval_expires_at__lt=soon)
    found = lapsing.aggregate(count=Count("id"), first=Min("approval_expires_at"))
    if count := found["count"]:
        what = ngettext(
            "{count:,} approved refund is still unsent, and its approval will soon lapse",
            "{count:,} approved refunds are still unsent, and their approvals will soon lapse",
            count,
        ).format(count=count)
        yield Overdue(f"lapsing:{found['first'].astimezone(shop.zone):%Y%m%d}", what, "/refunds/")


def _recalls(shop: Shop) -> Iterator[Overdue]:
    """A line for each recall, since the refunds that it did not send are in no queue."""
    now = timezone.now()
    has_lapsed = Q(state=RecallState.LAPSED, approval_expires_at__gt=now - _LAPSE_IS_NEWS)
    is_forgotten = Q(state=RecallState.PAUSED, approval_expires_at__lt=now + _PAUSE_WARNING)
    for pk, state in shop.recalls.filter(has_lapsed | is_forgotten).values_list("id", "state"):
        lapsed = _("A recall’s approvals ran out before all its refunds were sent")
        what = lapsed if state == RecallState.LAPSED else _("A recall is paused, and its approvals run out soon")
        yield Overdue(f"recall:{pk}:{state}", what, f"/recalls/{pk}/")
