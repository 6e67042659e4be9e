"""Whether background work is really being done. A process that is running, but stuck or cut off, counts as silent."""

import logging
import socket
import threading
import time
from datetime import timedelta
from typing import Any

from celery import current_app, signals
from django.conf import settings
from django.db import Error, close_old_connections
from django.db.models.functions import Now
from django.utils import timezone

from refunds.operating.models import Heartbeat

log = logging.getLogger(__name__)

BEAT_TASK = "desk.beat"
BEAT_SECONDS = 10
SILENCE = timedelta(seconds=60)
# A machine that is gone for good, such as a replaced container.
_FORGOTTEN = timedelta(days=1)


def record(role: Heartbeat.Role) -> None:
    beat = Heartbeat(role=role, host=socket.gethostname(), seen_at=Now(), host_clock=timezone.now())
    Heartbeat.objects.bulk_create(
        [beat], update_conflicts=True, unique_fields=["role", "host"], update_fields=["seen_at", "host_clock"]
    )
    Heartbeat.objects.filter(role=role, seen_at__lt=Now() - _FORGOTTEN).delete()


def silence_sql(role: Heartbeat.Role) -> str:
    """A condition, so that a page can ask within a query that it makes anyway."""
    beats = f"SELECT FROM operating_heartbeat WHERE role = '{role}'"
    silent = f"NOT EXISTS ({beats} AND seen_at > statement_timestamp() - interval '{SILENCE.seconds} seconds')"
    # A desk on one's own machine may be run with no background work at all, on purpose.
    return silent if settings.PRODUCTION else f"{silent} AND EXISTS ({beats})"


def start_in_worker() -> None:
    """The beat goes round through Redis and a free thread, as all work does. It needs no scheduler."""

    def keep_asking() -> None:
        while True:
            try:
                current_app.send_task(BEAT_TASK, expires=SILENCE.total_seconds(), retry=False, ignore_result=True)
            except Exception as error:  # Whatever it was, the next try may work.
                log.warning("The heartbeat could not be queued (%s).", type(error).__name__)
            time.sleep(BEAT_SECONDS)

    threading.Thread(target=keep_asking, name="heartbeat", daemon=True).start()


def start_in_scheduler() -> None:
    """A scheduler beats only when Redis has taken one of its tasks."""
    last = float("-inf")

    def beat(**_: Any) -> None:
        nonlocal last
        if time.monotonic() - last < BEAT_SECONDS:
            return
        last = time.monotonic()
        try:
            close_old_connections()
            record(Heartbeat.Role.SCHEDULER)
        except Error as error:
            log.warning("The heartbeat could not be recorded: %s", error)

    signals.after_task_publish.connect(beat, weak=False)
