"""Locks are always taken in this order: the send gate, an account's caps, the order, the switch's row.

The order's lock covers everything that belongs to it: lines, payments, claims, proposals and operations.
"""

from uuid import UUID

from django.db import connection
from django.db.models import QuerySet

from ledger import prepared
from ledger.models import Caps, Operation, Order

_SEND_GATE = 0x52_44_53_47  # An arbitrary key among the database's advisory locks.


def pass_send_gate() -> None:
    """Held by every guard. Sharing the switch's row lock instead would starve whoever wants to turn it off."""
    _execute("SELECT pg_advisory_xact_lock_shared(%s)")


def close_send_gate() -> None:
    """Waits for the guards that are running, and holds back new ones until this transaction ends."""
    _execute("SELECT pg_advisory_xact_lock(%s)")


def lock_caps(account_id: int) -> Caps | None:
    return next(iter(_lock_caps(account_id)), None)


def lock_events_about(account_id: int, reference: str) -> None:
    """Taken before the order's, so that events about one refund or dispute are put in order by one worker at a time."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, %s))", [f"events:{reference}", account_id])


def lock_order(order_id: int) -> Order:
    return prepared.only(Order, _lock_order(order_id))


def lock_operation(operation: Operation) -> Operation:
    """Lock the operation's order, and return the operation as it is now."""
    lock_order(operation.order_id)
    return load_operation(operation.id)


def load_operation(operation_id: UUID) -> Operation:
    return prepared.only(Operation, _load_operation(operation_id))


@prepared.query
def _lock_caps(account_id: int) -> QuerySet[Caps]:
    return Caps.objects.select_for_update().filter(account_id=account_id)


@prepared.query
def _lock_order(order_id: int) -> QuerySet[Order]:
    # The weaker lock lets rows that merely point at the order be inserted meanwhile.
    return Order.objects.select_for_update(no_key=True, of=["self"]).select_related("shop").filter(pk=order_id)


@prepared.query
def _load_operation(operation_id: UUID) -> QuerySet[Operation]:
    return Operation.objects.select_related("payment", "account").filter(pk=operation_id)


def _execute(statement: str) -> None:
    if not connection.in_atomic_block:
        raise RuntimeError("Outside a transaction, this lock would be released at once.")
    with connection.cursor() as cursor:
        cursor.execute(statement, [_SEND_GATE])
