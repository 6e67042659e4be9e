"""Which proposals are in one person's queue, and under which tabs. Linked proposals are one row."""

from typing import Any

from django.db.models import BooleanField, Count, Exists, ExpressionWrapper, OuterRef, Q, QuerySet, Subquery, Sum
from django.utils import timezone

from approvals.models import APPROVERS, WAITING, Approval, Flag, Member, Proposal, Role, Status
from refunds.console.queue.presence import others_looking
from refunds.console.teamwork import panel
from refunds.teamwork import handling, snoozes

_SHOWN = (
    *("group", "status", "total_minor", "currency", "reason", "flags", "risk", "requested_at", "order__number"),
    *(f"order__customer__{name}" for name in ("name", "email", "external_id", "erased_at")),
)


def rows(member: Member, *, reason: str, show: str) -> QuerySet[Any]:
    shown = _waiting(member, reason).filter(_conditions(member)[show]).select_related("order__customer").only(*_SHOWN)
    return shown.annotate(
        waiting_minor=Subquery(_waiting_legs().values("group").values_list(Sum("amount_minor"))),
        is_ready=ExpressionWrapper(_ready(member), BooleanField()),
        has_approval=Exists(standing_approvals()),
        lookers=others_looking(member.user_id),
        **panel.for_proposal_rows(member),
    )


def counts(member: Member, *, reason: str) -> dict[str, int]:
    tallies = {tab: Count("id", filter=condition) for tab, condition in _conditions(member).items()}
    return _waiting(member, reason).aggregate(**tallies)


def standing_approvals() -> QuerySet[Approval]:
    """For a subquery of proposals."""
    return Approval.objects.filter(proposal=OuterRef("pk"), voided_at=None, expires_at__gt=timezone.now())


def _conditions(member: Member) -> dict[str, Q]:
    is_snoozed = snoozes.snoozed_proposals(member.shop_id)
    tabs = {
        "all": Q(status__in=WAITING),
        "ready": _ready(member),
        "flagged": Q(risk__gt=0),
        "supervisor": Q(flags__contains=[Flag.SUPERVISOR]),
        "parcel": Q(status=Status.AWAITING_RETURN),
        "mine": Q(Exists(handling.owned().filter(group=OuterRef("group"), owner=member))),
    }
    return {name: condition & ~is_snoozed for name, condition in tabs.items()} | {"snoozed": is_snoozed}


def _ready(member: Member) -> Q:
    """Read from the stored flags, so a guide only. The review asks `approving.why_not`."""
    ready = Q(status=Status.AWAITING_APPROVAL if member.has_role(*APPROVERS) else Status.APPROVED)
    ready &= ~Q(flags__contains=[Flag.BLOCKED]) & ~Q(Exists(standing_approvals().filter(member=member)))
    if not member.shop.policy.solo_mode:
        ready &= ~Q(writers__contains=[member.user_id])
    if not member.has_role(Role.SUPERVISOR):
        first_of_two = Q(flags__contains=[Flag.SECOND_PERSON]) & ~Q(Exists(standing_approvals()))
        ready &= ~Q(flags__contains=[Flag.SUPERVISOR]) | first_of_two
    return ready


def _waiting(member: Member, reason: str) -> QuerySet[Proposal]:
    waiting = Proposal.objects.filter(shop_id=member.shop_id, status__in=WAITING)
    waiting = waiting.filter(Q(leg=0) | ~Exists(_waiting_legs().filter(leg__lt=OuterRef("leg"))))
    return waiting.filter(reason=reason) if reason else waiting


def _waiting_legs() -> QuerySet[Proposal]:
    return Proposal.objects.filter(group=OuterRef("group"), status__in=WAITING)
