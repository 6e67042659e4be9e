"""Where the policy counts per customer, a refund on one order changes who may approve those on their others."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from django.db import transaction
from django.db.models import Q

from approvals.models import WAITING, Proposal
from approvals.policy.customer_rules import ACROSS_ORDERS
from approvals.proposals.review import refresh_flags
from approvals.snapshots import lock_snapshot
from ledger.db import locks
from ledger.models import Event
from refunds.notices.alerts import queue_alerts_for_order

_RELEASES = ("refund.failed", "refund.returned")


def follow_events(events: Sequence[Event]) -> None:
    proposal_ids = [event.subject_id for event in events if event.name.startswith("proposal.")]
    operation_ids = [event.subject_id for event in events if event.name in _RELEASES]
    if not (proposal_ids or operation_ids):
        return
    is_on = Q()
    for name in ACROSS_ORDERS:
        is_on |= Q(**{f"shop__policy__{name}__isnull": False})
    changed = Proposal.objects.filter(Q(id__in=proposal_ids) | Q(operation__in=operation_ids), is_on)
    waiting = Proposal.objects.filter(status__in=WAITING, order__customer__in=changed.values("order__customer"))
    for order_id in set(waiting.values_list("order_id", flat=True)):
        # Afterwards, so that no order is locked while the events are.
        transaction.on_commit(partial(_refresh, order_id))


def _refresh(order_id: int) -> None:
    """Flags are only a guide, and not worth holding up receipts for. The review and the guard count afresh."""
    with suppress(locks.Busy), locks.waiting_briefly(), transaction.atomic():
        refresh_flags(lock_snapshot(order_id))
        queue_alerts_for_order(order_id)
