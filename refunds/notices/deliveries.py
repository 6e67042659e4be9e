"""Queueing webhooks, and delivering them: at least once, and for each order in the order that things happened."""

import hmac
import json
import time
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals.models import Proposal
from ledger.core.actors import WORKER
from ledger.core.encryption import decrypt
from ledger.db import locks
from ledger.db.due_work import drain, enqueue, retry_at
from ledger.db.revisions import is_believed
from ledger.models import Event, Operation, RefundException
from refunds.cases.models import Case, Remark
from refunds.notices.endpoints import PING, turn_off
from refunds.notices.models import Delivery, DeliveryAttempt, DeliveryState, Endpoint, Problem
from refunds.notices.payloads import payload_of
from refunds.notices.posting import post_json
from refunds.notices.trying import SendResult, end_of_rest

SENDERS = 3
# A proposal can commit a moment before its link to a case. One with no case waits this long for it.
CASE_LINK_GRACE = timedelta(seconds=5)
_OVERLOADED = {429, 502, 503, 504}


def queue_deliveries(events: Sequence[Event]) -> None:
    """Inside the transaction that marks the events as read."""
    endpoints = list(Endpoint.objects.filter(shop__in={event.shop_id for event in events}, is_on=True))
    wanted = [
        (event, endpoint)
        for event in events
        for endpoint in endpoints
        if endpoint.shop_id == event.shop_id and event.name.partition(".")[0] in endpoint.topics
    ]
    subjects, now = _subjects([event for event, _ in wanted]), timezone.now()
    Delivery.objects.bulk_create(
        Delivery(
            endpoint=endpoint,
            event_id=event.id,
            **subjects[event.subject_id],
            name=event.name,
            subject_id=event.subject_id,
            happened_at=event.created_at,
            due_at=now,
        )
        for event, endpoint in wanted
    )
    for endpoint_id in {endpoint.id for _, endpoint in wanted}:
        enqueue("notices.deliver_webhooks", str(endpoint_id))


def due_endpoints() -> QuerySet[Endpoint]:
    return _awake().filter(Exists(Delivery.due().filter(endpoint=OuterRef("pk"))))


def deliver_webhooks(endpoint_id: UUID) -> None:
    """One worker at a time serves an endpoint, and only `SENDERS` endpoints are served at once."""
    with locks.semaphore(f"endpoint:{endpoint_id}") as is_ours:
        if is_ours:
            drain("webhooks", lambda: _next_for(endpoint_id), _deliver, workers=SENDERS)


def _subjects(events: Sequence[Event]) -> dict[str, dict[str, Any]]:
    """By an event's subject, the order or the case that it belongs to."""
    homes: list[tuple[str, Any, str, str]] = [
        ("proposal.", Proposal, "order_id", "order_id"),
        ("refund.", Operation, "order_id", "order_id"),
        ("exception.", RefundException, "order_id", "order_id"),
        ("case.", Case, "id", "case_id"),
        ("case.replied", Remark, "case_id", "case_id"),
    ]
    found: dict[str, dict[str, Any]] = {}
    for prefix, model, source, column in homes:
        rows = model.objects.filter(id__in={event.subject_id for event in events if event.name.startswith(prefix)})
        found |= {str(pk): {column: home} for pk, home in rows.values_list("pk", source)}
    return found


def _awake() -> QuerySet[Endpoint]:
    return Endpoint.objects.filter(Q(rests_until=None) | Q(rests_until__lte=timezone.now()), is_on=True)


def _line_of(delivery: Delivery) -> QuerySet[Delivery]:
    """All that waits for this endpoint about this order or case."""
    about = {"order_id": delivery.order_id, "case_id": delivery.case_id}
    return Delivery.objects.filter(endpoint=delivery.endpoint_id, due_at__isnull=False, **about)


def _next_for(endpoint_id: UUID) -> Delivery | None:
    """The head of a line in which something is due. The head itself may not be."""
    if (endpoint := _awake().select_related("shop").filter(pk=endpoint_id).first()) is None:
        return None
    due = Delivery.due().filter(endpoint=endpoint).order_by("due_at")
    # Someone is watching a ping, so it goes before any backlog.
    delivery = due.filter(order_id=None, case_id=None).first() or due.first()
    if delivery and delivery.event_id:
        delivery = _line_of(delivery).order_by("id").first()
    if delivery:
        delivery.endpoint = endpoint
    return delivery


@transaction.atomic
def _hold_the_line_behind(head: Delivery) -> None:
    """Blocked deliveries stop being due, so that the sweep never has to look through them."""
    Endpoint.objects.select_for_update(no_key=True).get(pk=head.endpoint_id)
    if due_at := _line_of(head).filter(pk=head.pk).values_list("due_at", flat=True).first():
        _line_of(head).filter(due_at__lt=due_at).update(due_at=due_at)


def _deliver(delivery: Delivery) -> None:
    if delivery.due_at and delivery.due_at > timezone.now():
        _hold_the_line_behind(delivery)
        return
    waiting = Delivery.objects.filter(pk=delivery.pk, state=DeliveryState.WAITING)
    # Put off first, so that a crash from here on means a later try and never a tight loop.
    waiting.update(due_at=retry_at(delivery.attempt_count + 1))
    payload, linked_by = payload_of(delivery), delivery.happened_at + CASE_LINK_GRACE
    if delivery.name == "proposal.proposed" and not payload["data"]["cases"] and timezone.now() < linked_by:
        waiting.update(due_at=linked_by)
        return
    body, started = json.dumps(payload, separators=(",", ":")), time.monotonic()
    if is_believed(delivery.endpoint):
        outcome = post_json(delivery.endpoint.url, body.encode(), _signed_headers(delivery, body))
    else:
        outcome = SendResult(Problem.NOT_ALLOWED)
    _record(delivery, body, outcome, duration_ms=round((time.monotonic() - started) * 1000))


def _signed_headers(delivery: Delivery, body: str) -> dict[str, str]:
    """As standardwebhooks.com specifies."""
    endpoint, now = delivery.endpoint, timezone.now()
    message_id, timestamp = f"msg_{delivery.message_id.hex}", str(int(now.timestamp()))
    secrets = [endpoint.encrypted_secret]
    if endpoint.old_secret_ends_at and now < endpoint.old_secret_ends_at:
        secrets.append(endpoint.encrypted_old_secret)
    keys = [b64decode(decrypt(secret).removeprefix("whsec_")) for secret in secrets]
    digests = [hmac.digest(key, f"{message_id}.{timestamp}.{body}".encode(), "sha256") for key in keys]
    signatures = " ".join(f"v1,{b64encode(digest).decode()}" for digest in digests)
    return {"webhook-id": message_id, "webhook-timestamp": timestamp, "webhook-signature": signatures}


@transaction.atomic
def _record(delivery: Delivery, body: str, outcome: SendResult, *, duration_ms: int) -> None:
    endpoint = Endpoint.objects.select_for_update(no_key=True).get(pk=delivery.endpoint_id)
    answer, attempts = asdict(outcome), delivery.attempt_count + 1
    DeliveryAttempt.objects.create(delivery=delivery, duration_ms=duration_ms, **answer)
    changes: dict[str, Any]
    if outcome.is_accepted:
        changes = {"state": DeliveryState.DELIVERED, "due_at": None, "sent_at": timezone.now()}
    elif delivery.name == PING or outcome.status == HTTPStatus.GONE or not endpoint.is_on:
        changes = {"state": DeliveryState.FAILED, "due_at": None}
    else:
        changes = {"state": DeliveryState.WAITING, "due_at": retry_at(attempts)}
    Delivery.objects.filter(pk=delivery.pk).update(body=body, attempt_count=attempts, **answer, **changes)
    if outcome.is_accepted and attempts > 1:
        # Sent by hand, it may have got through long before those behind it were to be tried.
        _line_of(delivery).filter(attempt_count=0, due_at__gt=timezone.now()).update(due_at=timezone.now())
    # An answer from an address that has since been changed says nothing about the new one.
    if endpoint.encrypted_url == delivery.endpoint.encrypted_url:
        _note_health(endpoint, outcome)


def _note_health(endpoint: Endpoint, outcome: SendResult) -> None:
    if outcome.status == HTTPStatus.GONE:
        turn_off(endpoint, actor=WORKER, reason="Turned off: it answered 410 Gone")
    # Any other refusal may be about that one event, and must not hold up the rest.
    is_down = not outcome.is_accepted and (outcome.problem != Problem.REFUSED or outcome.status in _OVERLOADED)
    failures = 0 if outcome.is_accepted else endpoint.failures_in_a_row + 1
    rests_until = end_of_rest(failures) if is_down else None
    if (failures, rests_until) != (endpoint.failures_in_a_row, endpoint.rests_until):
        Endpoint.objects.filter(pk=endpoint.pk).update(failures_in_a_row=failures, rests_until=rests_until)
