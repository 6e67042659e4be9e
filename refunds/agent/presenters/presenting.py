"""From rows to the shapes in `outputs`."""

from collections import Counter
from collections.abc import Sequence

from approvals.models import Proposal, Status
from approvals.proposals import proposing, wording
from ledger.core.inputs import LineQuantity
from ledger.core.money import plain_amount
from ledger.core.states import State
from ledger.core.terms import Goods, Reason
from ledger.models import Operation
from refunds.agent.presenters import outputs
from refunds.cases import lookup, replies
from refunds.cases.models import Case, CaseOutcome
from refunds.cases.standing import standing_of
from refunds.common.addresses import review_url


def show_proposal(proposal: Proposal, *, replayed: bool = False) -> outputs.Proposal:
    """As it stands now, whatever the age of the caller's copy."""
    [standing] = replies.present_versions([proposal.group])
    if proposal in standing:
        return show_linked(sorted(standing, key=lambda each: each != proposal), replayed=replayed)
    # Its money is its successor's: "replaced" alone would let a reader conclude that nothing was paid.
    proposal = Proposal.objects.get(pk=proposal.pk)
    successor = next((each for each in standing if each.leg == proposal.leg), standing[0])
    return _proposal(proposal, about=standing, replayed=replayed).model_copy(update={"superseded_by": successor.id})


def show_linked(legs: Sequence[Proposal], *, replayed: bool = False) -> outputs.Proposal:
    """The first proposal speaks for the whole refund, and each linked one for its own part."""
    linked = [_proposal(leg, about=[leg], replayed=replayed) for leg in legs[1:]]
    return _proposal(legs[0], about=legs, replayed=replayed).model_copy(update={"linked": linked})


def show_quote(quote: proposing.Quote) -> outputs.Quote:
    legs = quote.review.legs
    first, amounts = legs[0], Counter[str]()
    for run in first.goods.units:
        amounts[run.line] += run.amount_minor
    return outputs.Quote(
        order=first.order.number,
        amount_minor=first.total_minor,
        currency=first.currency,
        is_computed=first.is_computed,
        lines=[
            outputs.QuotedLine(id=ref, quantity=quantity, amount_minor=amounts[ref])
            for ref, quantity in first.goods.quantities().items()
        ],
        adjustment=_adjustment(first.goods),
        shipping_minor=first.goods.shipping_minor,
        deduction_minor=first.deduction_minor,
        payments=[
            outputs.QuotedPayment(destination=wording.destination(leg), amount_minor=leg.amount_minor) for leg in legs
        ],
        policy=[outputs.PolicyResult(**vars(result)) for result in quote.review.assessment.results],
        repeats=show_linked(legs) if quote.is_repeat else None,
    )


def show_case(case: Case) -> outputs.Case:
    # A draft may take several calls. Half of one must not be taken for its outcome.
    is_drafted = bool(case.outcome) and not case.is_drafting
    return outputs.Case(
        id=case.id,
        external_id=case.external_id or None,
        ticket_url=case.ticket_url or None,
        is_unmatched=bool(case.is_unmatched),
        messages=[
            outputs.Message(
                id=each.id,
                external_id=each.external_id or None,
                message=each.text,
                attachments=each.attachments,
                created_at=each.created_at,
            )
            for each in case.messages.all()
        ],
        proposals=[show_linked(legs) for legs in lookup.proposals_of(case)],
        outcome=CaseOutcome(case.outcome) if is_drafted else None,
        reply=(lookup.reply_for_the_sender(case) or None) if is_drafted else None,
        standing=standing_of(case),
        in_inbox=case.waiting_since is not None,
        closes_to_agents_at=lookup.closes_to_agents_at(case),
    )


def show_hand_off(operation: Operation) -> outputs.HandOff:
    return outputs.HandOff(
        id=operation.id,
        order=operation.order.number,
        account=operation.account.name,
        payment_reference=operation.payment.reference,
        amount_minor=operation.amount_minor,
        amount=plain_amount(operation.amount_minor, operation.currency),
        currency=operation.currency,
        taken_at=operation.robot_took_at,
    )


def _proposal(proposal: Proposal, *, about: Sequence[Proposal], replayed: bool) -> outputs.Proposal:
    goods, refund = proposal.goods, proposal.operation_or_none
    return outputs.Proposal(
        id=proposal.id,
        order=proposal.order.number,
        status=Status(proposal.status),
        amount_minor=proposal.amount_minor,
        total_minor=proposal.total_minor,
        currency=proposal.currency,
        reason=Reason(proposal.reason),
        lines=show_quantities(goods.quantities()),
        adjustment=_adjustment(goods),
        shipping=bool(goods.shipping_minor),
        return_ref=goods.return_ref or None,
        destination=wording.destination(proposal),
        replayed=replayed,
        linked=[],
        superseded_by=None,
        review_url=review_url(proposal),
        refund=outputs.Refund(state=State(refund.state), reference=refund.reference or None) if refund else None,
        rejection_reason=wording.rejection_reason(proposal) or None,
        money_moved=wording.money_moved(about),
        customer_message=wording.customer_message(about),
    )


def show_quantities(by_line: dict[str, int]) -> list[LineQuantity]:
    return [LineQuantity(id=ref, quantity=quantity) for ref, quantity in by_line.items()]


def _adjustment(goods: Goods) -> outputs.Adjustment | None:
    run = goods.adjustment
    return outputs.Adjustment(line=run.line, amount_minor=run.amount_minor, tax_minor=run.tax_minor) if run else None
