"""What a page shows of the team's work. It is read as annotations, so the review needs no further query."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db import models
from django.db.models import CharField, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce, JSONObject, NullIf
from django.urls import reverse
from django.utils import timezone

from approvals.models import Member, Proposal
from refunds.cases.models import Case
from refunds.console.teamwork.forms import AssignForm, NoteForm, SnoozeForm
from refunds.teamwork import handling, snoozes, targets
from refunds.teamwork.models import Handling, InternalNote

_LINKS = Case.proposals.through.objects


@dataclass(frozen=True)
class Panel:
    # With the annotations of `of_proposals` or `of_cases`.
    subject: Any

    @property
    def owner(self) -> dict[str, Any] | None:
        return self.subject.owner

    @property
    def can_snooze(self) -> bool:
        return isinstance(self.subject, Proposal) or self.subject.waiting_since is not None

    @property
    def snoozed_until(self) -> datetime | None:
        snooze = self.subject.snooze
        holds = snooze and snooze["at_change"] == self.subject.changes
        return datetime.fromisoformat(snooze["until"]) if holds else None

    @property
    def notes(self) -> list[dict[str, Any]]:
        return _dated(self.subject.internal_notes)

    @property
    def urls(self) -> dict[str, str]:
        kind = "case" if isinstance(self.subject, Case) else "proposal"
        return {
            name: reverse(f"console:{kind}_{name}", args=[self.subject.id]) for name in ("assign", "snooze", "note")
        }

    @property
    def forms(self) -> dict[str, Any]:
        owner_id = self.owner["id"] if self.owner else None
        return {
            "note": NoteForm(),
            "assign": AssignForm(colleagues=self.subject.colleagues, initial={"owner": owner_id, "seen": owner_id}),
            "snooze": SnoozeForm(initial={"seen": self.subject.changes}),
        }


def of_proposals(member: Member) -> dict[str, Any]:
    ours = Q(group=OuterRef("group"))
    cases = _LINKS.filter(proposal__group=OuterRef(OuterRef("group"))).values("case_id")
    return {
        **for_proposal_rows(member),
        **_details(member, ours, notes=InternalNote.objects.filter(ours | Q(case__in=cases))),
        "changes": snoozes.changes_to_the_proposal(),
    }


def of_cases(member: Member) -> dict[str, Any]:
    ours = Q(case=OuterRef("pk"))
    groups = _LINKS.filter(case=OuterRef(OuterRef("pk"))).values("proposal__group")
    return {
        **for_case_rows(member),
        **_details(member, ours, notes=InternalNote.objects.filter(ours | Q(group__in=groups))),
        "changes": snoozes.changes_to_the_case(),
    }


def for_proposal_rows(member: Member) -> dict[str, Any]:
    return _tags(Q(group=OuterRef("group")), targets.overdue_proposals(member.shop.policy))


def for_case_rows(member: Member) -> dict[str, Any]:
    return _tags(Q(case=OuterRef("pk")), targets.overdue_cases(member.shop.policy))


def notes_on(proposal: Proposal) -> list[dict[str, Any]]:
    """For the refund's page, once there is no review to show them."""
    return _dated(list(_described(InternalNote.objects.filter(group=proposal.group))))


def colleagues_of(member: Member) -> QuerySet[Any, Any]:
    possible = handling.possible_owners(member.shop_id).order_by(_name("user"))
    return possible.values_list(JSONObject(id="id", name=_name("user")), flat=True)


def _tags(ours: Q, is_overdue: Q) -> dict[str, Any]:
    owner = handling.owned().filter(ours).values_list(JSONObject(id="owner_id", name=_name("owner__user")))
    # A number, since the queue is sorted and paged by it.
    return {"owner": Subquery(owner), "overdue": models.Case(models.When(is_overdue, then=1), default=0)}


def _details(member: Member, ours: Q, *, notes: QuerySet[InternalNote]) -> dict[str, Any]:
    snoozed = Handling.objects.filter(ours, snoozed_until__gt=timezone.now())
    return {
        "snooze": Subquery(snoozed.values_list(JSONObject(until="snoozed_until", at_change="snoozed_at_change"))),
        "internal_notes": ArraySubquery(_described(notes)),
        "colleagues": ArraySubquery(colleagues_of(member)),
    }


def _described(notes: QuerySet[InternalNote]) -> QuerySet[Any, Any]:
    about = JSONObject(by=_name("author__user"), at="created_at", text="note__text")
    return notes.order_by("id").values_list(about, flat=True)


def _dated(notes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{**each, "at": datetime.fromisoformat(each["at"])} for each in notes]


def _name(user: str) -> Coalesce:
    return Coalesce(NullIf(f"{user}__name", Value("")), f"{user}__email", output_field=CharField())
