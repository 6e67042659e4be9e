"""One order with everything that a decision about it rests on, loaded together."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, Prefetch, prefetch_related_objects
from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from approvals.customer_record import CustomerRecord, orders_of
from approvals.models import Policy, Proposal, Status
from ledger.books import locking
from ledger.books.locking import LockedOrder
from ledger.errors import NotFound
from ledger.models import Customer, Order, Origin, OutsideRefund, Shop
from ledger.orders.storing import with_details


@dataclass
class OrderSnapshot:
    order: Order
    policy: Policy
    # Every proposal on the order, oldest first.
    proposals: list[Proposal]

    @cached_property
    def forgotten_ids(self) -> set[UUID]:
        """The operation ids on live refunds that the desk has no operation for, as after a restore."""
        if not any(payment.elsewhere_minor for payment in self.order.payments.all()):
            return set()
        outside = OutsideRefund.objects.filter(payment__order=self.order, origin=Origin.ELSEWHERE, is_live=True)
        return {each for each in outside.values_list("operation_id", flat=True) if each}

    @cached_property
    def customer_record(self) -> CustomerRecord:
        """The order's lock does not cover it. See `customer_rules.take_turns`."""
        return CustomerRecord.load(self.order.customer_id)

    def get(self, proposal_id: UUID) -> Proposal:
        found = next((each for each in self.proposals if each.id == proposal_id), None)
        if found is None:
            raise no_such_proposal()
        return found

    def legs(self, group: UUID) -> list[Proposal]:
        """The group's present version: one proposal, or linked ones."""
        current = [each for each in self.proposals if each.group == group and each.status != Status.SUPERSEDED]
        return sorted(current, key=lambda each: each.leg)

    def others(self, group: UUID) -> list[Proposal]:
        return [each for each in self.proposals if each.group != group and each.status != Status.SUPERSEDED]


class LockedSnapshot(OrderSnapshot):
    """Loaded under the order's lock, which lasts until the transaction ends. Only this module makes one."""

    order: LockedOrder


def load_snapshot(order: Order) -> OrderSnapshot:
    """Rows share their objects, so a payment changed through one proposal is changed for them all."""
    prefetch_related_objects([order], *with_details())
    return OrderSnapshot(order, order.shop.policy, _sharing(order, order.proposals.select_related("operation")))


def lock_snapshot(order_id: int) -> LockedSnapshot:
    order = locking.lock_order(order_id)
    order.shop = Shop.objects.select_related("policy").get(pk=order.shop_id)
    snapshot = load_snapshot(order)
    return LockedSnapshot(snapshot.order, snapshot.policy, snapshot.proposals)


def lock_free_snapshots(order_ids: Iterable[int]) -> list[LockedSnapshot]:
    """Of one shop's orders, those that nobody holds. They take a few queries, however many they are."""
    if not (orders := locking.lock_free_orders(order_ids)):
        return []
    proposals = Prefetch("proposals", Proposal.objects.select_related("operation"), to_attr="loaded_proposals")
    prefetch_related_objects(orders, *with_details(), proposals)
    customers = Customer.objects.filter(pk__in={order.customer_id for order in orders})
    records = dict(customers.values_list("id", ArraySubquery(orders_of(OuterRef("pk")))))
    snapshots, shop = [], orders[0].shop
    for order in orders:
        order.shop = shop
        snapshots.append(LockedSnapshot(order, shop.policy, _sharing(order, vars(order).pop("loaded_proposals"))))
        snapshots[-1].customer_record = CustomerRecord(records[order.customer_id])
    return snapshots


def lock_proposal(shop: Shop, proposal_id: UUID) -> tuple[LockedSnapshot, Proposal]:
    order_id = shop.proposals.filter(pk=proposal_id).values_list("order_id", flat=True).first()
    if order_id is None:
        raise no_such_proposal()
    snapshot = lock_snapshot(order_id)
    return snapshot, snapshot.get(proposal_id)


def no_such_proposal() -> NotFound:
    return NotFound("proposal_not_found", _("There is no such proposal here."))


def _sharing(order: Order, loaded: Iterable[Proposal]) -> list[Proposal]:
    # Django takes longer to compile an ORDER BY over this many columns than Python takes to sort the few rows.
    proposals = sorted(loaded, key=lambda each: (each.created_at, each.leg))
    payments = {payment.id: payment for payment in order.payments.all()}
    for proposal in proposals:
        if proposal.payment_id in payments:
            proposal.payment = payments[proposal.payment_id]
        if (operation := proposal.operation_or_none) and operation.payment_id in payments:
            operation.order, operation.payment = order, payments[operation.payment_id]
            operation.account = operation.payment.account
    return proposals
