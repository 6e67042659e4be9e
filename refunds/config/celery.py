"""The Celery app, its queues and its schedule."""

import os
from typing import Any

from celery import Celery, signals
from django.conf import settings
from django.db import close_old_connections
from kombu import Queue

from ledger.core.timings import pace
from refunds.common.queues import QUEUES

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "refunds.config.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")


# How often each periodic task runs. One that is still queued when the next is due is dropped.
_SECONDS = {
    "ledger.check_orders": 600,
    "desk.clear_sessions": 3600,
    "desk.summarise": 60,
    "desk.reassess_queues": 60,
    "closing.post": 60,
    "syncing.merge_twins": 120,
    "statements.catch_up": 120,
    "audit.seal": 10,
    "audit.watch": 10,
    "audit.warn_of_expiring_keys": 3600,
    "audit.queue_heads": 600,
    "privacy.erase_stragglers": 600,
    "privacy.apply_retention": 1800,
    "imports.catch_up": 30,
    "recalls.catch_up": 30,
    "notices.find_overdue": 120,
    "notices.tidy": 600,
    "channels.tidy": 3600,
}

app = Celery("refund_desk")
app.conf.update(
    broker_url=settings.REDIS_URL,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={
        "global_keyprefix": settings.REDIS_PREFIX,
        # A request that queues a task must not hang on a dead Redis.
        "socket_connect_timeout": 1,
        "socket_timeout": 2,
        "max_retries": 0,
        # Otherwise Redis is asked twice more for each task, to keep a copy that the sweep makes needless.
        "ack_emulation": False,
    },
    broker_pool_acquire_timeout=2,
    task_queues=[Queue(name) for name in QUEUES],
    task_default_queue="sweep",
    task_routes={pattern: {"queue": queue} for queue, patterns in QUEUES.items() for pattern in patterns},
    # A lost task is found again in the database, so the broker keeps no results and redelivers nothing.
    task_ignore_result=True,
    task_acks_late=False,
    # What a worker has fetched waits behind its running tasks, and is out of reach if it stalls or dies.
    worker_prefetch_multiplier=1,
    worker_enable_prefetch_count_reduction=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    beat_schedule={
        "sweep": {"task": "desk.sweep", "schedule": pace().sweep_seconds, "options": {"expires": 30}},
        **{task: {"task": task, "schedule": every, "options": {"expires": every}} for task, every in _SECONDS.items()},
    },
)
# Otherwise Celery reconnects to PostgreSQL for every task. `_drop_broken_connections` does what is needed.
app.conf["CELERY_DB_REUSE_MAX"] = 2**62
app.autodiscover_tasks()
app.set_default()


@signals.task_prerun.connect
def _drop_broken_connections(**kwargs: Any) -> None:
    close_old_connections()
