"""Which units, shipping and returns are spoken for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from ledger.books.line_prices import Rest, units_of
from ledger.books.locking import LockedOrder
from ledger.core import shares
from ledger.core.actors import Actor
from ledger.core.states import RELEASED, SENT, State
from ledger.core.terms import Goods, Units
from ledger.db import history
from ledger.models import Claim, Line, Operation, Order, Origin, OutsideRefund


@dataclass
class Taken:
    units: dict[str, list[range]] = field(default_factory=dict)
    shipping: bool = False
    return_refs: set[str] = field(default_factory=set)
    # Adjustments and units, with what each took of its line's price.
    priced: list[Units] = field(default_factory=list)
    # Lines with an adjustment of which a part has not been sent, and so may yet come to nothing.
    being_adjusted: set[str] = field(default_factory=set)
    # What the group that was ignored holds, since an edit of it keeps that.
    own: list[Units] = field(default_factory=list)

    def free_units(self, line: Line) -> list[range]:
        taken = self.units.get(line.ref, [])
        return shares.free_units(quantity=line.quantity, taken=taken, opening=line.opening_quantity)

    def free_quantity(self, line: Line) -> int:
        return sum(len(run) for run in self.free_units(line))

    def overlaps(self, run: Units) -> bool:
        return any(run.first < each.stop and each.start < run.numbers.stop for each in self.units.get(run.line, ()))

    def rest_of(self, line: Line) -> Rest:
        claimed = [run for run in self.priced if run.line == line.ref]
        return Rest.of(line, free=self.free_units(line), claimed=claimed)


def taken_on(order: Order, *, ignoring_group: UUID | None = None) -> Taken:
    taken = Taken()
    priced: defaultdict[UUID, list[Units]] = defaultdict(list)
    adjusting: dict[UUID, str] = {}
    for claim in held(order).select_related("line").order_by("id"):
        if claim.group == ignoring_group:
            taken.own += [_run_of(claim, claim.line)] if claim.line else []
            continue
        if claim.line:
            run = _run_of(claim, claim.line)
            priced[claim.group].append(run)
            if not run.quantity:
                adjusting |= dict.fromkeys(claim.holders, run.line)
        taken.shipping |= claim.shipping
        taken.return_refs.add(claim.return_ref)
    for operation in paid_anyway(order):
        goods = operation.goods
        # Its linked refunds and its replacements are for the same goods, which take from the line's price once.
        priced[operation.group] += [run for run in goods.units if run not in priced[operation.group]]
        taken.shipping |= bool(goods.shipping_minor)
        taken.return_refs.add(goods.return_ref)
    for run in chain.from_iterable(priced.values()):
        # Units that are claimed a second time have borne their part of the adjustments already.
        if not taken.overlaps(run):
            taken.priced.append(run)
        if run.quantity:
            taken.units.setdefault(run.line, []).append(run.numbers)
    taken.being_adjusted = {adjusting[each] for each in _may_be_called_off(order, adjusting)}
    taken.return_refs.discard("")
    return taken


def held(order: Order) -> QuerySet[Claim]:
    return order.claims.exclude(holders=[])


def paid_anyway(order: Order) -> QuerySet[Operation]:
    """Released operations whose money left all the same. Their goods count as taken, whoever claimed them since."""
    return order.operations.filter(state__in=RELEASED, has_stray_refund=True)


def claim(order: LockedOrder, goods: Goods, *, group: UUID, operation_ids: Sequence[UUID], actor: Actor) -> None:
    """Set the goods aside for these operations. If the group holds them already, they join its holders."""
    if existing := list(held(order).filter(group=group)):
        for each in existing:
            history.change(each, actor=actor, reason="Holder added", holders=[*each.holders, *operation_ids])
        return
    for each in _unsaved(order, goods, group, operation_ids):
        history.save(each, actor=actor, reason="Claimed")


def claim_all(wanted: Iterable[tuple[LockedOrder, Goods, UUID, Sequence[UUID]]], *, actor: Actor) -> None:
    """For groups that hold nothing yet. Each comes after its order and goods, and before its operations' ids."""
    history.create_all([each for claimed in wanted for each in _unsaved(*claimed)], actor=actor, reason="Claimed")


def let_go(order: LockedOrder, *, group: UUID, operation_id: UUID, actor: Actor) -> None:
    """This operation will never pay. The goods are free once no linked one holds them either."""
    for each in order.claims.filter(group=group, holders__contains=[operation_id]):
        others = [holder for holder in each.holders if holder != operation_id]
        history.change(each, actor=actor, reason="Holder removed", holders=others)


def _run_of(claim: Claim, line: Line) -> Units:
    if claim.amount_minor is None or claim.tax_minor is None:
        return units_of(line, range(claim.first, claim.first + claim.quantity))
    return Units(line.ref, claim.first, claim.quantity, claim.amount_minor, claim.tax_minor)


def _may_be_called_off(order: Order, operation_ids: Collection[UUID]) -> set[UUID]:
    """Any other is paid, or owed if it fails. One that is being sent can go back to reserved, and be withdrawn."""
    if not operation_ids:
        return set()
    sent = order.operations.filter(state__in=SENT).exclude(state=State.SENDING).order_by().values_list("id", flat=True)
    # After a restore, a refund can have left with no operation.
    outside = OutsideRefund.objects.filter(payment__order=order, origin=Origin.ELSEWHERE, is_live=True)
    return set(operation_ids) - set(sent.union(outside.order_by().values_list("operation_id", flat=True)))


def _unsaved(order: LockedOrder, goods: Goods, group: UUID, operation_ids: Sequence[UUID]) -> list[Claim]:
    lines = {line.ref: line for line in order.lines.all()}
    wanted: list[dict[str, Any]] = [asdict(run) | {"line": lines[run.line]} for run in goods.units]
    if goods.shipping_minor:
        wanted.append({"shipping": True})
    if goods.return_ref:
        wanted.append({"return_ref": goods.return_ref})
    return [Claim(order=order, group=group, holders=list(operation_ids), **what) for what in wanted]
