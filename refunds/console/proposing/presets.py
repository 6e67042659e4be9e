"""What the refund form holds when it opens: the proposal being edited, or what a link on the order's page asked for."""

from typing import Any

from django.http import QueryDict

from approvals.models import Proposal
from ledger.books.claims import Taken
from ledger.core.terms import Reason
from ledger.models import Order
from refunds.console.proposing.refund_form import AMOUNT, ITEMS, quantity_name


def as_proposed(order: Order, legs: list[Proposal]) -> dict[str, Any]:
    first = legs[0]
    quantities = first.goods.quantities() if first.is_computed else {}
    return {
        "basis": AMOUNT if first.is_named_amount else ITEMS,
        **{quantity_name(line): quantities.get(line.ref) for line in order.lines.all()},
        "shipping": bool(first.goods.shipping_minor),
        "restock": any(leg.in_shop.restocks for leg in legs if leg.in_shop),
        "store_credit": bool(first.is_store_credit),
        "deduction": first.deduction_minor or None,
        "deduction_reason": first.deduction_note.text if first.deduction_note else "",
        "amount": first.total_minor if first.is_named_amount else None,
        "adjusted_line": first.goods.adjusted_line,
        "reason": first.reason,
        "return_ref": first.goods.return_ref,
        "payment": first.payment_id if len(legs) == 1 else None,
    }


def as_asked(order: Order, taken: Taken, query: QueryDict) -> dict[str, Any]:
    lines = order.lines.all()
    if parcel := next((each for each in order.returns.all() if each.ref == query.get("return")), None):
        quantities = {quantity_name(line): parcel.quantities.get(line.ref) for line in lines}
        return {"basis": ITEMS, **quantities, "return_ref": parcel.ref, "reason": Reason.RETURNED}
    if payment := next((each for each in order.payments.all() if str(each.id) == query.get("payment")), None):
        return {"basis": AMOUNT, "amount": payment.refundable_minor or None, "payment": payment.id}
    if "everything" in query:
        quantities = {quantity_name(line): taken.free_quantity(line) or None for line in lines}
        return {"basis": ITEMS, **quantities, "shipping": bool(order.shipping_minor) and not taken.shipping}
    return {"basis": ITEMS if lines or order.shipping_minor else AMOUNT}
