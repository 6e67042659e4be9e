"""The queue as one person has filtered and sorted it. Linked proposals are one row."""

from functools import cached_property
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.db.models import BooleanField, Count, Exists, ExpressionWrapper, OuterRef, Q, QuerySet, Subquery, Sum
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models import APPROVERS, WAITING, Approval, Flag, Proposal, Role, Status
from ledger.terms import Reason
from refunds.console.access import ConsoleRequest
from refunds.console.paging import Page, page_of
from refunds.console.reviewing.presence import others_looking

PAGE_SIZE = 50

TABS = {
    "all": _("All"),
    "ready": _("Ready for me"),
    "flagged": _("Flagged"),
    "supervisor": _("For a supervisor"),
    "parcel": _("Waiting for a parcel"),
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
        legs = _waiting_legs().values("group").values_list(Sum("amount_minor"))
        rows = (
            self._rows()
            .filter(self._conditions[self.chosen["show"]])
            .select_related("order__customer")
            .annotate(
                waiting_minor=Subquery(legs),
                is_ready=ExpressionWrapper(self._conditions["ready"], BooleanField()),
                has_approval=Exists(_standing_approvals()),
                lookers=others_looking(self._request.member),
            )
        )
        return page_of(self._request, rows, SORTS[self.chosen["sort"]][1], PAGE_SIZE)

    @cached_property
    def tabs(self) -> list[dict[str, Any]]:
        counts = self._rows().aggregate(**{name: Count("id", filter=q) for name, q in self._conditions.items()})
        names = [name for name in TABS if name != "ready" or self._request.member.has_role(*APPROVERS)]
        return [
            {"name": name, "label": TABS[name], "count": counts[name], "query": self._query(show=name)}
            for name in names
        ]

    @property
    def previous_row(self) -> Proposal | None:
        return self.page.rows[self._place - 1] if self._place > 0 else None

    @property
    def next_row(self) -> Proposal | None:
        return next(iter(self.page.rows[self._place + 1 :]), None)

    def next_to_decide(self) -> Proposal | None:
        """The next row that this person can approve, going round the page, and if possible one nobody has open."""
        rows, place = self.page.rows, self._place
        ready = [row for row in [*rows[place + 1 :], *rows[: max(place, 0)]] if row.is_ready]
        return min(ready, key=lambda row: bool(row.lookers), default=None)

    @property
    def _place(self) -> int:
        return next((place for place, row in enumerate(self.page.rows) if row.group == self.open_group), -1)

    @cached_property
    def _conditions(self) -> dict[str, Q]:
        return {
            "all": Q(status__in=WAITING),
            "ready": self._ready(),
            "flagged": Q(risk__gt=0),
            "supervisor": Q(flags__contains=[Flag.SUPERVISOR]),
            "parcel": Q(status=Status.AWAITING_RETURN),
        }

    def _ready(self) -> Q:
        """Read from the stored flags, so a guide only. The review asks `approving.why_not`."""
        member = self._request.member
        if not member.has_role(*APPROVERS):
            return Q(status=Status.APPROVED)
        ready = Q(status=Status.AWAITING_APPROVAL) & ~Q(flags__contains=[Flag.BLOCKED])
        ready &= ~Q(Exists(_standing_approvals().filter(member=member)))
        if not member.shop.policy.solo_mode:
            ready &= ~Q(writers__contains=[member.user_id])
        if not member.has_role(Role.SUPERVISOR):
            first_of_two = Q(flags__contains=[Flag.SECOND_PERSON]) & ~Q(Exists(_standing_approvals()))
            ready &= ~Q(flags__contains=[Flag.SUPERVISOR]) | first_of_two
        return ready

    def _rows(self) -> QuerySet[Proposal]:
        rows = self._request.shop.proposals.filter(status__in=WAITING)
        rows = rows.filter(Q(leg=0) | ~Exists(_waiting_legs().filter(leg__lt=OuterRef("leg"))))
        return rows.filter(reason=self.chosen["reason"]) if self.chosen["reason"] else rows

    def _query(self, **changes: str) -> str:
        values = {**self.chosen, **changes}
        unusual = {name: value for name, value in values.items() if value != _CHOICES.get(name, [""])[0]}
        return f"?{urlencode(unusual)}" if unusual else ""


def _waiting_legs() -> QuerySet[Proposal]:
    return Proposal.objects.filter(group=OuterRef("group"), status__in=WAITING)


def _standing_approvals() -> QuerySet[Approval]:
    return Approval.objects.filter(proposal=OuterRef("pk"), voided_at=None, expires_at__gt=timezone.now())
