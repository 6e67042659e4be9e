"""What has waited for longer than the shop means it to."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from approvals.models import Policy, Status
from ledger.core.states import State

_NOTHING = Q(pk__isnull=True)


def overdue_proposals(policy: Policy) -> Q:
    """Nobody can decide while the parcel is away, so the time runs from when it came."""
    if policy.target_hours is None:
        return _NOTHING
    before = timezone.now() - timedelta(hours=policy.target_hours)
    has_had_its_parcel = Q(parcel_received_at=None) | Q(parcel_received_at__lt=before)
    return Q(has_had_its_parcel, status=Status.AWAITING_APPROVAL, requested_at__lt=before)


def overdue_cases(policy: Policy) -> Q:
    if policy.target_hours is None:
        return _NOTHING
    return Q(waiting_since__isnull=False, waiting_since__lt=timezone.now() - timedelta(hours=policy.target_hours))


def unclaimed_hand_offs(policy: Policy) -> Q:
    """A hand-off goes back to the queue when its approval lapses, so a longer target would never be reached."""
    hours = min(policy.approval_hours / 2, policy.target_hours or policy.approval_hours)
    return Q(is_hand_off=True, state=State.RESERVED, created_at__lt=timezone.now() - timedelta(hours=hours))
