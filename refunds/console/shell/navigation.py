"""What the bar at the top of every page shows. It costs one query."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db.models import Exists, Func, IntegerField, QuerySet, Subquery
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals.manual.hand_offs import open_hand_offs
from approvals.models import APPROVERS, WAITING, Role
from ledger.accounts.switch import switches_off
from ledger.models import MANUAL, Mode, Shop
from refunds.cases.inbox import inbox
from refunds.console.base.access import ConsoleRequest
from refunds.console.base.books_tabs import READERS
from refunds.operating.heartbeat import is_silent
from refunds.operating.models import Heartbeat
from refunds.teamwork.snoozes import snoozed_cases, snoozed_proposals

# Pages that lie under another address than their section's.
_SECTIONS = {
    "/audit/": "close",
    "/queue/": "queue",
    "/proposals/": "queue",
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
    counts = dict(zip(("queue", "inbox", "hand_offs", "exceptions"), numbers, strict=True))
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
    automatic = shop.accounts.exclude(processor=MANUAL)
    facts = [switches_off(shop.id), automatic.filter(mode=Mode.TEST), automatic.filter(mode=Mode.LIVE)]
    silences = [is_silent(Heartbeat.Role.WORKER), is_silent(Heartbeat.Role.SCHEDULER)]
    counts = [
        # Linked proposals are one item.
        _count(shop.proposals.filter(~snoozed_proposals(shop.id), status__in=WAITING), "group"),
        _count(inbox(shop).filter(~snoozed_cases(shop.id)), "id"),
        _count(open_hand_offs(shop), "id"),
        _count(shop.exceptions.filter(resolved_at=None), "id"),
    ]
    return Shop.objects.filter(pk=shop.pk).values_list(*map(Exists, facts), *silences, *counts).get()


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


def _count(rows: QuerySet[Any], column: str) -> Subquery:
    count = Func(column, template="COUNT(DISTINCT %(expressions)s)", output_field=IntegerField())
    return Subquery(rows.order_by().values_list(count))
