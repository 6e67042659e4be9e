"""From WooCommerce's order to the desk's. These raise `ValueError` or `LookupError` for any other shape."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from ledger.core.doubts import Doubt
from ledger.core.inputs import CustomerData, LineQuantity, OrderData, PaymentData, RefundData
from ledger.processors.parsing import text_at, uuid_in
from ledger.processors.shop_books import BookedRefund, Books
from ledger.processors.shops import BY_HAND, LineFacts, OrderFacts, ShopOrder
from refunds.connectors.woocommerce import gateways
from refunds.connectors.woocommerce.parts import parts_of
from refunds.connectors.woocommerce.rows import has_shipping, references_of, units_in
from refunds.connectors.woocommerce.values import id_of, minor, moment

# WooCommerce knows nothing of delivery, and a plugin may add statuses of its own.
_STATUSES = {"completed": "shipped", "cancelled": "cancelled", "failed": "cancelled"}
_STATUSES |= dict.fromkeys(("pending", "on-hold", "processing"), "unshipped")
# Times are in whole seconds, so an order that has only just changed may change again under the same one.
_SETTLES_IN = timedelta(seconds=5)


def shop_order(
    order: Any, rows: list[Any], notes: list[Any], *, asked_at: datetime, site: str, options: Mapping[str, str]
) -> ShopOrder:
    parts, references, currency = parts_of(order), references_of(order, rows, notes), order["currency"]
    refunds, taken, doubt = [], Counter[str](), parts.doubt
    for row in rows:
        units, is_partial = units_in(row, order, parts.lines)
        taken += units
        doubt = doubt or (Doubt.PART_REFUNDED if is_partial and not _is_ours(references, row) else None)
        if amount_minor := minor(row["amount"], currency):
            about: dict[str, Any] = {
                "reference": references.get(id_of(row)),
                "made_at": moment(row["date_created_gmt"]),
            }
            lines = [LineQuantity(id=line, quantity=quantity) for line, quantity in units.items()]
            refunds.append(RefundData(id=id_of(row), amount_minor=amount_minor, lines=lines, **about))
    gateway = gateways.gateway_of(order, options)
    payment = PaymentData(
        account=BY_HAND,
        reference=next(iter(gateway.references), f"order-{id_of(order)}"),
        captured_minor=minor(order["total"], currency),
        label=text_at(order, "payment_method_title")[:100] or None,
        refunds=refunds,
    )
    lines_now = [
        each.model_copy(update={"refunded_quantity": min(taken[each.id], each.quantity)}) for each in parts.lines
    ]
    data = OrderData.model_validate(
        {
            "customer": _customer(order),
            "currency": currency,
            "placed_at": moment(order["date_created_gmt"]),
            "shipped_at": moment(order["date_completed_gmt"]) if order["date_completed_gmt"] else None,
            "status": _STATUSES.get(order["status"]),
            "shipping_minor": parts.shipping_minor,
            "shipping_tax_minor": parts.shipping_tax_minor,
            "doubt": doubt,
            "lines": lines_now,
            "payments": [payment] if is_paid(order) and payment.captured_minor else [],
        }
    )
    booked = [
        BookedRefund(id=each.id, amount_minor=each.amount_minor, reference=each.reference or "") for each in refunds
    ]
    facts = OrderFacts(
        updated_at=min(moment(order["date_modified_gmt"]), asked_at - _SETTLES_IN),
        asked_at=asked_at,
        url=f"{site}/wp-admin/post.php?post={id_of(order)}&action=edit",
        # The ledger knows which units are free. The shop's count is only as good as what staff typed.
        lines={each.id: LineFacts(id=each.id, refundable=each.quantity) for each in parts.lines},
        shipping_minor=parts.shipping_minor,
        has_shipping_refund=any(map(has_shipping, rows)),
        books=Books(keeper=gateway.keeper, rows=booked),
    )
    return ShopOrder(id_of(order), number_of(order), data, facts, [], [], {}, gateway)


def number_of(order: Any) -> str:
    return text_at(order, "number").strip()[:100] or id_of(order)


def is_paid(order: Any) -> bool:
    """Cash on delivery is "processing" before anyone has paid. An order keeps its date when its payment bounces."""
    status = order["status"]
    is_under_way = status == "processing" and order["payment_method"] != "cod"
    return status != "failed" and bool(order["date_paid_gmt"] or status in ("completed", "refunded") or is_under_way)


def _is_ours(references: dict[str, str], row: Any) -> bool:
    return uuid_in(references.get(id_of(row), "")) is not None


def _customer(order: Any) -> CustomerData:
    """An address that the desk could not write to must not cost it the order."""
    name = " ".join(text_at(order, "billing", part) for part in ("first_name", "last_name")).strip()[:200]
    named = CustomerData(id=str(order["customer_id"]) if order["customer_id"] else None, name=name or None)
    try:
        return CustomerData(id=named.id, name=named.name, email=text_at(order, "billing", "email") or None)
    except ValueError:
        return named
