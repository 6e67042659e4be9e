"""The request that records a refund which has been paid already."""

from collections import Counter
from typing import Any

from ledger.core import shares
from ledger.core.money import plain_amount
from ledger.processors.shop_books import PaidRefund
from refunds.connectors.woocommerce.parts import has_units
from refunds.connectors.woocommerce.rows import MARKER_KEY
from refunds.connectors.woocommerce.values import fine, id_of, with_tax


def for_refund(order: Any, refund: PaidRefund) -> dict[str, Any]:
    """It has no reason, since the customer would see that."""
    sold = {id_of(each): each for each in (*order["line_items"], *order["fee_lines"], *order["shipping_lines"])}
    worths, quantities = Counter[str](), Counter[str]()
    for run in refund.units:
        worths[run.line] += run.amount_minor
        quantities[run.line] += run.quantity
    if carriage := {id_of(each): with_tax(each) for each in order["shipping_lines"] if with_tax(each) > 0}:
        worths.update(dict(zip(carriage, shares.spread(refund.shipping_minor, [*carriage.values()]), strict=True)))
    # A deduction comes off each item in proportion.
    amounts = shares.spread(min(refund.amount_minor, worths.total()), [*worths.values()])
    return {
        "amount": plain_amount(refund.amount_minor, refund.currency),
        # G10. Left out, it is true, and the shop pays the customer again.
        "api_refund": False,
        "api_restock": refund.restocks,
        "line_items": [
            _item(sold[line], quantities[line], amount_minor, refund.currency)
            for line, amount_minor in zip(worths, amounts, strict=True)
            if line in sold and (amount_minor or quantities[line])
        ],
        "meta_data": [{"key": MARKER_KEY, "value": str(refund.operation_id)}],
    }


def _item(sold: Any, quantity: int, amount_minor: int, currency: str) -> dict[str, Any]:
    """Each tax rate gets the share that it had of the price."""
    rates = {each["id"]: fine(each["total"]) for each in sold["taxes"] if fine(each["total"]) > 0}
    *taxes, net_minor = shares.spread(amount_minor, [*rates.values(), max(1, fine(sold["total"]))])
    return {
        "id": sold["id"],
        "quantity": quantity if has_units(sold) else 0,
        "refund_total": plain_amount(net_minor, currency),
        "refund_tax": [
            {"id": rate, "refund_total": plain_amount(tax_minor, currency)}
            for rate, tax_minor in zip(rates, taxes, strict=True)
        ],
    }
