"""Which units, shipping and returns are spoken for."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from ledger.books.line_prices import Rest, units_of
from ledger.books.locking import LockedOrder
from ledger.core import shares
from ledger.core.actors import Actor
from ledger.core.states import RELEASED, SENT
from ledger.core.terms import Goods, Units
from ledger.db import history
from ledger.models import Claim, Line, Operation, Order


@dataclass
class Taken:
    units: dict[str, list[range]] = field(default_factory=dict)
    shipping: bool = False
    return_refs: set[str] = field(default_factory=set)
    # Adjustments and units, with what each took of its line's price.
    priced: list[Units] = field(default_factory=list)
    # Lines with an adjustment that has not been sent, and so may yet come to nothing.
    being_adjusted: set[str] = field(default_factory=set)

    def free_units(self, line: Line) -> list[range]:
        taken = self.units.get(line.ref, [])
        return shares.free_units(quantity=line.quantity, taken=taken, opening=line.opening_quantity)

    def free_quantity(self, line: Line) -> int:
        return sum(len(run) for run in self.free_units(line))

    def rest_of(self, line: Line) -> Rest:
        claimed = [run for run in self.priced if run.line == line.ref]
        return Rest.of(line, free=self.free_units(line), claimed=claimed)


def taken_on(order: Order, *, ignoring_group: UUID | None = None) -> Taken:
    taken = Taken()
    for claim in held(order).select_related("line"):
        if claim.group == ignoring_group:
            continue
        if claim.line:
            run = _run_of(claim, claim.line)
            taken.priced.append(run)
            if run.quantity:
                taken.units.setdefault(run.line, []).append(run.numbers)
            elif not order.operations.filter(group=claim.group, state__in=SENT).exists():
                taken.being_adjusted.add(run.line)
        taken.shipping |= claim.shipping
        taken.return_refs.add(claim.return_ref)
    for goods in (operation.goods for operation in paid_anyway(order)):
        for run in goods.units:
            if run.quantity:
                # Not priced: with a replacement's claim on the same units, their adjustments would be undone twice.
                taken.units.setdefault(run.line, []).append(run.numbers)
            else:
                taken.priced.append(run)
        taken.shipping |= bool(goods.shipping_minor)
        taken.return_refs.add(goods.return_ref)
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
    lines = {line.ref: line for line in order.lines.all()}
    wanted: list[dict[str, Any]] = [asdict(run) | {"line": lines[run.line]} for run in goods.units]
    if goods.shipping_minor:
        wanted.append({"shipping": True})
    if goods.return_ref:
        wanted.append({"return_ref": goods.return_ref})
    for what in wanted:
        history.save(
            Claim(order=order, group=group, holders=list(operation_ids), **what), actor=actor, reason="Claimed"
        )


def let_go(order: LockedOrder, *, group: UUID, operation_id: UUID, actor: Actor) -> None:
    """This operation will never pay. The goods are free once no linked one holds them either."""
    for each in order.claims.filter(group=group, holders__contains=[operation_id]):
        others = [holder for holder in each.holders if holder != operation_id]
        history.change(each, actor=actor, reason="Holder removed", holders=others)


def _run_of(claim: Claim, line: Line) -> Units:
    if claim.amount_minor is None or claim.tax_minor is None:
        return units_of(line, range(claim.first, claim.first + claim.quantity))
    return Units(line.ref, claim.first, claim.quantity, claim.amount_minor, claim.tax_minor)
