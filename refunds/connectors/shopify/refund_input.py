"""From approved terms to the input of `refundCreate`."""

from typing import Any

from ledger.core.money import plain_amount
from ledger.core.terms import Reason, Restock, ShopTerms, Terms
from ledger.processors.shop_books import NOTE_PREFIX
from refunds.connectors.shopify.money import Parent, gid

_RESTOCK_TYPES: dict[str, str] = {Restock.NONE: "NO_RESTOCK", Restock.CANCEL: "CANCEL", Restock.RETURN: "RETURN"}


def for_terms(terms: Terms, parent: Parent) -> dict[str, Any]:
    in_shop, order = terms.in_shop or ShopTerms(), gid("Order", parent.order)
    paying = {
        "orderId": order,
        "parentId": gid("OrderTransaction", parent.transaction),
        "gateway": parent.gateway,
        "kind": "REFUND",
        "amount": plain_amount(terms.amount_minor, terms.currency),
    }
    refund = {
        "orderId": order,
        "currency": terms.currency,
        # The key cannot be read back, so this is all that finds the refund again. Customers may see it.
        "note": f"{NOTE_PREFIX}{terms.operation_id}",
        "notify": in_shop.notifies,
        "allowOverRefunding": False,
        "transactions": [paying],
        **goods(in_shop, terms.currency),
    }
    if terms.destination.is_store_credit:
        credit = {"amount": {"amount": paying["amount"], "currencyCode": terms.currency}}
        refund |= {"transactions": [], "refundMethods": [{"storeCreditRefund": credit}]}
    if terms.amount_minor != in_shop.quoted_minor:
        refund["discrepancyReason"] = "DAMAGE" if terms.reason == Reason.DAMAGED else "OTHER"
    return refund


def goods(in_shop: ShopTerms, currency: str) -> dict[str, Any]:
    place = {"locationId": gid("Location", in_shop.location)} if in_shop.location else {}
    duties = dict.fromkeys(duty for line in in_shop.lines for duty in line.duty_ids)
    parts = {
        "refundLineItems": [
            {
                "lineItemId": gid("LineItem", line.id),
                "quantity": line.quantity,
                "restockType": _RESTOCK_TYPES[line.restock],
                **(place if line.restock != Restock.NONE else {}),
            }
            for line in in_shop.lines
        ],
        "refundDuties": [{"dutyId": gid("Duty", each), "refundType": "PROPORTIONAL"} for each in duties],
        "shipping": in_shop.shipping_minor and {"amount": plain_amount(in_shop.shipping_minor, currency)},
    }
    return {name: part for name, part in parts.items() if part}
