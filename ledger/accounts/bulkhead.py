"""Shares out a worker's threads, so that no slow processor and no one account's backlog can take them all.

The figures are for a whole worker, and its processes divide them.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from ledger.core.timings import pace
from ledger.models import Account

# A refund takes about a second: two requests, and our own work. So this many pay faster than a processor allows.
THREADS_PER_BACKLOG = 32
# Each has a few more, so that another account's backlog, a fresh refund and another processor still find one.
THREADS_FOR_BACKLOGS = THREADS_PER_BACKLOG + 4
THREADS_PER_PROCESSOR = THREADS_FOR_BACKLOGS + 4
THREADS_FOR_PROCESSORS = THREADS_PER_PROCESSOR + 4
# Once work has held a place for this long, nobody waits behind it. A backlog on a slow machine must not look like that.
SLOW_SECONDS = 5
TURN_SECONDS = 2
# In each process. Whoever turns the switch off waits for the guards that are running, and each slows every other.
GUARDS_AT_ONCE = 4

_processes = 1
_changed = threading.Condition()
# Each place that is taken, oldest first: the processor, and since when.
_taken: list[tuple[str, float]] = []
# By account: how many threads work on its backlog, and when it last asked for one more in vain.
_in_backlogs: Counter[int] = Counter()
_crowded_out_at: dict[int, float] = {}
_guards = threading.Semaphore(GUARDS_AT_ONCE)


def divide_among(processes: int) -> None:
    global _processes
    _processes = processes


def own_share(threads: int) -> int:
    return math.ceil(threads / _processes)


@contextmanager
def place_in_the_backlog_of(account_id: int) -> Iterator[bool]:
    """For one refund, and with no wait. While accounts compete for threads, those that have more get none."""
    with _changed:
        own, now = _in_backlogs[account_id], time.monotonic()
        rivals = [other for other, at in _crowded_out_at.items() if now - at < 2 * pace().sweep_seconds]
        is_its_turn = own < own_share(THREADS_PER_BACKLOG) and all(own <= _in_backlogs[other] for other in rivals)
        has_place = is_its_turn and _in_backlogs.total() < own_share(THREADS_FOR_BACKLOGS)
        if has_place:
            _in_backlogs[account_id] += 1
        elif is_its_turn:
            _crowded_out_at[account_id] = now
    try:
        yield has_place
    finally:
        if has_place:
            with _changed:
                _in_backlogs[account_id] -= 1


@contextmanager
def place_at(account: Account) -> Iterator[bool]:
    """Yields False if the processor is both full and slow. The caller then leaves its work for the sweep."""
    place = _take(f"{account.processor} {account.base_url}")
    try:
        yield place is not None
    finally:
        if place:
            with _changed:
                _taken.remove(place)
                _changed.notify_all()


@contextmanager
def turn_at_the_guard() -> Iterator[None]:
    """Taken before any lock. If the guards ahead are stuck behind locked orders, this one goes on without a turn."""
    has_turn = _guards.acquire(timeout=TURN_SECONDS)
    try:
        yield
    finally:
        if has_turn:
            _guards.release()


def _take(processor: str) -> tuple[str, float] | None:
    with _changed:
        while True:
            own = [place for place in _taken if place[0] == processor]
            if len(own) < own_share(THREADS_PER_PROCESSOR) and len(_taken) < own_share(THREADS_FOR_PROCESSORS):
                _taken.append((processor, time.monotonic()))
                return _taken[-1]
            _, oldest = (own or _taken)[0]
            if (patience := oldest + SLOW_SECONDS - time.monotonic()) <= 0:
                return None
            _changed.wait(patience)
