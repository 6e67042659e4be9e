"""An account's budget of requests, which all of the desk's processes share.

What someone is waiting for goes first: it queues only behind its like, and background work makes up for its turns.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from time import monotonic, sleep

from ledger.db.rate_limits import take_slot, use_up
from ledger.models import Account, Mode
from ledger.processors.contract import Endpoint
from ledger.processors.registry import guarantees_of

# A caller that would queue for longer gives up, and its work is tried again later.
_LONGEST_QUEUE_SECONDS = 2
_LONGEST_BACKGROUND_QUEUE_SECONDS = 10
# Less, since the read that a send rests on is ageing meanwhile.
_LONGEST_QUEUE_TO_SEND_SECONDS = 3
# What a 429 or a failure to answer costs. While they last, background work asks this many times less often.
BACK_OFF_TURNS = 8

_in_background = ContextVar("in_background", default=False)


@contextmanager
def in_the_background() -> Iterator[None]:
    """Around work that nobody is watching, such as a backlog."""
    token = _in_background.set(True)
    try:
        yield
    finally:
        _in_background.reset(token)


def wait_for_turn(account: Account, endpoint: Endpoint) -> bool:
    """False if the queue is too long to join."""
    for key, rate in _rates(account, endpoint).items():
        if (wait := _take_turn(key, rate, endpoint)) is None:
            return False
        if wait:
            sleep(wait.total_seconds())
    return True


def wait_for_idle_turn(account: Account, *, patience_seconds: float) -> bool:
    """For reading orders in bulk. It never joins a queue, but takes a turn that nobody else wants."""
    give_up_at = monotonic() + patience_seconds
    for key, rate in _rates(account, Endpoint.ORDERS).items():
        while take_slot(key, interval=timedelta(seconds=1 / rate), depth=1) is None:
            if monotonic() >= give_up_at:
                return False
            sleep(1 / rate)
    return True


def back_off(account: Account, endpoint: Endpoint) -> None:
    for key, rate in _rates(account, endpoint).items():
        use_up(key, timedelta(seconds=BACK_OFF_TURNS / rate))


def refunds_per_second(account: Account) -> float | None:
    """About as many as the budget lets the desk send. None if it sets no limit."""
    if not (rate := account.requests_per_second):
        return None
    guarantees = guarantees_of(account)
    reads = 1 if guarantees.has_summary else 3 if guarantees.can_look_up else 0
    return min(rate, _overall_rate(account, rate) / (reads + 1))


def _take_turn(key: str, rate: float, endpoint: Endpoint) -> timedelta | None:
    interval = timedelta(seconds=1 / rate)
    if _in_background.get():
        seconds = _LONGEST_QUEUE_TO_SEND_SECONDS if endpoint == Endpoint.SEND else _LONGEST_BACKGROUND_QUEUE_SECONDS
        return take_slot(key, interval=interval, depth=math.ceil(rate * seconds))
    wait = take_slot(f"{key}:first", interval=interval, depth=math.ceil(rate * _LONGEST_QUEUE_SECONDS))
    if wait is not None:
        use_up(key, interval)
    return wait


def _rates(account: Account, endpoint: Endpoint) -> dict[str, float]:
    """Requests a second, by the key of each bucket that this request draws on."""
    if not (rate := account.requests_per_second):
        return {}
    overall = _overall_rate(account, rate)
    own: dict[str, float] = {f"account:{account.id}:{endpoint}": rate} if rate < overall else {}
    return own | {f"account:{account.id}": overall}


def _overall_rate(account: Account, rate: int) -> float:
    """Where each endpoint has a limit, the account's figure is for one, and the desk takes the same share of all."""
    if not (limits := guarantees_of(account).limits):
        return rate
    return rate * (limits.live if account.mode == Mode.LIVE else limits.test) / limits.per_endpoint
