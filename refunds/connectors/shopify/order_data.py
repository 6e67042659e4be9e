"""From Shopify's order to the desk's. These raise `ValueError` or `LookupError` for a shape that they don't know."""

import re
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.utils.translation import gettext as _

from ledger.core.inputs import CustomerData, LineData, LineQuantity, OrderData, PaymentData, RefundData
from ledger.processors.contract import Status
from ledger.processors.parsing import text_at
from ledger.processors.shops import BY_HAND, THROUGH_THE_SHOP, LineFacts, OrderFacts, Parcel
from refunds.connectors.shopify.money import id_of, minor, mode_of, moment, refunds_in, scopes_in, tenders_of, whole
from refunds.connectors.shopify.setup import OLDER_ORDERS

# Without `read_all_orders` an order is hidden after 60 days. The rest is for confirming a refund on it.
PAYABLE_FOR = timedelta(days=57)
MOST_PARCELS = 20
_RISKS: dict[str, Any] = {"ACCEPT": "low", "INVESTIGATE": "medium", "CANCEL": "high"}


def data_of(order: Any) -> OrderData:
    shipping_minor, shipping_tax_minor = _shipping(order)
    sent = _shipments(order)
    is_all_sent = sent and not any(map(_unshipped, whole(order["lineItems"])))
    is_delivered = is_all_sent and all(each["deliveredAt"] for each in sent)
    progress: Any = ("delivered" if is_delivered else "shipped") if sent else "unshipped"
    return OrderData(
        customer=_customer(order),
        currency=order["presentmentCurrencyCode"],
        placed_at=moment(order["processedAt"]),
        shipped_at=max((moment(each["createdAt"]) for each in sent), default=None),
        delivered_at=max(moment(each["deliveredAt"]) for each in sent) if is_delivered else None,
        status="cancelled" if order["cancelledAt"] else progress,
        shipping_minor=shipping_minor,
        shipping_tax_minor=shipping_tax_minor,
        lines=[_line(order, each) for each in _lines(order)],
        payments=_payments(order),
    )


def facts_of(reply: Any, *, asked_at: datetime, url: str, notifies: bool) -> OrderFacts:
    order = reply["order"]
    returning = _lines_in_open_returns(order)
    lines = {
        id_of(each): LineFacts(
            id=id_of(each),
            refundable=each["refundableQuantity"],
            unshipped=_unshipped(each),
            is_gift_card=each["isGiftCard"],
            is_in_a_return=returning is None or id_of(each) in returning,
            duty_ids=tuple(map(id_of, each["duties"])),
        )
        for each in _lines(order)
    }
    places = [each["location"] for each in _shipments(order)] + [reply["location"]]
    shipping_minor, tax_minor = _shipping(order)
    sees_all = OLDER_ORDERS in scopes_in(reply)
    return OrderFacts(
        updated_at=moment(order["updatedAt"]),
        asked_at=asked_at,
        url=url,
        lines=lines,
        location=next((id_of(each) for each in places if each), ""),
        shipping_minor=shipping_minor if order["taxesIncluded"] else shipping_minor - tax_minor,
        has_shipping_refund=bool(minor(order["totalRefundedShippingSet"], order["presentmentCurrencyCode"])),
        payable_until=None if sees_all else min(map(moment, (order["createdAt"], order["processedAt"]))) + PAYABLE_FOR,
        notifies=notifies,
        can_hold_credit=bool(order["customer"]),
        parcels=[_parcel(each) for sent in _shipments(order) for each in sent["trackingInfo"]][:MOST_PARCELS],
        risk=_RISKS.get(text_at(order, "risk", "recommendation"), ""),
    )


def _customer(order: Any) -> CustomerData:
    """An address or a language that the desk could not use must not cost it the order."""
    known = order["customer"]
    customer = CustomerData(id=id_of(known), name=text_at(known, "displayName") or None) if known else CustomerData()
    for detail in ({"email": order["email"]}, {"locale": order["customerLocale"]}):
        with suppress(ValueError):
            customer = CustomerData(**dict(customer) | detail)
    return customer


def _parcel(tracking: Any) -> Parcel:
    carrier, number = (
        "".join(filter(str.isprintable, text_at(tracking, name)[:100])) for name in ("company", "number")
    )
    return Parcel(carrier=carrier, number=number, url=text_at(tracking, "url"))


def _lines(order: Any) -> list[Any]:
    return [each for each in whole(order["lineItems"]) if each["quantity"]]


def _line(order: Any, line: Any) -> LineData:
    """Its discounts and taxes cover the units that were refunded or removed too, so its worth never changes."""
    currency, duties = order["presentmentCurrencyCode"], line["duties"]
    total_minor = minor(line["originalUnitPriceSet"], currency) * line["quantity"]
    total_minor -= sum(minor(each["allocatedAmountSet"], currency) for each in line["discountAllocations"])
    tax_minor = sum(_tax(each, currency) for each in (line, *duties))
    if not order["taxesIncluded"]:
        total_minor += tax_minor
    if not order["dutiesIncluded"]:
        total_minor += sum(minor(each["price"], currency) for each in duties)
    return LineData(
        id=id_of(line),
        name=line["name"][:300] or "?",
        sku=(line["sku"] or "")[:100] or None,
        quantity=line["quantity"],
        total_minor=total_minor,
        tax_minor=min(tax_minor, total_minor),
        refunded_quantity=line["quantity"] - line["refundableQuantity"],
    )


def _shipping(order: Any) -> tuple[int, int]:
    """With its tax, and that tax."""
    currency, lines = order["presentmentCurrencyCode"], whole(order["shippingLines"])
    tax_minor = sum(_tax(each, currency) for each in lines)
    price_minor = sum(minor(each["discountedPriceSet"], currency) for each in lines)
    return price_minor + (0 if order["taxesIncluded"] else tax_minor), tax_minor


def _tax(taxed: Any, currency: str) -> int:
    return sum(minor(each["priceSet"], currency) for each in taxed["taxLines"])


def _payments(order: Any) -> list[PaymentData]:
    currency, tenders = order["presentmentCurrencyCode"], tenders_of(order)
    listed: dict[str, list[RefundData]] = {reference: [] for reference in tenders}
    by_hand = {reference: 0 for reference, each in tenders.items() if each["manualPaymentGateway"]}
    for refund in order["refunds"]:
        lines = _refunded_lines(refund)
        for each in refunds_in(refund, tenders, currency, mode_of(order)):
            payment = each.payment_references[0]
            if payment in by_hand:
                # A hand-off has no id in common with its record in the admin, and a total is read for both.
                by_hand[payment] += 0 if each.status == Status.FAILED else each.amount_minor
                continue
            about: dict[str, Any] = {"id": each.reference, "reference": each.reference, "made_at": each.made_at}
            listed[payment].append(RefundData(amount_minor=each.amount_minor, lines=lines, **about))
            lines = []  # They were refunded once, however many tenders paid for them.
    change = [each for each in order["transactions"] if (each["kind"], each["status"]) == ("CHANGE", "SUCCESS")]
    change_minor = sum(minor(each["amountSet"], currency) for each in change)
    payments = []
    for reference, tender in tenders.items():
        paid: dict[str, Any] = {"account": THROUGH_THE_SHOP, "refunds": listed[reference]}
        captured_minor = minor(tender["amountSet"], currency)
        if reference in by_hand:
            given_back = min(change_minor, captured_minor)
            captured_minor, change_minor = captured_minor - given_back, change_minor - given_back
            paid = {"account": BY_HAND, "refunded_minor": min(by_hand[reference], captured_minor)}
        payments.append(PaymentData(reference=reference, captured_minor=captured_minor, label=_label(tender), **paid))
    return payments


def _label(tender: Any) -> str | None:
    """Customers see it, and they know their card, not the shop's gateway."""
    if ending := re.search(r"[0-9]{4}$", text_at(tender, "accountNumber")):
        return _("Card ending {digits}").format(digits=ending[0])
    return text_at(tender, "formattedGateway")[:100] or None


def _refunded_lines(refund: Any) -> list[LineQuantity]:
    quantities: Counter[str] = Counter()
    for each in whole(refund["refundLineItems"]):
        quantities[id_of(each["lineItem"])] += each["quantity"]
    return [LineQuantity(id=line, quantity=quantity) for line, quantity in (+quantities).items()]


def _shipments(order: Any) -> list[Any]:
    return [each for each in order["fulfillments"] if each["status"] == "SUCCESS"]


def _unshipped(line: Any) -> int:
    return int(min(line["unfulfilledQuantity"], line["refundableQuantity"])) if line["requiresShipping"] else 0


def _lines_in_open_returns(order: Any) -> set[str] | None:
    """None if an open return has too many to have been read, and any line may be in one."""
    returns = [each for each in whole(order["returns"]) if each["status"] in ("REQUESTED", "OPEN")]
    lists = [each["returnLineItems"] for each in returns]
    lines = [line for each in lists for line in each["nodes"]]
    if any(each["pageInfo"]["hasNextPage"] for each in lists) or not all(lines):
        return None
    return {id_of(each["fulfillmentLineItem"]["lineItem"]) for each in lines}
