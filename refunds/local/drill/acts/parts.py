"""Orders that are refunded in parts: to two payments, after a price adjustment, or for a second claim.

The drill works out each amount itself, so a part that the desk prices wrongly is paid with no approval.
"""

from dataclasses import replace
from functools import partial

from approvals.models import WAITING, Proposal
from ledger.core.money import plain_amount
from refunds.local.drill.acts import steps
from refunds.local.drill.acts.steps import Draft
from refunds.local.drill.calling import at_once, patiently
from refunds.local.drill.evidence import Record
from refunds.local.drill.opening import OpenShop
from refunds.local.drill.plan import UNITS_BOUGHT
from refunds.local.drill.scenarios import PACE


def split_over_two_payments(shop: OpenShop, record: Record) -> None:
    """The first payment takes all that it can, and the second the rest."""
    deal = record.transaction
    (_, first_minor), (second, _) = deal.payments.items()
    draft = steps.begin(shop, record, amount_minor=first_minor)
    record.was_staged = at_once(*(partial(steps.approve, shop, draft, by) for by in shop.staff))
    ids = [str(leg.operation_id) for leg in draft.legs[1:]]
    record.asks.append(
        replace(draft.ask, amount_minor=deal.amount_minor - first_minor, payment=second, proposed=ids, approved=ids)
    )


def adjust_then_refund(shop: OpenShop, record: Record) -> None:
    """Money off the line, and then all its units: together exactly what was paid."""
    deal, off_minor = record.transaction, record.transaction.unit_minor + 1
    adjustment = {"line": "1", "amount": plain_amount(off_minor, deal.currency)}
    first = steps.begin(shop, record, {"reason": "damaged", "adjustment": adjustment}, off_minor)
    ask, drafts = record.add_ask(deal.captured_minor - off_minor), list[Draft]()
    propose_the_rest = partial(
        steps.propose, shop, deal, steps.open_case(shop, deal), steps.for_units(UNITS_BOUGHT), ask
    )

    def is_proposed() -> bool:
        with steps.unless_conflict("adjustment_waiting"):
            drafts.append(propose_the_rest())
        return bool(drafts)

    at_once(partial(steps.approve, shop, first), is_proposed)
    if not drafts:
        steps.wait_for_request(shop, deal)
    if drafts or steps.wait_until(is_proposed, PACE.lease_seconds):
        record.was_staged = _approve_as_it_stands(shop, drafts[0])


def claim_again(shop: OpenShop, record: Record) -> None:
    """A second lamp, asked for twice at once in the first's own words. A third would fit."""
    deal = record.transaction
    steps.approve(shop, steps.begin(shop, record))
    case_id, ask, drafts = steps.open_case(shop, deal), record.add_ask(deal.amount_minor), list[Draft]()

    def claim() -> None:
        drafts.append(steps.propose(shop, deal, case_id, steps.for_units(deal.units, another=True), ask))

    overlapped = at_once(claim, claim)
    approved = [_approve_as_it_stands(shop, each) for each in {each.proposal.group: each for each in drafts}.values()]
    record.was_staged = overlapped and any(approved)


def _approve_as_it_stands(shop: OpenShop, draft: Draft) -> bool:
    """Once a shop shows the earlier refund, the desk may reissue this one or want a supervisor for it."""
    waiting = Proposal.objects.filter(group=draft.proposal.group, status__in=WAITING)
    for _ in range(3):
        with steps.unless_conflict():
            steps.approve(shop, draft, shop.manager)
            return True
        if reissued := patiently(waiting.first):
            draft = steps.read_draft(draft.case_id, [str(reissued.id)], draft.ask)
    return False
