"""The queue as one person has filtered and sorted it."""

from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from approvals.models import APPROVERS
from ledger.core.terms import Reason
from refunds.console.base.access import ConsoleRequest
from refunds.console.base.paging import Page, page_of
from refunds.console.queue import queue_query
from refunds.console.queue.queue_rows import draw_rows

PAGE_SIZE = 50

TABS = {
    "all": _("All"),
    "ready": _("Ready for me"),
    "flagged": _("Flagged"),
    "supervisor": _("For a supervisor"),
    "parcel": _("Waiting for a parcel"),
    "mine": _("Mine"),
    "snoozed": _("Snoozed"),
}
SORTS = {
    "oldest": (_("Oldest first"), ("requested_at", "id")),
    "newest": (_("Newest first"), ("-requested_at", "-id")),
    # Amounts in different currencies are never compared.
    "largest": (_("Largest first"), ("currency", "-total_minor", "id")),
    "smallest": (_("Smallest first"), ("currency", "total_minor", "id")),
    "risk": (_("Riskiest first"), ("-risk", "requested_at", "id")),
}
_CHOICES = {"show": list(TABS), "sort": list(SORTS), "reason": ["", *Reason.values]}


class Listing:
    def __init__(self, request: ConsoleRequest, open_group: UUID | None = None) -> None:
        self._request, self.open_group = request, open_group
        self.chosen = {
            name: request.GET[name] if request.GET.get(name) in choices else choices[0]
            for name, choices in _CHOICES.items()
        }
        self.label = TABS[self.chosen["show"]]
        self.is_filtered = self.chosen["show"] != "all" or bool(self.chosen["reason"])
        self.sorts = [(name, label) for name, (label, _order) in SORTS.items()]
        self.reasons = Reason.choices
        # For links that stay on this page of this view of the queue.
        self.query = self._query(**{name: request.GET.get(name, "")[:500] for name in ("after", "before")})

    @cached_property
    def page(self) -> Page[Any]:
        rows = queue_query.rows(self._request.member, reason=self.chosen["reason"], show=self.chosen["show"])
        overdue_first = ("-overdue",) if self._request.shop.policy.target_hours else ()
        return page_of(self._request, rows, (*overdue_first, *SORTS[self.chosen["sort"]][1]), PAGE_SIZE)

    @cached_property
    def tabs(self) -> list[dict[str, Any]]:
        counts = queue_query.counts(self._request.member, reason=self.chosen["reason"])
        names = [name for name in TABS if name not in ("ready", "mine") or self._request.member.has_role(*APPROVERS)]
        return [
            {"name": name, "label": TABS[name], "count": counts[name], "query": self._query(show=name)}
            for name in names
        ]

    def drawn_rows(self) -> str:
        """With boxes to tick in the full queue, and without in the column beside a review."""
        can_select = self.open_group is None and self._request.member.has_role(*APPROVERS)
        keys = {self._place + 1: "j", self._place - 1: "k"}
        options: dict[str, Any] = {"open_group": self.open_group, "keys": keys, "query": self.query}
        return draw_rows(self.page.rows, member_id=self._request.member.id, can_select=can_select, **options)

    def next_to_decide(self) -> Any:
        """The next row that this person can approve, going round the page, and if possible nobody else's."""
        rows, place = self.page.rows, self._place
        ready = [row for row in [*rows[place + 1 :], *rows[: max(place, 0)]] if row.is_ready]
        me = self._request.member.id
        return min(ready, key=lambda row: (bool(row.owner and row.owner["id"] != me), bool(row.lookers)), default=None)

    @property
    def _place(self) -> int:
        return next((place for place, row in enumerate(self.page.rows) if row.group == self.open_group), -1)

    def _query(self, **changes: str) -> str:
        values = {**self.chosen, **changes}
        unusual = {name: value for name, value in values.items() if value != _CHOICES.get(name, [""])[0]}
        return f"?{urlencode(unusual)}" if unusual else ""
