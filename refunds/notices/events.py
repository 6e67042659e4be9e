"""Turning the ledger's events into receipts, deliveries and alerts, each exactly once."""

import logging
from collections.abc import Callable, Sequence
from datetime import timedelta
from uuid import UUID

from django.db import OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from ledger.db.due_work import drain
from ledger.models import Event
from refunds.cases.withdrawals import bring_back_cases
from refunds.notices import customer_flags
from refunds.notices.alerts import queue_alerts
from refunds.notices.deliveries import queue_deliveries
from refunds.notices.receipts import queue_receipts

log = logging.getLogger(__name__)

BATCH = 200
SET_ASIDE = timedelta(minutes=5)

# From the layers above. Each is given every event once, in the transaction that marks it as read, and calls nobody.
SUBSCRIBERS: list[Callable[[Sequence[Event]], None]] = []


def due_events() -> QuerySet[Event]:
    return Event.objects.filter(due_at__lte=timezone.now())


def read_events() -> None:
    """One reader at a time, in order of id. An order's events are written under its lock, so that is their order."""
    drain("events", lambda: list(due_events().order_by("id").values_list("id", flat=True)[:BATCH]), _read_or_set_aside)


def _read_or_set_aside(ids: Sequence[int]) -> None:
    """An event that cannot be read is kept for later, and does not hold up everyone's receipts."""
    try:
        _read(ids)
    except OperationalError:
        raise  # The database is at fault, not an event.
    except Exception:
        if len(ids) > 1:
            _read_or_set_aside(ids[: len(ids) // 2])
            _read_or_set_aside(ids[len(ids) // 2 :])
            return
        log.exception("Event %s could not be read, and will be tried again.", ids[0])
        due_events().filter(id__in=ids).update(due_at=timezone.now() + SET_ASIDE)


@transaction.atomic
def _read(ids: Sequence[int]) -> None:
    events = list(due_events().filter(id__in=ids).select_for_update().order_by("id"))
    # First, since a case is locked before its ticket.
    bring_back_cases(events)
    if succeeded := {UUID(event.subject_id) for event in events if event.name == "refund.succeeded"}:
        queue_receipts(succeeded)
    queue_deliveries(events)
    queue_alerts(events)
    customer_flags.follow_events(events)
    for subscriber in SUBSCRIBERS:
        subscriber(events)
    Event.objects.filter(id__in=ids).update(due_at=None)
