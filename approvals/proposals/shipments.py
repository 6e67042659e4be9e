"""Goods that are refunded before they ship must not ship. The desk cannot stop a parcel, so it keeps a task open."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals.models import WAITING, Proposal
from approvals.snapshots import LockedSnapshot, OrderSnapshot
from ledger.books import claims, exceptions
from ledger.books.locking import LockedOrder
from ledger.core.actors import Actor
from ledger.core.terms import Reason, Restock
from ledger.models import ExceptionKind, Note, Order, OrderStatus, RefundException, Resolution

# Under the other reasons the customer has the goods already, or is meant to get them all the same.
_GOODS_STAY = (Reason.CANCELLED, Reason.NOT_RECEIVED, Reason.OTHER)
_KINDS = (ExceptionKind.STOP_SHIPMENT, ExceptionKind.SHIPPED_ANYWAY)
_ITEMS_NAMED = 10


@dataclass(frozen=True)
class Stop:
    """What must not ship. A part with no quantities is a bare amount's, and a person knows which."""

    is_whole: bool
    quantities: dict[str, int]

    @classmethod
    def of(cls, task: RefundException) -> "Stop":
        return cls(task.facts["is_whole"], task.facts["quantities"])

    def as_facts(self) -> dict[str, Any]:
        return {"is_whole": self.is_whole, "quantities": self.quantities}

    def sentence(self, order: Order) -> str:
        if self.is_whole:
            return _("Nothing on this order may ship.")
        items = [
            f"{self.quantities[line.ref]} × {line.name}" for line in order.lines.all() if line.ref in self.quantities
        ]
        if not items:
            return _("Whatever this refund is for may not ship.")
        if len(items) > _ITEMS_NAMED:
            items[_ITEMS_NAMED:] = [_("and {count} more").format(count=len(items) - _ITEMS_NAMED)]
        return _("These may not ship: {items}.").format(items=", ".join(items))


def stop_needed(snapshot: OrderSnapshot, proposal: Proposal, *, by_hand: bool = False) -> Stop | None:
    """What approving this refund would keep from shipping."""
    order, quantities = snapshot.order, proposal.goods.quantities()
    is_faulty = proposal.recall_id is not None and proposal.reason == Reason.DAMAGED  # Even what nobody has had yet.
    if order.status != OrderStatus.UNSHIPPED or not (is_faulty or proposal.reason in _GOODS_STAY):
        return None
    cancelled = proposal.in_shop.units(Restock.CANCEL) if proposal.in_shop and not by_hand else 0
    if quantities and cancelled == sum(quantities.values()):
        return None  # The refund itself takes them out of fulfilment.
    if quantities:
        taken = claims.taken_on(order)
        is_undecided = any(
            each.status in WAITING and each.goods.quantities() for each in snapshot.others(proposal.group)
        )
        return Stop(not is_undecided and not any(map(taken.free_quantity, order.lines.all())), quantities)
    if proposal.is_computed:
        return None  # The shipping alone, or a price adjustment.
    is_whole = proposal.total_minor >= sum(each.refundable_minor for each in order.payments.all())
    return Stop(is_whole, {}) if is_whole or proposal.reason == Reason.CANCELLED else None


def follow_approval(
    snapshot: LockedSnapshot, proposal: Proposal, *, actor: Actor, by_hand: bool = False
) -> RefundException | None:
    """Gives the open task. A refund that is approved again does not ask again for what was stopped."""
    if snapshot.order.status != OrderStatus.UNSHIPPED:
        return None
    if (stop := stop_needed(snapshot, proposal, by_hand=by_hand)) is None:
        _close(snapshot.order, proposal, actor)  # An edit may have changed the reason.
        return None
    earlier = _tasks(snapshot.order).filter(subject=str(proposal.group)).last()
    if earlier and earlier.resolution == Resolution.STOPPED and Stop.of(earlier).quantities == stop.quantities:
        return None
    return exceptions.open_exception(
        snapshot.order,
        ExceptionKind.STOP_SHIPMENT,
        proposal.group,
        proposal.total_minor,
        actor=actor,
        operation_id=proposal.operation_id,
        **stop.as_facts(),
    )


def follow_refusal(order: LockedOrder, proposal: Proposal, *, actor: Actor) -> None:
    """The proposal was rejected or withdrawn. With no part of its refund left, the goods are the customer's again."""
    if not order.exceptions.filter(kind__in=_KINDS, subject=str(proposal.group), resolved_at=None).exists():
        return
    versions = order.proposals.filter(group=proposal.group)
    # A refund that was sent and failed is still owed.
    if not any(each.is_live or (each.operation_or_none and each.operation_or_none.attempt_count) for each in versions):
        _close(order, proposal, actor)


def follow_the_shop(order: LockedOrder, *, actor: Actor) -> None:
    """After the shop has sent the order again."""
    if order.status not in (OrderStatus.CANCELLED, OrderStatus.SHIPPED, OrderStatus.DELIVERED):
        return
    for task in {each.subject: each for each in _tasks(order)}.values():
        if order.status == OrderStatus.CANCELLED:
            if not task.resolved_at:
                exceptions.resolve(order, task, Resolution.STOPPED, actor=actor)
        elif not task.resolved_at:
            close_as_too_late(order, task, actor=actor)
        # Where a part was taken out, it is right that the rest ships.
        elif task.resolution == Resolution.STOPPED and Stop.of(task).is_whole and _still_stands(task):
            _report_shipped(order, task, actor)


def close_as_too_late(order: LockedOrder, task: RefundException, *, actor: Actor, note: Note | None = None) -> None:
    exceptions.resolve(order, task, Resolution.EVIDENCE, actor=actor, note=note)
    _report_shipped(order, task, actor)


def _still_stands(task: RefundException) -> bool:
    return any(each.is_live or each.is_paid for each in task.order.proposals.filter(group=task.subject))


def _report_shipped(order: LockedOrder, task: RefundException, actor: Actor) -> None:
    if not order.exceptions.filter(kind=ExceptionKind.SHIPPED_ANYWAY, subject=task.subject).exists():
        exceptions.open_exception(
            order,
            ExceptionKind.SHIPPED_ANYWAY,
            task.subject,
            task.amount_minor,
            actor=actor,
            operation_id=task.operation_id,
            **Stop.of(task).as_facts(),
        )


def _close(order: LockedOrder, proposal: Proposal, actor: Actor) -> None:
    exceptions.resolve_open(order, _KINDS, subject=proposal.group, actor=actor)


def _tasks(order: Order) -> QuerySet[RefundException]:
    return order.exceptions.filter(kind=ExceptionKind.STOP_SHIPMENT).order_by("created_at")
