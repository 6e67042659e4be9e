"""From rows to the shapes in `outputs`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db.models import Prefetch, QuerySet

from approvals.models import Proposal, Status
from approvals.proposals import proposing, wording
from ledger.books import claims
from ledger.core.inputs import LineQuantity
from ledger.core.money import plain_amount
from ledger.core.states import State
from ledger.core.terms import Reason
from ledger.models import Operation, Order, Payment
from ledger.orders import storing
from refunds.agent.presenters import outputs
from refunds.cases import lookup, replies
from refunds.cases.models import Case, CaseOutcome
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
        shipping_minor=first.goods.shipping_minor,
        deduction_minor=first.deduction_minor,
        payments=[
            outputs.QuotedPayment(destination=wording.destination(leg), amount_minor=leg.amount_minor) for leg in legs
        ],
        policy=[outputs.PolicyResult(**vars(result)) for result in quote.review.assessment.results],
        repeats=show_linked(legs) if quote.is_repeat else None,
    )


def show_order(order: Order) -> outputs.Order:
    order = _with_refunds(Order.objects.select_related("customer")).get(pk=order.pk)
    customer = order.customer
    return outputs.Order(
        **_order_fields(order),
        shipped_at=order.shipped_at,
        shipping_tax_minor=order.shipping_tax_minor,
        doubt=order.doubt or None,
        customer=outputs.Customer(
            id=customer.external_id or None, email=customer.email or None, name=customer.name or None
        ),
        payments=[
            outputs.Payment(
                account=each.account.name, reference=each.reference, label=each.label or None, **_balance([each])
            )
            for each in order.payments.all()
        ],
    )


def show_summaries(found: QuerySet[Order]) -> list[outputs.OrderSummary]:
    return [outputs.OrderSummary(**_order_fields(order)) for order in _with_refunds(found)]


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
        reply=(case.reply or None) if is_drafted else None,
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
        lines=_quantities(goods.quantities()),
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


def _with_refunds(found: QuerySet[Order]) -> QuerySet[Order]:
    standing = Proposal.objects.exclude(status=Status.SUPERSEDED).order_by("requested_at", "leg")
    proposals = Prefetch("proposals", standing.select_related("payment", "operation__shop", "operation__account"))
    return found.select_related("shop", "customer").prefetch_related(*storing.with_details(), proposals)


def _order_fields(order: Order) -> dict[str, Any]:
    refunds: dict[object, list[Proposal]] = {}
    for proposal in order.proposals.all():
        refunds.setdefault(proposal.group, []).append(proposal)
    taken = claims.taken_on(order) if refunds else claims.Taken()
    paid = Counter[str]()
    for legs in refunds.values():
        if any(leg.operation_or_none and leg.operation_or_none.state == State.SUCCEEDED for leg in legs):
            paid.update(legs[0].goods.quantities())
    return {
        "number": order.number,
        "currency": order.currency,
        "status": order.status or None,
        "placed_at": order.placed_at,
        "delivered_at": order.delivered_at,
        "shipping_minor": order.shipping_minor,
        "shipping_refundable": bool(order.shipping_minor) and not taken.shipping,
        "lines": [
            outputs.Line(
                id=line.ref,
                name=line.name,
                sku=line.sku or None,
                quantity=line.quantity,
                total_minor=line.total_minor,
                tax_minor=line.tax_minor,
                refunded_quantity=min(line.quantity, line.opening_quantity + paid[line.ref]),
                refundable_quantity=taken.free_quantity(line),
            )
            for line in order.lines.all()
        ],
        "returns": [
            outputs.Return(
                ref=each.ref,
                lines=_quantities(each.quantities),
                received_at=each.received_at,
                has_refund=each.ref in taken.return_refs,
            )
            for each in order.returns.all()
        ],
        "proposals": [show_linked(legs) for legs in refunds.values()],
        **_balance(list(order.payments.all())),
    }


def _balance(payments: Sequence[Payment]) -> dict[str, int]:
    return {
        "captured_minor": sum(each.ceiling_minor for each in payments),
        "refundable_minor": sum(each.refundable_minor for each in payments),
        "reserved_minor": sum(each.reserved_minor for each in payments),
        "refunded_minor": sum(each.paid_back_minor for each in payments),
        "disputed_minor": sum(each.disputed_minor for each in payments),
    }


def _quantities(by_line: dict[str, int]) -> list[LineQuantity]:
    return [LineQuantity(id=ref, quantity=quantity) for ref, quantity in by_line.items()]
