"""An edit that takes a unit off a proposal, while staff approve the version that they had opened."""

from functools import partial
from uuid import uuid4

from refunds.local.drill.acts import steps
from refunds.local.drill.acts.steps import Draft
from refunds.local.drill.calling import at_once, patiently
from refunds.local.drill.evidence import Ask, Record
from refunds.local.drill.opening import OpenShop
from refunds.local.drill.plan import Transaction


def edit_at_approval(shop: OpenShop, record: Record) -> None:
    deal, edited = record.transaction, list[Draft]()
    first = steps.begin(shop, record, steps.for_units(deal.units + 1), deal.amount_minor + deal.unit_minor)
    edit = _as_the_agent if deal.occurrence // 2 % 2 == 0 else _on_the_form

    def edit_unless_sent() -> None:
        with steps.unless_conflict():
            edited.append(edit(shop, deal, first, Ask(deal.amount_minor)))

    if deal.occurrence % 2 == 0:
        record.was_staged = at_once(partial(steps.approve_if_allowed, shop, first), edit_unless_sent)
    else:
        steps.approve(shop, first)
        steps.pause(deal)
        edit_unless_sent()
        record.was_staged = bool(edited) or steps.is_in_flight(first)
    for second in edited:
        first.ask.superseded, first.ask.approved = first.ask.proposed, []
        record.asks.append(second.ask)
        if deal.occurrence % 3 != 2:  # Otherwise nobody approves it, and the first version's approval must not do.
            steps.approve(shop, second)


def _as_the_agent(shop: OpenShop, deal: Transaction, first: Draft, ask: Ask) -> Draft:
    return steps.propose(shop, deal, first.case_id, steps.for_units(deal.units, supersedes=str(first.proposal.id)), ask)


def _on_the_form(shop: OpenShop, deal: Transaction, first: Draft, ask: Ask) -> Draft:
    line = patiently(first.proposal.order.lines.get)
    fields = {"request_id": uuid4(), "basis": "items", f"quantity_{line.pk}": deal.units, "reason": "damaged"}
    review = shop.staff[1].submit(f"/proposals/{first.proposal.id}/edit/", fields)
    return steps.read_draft(first.case_id, [review.split("/")[2]], ask)
