"""A restored database has forgotten all that happened since its backup, so nothing in it may be sent as it stands."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import WAITING, Proposal, Status
from approvals.policy import signatures
from approvals.policy.rules import assess
from approvals.proposals import lifecycle
from approvals.proposals.review import refresh_flags
from approvals.recalls import controls as recalls
from approvals.snapshots import OrderSnapshot, lock_snapshot
from ledger.accounts import restores, switch
from ledger.books.locking import LockedOrder
from ledger.books.transitions import move
from ledger.core.actors import Actor
from ledger.core.states import State
from ledger.db import history
from ledger.errors import Conflict
from ledger.models import Account, Operation, Source
from ledger.processors.contract import ReadFailed
from ledger.processors.registry import guarantees_of, quiet_period, shops_with_books
from ledger.settlement import escalation, lookups

# In each of these, an attempt may have been made that the backup knows nothing of.
_IN_DOUBT = (State.RESERVED, State.SENDING, State.UNKNOWN)
REASON = "Restored from a backup"


@dataclass(frozen=True)
class Distrusted:
    quiet_until: datetime
    unknown: int
    reissued: int


@transaction.atomic(durable=True)
def stop_sending(*, actor: Actor) -> None:
    """Call it before `distrust`. That is long, so it must not hold the send gate, nor leave refunds on if it fails."""
    if not switch.awaits_after_restore():
        reason = _("The database was restored from a backup, and `refund-desk after_restore` has not run to its end.")
        switch.hold_off(until=switch.UNTIL_AFTER_RESTORE, actor=actor, reason=reason)


@transaction.atomic
def distrust(*, actor: Actor) -> Distrusted:
    """Switch off, void approvals, mark what may have left as unknown, and reissue the rest. All of it or none."""
    now = timezone.now()
    until = max((now + quiet_period(account) for account in Account.objects.all()), default=now)
    reason = _("The database was restored from a backup. Refunds stay off until it is reconciled, after {until}.")
    # First, since it begins the era that the new operation ids must name.
    switch.hold_off(until=until, actor=actor, reason=reason.format(until=f"{until:%Y-%m-%d %H:%M %Z}"))
    recalls.withdraw_after_a_restore(actor=actor, reason=REASON)
    unknown = reissued = 0
    for order_id in _orders_of(_open_proposals()):
        snapshot = lock_snapshot(order_id)
        for proposal in list(snapshot.proposals):
            if proposal.operation_or_none and proposal.operation_or_none.state in _IN_DOUBT:
                _doubt(snapshot.order, proposal, proposal.operation_or_none, actor)
                unknown += 1
            elif not proposal.operation_or_none and proposal.is_live:
                sentence = _("The desk was restored from a backup. Check that this was not paid or turned down since.")
                lifecycle.reissue(snapshot, proposal, explanation=sentence, actor=actor)
                reissued += 1
        refresh_flags(snapshot)
    return Distrusted(until, unknown, reissued)


def catch_up(*, actor: Actor, report: Callable[[str], None]) -> None:
    """Book what the processors show already, so that staff see true balances. `reconcile` does not rely on it."""
    for account in _accounts(can_look_up=True):
        report(_("Reading {account}.").format(account=name_of(account)))
        with suppress(ReadFailed):
            lookups.read_account(account, deep=True)
    _withdraw_what_was_paid(actor)


def reconcile(*, checked_by_hand: Collection[str], actor: Actor, report: Callable[[str], None]) -> None:
    """After the quiet period, read every account from its start. Only then can the switch be turned on."""
    until = switch.held_until()
    if until is None:
        raise Conflict("not_restored", _("No restore is waiting to be finished."))
    if until == switch.UNTIL_AFTER_RESTORE:
        raise Conflict("restore_not_begun", _("The quiet period has not begun. {mend}"), mend=restores.WHAT_TO_DO)
    if timezone.now() < until:
        sentence = _("A refund sent before the restore could still go through until {until}. Finish after that.")
        raise Conflict("quiet_period", sentence, until=f"{until:%Y-%m-%d %H:%M %Z}")
    if unchecked := [name for name in cannot_be_asked() if name not in checked_by_hand]:
        sentence = _("These accounts cannot be asked, so a person must compare their records with the desk’s: {names}.")
        raise Conflict("not_checked", sentence, names=", ".join(unchecked))
    for account in _accounts(can_look_up=True):
        report(_("Reading all of {account}.").format(account=name_of(account)))
        try:
            lookups.read_account(account, deep=True, since=account.created_at)
        except ReadFailed as error:
            sentence = _("{account} could not be read to the end ({why}), so the switch stays off. Try again.")
            raise Conflict("processor_unreachable", sentence, account=name_of(account), why=str(error)) from None
    _withdraw_what_was_paid(actor)
    switch.end_hold(until=until, actor=actor)


def cannot_be_asked() -> list[str]:
    """Wholly, or about the store credit that a person may have issued against its payments."""
    with_credit = [
        account
        for account in _accounts(can_look_up=True)
        if account.shop.policy.allows_store_credit is not None and not guarantees_of(account).gives_store_credit
    ]
    return [name_of(account) for account in (*_accounts(can_look_up=False), *with_credit)]


def name_of(account: Account) -> str:
    return f"{account.shop.slug}/{account.name}"


def _doubt(order: LockedOrder, proposal: Proposal, operation: Operation, actor: Actor) -> None:
    signatures.void(signatures.standing_approvals(proposal), actor=actor, reason=REASON)
    now = timezone.now()
    if operation.state == State.UNKNOWN:
        # As after any attempt, the quiet period starts again and earlier findings no longer count.
        history.change(operation, actor=actor, reason=REASON, may_resend=False, state_at=now, due_at=now)
    else:
        move(
            order,
            operation,
            State.UNKNOWN,
            actor=actor,
            source=Source.DESK,
            reason=REASON,
            may_resend=False,
            due_at=now,
        )
    history.change(proposal, actor=actor, reason=REASON, explanation="", due_at=None)
    escalation.report_unknown(order, operation, why="restored")


def _withdraw_what_was_paid(actor: Actor) -> None:
    for order_id in _orders_of(_open_proposals().filter(payment__elsewhere_minor__gt=0)):
        with transaction.atomic():
            snapshot = lock_snapshot(order_id)
            for proposal in snapshot.proposals:
                if proposal.is_unsent and (why := _why_paid(snapshot, proposal)):
                    lifecycle.void(snapshot.order, proposal, why, actor=actor)
            refresh_flags(snapshot)


def _why_paid(snapshot: OrderSnapshot, proposal: Proposal) -> str:
    return next((each.sentence for each in assess(snapshot, [proposal]).results if each.rule == "paid_anyway"), "")


def _open_proposals() -> QuerySet[Proposal]:
    finished = Operation.objects.exclude(state__in=_IN_DOUBT).filter(id=OuterRef("operation_id"))
    return Proposal.objects.filter(~Exists(finished), status__in=(*WAITING, Status.APPROVED))


def _orders_of(proposals: QuerySet[Proposal]) -> list[int]:
    return list(proposals.order_by("order_id").values_list("order_id", flat=True).distinct())


def _accounts(*, can_look_up: bool) -> list[Account]:
    accounts = Account.objects.exclude(processor__in=shops_with_books()).select_related("shop").order_by("id")
    return [account for account in accounts if guarantees_of(account).can_look_up == can_look_up]
