"""Whether a request is a new refund, a further claim beside an earlier one, or a retry."""

from dataclasses import dataclass, field
from uuid import UUID, uuid4, uuid5

from approvals.models import Proposal
from approvals.proposals import repeats
from approvals.proposals.repeats import AlreadyRefunded
from approvals.snapshots import OrderSnapshot
from ledger.books.quotes import Wanted
from ledger.core.inputs import RefundRequest


@dataclass(frozen=True)
class Found:
    """Where a request stands among the order's proposals."""

    group: UUID
    existing: list[Proposal] = field(default_factory=list)
    is_further: bool = False


def look_up(
    snapshot: OrderSnapshot,
    request: RefundRequest,
    wanted: Wanted,
    old: list[Proposal],
    request_id: UUID | None,
    is_person: bool,
    deliberate_repeat: bool,
) -> Found:
    fingerprint = repeats.fingerprint(snapshot.order.id, wanted)
    if old and repeats.answers(old[0], fingerprint):
        # The edit keeps what is refunded, and that was allowed before.
        return Found(old[0].group, is_further=old[0].fingerprint != fingerprint)
    # Derived, so that no caller can choose the group of another order's refund.
    group = old[0].group if old else uuid5(request_id or uuid4(), fingerprint)
    while not old and (earlier := snapshot.legs(group)):
        if is_person or current_or_paid(snapshot, group, request, wanted):
            return Found(group, earlier)
        group = uuid5(group, "again")  # It came to nothing, so the case may ask anew.
    if deliberate_repeat:
        return Found(group)
    try:
        existing = repeats.find_repeat(snapshot, wanted, ignoring_group=group)
    except AlreadyRefunded as paid:
        paid.units_remain = may_be_further(snapshot, request, wanted, ignoring_group=group)
        paid.another_would_help = paid.units_remain and bool(request.lines)
        is_all_free = repeats.is_all_free(snapshot.order, wanted, ignoring_group=group)
        # Staff choose units on a form that shows which have been refunded.
        if (request.another and paid.units_remain) or (is_person and paid.is_paid_in_full and is_all_free):
            return Found(group, is_further=True)  # Pricing refuses whatever part of it is taken, and says which.
        raise
    if existing and request.another and may_be_further(snapshot, request, wanted, ignoring_group=group):
        return Found(group, is_further=True)
    return Found(group, existing)


def may_be_further(
    snapshot: OrderSnapshot, request: RefundRequest, wanted: Wanted, *, ignoring_group: UUID | None = None
) -> bool:
    # A return's reference says which units are meant.
    is_certain = bool(wanted.return_ref) and not request.another
    test = repeats.is_all_free if is_certain else repeats.units_remain
    return test(snapshot.order, wanted, ignoring_group=ignoring_group)


def current_or_paid(snapshot: OrderSnapshot, group: UUID, request: RefundRequest, wanted: Wanted) -> list[Proposal]:
    try:
        return repeats.current_or_paid(snapshot, [group])
    except AlreadyRefunded as paid:
        paid.units_remain = may_be_further(snapshot, request, wanted)
        raise
