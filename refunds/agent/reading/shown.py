"""From what list_orders shows to the records that the reader and its questions take."""

from collections.abc import Iterable, Mapping
from typing import Any

from .records import Line, Order, Refund, RefundState, Return, Units

Shown = Mapping[str, Any]


def to_order(shown: Shown) -> Order:
    return Order(
        number=shown["number"],
        status=shown["status"] or "delivered",  # With no status, nothing can be assumed to be cancellable.
        lines=tuple(_line(line, has_money_left=shown["refundable_minor"] > 0) for line in shown["lines"]),
        shipping_refundable=shown["shipping_refundable"],
        returns=tuple(Return(each["ref"], _units(each["lines"]), each["has_refund"]) for each in shown["returns"]),
        refunds=tuple(
            Refund(each["id"], _units(each["lines"]), _state(each), each["shipping"], each["return_ref"])
            for each in shown["proposals"]
        ),
    )


def _line(shown: Shown, *, has_money_left: bool) -> Line:
    return Line(
        id=shown["id"],
        name=shown["name"],
        quantity=shown["quantity"],
        # A refund made elsewhere takes the money and names no units.
        refundable_quantity=shown["refundable_quantity"] if has_money_left else 0,
        sku=shown["sku"],
        unit_price_minor=shown["total_minor"] // shown["quantity"],
    )


def _units(lines: Iterable[Shown]) -> tuple[Units, ...]:
    return tuple(Units(line["id"], line["quantity"]) for line in lines)


def _state(proposal: Shown) -> RefundState:
    if proposal["money_moved"] in ("yes", "partly"):
        return "paid"
    if proposal["status"] in ("awaiting_return", "awaiting_approval"):
        return "waiting"
    is_released = proposal["refund"] and proposal["refund"]["state"] in ("failed", "cancelled", "returned")
    return "in_flight" if proposal["status"] == "approved" and not is_released else "other"
