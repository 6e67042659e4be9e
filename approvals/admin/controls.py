"""The switch and the caps, for the people allowed to work them."""

from collections import Counter
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Member, Proposal, Recall, RecallOrder, RecallState, Role, Status
from approvals.policy.authority import require
from ledger.accounts import caps, switch
from ledger.core.actors import Actor
from ledger.core.states import State
from ledger.db import history
from ledger.errors import Forbidden, NotFound
from ledger.models import Account, Operation


@dataclass(frozen=True)
class Backlog:
    count: int
    total_minor: dict[str, int]  # By currency.


def turn_off(*, member: Member, reason: str, everywhere: bool = False) -> None:
    switch.turn_off(
        shop_id=_scope(require(member, Role.SUPERVISOR, Role.ADMIN), everywhere), actor=member.actor, reason=reason
    )


def turn_on(*, member: Member, everywhere: bool = False) -> None:
    resume(shop_id=_scope(require(member, Role.ADMIN), everywhere), actor=member.actor)


def resume(*, shop_id: int | None, actor: Actor) -> None:
    """Turn the switch on, and let what it held go at once."""
    switch.turn_on(shop_id=shop_id, actor=actor)
    _wake(shop_id)


def backlog(shop_id: int | None) -> Backlog:
    """What would go if the switch were on: approved refunds not yet sent, and unknown ones that may be resent.

    It includes what a running recall has still to propose, so it does not grow while the workers do that.
    """
    listed = RecallOrder.objects.filter(
        recall__in=Recall.objects.filter(state=RecallState.RUNNING, approval_expires_at__gt=timezone.now()),
        state=RecallOrder.State.LISTED,
        **({"recall__shop": shop_id} if shop_id else {}),
    )
    rows = [
        *listed.values_list("currency").annotate(legs=Sum("shares_minor__len"), total=Sum("amount_minor")),
        *_held(shop_id).values_list("currency").annotate(legs=Count("id"), total=Sum("amount_minor")).order_by(),
    ]
    totals: Counter[str] = Counter()
    for currency, _count, total in sorted(rows):
        totals[currency] += total
    return Backlog(sum(count for _currency, count, _total in rows), dict(totals))


def set_caps(
    *,
    member: Member,
    account: Account,
    count_per_day: int | None,
    per_refund_minor: dict[str, int],
    per_day_minor: dict[str, int],
) -> None:
    _require_admin_of(account, member)
    amounts = {"per_refund_minor": per_refund_minor, "per_day_minor": per_day_minor}
    caps.set_caps(account, count_per_day=count_per_day, actor=member.actor, **amounts)
    _wake(account.shop_id)


def set_budget(*, member: Member, account: Account, requests_per_second: int) -> None:
    _require_admin_of(account, member)
    history.change(account, actor=member.actor, reason="Request budget set", requests_per_second=requests_per_second)


def _require_admin_of(account: Account, member: Member) -> None:
    if account.shop_id != require(member, Role.ADMIN).shop_id:
        raise NotFound("account_not_found", _("There is no such account here."))


def _scope(member: Member, everywhere: bool) -> int | None:
    if everywhere and not member.runs_installation:
        raise Forbidden("role_needed", _("Only those who run this installation can switch all its shops."))
    return None if everywhere else member.shop_id


def _held(shop_id: int | None) -> QuerySet[Proposal]:
    resendable = Q(state=State.UNKNOWN, may_resend=True, is_hand_off=False)
    operations = Operation.objects.filter(Q(state=State.RESERVED) | resendable)
    approved = Proposal.objects.filter(status=Status.APPROVED, approval_expires_at__gt=timezone.now())
    ids = (
        approved.filter(due_at__isnull=False).values("id").union(approved.filter(operation__in=operations).values("id"))
    )
    held = Proposal.objects.filter(id__in=ids)
    return held.filter(shop_id=shop_id) if shop_id else held


@transaction.atomic
def _wake(shop_id: int | None) -> None:
    now = timezone.now()
    for waiting in (Proposal.objects.all(), Operation.objects.filter(state=State.RESERVED, is_hand_off=False)):
        rows = waiting.filter(due_at__gt=now, **({"shop_id": shop_id} if shop_id else {}))
        # A row that is locked is being worked on, and waiting for it could deadlock.
        free = rows.select_for_update(skip_locked=True, no_key=True).values("pk")
        waiting.model.objects.filter(pk__in=free).update(due_at=now)
