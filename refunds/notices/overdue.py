"""What an alert counts as overdue: proposals and cases past the target time, and hand-offs that nobody has claimed."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.translation import gettext as _

from ledger.core.money import format_money
from ledger.models import Shop
from refunds.teamwork import snoozes, targets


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
