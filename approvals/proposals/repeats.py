"""Telling that two requests are the same refund, across cases, agents and retries."""

from dataclasses import dataclass, field
from uuid import UUID

from django.utils.translation import gettext as _

from approvals.models import Proposal, Status
from approvals.snapshots import OrderSnapshot
from ledger.books.claims import Taken
from ledger.books.quotes import Wanted
from ledger.core import signing
from ledger.core.actors import ActorKind
from ledger.core.money import format_money
from ledger.core.terms import Goods, Reason
from ledger.errors import Conflict
from ledger.models import Order, Return


class AlreadyRefunded(Conflict):
    """`proposals` are the ones that were paid, from which a receipt can be given.

    With `units_remain`, the request may as well be a further claim, so it is not known to have been met.
    With `another_would_help`, it has not been asked for as one, and could be.
    """

    def __init__(
        self, proposals: list[Proposal], *, units_remain: bool = False, another_would_help: bool = False
    ) -> None:
        first = proposals[0]
        sentence = _("This was already refunded: {amount}.")
        if not is_paid_in_full(proposals):
            sentence = _("{amount} of {total} was already refunded. Only staff can see to the rest.")
        amount, total = (format_money(each, first.currency) for each in (paid_minor(proposals), first.total_minor))
        super().__init__("already_refunded", sentence, amount=amount, total=total)
        self.proposals = proposals
        self.units_remain = units_remain
        self.another_would_help = another_would_help


@dataclass(frozen=True)
class Repeated:
    """The legs of a refund that is open or in flight or, failing that, those of one that were paid."""

    current: list[Proposal] = field(default_factory=list)
    paid: list[Proposal] = field(default_factory=list)


def paid_minor(proposals: list[Proposal]) -> int:
    return sum(each.operation_or_none.paid_minor for each in proposals if each.operation_or_none)


def is_paid_in_full(proposals: list[Proposal]) -> bool:
    return paid_minor(proposals) >= proposals[0].total_minor


def fingerprint(order_id: int, wanted: Wanted, *, return_ref: str | None = None) -> str:
    """The reason and the deduction are left out: changing either does not make it another refund."""
    what: object = {"lines": wanted.quantities, "shipping": wanted.shipping}
    if wanted.adjustment:
        what = {"adjustment": list(wanted.adjustment)}
    elif wanted.bare_minor is not None:
        what = wanted.bare_minor
    return signing.digest([order_id, wanted.return_ref if return_ref is None else return_ref, what])


def further_fingerprint(of_request: str, goods: Goods) -> str:
    """A further claim is asked for in the same words as the first. Only its units tell the two apart."""
    return signing.digest([of_request, [[run.line, run.first] for run in goods.units]])


def answers(proposal: Proposal, of_request: str) -> bool:
    """Whether it was made for a request with this fingerprint, as a first claim or a further one."""
    return proposal.fingerprint in (of_request, further_fingerprint(of_request, proposal.goods))


def is_same_refund(one: Proposal, other: Proposal) -> bool:
    has_same_units = one.is_computed and other.is_computed and bool(one.goods.units) and one.goods == other.goods
    return has_same_units or one.fingerprint == other.fingerprint


def is_all_free(order: Order, wanted: Wanted, taken: Taken) -> bool:
    """Whether the request asks for units, and could be met in full from what no refund has claimed."""
    if wanted.bare_minor is not None or not wanted.quantities:
        return False
    if (wanted.shipping and taken.shipping) or wanted.return_ref in taken.return_refs:
        return False
    return all(wanted.quantities.get(line.ref, 0) <= taken.free_quantity(line) for line in order.lines.all())


def units_remain(order: Order, wanted: Wanted, taken: Taken) -> bool:
    """Whether a request that repeats a refund could mean other units, even if it could not be met as it stands."""
    if wanted.bare_minor is not None:
        return False
    free = {line.ref: taken.free_quantity(line) for line in order.lines.all()}
    if wanted.adjustment:
        return free.get(wanted.adjustment[0], 0) > 1  # The unit that was adjusted is still free.
    return any(free.get(ref) for ref in wanted.quantities)


def find_repeat(snapshot: OrderSnapshot, wanted: Wanted, *, ignoring_group: UUID | None = None) -> Repeated:
    groups = [
        each.group
        for each in reversed(snapshot.proposals)
        if each.group != ignoring_group and _matches(snapshot, each, wanted)
    ]
    return among(snapshot, list(dict.fromkeys(groups)))


def among(snapshot: OrderSnapshot, groups: list[UUID]) -> Repeated:
    for group in groups:
        legs = snapshot.legs(group)
        if any(leg.is_live and not leg.is_paid for leg in legs):
            return Repeated(current=legs)
    for group in groups:
        if paid := [each for each in snapshot.proposals if each.group == group and each.is_paid]:
            return Repeated(paid=paid)
    return Repeated()


def current_or_paid(snapshot: OrderSnapshot, groups: list[UUID]) -> list[Proposal]:
    """Their open or in-flight proposals. Raises `AlreadyRefunded` once they are paid."""
    repeated = among(snapshot, groups)
    if repeated.paid:
        raise AlreadyRefunded(repeated.paid)
    return repeated.current


def return_taken_up_by(snapshot: OrderSnapshot, proposal: Proposal) -> Return | None:
    """Customers often write before the shop records their return. Such a refund takes up the first that fits it."""
    goods = proposal.goods
    if goods.return_ref or proposal.reason != Reason.RETURNED:
        return None
    named = {each.goods.return_ref for each in snapshot.proposals if each.is_live or each.is_paid}
    fitting = (each for each in snapshot.order.returns.all() if each.quantities == goods.quantities())
    return next((each for each in fitting if each.ref not in named), None)


def _matches(snapshot: OrderSnapshot, proposal: Proposal, wanted: Wanted) -> bool:
    if proposal.recall_id and proposal.status != Status.SUPERSEDED and _covers(proposal, wanted):
        return True  # The customer cannot know how a recall put it, so asking for any of it is asking for it.
    # A request that names no return may be about any, so leaving the reference out gains nothing.
    return_ref = wanted.return_ref or proposal.goods.return_ref
    if wanted.return_ref and (parcel := return_taken_up_by(snapshot, proposal)) and parcel.ref == wanted.return_ref:
        return_ref = ""
    if not answers(proposal, fingerprint(snapshot.order.id, wanted, return_ref=return_ref)):
        return False
    if proposal.status != Status.SUPERSEDED:
        return True
    # Staff changed the amount. An agent that asks again for the original is asking for that same refund.
    return any(
        leg.author_kind == ActorKind.PERSON
        and not (leg.is_computed and proposal.is_computed and _are_for_other_goods(leg.goods, proposal.goods))
        for leg in snapshot.legs(proposal.group)
    )


def _are_for_other_goods(one: Goods, other: Goods) -> bool:
    return one.adjusted_line != other.adjusted_line if one.adjustment else not one.overlaps(other)


def _covers(proposal: Proposal, wanted: Wanted) -> bool:
    if wanted.bare_minor is not None:
        return wanted.bare_minor == proposal.total_minor
    goods = proposal.goods
    has_units = all(quantity <= goods.quantities().get(ref, 0) for ref, quantity in wanted.quantities.items())
    has_shipping = bool(goods.shipping_minor) or not wanted.shipping
    return bool(wanted.quantities or wanted.shipping) and has_units and has_shipping
