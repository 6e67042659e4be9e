"""A refund in a few lines, for staff who are not at the console. It names no customer."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from approvals.models import WAITING, Flag, Proposal
from approvals.proposals import state_words
from ledger.core.money import format_money
from refunds.notices.mail import one_line

_ITEMS_NAMED = 8


def headline(legs: Sequence[Proposal]) -> str:
    first = legs[0]
    return _("{amount} for order {order}: {state}").format(
        amount=format_money(sum(leg.amount_minor for leg in legs), first.currency),
        order=one_line(first.order.number),
        state=", ".join(dict.fromkeys(state_words.of_refund(leg).label for leg in legs)),
    )


def details(legs: Sequence[Proposal]) -> list[str]:
    first, quantities = legs[0], legs[0].goods.quantities()
    named = [line for line in first.order.lines.all() if line.ref in quantities]
    items = [f"{quantities[line.ref]} × {one_line(line.name)[:100]}" for line in named[:_ITEMS_NAMED]]
    if len(named) > _ITEMS_NAMED:
        items.append(_("and {count} more").format(count=len(named) - _ITEMS_NAMED))
    adjusted = first.goods.adjusted_line
    for line in first.order.lines.all():
        if line.ref == adjusted:
            items.append(_("Price adjustment on {name}").format(name=one_line(line.name)[:100]))
    if first.goods.shipping_minor:
        items.append(_("shipping"))
    lines = [", ".join(items), _("Reason: {reason}").format(reason=first.get_reason_display())]
    if first.deduction_minor:
        lines.append(
            _("After a deduction of {amount}").format(amount=format_money(first.deduction_minor, first.currency))
        )
    if first.is_store_credit:
        lines.append(_("As store credit"))
    if first.status in WAITING and first.flags:
        lines.append(_("Flags: {flags}").format(flags="; ".join(str(Flag(each).label) for each in first.flags)))
    if references := [leg.sent_operation.reference for leg in legs if leg.sent_operation and leg.is_paid]:
        lines.append(_("Reference: {references}").format(references=", ".join(references)))
    return [line for line in lines if line]
