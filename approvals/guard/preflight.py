"""What comes before the guard, with no lock held: whether there is anything to ask, and then the read.

Nothing here admits anything. The guard repeats each check under its locks, and admits only on a fresh, whole read.
"""

from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.guard import deferrals, recall_holds
from approvals.guard.checks import why_not_now
from approvals.guard.deferrals import Delay
from approvals.models import Proposal, Status
from approvals.policy.routing import is_hand_off
from approvals.proposals import shop_quotes
from ledger.accounts import budget, caps, switch
from ledger.core import tracing
from ledger.core.states import State
from ledger.core.timings import pace
from ledger.errors import Invalid
from ledger.models import Account, Caps, Operation
from ledger.processors.contract import Endpoint, ReadFailed
from ledger.processors.registry import adapter_for, guarantees_of
from ledger.settlement import lookups, payment_checks


@dataclass(frozen=True)
class Read:
    """The outcome of asking the processor what it has. With a delay, it failed or was not made."""

    delay: Delay | None
    finished_at: datetime = field(default_factory=timezone.now)

    def reason_to_wait(self, proposal: Proposal) -> Delay | None:
        """For the guard, which gives the proposal as it is under the lock."""
        is_old = timezone.now() - self.finished_at > pace().lease
        return (
            _wrong_mode(proposal.payment.account)
            or self.delay
            or (deferrals.busy() if is_old or not payment_checks.is_confirmed(proposal.payment) else None)
            or _unexplained_refund(proposal)
        )


def before_first_send(proposal: Proposal) -> Read:
    if proposal.operation_or_none and proposal.operation_or_none.is_hand_off:
        return Read(deferrals.busy())  # Only its approval is checked. It is read when claimed.
    if delay := _reason_not_to_ask(proposal) or _over_a_daily_cap(proposal):
        return Read(delay)
    return _with_slot(proposal.payment.account, _read(proposal))


def before_claim(proposal: Proposal) -> Read:
    return Read(delay) if (delay := _reason_not_to_ask(proposal)) else _read(proposal)


def before_resend(proposal: Proposal, looked_up: Read) -> Read:
    """The look-up has read the refunds and disputes."""
    try:
        _read_the_shop_again(proposal)
        payment_checks.check(proposal.payment)
    except ReadFailed as error:
        return Read(deferrals.read_failed(error))
    return _with_slot(proposal.payment.account, looked_up)


@tracing.step("look up")
def look_up(operation: Operation) -> Read:
    try:
        lookups.look_up(operation)
    except ReadFailed as error:
        return Read(deferrals.read_failed(error))
    return Read(None)


@tracing.step("read")
def _read(proposal: Proposal) -> Read:
    try:
        if proposal.order.source_id:
            _read_the_shop(proposal)
        payment_checks.check_and_read(proposal.payment)
    except ReadFailed as error:
        return Read(deferrals.read_failed(error))
    return Read(None)


def _read_the_shop(seen: Proposal) -> None:
    lookups.read_order(seen.order)
    # That may have ended it, and the shop refuses to quote for units that are gone.
    proposal = Proposal.objects.get(pk=seen.pk)
    if proposal.status == Status.APPROVED:
        shop_quotes.ask(seen.order, proposal)


def _read_the_shop_again(proposal: Proposal) -> None:
    """G10: a resend settles a refund that has left or may have, so a shop that only keeps books cannot hold it up."""
    try:
        lookups.read_order(proposal.order)
    except ReadFailed:
        if proposal.order.source and guarantees_of(proposal.order.source).takes_payments:
            raise


def _reason_not_to_ask(proposal: Proposal) -> Delay | None:
    """The guard still runs, and acts on the cause. Should that have gone by then, the refund waits its turn."""
    if not switch.is_on(proposal.shop_id):
        return deferrals.switched_off()
    if recall_holds.seems_held(proposal):
        return deferrals.busy()
    return deferrals.busy() if why_not_now(proposal, State.RESERVED) else _wrong_mode(proposal.payment.account)


def _over_a_daily_cap(proposal: Proposal) -> Delay | None:
    account = proposal.payment.account
    account_caps = Caps.objects.filter(account=account).first()
    if account_caps is None or is_hand_off(proposal, account_caps):
        return None
    cap = caps.daily_cap_reached(account, account_caps, proposal.terms())
    return deferrals.daily_cap(cap) if cap else None


def _with_slot(account: Account, read: Read) -> Read:
    """The wait for a slot comes before the lease starts, so that it cannot eat into it."""
    return read if read.delay or budget.wait_for_turn(account, Endpoint.SEND) else Read(deferrals.busy())


def _unexplained_refund(proposal: Proposal) -> Delay | None:
    """A parked refund has no entry yet, and may turn out to be this very refund, made in the dashboard."""
    payment, operation = proposal.payment, proposal.operation_or_none
    others_in_flight = payment.reserved_minor > (operation.amount_minor if operation else 0)
    if others_in_flight and payment.outside_refunds.parked().exists():
        return Delay("hand_off_open", _("It waits until the hand-off on the same payment is confirmed."))
    return None


def _wrong_mode(account: Account) -> Delay | None:
    try:
        if account.is_manual or adapter_for(account).mode() == account.mode:
            return None
    except ReadFailed as error:
        return deferrals.read_failed(error)
    except Invalid:
        pass
    return Delay("wrong_mode", _("The account’s key is not a {mode} key.").format(mode=account.mode), is_fault=True)
