"""G3 for a line that has a price adjustment, whose refunds can pass its price without sharing a unit."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from approvals.models import Proposal
from approvals.policy.answers import Answer, Result
from approvals.snapshots import OrderSnapshot
from ledger.core.money import format_money


def within_the_lines(snapshot: OrderSnapshot, proposal: Proposal) -> Iterator[Result]:
    """It fitted when it was proposed, but the shop, or a try that was given up, may have refunded it since."""
    standing = [
        each
        for each in snapshot.proposals
        if each.is_live or each.is_paid or each.operation_id in snapshot.forgotten_ids
    ]
    # Linked refunds share their goods.
    all_goods = {each.group: each.goods for each in [*standing, proposal]}.values()
    adjusted = proposal.goods.line_refs & {goods.adjusted_line for goods in all_goods}
    for line in snapshot.order.lines.all():
        if line.ref not in adjusted:
            continue
        total_minor = sum(run.amount_minor for goods in all_goods for run in goods.units if run.line == line.ref)
        # Units that the shop refunded count at their full price, less any odd cents.
        total_minor += line.opening_quantity * (line.total_minor // line.quantity)
        if total_minor > line.total_minor:
            sentence = _("Refunds for {name} would total {total}, more than the {paid} paid for it.")
            total, paid = (format_money(each, proposal.currency) for each in (total_minor, line.total_minor))
            yield Result("exceeds_line", Answer.REFUSE, sentence.format(name=line.name, total=total, paid=paid))
