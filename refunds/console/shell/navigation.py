"""What the bar at the top of every page shows. It costs one query."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals.models import APPROVERS, RecallState, Role
from ledger.core.states import State
from ledger.models import MANUAL, Mode, Shop
from refunds.common import sql_pieces
from refunds.console.base.access import ConsoleRequest
from refunds.console.base.books_tabs import READERS
from refunds.console.queue import queue_query
from refunds.operating.heartbeat import silence_sql
from refunds.operating.models import Heartbeat
from refunds.teamwork import snoozes

# Pages that lie under another address than their section's.
_SECTIONS = {
    "/audit/": "close",
    "/queue/": "queue",
    "/proposals/": "queue",
    "/recalls/": "refunds",
    "/cases/": "inbox",
    "/customers/": "orders",
    "/books/": "close",
}


@dataclass(frozen=True)
class Link:
    name: str
    label: str
    url: str
    is_current: bool
    count: int | None


@dataclass(frozen=True)
class Navigation:
    links: list[Link]
    counts: dict[str, int]
    is_switched_off: bool
    is_test_mode: bool
    workers_are_silent: bool
    scheduler_is_silent: bool


def navigation_for(request: Any) -> Navigation:
    """Read when a template first asks, so that it shows what the view has just done."""
    if not hasattr(request, "navigation"):
        request.navigation = _read(request)
    return request.navigation


def _read(request: ConsoleRequest) -> Navigation:
    is_off, has_test, has_live, no_worker, no_scheduler, *numbers = _facts_and_counts(request.shop)
    counts = dict(zip(("queue", "inbox", "hand_offs", "exceptions", "recalls"), numbers, strict=True))
    section = next((name for prefix, name in _SECTIONS.items() if request.path.startswith(prefix)), None)
    links = []
    for name, label, roles in _sections():
        if request.member.has_role(*roles):
            url = reverse(f"console:{name}")
            is_current = name == section or request.path == url or (url != "/" and request.path.startswith(url))
            links.append(Link(name, label, url, is_current, counts.get(name)))
    return Navigation(
        links,
        counts,
        is_switched_off=is_off,
        is_test_mode=has_test and not has_live,
        workers_are_silent=no_worker,
        scheduler_is_silent=no_scheduler,
    )


def _facts_and_counts(shop: Shop) -> tuple[Any, ...]:
    ours = f"shop_id = {shop.id:d}"
    automatic = f"SELECT FROM ledger_account WHERE {ours} AND processor <> '{MANUAL}'"
    return sql_pieces.one_row(
        f"""
        SELECT EXISTS (SELECT FROM ledger_switch WHERE ({ours} OR shop_id IS NULL) AND NOT is_on),
            EXISTS ({automatic} AND mode = '{Mode.TEST}'), EXISTS ({automatic} AND mode = '{Mode.LIVE}'),
            {silence_sql(Heartbeat.Role.WORKER)}, {silence_sql(Heartbeat.Role.SCHEDULER)},
            (SELECT count(*) FROM approvals_proposal
             WHERE {queue_query.waiting_sql(shop.id)} AND "group" NOT IN ({snoozes.groups_sql(shop.id)})),
            (SELECT count(*) FROM cases_case
             WHERE {ours} AND waiting_since IS NOT NULL AND id NOT IN ({snoozes.cases_sql(shop.id)})),
            (SELECT count(*) FROM ledger_operation
             WHERE {ours} AND is_hand_off AND state IN ('{State.RESERVED}', '{State.SENDING}')),
            (SELECT count(*) FROM ledger_refundexception WHERE {ours} AND resolved_at IS NULL),
            (SELECT count(*) FROM approvals_recall WHERE {ours} AND state = '{RecallState.READY}')
        """
    )


def _sections() -> list[tuple[str, str, tuple[Role, ...]]]:
    everyone = tuple(Role)
    return [
        ("queue", _("Queue"), everyone),
        ("inbox", _("Inbox"), APPROVERS),
        ("hand_offs", _("Hand-offs"), APPROVERS),
        ("exceptions", _("Exceptions"), everyone),
        ("refunds", _("Refunds"), everyone),
        ("orders", _("Orders"), everyone),
        ("close", _("Books"), READERS),
        ("reports", _("Reports"), READERS),
        ("history", _("History"), READERS),
        ("settings", _("Settings"), (Role.ADMIN,)),
        ("demo_faults", _("Demo"), everyone if settings.SANDBOX_URL else ()),
    ]
