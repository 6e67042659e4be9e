"""Whether a request is a new refund, a further claim beside an earlier one, or a retry."""

from dataclasses import dataclass, field
from uuid import UUID, uuid4, uuid5

from approvals.models import Proposal
from approvals.proposals import repeats
from approvals.proposals.repeats import AlreadyRefunded
from approvals.snapshots import OrderSnapshot
from ledger.books import claims
from ledger.books.claims import Taken
from ledger.books.quotes import Wanted
from ledger.core.inputs import RefundRequest
from ledger.models import Order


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
    repeated = repeats.find_repeat(snapshot, wanted, ignoring_group=group)
    if not (repeated.current or repeated.paid):
        return Found(group)
    taken = claims.taken_on(snapshot.order, ignoring_group=group)
    units_remain = _units_remain(snapshot.order, request, wanted, taken)
    # Staff choose units on a form that shows which have been refunded.
    is_chosen = is_person and bool(repeated.paid) and repeats.is_paid_in_full(repeated.paid)
    if (request.another and units_remain) or (is_chosen and repeats.is_all_free(snapshot.order, wanted, taken)):
        return Found(group, is_further=True)  # Pricing refuses whatever part of it is taken, and says which.
    if repeated.paid:
        would_help = units_remain and bool(request.lines)
        raise AlreadyRefunded(repeated.paid, units_remain=units_remain, another_would_help=would_help)
    return Found(group, repeated.current)


def may_be_further(snapshot: OrderSnapshot, request: RefundRequest, wanted: Wanted) -> bool:
    return _units_remain(snapshot.order, request, wanted, claims.taken_on(snapshot.order))


def current_or_paid(snapshot: OrderSnapshot, group: UUID, request: RefundRequest, wanted: Wanted) -> list[Proposal]:
    repeated = repeats.among(snapshot, [group])
    if repeated.paid:
        raise AlreadyRefunded(repeated.paid, units_remain=may_be_further(snapshot, request, wanted))
    return repeated.current


def _units_remain(order: Order, request: RefundRequest, wanted: Wanted, taken: Taken) -> bool:
    # A return's reference says which units are meant.
    is_certain = bool(wanted.return_ref) and not request.another
    test = repeats.is_all_free if is_certain else repeats.units_remain
    return test(order, wanted, taken)
