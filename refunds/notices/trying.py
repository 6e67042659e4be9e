"""Trying to send a notice: which is next, what came of one try, and how long to keep trying."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from ledger.core.money import formats_of
from ledger.db.due_work import drain, retry_at
from refunds.notices.models import Notice

# Long enough to outlast an outage over a weekend.
KEEP_TRYING = timedelta(days=3)
# Keeps a rest near five minutes at most, so that a recovery is soon noticed.
_MOST_FAILURES_COUNTED = 6


@dataclass(frozen=True)
class SendResult:
    problem: str = ""
    status: int | None = None

    @property
    def is_accepted(self) -> bool:
        return not self.problem


def try_each_due(name: str, model: type[Notice], try_one: Callable[[Any], None]) -> None:
    """For notices that belong to a shop: the longest due first, each with its shop's way of writing amounts."""

    def handle(notice: Any) -> None:
        with formats_of(notice.shop.locale):
            try_one(notice)

    drain(name, lambda: model.due().order_by("due_at").first(), handle)


def end_of_rest(failures_in_a_row: int) -> datetime:
    """Until when a server that is down is left alone, however much waits for it."""
    return retry_at(min(failures_in_a_row, _MOST_FAILURES_COUNTED))


def has_expired(notice: Notice) -> bool:
    return timezone.now() - notice.queued_at > KEEP_TRYING
