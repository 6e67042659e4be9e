"""What a page shows of the team's work. It is read as annotations, so the review needs no further query."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import models
from django.db.models import Q
from django.urls import reverse

from approvals.models import APPROVERS, Member, Proposal
from ledger.db import sql
from refunds.cases.models import Case
from refunds.common import sql_pieces
from refunds.console.teamwork.forms import AssignForm, NoteForm, SnoozeForm
from refunds.teamwork import snoozes, targets

# Conditions on a handling or a note, `h`, within the outermost query.
OF_THE_PROPOSAL = 'h."group" = approvals_proposal."group"'
_OF_THE_CASE = "h.case_id = cases_case.id"
_NAME = "COALESCE(NULLIF(u.name, ''), u.email)"
_LINKS = "cases_case_proposals l JOIN approvals_proposal p ON p.id = l.proposal_id"
_MEMBERS = "approvals_member m JOIN approvals_user u ON u.id = m.user_id"
_PERSON = f"jsonb_build_object('id', m.id, 'name', {_NAME})"
# As in `handling.possible_owners`.
_MAY_OWN = f"m.roles && ARRAY[{sql_pieces.listed(APPROVERS)}]::varchar[] AND u.is_active"
OWNED = f"FROM teamwork_handling h, {_MEMBERS} WHERE m.id = h.owner_id AND {_MAY_OWN}"
_COLLEAGUES = f"""
    SELECT to_jsonb(ARRAY(SELECT {_PERSON} FROM {_MEMBERS} WHERE m.shop_id = {{:d}} AND {_MAY_OWN} ORDER BY {_NAME}))
"""
_SNOOZE = """
    SELECT jsonb_build_object('until', h.snoozed_until, 'at_change', h.snoozed_at_change)
    FROM teamwork_handling h WHERE {} AND h.snoozed_until > %s
"""
_NOTES = f"""
    SELECT to_jsonb(ARRAY(
        SELECT jsonb_build_object('by', {_NAME}, 'at', h.created_at, 'text', n.text)
        FROM teamwork_internalnote h JOIN ledger_note n ON n.id = h.note_id, {_MEMBERS}
        WHERE m.id = h.author_id AND ({{}}) ORDER BY h.id
    ))
"""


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
    its_cases = f'h.case_id = ANY(ARRAY(SELECT l.case_id FROM {_LINKS} WHERE p."group" = approvals_proposal."group"))'
    return {
        **for_proposal_rows(member),
        **_details(member, OF_THE_PROPOSAL, linked=its_cases),
        "changes": snoozes.changes_to_the_proposal(),
    }


def of_cases(member: Member) -> dict[str, Any]:
    its_groups = f'h."group" = ANY(ARRAY(SELECT p."group" FROM {_LINKS} WHERE l.case_id = cases_case.id))'
    return {
        **for_case_rows(member),
        **_details(member, _OF_THE_CASE, linked=its_groups),
        "changes": snoozes.changes_to_the_case(),
    }


def for_proposal_rows(member: Member) -> dict[str, Any]:
    return _tags(OF_THE_PROPOSAL, targets.overdue_proposals(member.shop.policy))


def for_case_rows(member: Member) -> dict[str, Any]:
    return _tags(_OF_THE_CASE, targets.overdue_cases(member.shop.policy))


def notes_on(proposal: Proposal) -> list[dict[str, Any]]:
    """For the refund's page, once there is no review to show them."""
    return _dated(json.loads(sql.value(_NOTES.format('h."group" = %s'), [proposal.group])))


def colleagues_of(member: Member) -> list[dict[str, Any]]:
    return list(json.loads(sql.value(_COLLEAGUES.format(member.shop_id))))


def _tags(ours: str, is_overdue: Q) -> dict[str, Any]:
    owner = f"SELECT {_PERSON} {OWNED} AND {ours}"
    # A number, since the queue is sorted and paged by it.
    overdue = models.Case(models.When(is_overdue, then=1), default=0)
    return {"owner": sql_pieces.expression(owner, models.JSONField()), "overdue": overdue}


def _details(member: Member, ours: str, *, linked: str) -> dict[str, Any]:
    pieces = {
        "snooze": _SNOOZE.format(ours),
        "internal_notes": _NOTES.format(f"{ours} OR {linked}"),
        "colleagues": _COLLEAGUES.format(member.shop_id),
    }
    return {name: sql_pieces.expression(piece, models.JSONField()) for name, piece in pieces.items()}


def _dated(notes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{**each, "at": datetime.fromisoformat(each["at"])} for each in notes]
