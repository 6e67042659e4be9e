"""The background work of notices, and which of it is due.

Each task works through whatever is due, so a thousand receipts are not a thousand tasks, and a repeat costs nothing.
"""

import logging
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from celery import shared_task, signals
from django.core.exceptions import ImproperlyConfigured

from refunds.common.outbound import destinations
from refunds.notices import alerts, deliveries, events, receipt_sending, tidying
from refunds.notices.models import Alert

log = logging.getLogger(__name__)


def due() -> Iterator[tuple[str, str | int]]:
    if events.due_events().exists():
        yield read_events.name, 0
    for place in range(receipt_sending.due_receipts()[: receipt_sending.SENDERS].count()):
        yield send_receipts.name, place
    if Alert.due().exists():
        yield send_alerts.name, 0
    # In no fixed order, so that no endpoint always finds the senders taken.
    for endpoint_id in deliveries.due_endpoints().order_by("?").values_list("id", flat=True):
        yield deliver_webhooks.name, str(endpoint_id)


# The sweep gives every task one argument. These three have no use for it.
@shared_task(name="notices.read_events")
def read_events(_: int = 0) -> None:
    events.read_events()


@shared_task(name="notices.send_receipts")
def send_receipts(_: int = 0) -> None:
    receipt_sending.send_due_receipts()


@shared_task(name="notices.send_alerts")
def send_alerts(_: int = 0) -> None:
    alerts.send_due_alerts()


@shared_task(name="notices.deliver_webhooks")
def deliver_webhooks(endpoint_id: str) -> None:
    deliveries.deliver_webhooks(UUID(endpoint_id))


@shared_task(name="notices.find_overdue")
def find_overdue() -> None:
    alerts.queue_overdue_alerts()


@shared_task(name="notices.tidy")
def tidy() -> None:
    tidying.tidy()


@signals.worker_init.connect
def report_mistyped_destinations(**_: Any) -> None:
    """The worker still starts, since refunds and receipts do not depend on the list."""
    try:
        destinations.operator_allows()
    except ImproperlyConfigured as error:
        log.error("%s No webhook or Slack alert can be sent until that is corrected.", error)
