"""Checking "charged twice" against an order's payments. It only warns: the shop may not have recorded a charge."""

from django.utils.translation import gettext as _

from approvals.models import Proposal
from ledger.core.money import format_money
from ledger.core.terms import Reason
from ledger.models import Order


def why_in_doubt(proposal: Proposal, order: Order) -> str:
    """For staff, or "" if nothing speaks against its reason."""
    if proposal.reason != Reason.DUPLICATE_CHARGE:
        return ""
    charges = [each.ceiling_minor for each in order.payments.all() if each.ceiling_minor]
    if len(charges) == 1:
        sentence = _("The reason is “charged twice”, but this order has one charge, of {amount}.")
        return sentence.format(amount=format_money(charges[0], order.currency))
    # A gift card and a card may share one purchase. Lines that are in doubt prove nothing.
    total_minor = sum(line.total_minor for line in order.lines.all()) + order.shipping_minor
    if not order.doubt and sum(charges) <= total_minor:
        return _("The reason is “charged twice”, but this order’s payments add up to no more than its total.")
    return ""
