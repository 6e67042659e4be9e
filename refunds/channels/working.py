"""A connection's background work. One worker at a time serves it, and a few connections are served at once."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import OperationalError
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.core.money import formats_of
from ledger.db import locks
from ledger.db.due_work import DRAIN_SECONDS, drain, retry_at
from refunds.channels import cards, taking_in, tickets, waking
from refunds.channels.connecting import connections, connector_for, log
from refunds.channels.contract import CONNECTORS, Chat, Down, Helpdesk
from refunds.channels.models import Card, Connection, Ticket, Whisper
from refunds.notices.trying import end_of_rest

logger = logging.getLogger(__name__)

# So that helpdesks which hang hold few of the threads that also send refunds.
WORKERS = 3
_LONGEST_WAIT_ASKED = 3600


def due_connections() -> QuerySet[Connection]:
    now = timezone.now()
    has_work = Q()
    for model in _STEPS:
        has_work |= Q(Exists(model.objects.filter(connection=OuterRef("pk"), due_at__lte=now)))
    return connections().filter(Q(due_at__lte=now) | (has_work & ~Q(rests_until__gt=now)))


def work(connection_id: int) -> None:
    with locks.semaphore(f"channel:{connection_id}") as is_ours:
        if is_ours:
            drain("channels", lambda: _next_step(connection_id), lambda step: step(), workers=WORKERS)


def _next_step(connection_id: int) -> Callable[[], None] | None:
    connection, now = connections().filter(pk=connection_id).first(), timezone.now()
    if connection is None:
        return None
    waiting: list[Any] = [connection] if connection.due_at and connection.due_at <= now else []
    if not (connection.rests_until and connection.rests_until > now):
        for model in _STEPS:
            waiting += model.objects.filter(connection=connection, due_at__lte=now).order_by("due_at")[:1]
    # Someone is waiting for a whisper, so it goes before any backlog.
    row = min(waiting, key=lambda each: (not isinstance(each, Whisper), each.due_at), default=None)
    return None if row is None else partial(_step, connection, row)


def _step(connection: Connection, row: Connection | Ticket | Card | Whisper) -> None:
    with formats_of(connection.shop.locale):
        if isinstance(row, Connection):
            _sweep(connection)
        else:
            _post(connection, row)


def _sweep(connection: Connection) -> None:
    row, began = Connection.objects.filter(pk=connection.pk), timezone.now()
    kind: Any = CONNECTORS[connection.kind]
    row.update(due_at=began + timedelta(seconds=kind.sweep_seconds))
    try:
        helpdesk: Helpdesk = connector_for(connection)
        for swept in helpdesk.sweep(connection.cursor):
            known = connection.tickets.filter(reference__in=list(swept.changed), case__isnull=False)
            if references := [*known.values_list("reference", flat=True), *filter(swept.changed.get, swept.changed)]:
                waking.wake_tickets(connection, references)
            if swept.mail:
                taking_in.take_mail(helpdesk, swept.mail)
            if swept.bounced:
                tickets.note_bounce(connection, swept.bounced)
            if swept.passed_over:
                log(connection, swept.passed_over)
            # Only now, so that a crash reads the same again and loses nothing.
            row.update(cursor=swept.cursor)
            if timezone.now() > began + timedelta(seconds=DRAIN_SECONDS):
                row.update(due_at=timezone.now())
                break
    except Down as refusal:
        wait = timedelta(seconds=max(min(refusal.wait_seconds, _LONGEST_WAIT_ASKED), kind.sweep_seconds))
        row.update(sweep_problem=refusal.message, due_at=timezone.now() + wait)
    except Exception as error:
        row.update(sweep_problem=_own_failure(connection, error))
    else:
        row.update(sweep_problem="", swept_at=began)


def _post(connection: Connection, item: Ticket | Card | Whisper) -> None:
    row, health = type(item).objects.filter(pk=item.pk), Connection.objects.filter(pk=connection.pk)
    # Put off first, so that a crash means a later try and never a tight loop.
    held_until, item.connection = retry_at(item.attempt_count + 1), connection
    row.update(due_at=held_until, attempt_count=item.attempt_count + 1)
    try:
        wait = _STEPS[type(item)](connector_for(connection), item)
    except Down as refusal:
        failures = connection.failures_in_a_row + 1
        asked = timezone.now() + timedelta(seconds=min(refusal.wait_seconds, _LONGEST_WAIT_ASKED))
        rests_until = asked if refusal.wait_seconds else end_of_rest(failures)
        health.update(problem=refusal.message, failures_in_a_row=failures, rests_until=rests_until)
        return
    except Exception as error:
        health.update(problem=_own_failure(connection, error))
        return
    # If something has woken it meanwhile, it stays due.
    untouched = row.filter(due_at=held_until)
    if isinstance(item, Ticket) and item.case is None:
        untouched.delete()
    untouched.update(due_at=None if wait is None else timezone.now() + wait, attempt_count=0)
    if connection.problem:
        tried = {"connection": connection, "due_at__isnull": False, "attempt_count__gt": 0}
        is_stuck = any(each.objects.filter(**tried).exists() for each in _STEPS)
        health.update(failures_in_a_row=0, rests_until=None, problem=connection.problem if is_stuck else "")


def _whisper(chat: Chat, whisper: Whisper) -> None:
    """Late, it would only puzzle them. The card says how things stand."""
    Whisper.objects.filter(pk=whisper.pk).delete()
    chat.whisper(whisper.user_reference, whisper.text)


def _own_failure(connection: Connection, error: Exception) -> str:
    if isinstance(error, OperationalError):
        raise error
    logger.error("Connection %s failed.", connection.pk, exc_info=error)
    return _("The desk itself failed on something here, and keeps trying. The worker’s log says why.")


_STEPS: dict[Any, Callable[[Any, Any], timedelta | None]] = {
    Whisper: _whisper,
    Ticket: tickets.follow,
    Card: cards.draw,
}
