"""A leaky bucket in PostgreSQL, so that all workers share it and it needs no Redis."""

from datetime import timedelta

from ledger.db import sql

_INTERVAL = "make_interval(secs => %(seconds)s)"
_FILL = f"""
    INSERT INTO ledger_ratebucket AS bucket (key, drained_at) VALUES (%(key)s, clock_timestamp() + {_INTERVAL})
    ON CONFLICT (key) DO UPDATE SET drained_at = GREATEST(bucket.drained_at, clock_timestamp()) + {_INTERVAL}
"""
_TAKE = f"""
    {_FILL}
    WHERE bucket.drained_at + {_INTERVAL} <= clock_timestamp() + %(depth)s * {_INTERVAL}
    RETURNING drained_at - {_INTERVAL} - clock_timestamp()
"""


def take_slot(key: str, *, interval: timedelta, depth: int) -> timedelta | None:
    """Take the next of the slots that lie `interval` apart, and say how far off it is.

    None if `depth` slots are taken already. A caller that waits for its slot keeps an even pace; one that
    doesn't is allowed a burst of `depth`.
    """
    taken = sql.run(_TAKE, {"key": key, "seconds": interval.total_seconds(), "depth": depth})
    return max(taken[0][0], timedelta(0)) if taken else None


def use_up(key: str, period: timedelta) -> None:
    """Push every later slot back, however full the bucket is."""
    sql.run(_FILL, {"key": key, "seconds": period.total_seconds()})
