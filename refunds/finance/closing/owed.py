"""Customers who were promised a refund that did not reach them."""

from collections import defaultdict
from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _

from approvals.models import WAITING, Proposal, Status
from approvals.proposals.repeats import is_same_refund
from ledger.core.states import State
from ledger.models import ExceptionKind, RefundException, Resolution, Shop
from refunds.finance.closing.owed_back import owed_back
from refunds.finance.statements.owed import Debt, owed_by_the_shop


def debts_of(shop: Shop) -> list[Debt]:
    """Oldest first. Drafting a replacement closes the exception, but the customer is owed until it is paid."""
    debts = [*_failed_refunds(shop), *_in_repair(shop), *owed_by_the_shop(shop), *owed_back(shop)]
    return sorted(debts, key=lambda debt: debt.since)


def _failed_refunds(shop: Shop) -> list[Debt]:
    exceptions = shop.exceptions.filter(kind=ExceptionKind.STILL_OWED)
    latest = {each.operation_id: each for each in exceptions.order_by("created_at")}
    unsettled = exceptions.filter(Q(resolved_at=None) | Q(resolution=Resolution.REPLACED))
    on_order: dict[int, list[Proposal]] = defaultdict(list)
    concerned = {each for pair in unsettled.values_list("order", "order__merged_into") for each in pair}
    proposals = shop.proposals.filter(order__in=concerned)
    for each in proposals.select_related("operation", "payment__account", "payment__order__customer"):
        on_order[each.payment.order_id].append(each)
    debts = []
    for siblings in on_order.values():
        for failed in siblings:
            exception = latest.get(failed.operation_id)
            if exception and (debt := _debt(failed, exception, siblings, latest)):
                debts.append(debt)
    return debts


def _debt(
    failed: Proposal, exception: RefundException, siblings: list[Proposal], latest: dict[UUID | None, RefundException]
) -> Debt | None:
    refund = failed.operation_or_none
    if refund is None or failed.is_paid or exception.resolution not in ("", Resolution.REPLACED):
        return None
    tries = [each for each in siblings if each.created_at > failed.created_at and _is_another_try(each, failed)]
    # A later try that failed too is listed in this one's place.
    if any(each.is_paid or each.operation_id in latest for each in tries):
        return None
    live = next((each for each in tries if each.is_live), None)
    if live and live.operation_or_none and live.operation_or_none.state == State.IN_REPAIR:
        return None
    if live:
        standing = _("A new try waits for approval") if live.status in WAITING else _("A new try is on its way")
    elif any(each.status in (Status.REJECTED, Status.WITHDRAWN) for each in tries):
        standing = _("The new try was rejected or withdrawn")
    else:
        standing = _("Waits for a supervisor")
    return Debt(
        failed.payment,
        failed.amount_minor,
        refund.reference,
        exception.created_at,
        standing,
        refund.failure_code,
        exception_id=None if exception.resolved_at or live else exception.id,
        proposal_id=(live or failed).id,
    )


def _is_another_try(proposal: Proposal, failed: Proposal) -> bool:
    if proposal.group == failed.group:
        return proposal.leg == failed.leg
    if proposal.order_id != failed.order_id:
        # The failed one's order was merged into this one, whose items have other ids. Only the amount can tell.
        has_failed_since = (
            failed.operation_or_none is not None and proposal.created_at > failed.operation_or_none.state_at
        )
        return has_failed_since and proposal.amount_minor == failed.amount_minor
    return is_same_refund(proposal, failed) and not proposal.is_deliberate_repeat


def _in_repair(shop: Shop) -> list[Debt]:
    standing = _("Failed, but the processor may still pay it")
    proposals = shop.proposals.filter(operation__shop=shop, operation__state=State.IN_REPAIR)
    return [
        Debt(
            each.payment,
            each.amount_minor,
            refund.reference,
            refund.state_at,
            standing,
            refund.failure_code,
            proposal_id=each.id,
        )
        for each in proposals.select_related("operation", "payment__account", "payment__order__customer")
        if (refund := each.operation_or_none)
    ]
