"""From an order's rows to the shapes in `outputs`."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Any

from django.db.models import Exists, OuterRef, Prefetch, QuerySet

from approvals.language.speaking import day, money, phrase, say, speaking_to
from approvals.models import WAITING, Proposal, Status
from ledger.books import claims
from ledger.books.counting.matching import Count, count_all
from ledger.books.counting.refunds import Refund
from ledger.core.states import RELEASED, State
from ledger.models import Order, Payment
from ledger.orders import storing
from refunds.agent.presenters import outputs
from refunds.agent.presenters.presenting import show_linked, show_quantities

ITEMS_IN_BRIEF = 3
NAME_IN_BRIEF = 40


def show_order(order: Order) -> outputs.Order:
    order = _with_refunds(Order.objects.select_related("customer")).get(pk=order.pk)
    customer = order.customer
    return outputs.Order(
        **_order_fields(order, _counts_of([order])),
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


def show_summaries(found: QuerySet[Order], *, lists_refunds_once: bool = False) -> list[outputs.OrderSummary]:
    """With `lists_refunds_once`, a refund that is among an order's `proposals` is left out of its `refunds`."""
    orders = list(_with_refunds(found))
    counts = _counts_of(orders)
    return [
        outputs.OrderSummary(
            **_order_fields(order, counts, lists_refunds_once=lists_refunds_once),
            payments=[_payment(each) for each in order.payments.all()],
        )
        for order in orders
    ]


def show_briefs(found: QuerySet[Order]) -> list[outputs.OrderBrief]:
    standing = Proposal.objects.filter(order=OuterRef("pk"), status__in=[*WAITING, Status.APPROVED])
    orders = found.annotate(has_live_refund=Exists(standing.exclude(operation__state__in=RELEASED)))
    return [
        _brief(order, has_live_refund=order.has_live_refund)
        for order in orders.select_related("shop").prefetch_related("lines", "payments")
    ]


def _with_refunds(found: QuerySet[Order]) -> QuerySet[Order]:
    standing = Proposal.objects.exclude(status=Status.SUPERSEDED).order_by("requested_at", "leg")
    proposals = Prefetch("proposals", standing.select_related("payment", "operation__shop", "operation__account"))
    return found.select_related("shop", "customer").prefetch_related(*storing.with_details(), proposals)


def _order_fields(order: Order, counts: dict[int, Count], *, lists_refunds_once: bool = False) -> dict[str, Any]:
    refunds: dict[object, list[Proposal]] = {}
    for proposal in order.proposals.all():
        refunds.setdefault(proposal.group, []).append(proposal)
    taken = claims.taken_on(order) if refunds else claims.Taken()
    paid = Counter[str]()
    for legs in refunds.values():
        if any(leg.operation_or_none and leg.operation_or_none.state == State.SUCCEEDED for leg in legs):
            paid.update(legs[0].goods.quantities())
    listed = {each.operation_id for each in order.proposals.all() if lists_refunds_once}
    return {
        "number": order.number,
        "currency": order.currency,
        "status": order.status or None,
        "placed_at": order.placed_at,
        "shipped_at": order.shipped_at,
        "delivered_at": order.delivered_at,
        "tracking": [outputs.Parcel(**each) for each in order.parcels],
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
                lines=show_quantities(each.quantities),
                received_at=each.received_at,
                has_refund=each.ref in taken.return_refs,
            )
            for each in order.returns.all()
        ],
        "refunds": _paid_refunds(order, counts[order.id], but=listed) if order.id in counts else [],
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


def _payment(payment: Payment) -> outputs.PaymentSummary:
    return outputs.PaymentSummary(
        label=payment.label or None, captured_minor=payment.ceiling_minor, refundable_minor=payment.refundable_minor
    )


def _brief(order: Order, *, has_live_refund: bool) -> outputs.OrderBrief:
    lines, balance = list(order.lines.all()), _balance(list(order.payments.all()))
    items = [f"{line.quantity} × {line.name[:NAME_IN_BRIEF]}" for line in lines[:ITEMS_IN_BRIEF]]
    return outputs.OrderBrief(
        number=order.number,
        placed_on=_in_the_shop(order.placed_at, order),
        status=order.status or None,
        currency=order.currency,
        refundable_minor=balance["refundable_minor"],
        has_refunds=bool(balance["refunded_minor"]) or has_live_refund,
        items=items + ([f"{len(lines) - len(items)} more"] if len(lines) > len(items) else []),
    )


def _counts_of(orders: Sequence[Order]) -> dict[int, Count]:
    refunded = [order for order in orders if any(each.paid_back_minor for each in order.payments.all())]
    return count_all(refunded) if refunded else {}


def _paid_refunds(order: Order, counted: Count, *, but: Collection[object]) -> list[outputs.PaidRefund]:
    """One of ours that is not confirmed yet is among the proposals, which say how it stands."""
    paid = [
        each
        for each in counted.standing
        if not each.operation or (each.operation.state == State.SUCCEEDED and each.operation.id not in but)
    ]
    with speaking_to(order.customer, order.shop):
        return [_paid_refund(order, each) for each in paid if each.is_confirmed]


def _paid_refund(order: Order, refund: Refund) -> outputs.PaidRefund:
    # Of a refund in a shop's running total, only the day on which the desk learnt of it is known.
    sentence = phrase("Our records of {date} show a refund of {amount} for order {order}.")
    recorded_on, amount = _in_the_shop(refund.made_at, order), money(refund.amount_minor, refund.currency)
    return outputs.PaidRefund(
        amount_minor=refund.amount_minor,
        currency=refund.currency,
        made_by="desk" if refund.operation else "elsewhere",
        recorded_on=recorded_on,
        customer_message=say(sentence, date=day(recorded_on), amount=amount, order=order.number),
    )


def _in_the_shop(moment: datetime, order: Order) -> date:
    return moment.astimezone(order.shop.zone).date()
