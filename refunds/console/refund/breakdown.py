"""How a refund's amount is made up, line by line."""

from collections import Counter
from dataclasses import dataclass

from django.utils.translation import gettext as _

from approvals.models import Proposal
from ledger.core.money import format_money


@dataclass(frozen=True)
class Part:
    label: str
    amount_minor: int


def breakdown(proposal: Proposal) -> list[Part]:
    """The parts add up to the total of all its legs. The order's lines should be prefetched."""
    if not proposal.is_computed:
        return [Part(_("Requested, not computed"), proposal.total_minor)]
    goods, names = proposal.goods, {line.ref: line.name for line in proposal.order.lines.all()}
    if adjustment := goods.adjustment:
        sentence = _("Price adjustment on {name}")
        if adjustment.tax_minor:
            sentence = _("Price adjustment on {name}, including {tax} tax")
        tax = format_money(adjustment.tax_minor, proposal.currency)
        return [Part(sentence.format(name=names.get(adjustment.line, adjustment.line), tax=tax), proposal.total_minor)]
    amounts = Counter(adjusted := proposal.adjusted_before)
    for run in goods.units:
        amounts[run.line] += run.amount_minor
    parts = [Part(f"{count} × {names.get(ref, ref)}", amounts[ref]) for ref, count in goods.quantities().items()]
    if adjusted_minor := sum(adjusted.values()):
        parts.append(Part(_("Earlier price adjustments"), -adjusted_minor))
    if goods.shipping_minor:
        parts.append(Part(_("Shipping"), goods.shipping_minor))
    if proposal.deduction_minor:
        why = proposal.deduction_note.text if proposal.deduction_note else ""
        parts.append(Part(_("Deduction: {why}").format(why=why) if why else _("Deduction"), -proposal.deduction_minor))
    return parts
