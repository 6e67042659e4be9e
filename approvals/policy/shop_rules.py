"""The rules that rest on what a connected shop last said of the order, and on what it can give."""

from collections.abc import Iterator, Sequence

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Proposal
from approvals.policy import in_shop
from approvals.policy.answers import Answer, Result
from approvals.snapshots import OrderSnapshot
from ledger.core.money import format_money
from ledger.orders.sources import facts_of


def store_credit(snapshot: OrderSnapshot, proposal: Proposal) -> Iterator[Result]:
    if not proposal.is_store_credit:
        return
    facts = facts_of(snapshot.order)
    if not snapshot.policy.allows_store_credit:
        yield Result("store_credit", Answer.REFUSE, _("The policy allows no store credit."))
    elif facts and not facts.can_hold_credit and proposal.payment.account_id == snapshot.order.source_id:
        yield Result("store_credit", Answer.REFUSE, _("The shop has no customer on this order to give the credit to."))
    else:
        yield Result("store_credit", Answer.PASS, _("The customer gets store credit, and no money."))


def as_the_shop_has_it(snapshot: OrderSnapshot, legs: Sequence[Proposal]) -> Iterator[Result]:
    facts = facts_of(snapshot.order)
    if facts is None:
        return
    if facts.payable_until and timezone.now() > facts.payable_until:
        sentence = _(
            "The shop will hide this order before a refund could be confirmed. Refund it in the shop, "
            "or have an admin grant the key access to older orders."
        )
        yield Result("order_too_old", Answer.REFUSE, sentence)
    # Store credit that the shop gave is booked on one payment, and may be more than that one had.
    payments = snapshot.order.payments.all()
    left_minor = sum(each.ceiling_minor - each.reserved_minor - each.gone_minor for each in payments)
    if (
        left_minor
        < sum(leg.amount_minor for leg in legs if not leg.operation_or_none)
        <= sum(each.refundable_minor for each in payments)
    ):
        sentence = _("Only {left} is left to refund on the order as a whole.")
        left = format_money(max(0, left_minor), snapshot.order.currency)
        yield Result("exceeds_refundable", Answer.REFUSE, sentence.format(left=left))
    if facts.problem:
        sentence = _("The shop has changes to this order that could not be applied. {problem}")
        yield Result("order_outdated", Answer.SUPERVISOR, sentence.format(problem=facts.problem))
    tries = [each for each in snapshot.proposals if each.goods.shipping_minor and each.sent_operation]
    is_under_way = any(each.group == legs[0].group and each.is_live for each in tries)
    if legs[0].goods.shipping_minor and facts.has_shipping_refund and not is_under_way:
        # A refund of ours that failed may be what the shop still counts.
        sentence = _("The shop has refunded some or all of the shipping already.")
        yield Result("shipping_refunded", Answer.SUPERVISOR if tries else Answer.REFUSE, sentence)
    lines = [facts.lines[ref] for ref in legs[0].goods.line_refs if ref in facts.lines]
    if any(line.is_in_a_return for line in lines):
        sentence = _("An item is in a return that is open in the shop, which may refund it too. Settle that first.")
        yield Result("open_return", Answer.REFUSE, sentence)
    if any(line.is_gift_card for line in lines):
        yield Result("gift_card", Answer.SUPERVISOR, _("This is for a gift card, which may have been spent."))
    for leg in legs:
        terms, ours_minor = leg.in_shop, in_shop.worth_minor(snapshot.order, leg.goods)
        # The shop's figure stops at what is left of the payment, which an adjustment has lowered.
        lowest_minor = ours_minor - sum(leg.adjusted_before.values())
        if terms and terms.carries_goods and not lowest_minor <= terms.quoted_minor <= ours_minor:
            # Each side may give a unit's odd cent to another unit.
            is_rounding = abs(terms.quoted_minor - ours_minor) <= sum(line.quantity for line in terms.lines)
            theirs, ours = (format_money(each, leg.currency) for each in (terms.quoted_minor, ours_minor))
            sentence = _("The shop values what is left of these items at {theirs}, and the desk at {ours}.")
            answer = Answer.PASS if is_rounding else Answer.SUPERVISOR
            yield Result("shop_quote", answer, sentence.format(theirs=theirs, ours=ours))
