"""How many processes the machine's CPU and PostgreSQL's connections have room for."""

import math
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from ledger.db import sql
from refunds.operating import forking
from refunds.operating.serving import WORKER_THREADS

# For the scheduler, a backup, and commands such as `switch off`.
_SPARE_CONNECTIONS = 10
_CGROUP = Path("/sys/fs/cgroup")
# Where each version of cgroups keeps a quota of CPU time and its period.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def processes_for_the_cpu() -> int:
    """A container sees all of its machine's cores, whatever its quota."""
    cores = forking.fitting_the_cores()
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # With no quota, the first version says -1 and the second "max".
            quota, period = (int(word) for name in names for word in (_CGROUP / name).read_text().split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores


def web_processes() -> int:
    """Each has a whole pool, which the API's lanes need, so there are no more than leave a worker its connections."""
    allowed = connections_allowed()
    fitting = (each for each in range(processes_for_the_cpu(), 1, -1) if connections_needed(each) <= allowed)
    return next(fitting, 1)


def connections_needed(web_processes: int, *, workers: int = 1) -> int:
    """At the most. A worker has one for each thread, and its processes round their shares up."""
    for_a_worker = max(each * math.ceil(WORKER_THREADS / each) for each in range(1, forking.MOST_PROCESSES + 1))
    for_the_web: int = web_processes * settings.CONNECTIONS_PER_WEB_PROCESS
    return for_the_web + workers * for_a_worker + _SPARE_CONNECTIONS


def connections_allowed() -> int:
    """To this role, on this database. A pooler's own limit cannot be seen from here."""
    allowed: int = sql.value(
        """
        SELECT LEAST(
            current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
                - COALESCE(current_setting('reserved_connections', true)::int, 0),
            (SELECT NULLIF(rolconnlimit, -1) FROM pg_roles WHERE rolname = current_user),
            (SELECT NULLIF(datconnlimit, -1) FROM pg_database WHERE datname = current_database())
        )
        """
    )
    return allowed
