"""Which proposals are in one person's queue, and under which tabs. Linked proposals are one row."""

from typing import Any

from django.db.models import BigIntegerField, F, QuerySet

from approvals.models import APPROVERS, WAITING, Flag, Member, Proposal, Role, Status
from ledger.core.terms import Reason
from refunds.common import sql_pieces
from refunds.console.queue.presence import others_looking
from refunds.console.teamwork import panel
from refunds.teamwork import snoozes

_WAITS = f"status IN ({sql_pieces.listed(WAITING)})"
_WAITING_LEGS = f"""FROM approvals_proposal legs WHERE legs."group" = approvals_proposal."group" AND legs.{_WAITS}"""
# A proposal's standing approvals, as `a`.
STANDING = """
    FROM approvals_approval a WHERE a.proposal_id = approvals_proposal.id AND a.voided_at IS NULL AND a.expires_at > %s
"""
_SHOWN = ("id", "group", "status", "total_minor", "currency", "reason", "flags", "risk", "requested_at")


def rows(member: Member, *, reason: str, show: str) -> QuerySet[Any, Any]:
    """As named tuples. Each has its order's number and what names its customer."""
    is_snoozed = _is_snoozed(member)
    in_the_tab = is_snoozed if show == "snoozed" else f"{_tabs(member)[show]} AND NOT {is_snoozed}"
    shown = Proposal.objects.filter(sql_pieces.expression(f"{_waiting(member, reason)} AND {in_the_tab}"))
    more = {
        "number": F("order__number"),
        **{name: F(f"order__customer__{name}") for name in ("name", "email", "external_id", "erased_at")},
        "waiting_minor": sql_pieces.expression(f"SELECT sum(amount_minor)::bigint {_WAITING_LEGS}", BigIntegerField()),
        "is_ready": sql_pieces.expression(_ready(member)),
        "has_approval": sql_pieces.expression(f"EXISTS (SELECT {STANDING})"),
        "lookers": others_looking(member.user_id),
        **panel.for_proposal_rows(member),
    }
    return shown.annotate(**more).values_list(*_SHOWN, *more, named=True)


def counts(member: Member, *, reason: str) -> dict[str, int]:
    tabs = {name: f"{condition} AND NOT is_snoozed" for name, condition in _tabs(member).items()}
    tabs["snoozed"] = "is_snoozed"
    tallies = ", ".join(f"count(*) FILTER (WHERE {condition})" for condition in tabs.values())
    # OFFSET 0 has the snoozes worked out once, and not for each tab.
    waiting = f"SELECT *, {_is_snoozed(member)} AS is_snoozed FROM approvals_proposal WHERE {_waiting(member, reason)}"
    return dict(
        zip(tabs, sql_pieces.one_row(f"SELECT {tallies} FROM ({waiting} OFFSET 0) approvals_proposal"), strict=True)
    )


def waiting_sql(shop_id: int) -> str:
    """A condition on proposals, which the first of each request's waiting legs meets."""
    return f"""
        approvals_proposal.shop_id = {shop_id:d} AND approvals_proposal.{_WAITS}
        AND (leg = 0 OR NOT EXISTS (SELECT {_WAITING_LEGS} AND legs.leg < approvals_proposal.leg))
    """


def _waiting(member: Member, reason: str) -> str:
    return waiting_sql(member.shop_id) + (f" AND reason = '{Reason(reason)}'" if reason else "")


def _is_snoozed(member: Member) -> str:
    return f"""approvals_proposal."group" IN ({snoozes.groups_sql(member.shop_id)})"""


def _tabs(member: Member) -> dict[str, str]:
    return {
        "all": "true",
        "ready": _ready(member),
        "flagged": "approvals_proposal.risk > 0",
        "supervisor": _has(Flag.SUPERVISOR),
        "parcel": f"approvals_proposal.status = '{Status.AWAITING_RETURN}'",
        "mine": f"EXISTS (SELECT {panel.OWNED} AND {panel.OF_THE_PROPOSAL} AND m.id = {member.id:d})",
    }


def _ready(member: Member) -> str:
    """Read from the stored flags, so a guide only. The review asks `approving.why_not`."""
    if not member.has_role(*APPROVERS):
        return "false"
    ready = [
        f"approvals_proposal.status = '{Status.AWAITING_APPROVAL}'",
        f"NOT {_has(Flag.BLOCKED)}",
        f"NOT EXISTS (SELECT {STANDING} AND a.member_id = {member.id:d})",
    ]
    if not member.shop.policy.solo_mode:
        ready.append(f"{member.user_id:d} <> ALL(writers)")
    if not member.has_role(Role.SUPERVISOR):
        first_of_two = f"{_has(Flag.SECOND_PERSON)} AND NOT EXISTS (SELECT {STANDING})"
        ready.append(f"(NOT {_has(Flag.SUPERVISOR)} OR {first_of_two})")
    return " AND ".join(ready)


def _has(flag: Flag) -> str:
    return f"'{flag}' = ANY(flags)"
