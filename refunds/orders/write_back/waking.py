"""What makes a write-back due: its refund has moved, the shop's rows have changed, or a supervisor has ruled."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet
from django.utils import timezone

from ledger.books.locking import LockedOrder
from ledger.core.timings import pace
from ledger.models import Event, ExceptionKind, Operation, RefundException
from ledger.orders.sources import facts_of
from ledger.processors.contract import ReadFailed
from ledger.processors.shops import OrderFacts
from refunds.orders.write_back.models import WriteBack

_MOVES = ("refund.succeeded", "refund.failed", "refund.returned")


def follow_events(events: Sequence[Event]) -> None:
    moved = [each.subject_id for each in events if each.name in _MOVES]
    told = Operation.objects.filter(id__in=moved, payment__order__source_facts__books__has_key="keeper")
    WriteBack.objects.bulk_create(
        [WriteBack(operation=each) for each in told if not each.is_store_credit], ignore_conflicts=True
    )
    closed = [each.subject_id for each in events if each.name == "exception.resolved"]
    ruled = RefundException.objects.filter(id__in=closed, kind=ExceptionKind.MADE_ELSEWHERE).values("order")
    if moved or closed:
        _wake(WriteBack.objects.filter(Q(operation__in=moved) | Q(operation__order__in=ruled)))


def follow_rows(order: LockedOrder, fresh: OrderFacts) -> None:
    """Before a read is stored. Raises `ReadFailed` if it may have caught a post of ours before its marker was saved.

    That row would count as a second refund, and take the units of any other that waits.
    """
    stored = facts_of(order)
    if not (fresh.books and stored and stored.books) or fresh.books.rows == stored.books.rows:
        return
    ours = WriteBack.objects.filter(operation__payment__order=order)
    unmarked = [each.amount_minor for each in fresh.books.rows if not each.reference and each not in stored.books.rows]
    if ours.filter(operation__paid_minor__in=unmarked, row_posted_at__gt=fresh.asked_at - pace().lease).exists():
        raise ReadFailed("being_recorded")
    _wake(ours)


def _wake(write_backs: QuerySet[WriteBack]) -> None:
    in_lock_order = write_backs.order_by("id").select_for_update(of=["self"], no_key=True).values_list("id", flat=True)
    WriteBack.objects.filter(id__in=list(in_lock_order)).update(due_at=timezone.now())
