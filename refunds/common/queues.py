"""The workers' queues, and which tasks go to each."""

from celery import current_app

# A worker takes from each in turn, so a backlog in one does not hold up the others.
QUEUES = {
    "refunds": ["approvals.*"],
    "backlog": ["backlog.*"],
    "processors": ["ledger.*", "syncing.*", "write_back.*", "closing.*", "statements.*"],
    "notices": ["notices.*", "channels.*", "cases.*", "audit.*", "privacy.*"],
    "drafting": ["agent.*"],
    "imports": ["imports.*", "recalls.*"],
    "sweep": ["desk.*"],
}


def queue_lengths() -> dict[str, int]:
    """How many tasks wait in each queue. Raises while Redis is down."""
    with current_app.connection_or_acquire() as broker, broker.default_channel.conn_or_acquire() as redis:
        pipeline = redis.pipeline(transaction=False)
        for name in QUEUES:
            pipeline.llen(name)
        return dict(zip(QUEUES, pipeline.execute(), strict=True))
