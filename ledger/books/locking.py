"""The order's lock, which covers all that belongs to an order: lines, payments, claims, proposals and operations.

A function that needs it takes a `LockedOrder`. Only this module makes one, so mypy refuses a caller without the lock.
The lock lasts until the transaction ends. Rows that were read before it was taken may be stale, and must be read again.
"""

from collections.abc import Iterable
from typing import NewType
from uuid import UUID

from ledger.db import locks
from ledger.models import Caps, Operation, Order

LockedOrder = NewType("LockedOrder", Order)


def lock_order(order_id: int) -> LockedOrder:
    """An order that was merged is locked after the one that has its payment now, so one lock covers the pair."""
    # The weaker lock lets rows that merely point at the order be inserted meanwhile.
    rows = Order.objects.select_for_update(no_key=True)
    for order in rows.filter(pk=order_id, merged_into=None):
        return LockedOrder(order)
    lock_order(Order.objects.values_list("merged_into__id", flat=True).get(pk=order_id))
    return LockedOrder(rows.get(pk=order_id))


def lock_orders(order_ids: Iterable[int]) -> dict[int, LockedOrder]:
    """Lowest id first, so that two who want the same pair cannot deadlock."""
    return {order_id: lock_order(order_id) for order_id in sorted(set(order_ids))}


def lock_free_orders(order_ids: Iterable[int]) -> list[LockedOrder]:
    """Those that nobody holds, in one query. It waits for none, and leaves out any that was merged."""
    rows = Order.objects.select_for_update(no_key=True, of=["self"], skip_locked=True).select_related("shop")
    return [LockedOrder(order) for order in rows.filter(pk__in=order_ids, merged_into=None)]


def lock_operation(seen: Operation) -> tuple[LockedOrder, Operation]:
    """Its order, and the operation as it is now."""
    order, operation = lock_order(seen.order_id), load_operation(seen.id)
    operation.order = order
    return order, operation


def also_lock(held: LockedOrder, order_id: int) -> LockedOrder:
    """For a row that is nearly always the held order's. A merge leaves an operation and its payment on two."""
    return held if held.id == order_id else lock_order(order_id)


def lock_customers_approvals(held: LockedOrder) -> None:
    """Only approving takes it, after its one order, and then waits for no other order."""
    locks.lock_name(f"approvals of customer:{held.customer_id}")


def lock_caps(account_id: int) -> Caps | None:
    return Caps.objects.select_for_update().filter(account=account_id).first()


def lock_reference(account_id: int, reference: str) -> None:
    """Taken before the order's, so that reports of one refund or dispute are put in order by one worker at a time."""
    locks.lock_name(f"reference:{account_id}:{reference}")


def load_operation(operation_id: UUID) -> Operation:
    return Operation.objects.select_related("payment", "account").get(pk=operation_id)
