"""The rules that look beyond one order, at its customer. While they are off, they read nothing.

With `approved_at`, the record is read as it stood then, so that a later refund never sends back an earlier one.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from math import inf

from django.utils.translation import gettext as _

from approvals.customer_record import Tally
from approvals.models import Policy, Proposal, Risk
from approvals.policy.answers import Answer, Result
from approvals.snapshots import LockedSnapshot, OrderSnapshot
from ledger.books import locking
from ledger.core.money import format_money
from ledger.core.terms import Reason
from ledger.orders.sources import facts_of

_SUPERVISED: dict[str, set[str]] = {"": set(), Risk.HIGH: {Risk.HIGH}, Risk.MEDIUM: {Risk.MEDIUM, Risk.HIGH}}
# The columns of `Policy` that make one order's answer depend on another's refunds.
ACROSS_ORDERS = ("customer_limit_days", "refunded_percent", "not_received_claims")


def take_turns(snapshot: LockedSnapshot) -> None:
    """Before an approval is assessed. Two on different orders would otherwise each miss the other."""
    if counts_across_orders(snapshot.policy):
        locking.lock_customers_approvals(snapshot.order)


def counts_across_orders(policy: Policy) -> bool:
    return any(getattr(policy, name) is not None for name in ACROSS_ORDERS)


def toward_the_limits(snapshot: OrderSnapshot, approved_at: datetime | None) -> tuple[int, int]:
    """What the customer's other orders add to this one's total, and how much of it was requested, not computed."""
    if (days := snapshot.policy.customer_limit_days) is None:
        return 0, 0
    order = snapshot.order
    tally = snapshot.customer_record.tally(
        order.currency, period=timedelta(days=days), until=approved_at, beside=order.id
    )
    return tally.refunded_minor, tally.bare_minor


def concerns(snapshot: OrderSnapshot, proposal: Proposal, approved_at: datetime | None) -> Iterator[str]:
    """Why the policy wants a supervisor to look at this customer, in words that are for staff alone."""
    policy, order = snapshot.policy, snapshot.order

    def year() -> Tally:
        return snapshot.customer_record.tally(order.currency, until=approved_at, beside=order.id)

    if policy.refunded_percent is not None:
        yield from _often_refunded(year(), policy.refunded_percent, order.currency)
    is_a_counted_claim = policy.not_received_claims is not None and proposal.reason == Reason.NOT_RECEIVED
    if is_a_counted_claim and (claims := year().not_received + 1) >= (policy.not_received_claims or 0):
        sentence = _("This customer has said “not received” of {count} orders in a year, with this one.")
        yield sentence.format(count=claims)
    if policy.supervised_risk and (facts := facts_of(order)) and facts.risk in _SUPERVISED[policy.supervised_risk]:
        high, medium = _("The shop rates the risk of fraud as high."), _("The shop rates the risk of fraud as medium.")
        yield high if facts.risk == Risk.HIGH else medium


def answer_to(found: list[str]) -> Iterator[Result]:
    """Agents read results and may quote them, so this one accuses nobody and names no threshold."""
    if found:
        yield Result("supervisor_review", Answer.SUPERVISOR, _("The shop’s policy has a supervisor check this refund."))


def loosens(old: Policy, new: Policy, *, is_supervisor: bool) -> bool:
    if (new.customer_limit_days or 0) < (old.customer_limit_days or 0):
        return True
    # The others only ask for a supervisor.
    return not is_supervisor and (
        _bound(new.refunded_percent) > _bound(old.refunded_percent)
        or _bound(new.not_received_claims) > _bound(old.not_received_claims)
        or _SUPERVISED[new.supervised_risk] < _SUPERVISED[old.supervised_risk]
    )


def _often_refunded(year: Tally, percent: int, currency: str) -> Iterator[str]:
    if year.refunded_orders * 100 > year.orders * percent:
        sentence = _("Beside this one, {refunded} of this customer’s {orders} orders in a year had a refund.")
        sentence = sentence.format(refunded=year.refunded_orders, orders=year.orders)
    elif year.refunded_minor * 100 > year.paid_minor * percent:
        sentence = _("On other orders, this customer got back {refunded} of the {paid} that they paid in a year.")
        refunded, paid = (format_money(each, currency) for each in (year.refunded_minor, year.paid_minor))
        sentence = sentence.format(refunded=refunded, paid=paid)
    else:
        return
    above = _("That is above {percent}%.").format(percent=percent)
    yield f"{sentence} {above}"


def _bound(value: int | None) -> float:
    return inf if value is None else value
