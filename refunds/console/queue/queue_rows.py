"""Draws the queue's rows. Every open queue and review asks for the same fifty every five seconds, so they are kept."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import SafeString

from approvals.models import Proposal
from ledger.core.money import readers_locale
from ledger.core.terms import Reason
from refunds.console.base import formats
from refunds.console.base.formats import customer_name


@dataclass(frozen=True)
class _Row:
    """The template sees nothing else, so a row that was kept cannot be out of date."""

    id: UUID
    amount_minor: int
    currency: str
    customer: str
    reason: Reason
    number: str
    status: str
    flags: tuple[str, ...]
    is_ready: bool
    has_approval: bool
    looker: str
    owner: str
    is_mine: bool
    is_overdue: bool
    requested_at: datetime
    age: str
    is_open: bool
    key: str
    can_select: bool
    query: str


def draw_rows(
    rows: list[Any], *, member_id: int, open_group: UUID | None, keys: dict[int, str], can_select: bool, query: str
) -> str:
    setting = readers_locale(), timezone.get_current_timezone_name()
    described = (
        _Row(
            id=row.id,
            amount_minor=row.waiting_minor,
            currency=row.currency,
            customer=customer_name(row),
            reason=Reason(row.reason),
            number=row.number,
            status=row.status,
            flags=tuple(row.flags),
            is_ready=row.is_ready,
            has_approval=row.has_approval,
            looker=next(iter(row.lookers), ""),
            owner=row.owner["name"] if row.owner else "",
            is_mine=bool(row.owner and row.owner["id"] == member_id),
            is_overdue=bool(row.overdue),
            requested_at=row.requested_at,
            age=formats.age(row.requested_at),
            is_open=row.group == open_group,
            key=keys.get(place, ""),
            can_select=can_select,
            query=query,
        )
        for place, row in enumerate(rows)
    )
    return SafeString("".join(_draw(row, setting) for row in described))


@lru_cache(maxsize=2000)
def _draw(row: _Row, language_and_zone: tuple[str, str]) -> str:
    return render_to_string("console/queue/row.html", {"row": row, "standing": Proposal(status=row.status)})
