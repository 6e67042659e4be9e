from celery import shared_task

from refunds.operating import heartbeat
from refunds.operating.models import Heartbeat


@shared_task(name=heartbeat.BEAT_TASK)
def beat() -> None:
    heartbeat.record(Heartbeat.Role.WORKER)
