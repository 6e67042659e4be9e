"""The books as the Admin API's objects. A field that takes arguments is a function of them."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from graphql import GraphQLError

from refunds.sandbox.server.books import Dispute, Refund
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.sheets import major_units
from refunds.sandbox.server.shopify.orders import CREDIT_GATEWAY, Goods, Line, Standing, Tender, is_credit
from refunds.sandbox.server.stages import Stage

LOCATION = {"id": "gid://shopify/Location/1"}
SHOP_CURRENCY = "USD"

STATUSES = {
    "succeeded": "SUCCESS",
    "pending": "PENDING",
    "requires_action": "AWAITING_RESPONSE",
    "failed": "FAILURE",
    "canceled": "ERROR",
}
STAGES = {
    Stage.INQUIRY: "NEEDS_RESPONSE",
    Stage.OPEN: "NEEDS_RESPONSE",
    Stage.WON: "WON",
    Stage.LOST: "LOST",
    Stage.RESOLVED: "PREVENTED",
}


def gid(kind: str, number: object) -> str:
    return f"gid://shopify/{kind}/{number}"


def number_in(text: str) -> int:
    digits = text.rpartition("/")[2]
    return int(digits) if digits.isdecimal() and len(digits) < 18 else 0


def minor_units(text: object, currency: str) -> int:
    amount = Decimal(str(text)) / Decimal(major_units(1, currency))
    if amount % 1 or amount < 0:
        raise GraphQLError(f"invalid money '{text}'")
    return int(amount)


def denied(scope: str) -> GraphQLError:
    return GraphQLError("Access denied.", extensions={"code": "ACCESS_DENIED", "requiredAccess": scope})


def connection(nodes: Sequence[Any]) -> Callable[..., Json]:
    def page(_info: Any, first: int, after: str | None = None) -> Json:
        start = int(after or 0)
        more = {"hasNextPage": start + first < len(nodes), "endCursor": str(start + first)}
        return {"nodes": nodes[start : start + first], "pageInfo": more}

    return page


def money_in(amount: int, currency: str) -> Json:
    return {"amount": major_units(amount, currency), "currencyCode": currency.upper()}


def goods_in(lines: list[Json] | None, shipping: object, currency: str) -> Goods:
    asked = [
        (number_in(each["lineItemId"]), each["quantity"], each.get("restockType") or "NO_RESTOCK")
        for each in lines or ()
    ]
    return Goods(asked, minor_units(shipping or 0, currency))


def duties_in(duties: list[Json] | None) -> set[int]:
    """Here a duty has its line's id."""
    return {number_in(each["dutyId"]) for each in duties or ()}


class OrderView:
    def __init__(self, standing: Standing, disputes: list[Dispute]) -> None:
        self._standing, self._order, self._disputes = standing, standing.order, disputes
        self._lines = {each.id: self._line(each) for each in self._order.lines}

    def order(self) -> Json:
        order, standing = self._order, self._standing
        placed, listed = _stamp(order.created), [each for each in standing.refunds if each.listable]
        shipping = {"discountedPriceSet": self._money(order.shipping), "taxLines": self._taxes(order.shipping_tax)}
        sent: Json = {"status": "SUCCESS", "createdAt": placed, "location": LOCATION}
        sent["trackingInfo"] = [dict(each) for each in order.tracking]
        is_any_sent = any(each.unshipped < each.quantity for each in order.lines)
        return {
            "id": gid("Order", order.id),
            "name": order.name,
            "test": order.test,
            "email": order.email if standing.switches.shows_customers else denied("protected customer data"),
            "customer": order.customer_id
            and {"id": gid("Customer", order.customer_id), "displayName": order.customer_name},
            **{"createdAt": placed, "processedAt": placed, "updatedAt": _stamp(standing.updated)},
            "customerLocale": order.locale,
            "risk": {"recommendation": order.risk},
            "presentmentCurrencyCode": order.currency,
            "taxesIncluded": order.taxes_included,
            "dutiesIncluded": False,
            "totalReceivedSet": self._money(sum(each.amount for each in order.tenders)),
            "totalRefundedSet": self._money(sum(each.amount for each in listed if each.status == "succeeded")),
            "totalRefundedShippingSet": self._money(sum(each.shipping for each in standing.goods)),
            "lineItems": connection(list(self._lines.values())),
            "shippingLines": connection([shipping] if order.shipping else []),
            "transactions": [
                *map(self._sale, order.tenders),
                *(self.transaction(each) for each in listed if each.amount),
            ],
            "refunds": list(map(self.refund, listed)),
            "fulfillments": [sent | {"deliveredAt": placed if order.is_delivered else None}] if is_any_sent else [],
            "returns": connection([self._return(each) for each in order.lines if each.is_in_a_return]),
            "disputes": list(map(_summary, self._disputes)),
            "suggestedRefund": self._suggest,
        }

    def refund(self, refund: Refund) -> Json:
        lines = [{"lineItem": self._lines[line], "quantity": quantity} for line, quantity, _ in Goods.of(refund).lines]
        return {
            "id": gid("Refund", refund.token),
            "note": refund.metadata.get("note"),
            "refundLineItems": connection(lines),
            "transactions": connection([self.transaction(refund)] if refund.amount else []),
        }

    def transaction(self, refund: Refund) -> Json:
        parent = self._sale(
            next(each for each in self._order.tenders if self._order.payment_of(each) == refund.payment)
        )
        credit = {"gateway": CREDIT_GATEWAY, "accountNumber": ""} if is_credit(refund) else {}
        return (
            parent
            | credit
            | {
                "id": gid("OrderTransaction", refund.token),
                "kind": "REFUND",
                "status": STATUSES[refund.status],
                "errorCode": "CARD_DECLINED" if refund.status == "failed" else None,
                "createdAt": _stamp(refund.created),
                "amountSet": self._money(refund.amount),
                "parentTransaction": None if credit and not self._standing.switches.credit_has_a_parent else parent,
            }
        )

    def _sale(self, tender: Tender) -> Json:
        return {
            "__typename": "OrderTransaction",
            "id": gid("OrderTransaction", tender.id),
            "kind": "SALE",
            "status": "SUCCESS",
            "gateway": tender.gateway,
            "formattedGateway": tender.gateway.replace("_", " ").capitalize(),
            "accountNumber": "•••• •••• •••• 4242" if tender.gateway == "shopify_payments" else "",
            "manualPaymentGateway": tender.is_manual,
            "paymentId": tender.payment_id,
            "test": self._order.test,
            "createdAt": _stamp(self._order.created),
            "amountSet": self._money(tender.amount),
            "order": lambda _info: self.order(),
        }

    def _line(self, line: Line) -> Json:
        duty = {"id": gid("Duty", line.id), "price": self._money(line.duty), "taxLines": []}
        return {
            "id": gid("LineItem", line.id),
            **{"name": line.name, "sku": line.sku, "quantity": line.quantity, "isGiftCard": line.is_gift_card},
            "refundableQuantity": self._standing.refundable(line),
            "unfulfilledQuantity": self._standing.unshipped(line),
            "requiresShipping": not line.is_gift_card,
            "originalUnitPriceSet": self._money(line.price),
            "discountAllocations": [{"allocatedAmountSet": self._money(line.discount)}] if line.discount else [],
            "taxLines": self._taxes(line.tax),
            "duties": [duty] if line.duty else [],
        }

    def _return(self, line: Line) -> Json:
        item = {
            "__typename": "ReturnLineItem",
            "quantity": 1,
            "fulfillmentLineItem": {"lineItem": self._lines[line.id]},
        }
        return {"status": "OPEN", "returnLineItems": connection([item])}

    def _suggest(self, _info: Any, **asked: Any) -> Json:
        goods = goods_in(asked.get("refundLineItems"), asked.get("shippingAmount"), self._order.currency)
        if problem := self._standing.objection(goods):
            raise GraphQLError(problem)
        return {"amountSet": self._money(self._standing.worth(goods, duties_in(asked.get("refundDuties"))))}

    def _taxes(self, amount: int) -> list[Json]:
        return [{"priceSet": self._money(amount)}] if amount else []

    def _money(self, amount: int) -> Json:
        """The shop's own figure is never the customer's in another currency, so a client that reads it is caught."""
        at_home = amount if self._order.currency == SHOP_CURRENCY else amount * 11 // 10
        return {
            "presentmentMoney": money_in(amount, self._order.currency),
            "shopMoney": money_in(at_home, SHOP_CURRENCY),
        }


def _summary(dispute: Dispute) -> Json:
    begun_as = "INQUIRY" if dispute.status == Stage.INQUIRY else "CHARGEBACK"
    return {"id": gid("OrderDisputeSummary", dispute.token), "status": STAGES[dispute.status], "initiatedAs": begun_as}


def _stamp(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
