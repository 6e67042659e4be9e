"""The roots of one GraphQL request."""

import re
import time
from contextlib import suppress
from datetime import datetime
from typing import Any

from graphql import GraphQLError, GraphQLResolveInfo, get_directive_values

from refunds.sandbox.server.books import NotFound
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.front import fingerprint
from refunds.sandbox.server.intake import Intake
from refunds.sandbox.server.messages import Outcome, RefundRequest, Verdict
from refunds.sandbox.server.outbox import Endpoint
from refunds.sandbox.server.processor import Processor
from refunds.sandbox.server.shopify import objects
from refunds.sandbox.server.shopify.objects import OrderView, number_in
from refunds.sandbox.server.shopify.orders import CREDIT_GATEWAY, Goods, Orders, Standing, Tender, order_id_in

SIXTY_DAYS = 60 * 24 * 3600
_TERM = re.compile(r"(name:|email:|customer_id:|updated_at:[<>]=)(?:'((?:[^'\\]|\\.)*)'|([0-9]+))")

# The words of the first two are in Shopify's guide. The others are made up, since its own are not documented.
_PROBLEMS: dict[Verdict, tuple[list[str] | None, str]] = {
    Verdict.KEY_IN_USE: (None, "This request is currently in progress, please try again."),
    Verdict.KEY_MISMATCH: (None, "The same idempotency key cannot be used with different operation parameters."),
    Verdict.SERVER_ERROR: (None, "The refund couldn't be processed."),
}
_REFUSED = (["transactions"], "The amount cannot be refunded from this transaction")


class Roots:
    """The caller holds the transaction. Methods are named as in the schema."""

    def __init__(self, processor: Processor, intake: Intake, orders: Orders, client_secret: str) -> None:
        self._processor, self._intake, self._orders, self._secret = processor, intake, orders, client_secret
        self._books, self._switches = processor.books, processor.switches.read()
        # The payments that were read or refunded and, of a refund, its key and what became of it.
        self.payments: list[str] = []
        self.key: str | None = None
        self.outcome: Outcome | None = None

    def currentAppInstallation(self, _info: Any) -> Json:
        return {"accessScopes": [{"handle": each} for each in self._switches.scopes]}

    def location(self, _info: Any) -> Json:
        self._need("read_locations")
        return objects.LOCATION

    def order(self, _info: Any, id: str) -> Json | None:
        standing = self._visible(number_in(id))
        self.payments += [standing.order.payment_of(each) for each in standing.order.tenders] if standing else []
        return self._view(standing).order() if standing else None

    def orders(self, _info: Any, first: int, after: str | None = None, query: str = "", **_order: Any) -> Json:
        terms = {name: re.sub(r"\\(.)", r"\1", quoted) or number for name, quoted, number in _TERM.findall(query)}
        since, until = (terms.get(f"updated_at:{sign}=") for sign in "><")
        updated, _, order_id = (after or f"{2**40}-0").partition("-")
        rows = self._orders.search(
            terms,
            since=datetime.fromisoformat(since).timestamp() if since else 0,
            until=min(datetime.fromisoformat(until).timestamp() if until else 2**40, 2**40),
            before=(int(updated), int(order_id)),
            most=first + 1,
        )
        listed = {f"{updated}-{order_id}": self._visible(order_id) for updated, order_id in rows[:first]}
        edges = [{"cursor": cursor, "node": self._view(each).order()} for cursor, each in listed.items() if each]
        return {
            "edges": edges,
            "pageInfo": {"hasNextPage": len(rows) > first and bool(edges), "endCursor": [None, *listed][-1]},
        }

    def refund(self, _info: Any, id: str) -> Json | None:
        return self._of_a_refund(id, OrderView.refund)

    def node(self, _info: Any, id: str) -> Json | None:
        return self._of_a_refund(id, OrderView.transaction)

    def dispute(self, _info: Any, id: str) -> Json:
        self._need("read_shopify_payments_disputes")
        dispute = self._books.dispute(str(number_in(id)))
        return {"amount": objects.money_in(dispute.amount, dispute.currency)}

    def webhookSubscriptions(self, _info: Any, first: int) -> Json:
        return {"nodes": [dict(each) for each in self._processor.store.rows_of("subscriptions", None)[:first]]}

    def webhookSubscriptionCreate(self, _info: Any, topic: str, webhookSubscription: Json) -> Json:
        try:
            self._processor.outbox.set_endpoint(Endpoint(webhookSubscription["uri"], self._secret))
        except ValueError as problem:
            return {"userErrors": [{"field": ["webhookSubscription", "uri"], "message": str(problem)}]}
        self._processor.store.insert("subscriptions", topic=topic, uri=webhookSubscription["uri"])
        return {"userErrors": []}

    def refundCreate(self, info: GraphQLResolveInfo, input: Json) -> Json:
        self._need("write_orders")
        directive = info.schema.get_directive("idempotent")
        keyed = directive and get_directive_values(directive, info.field_nodes[0], info.variable_values)
        if not keyed:
            raise GraphQLError("The @idempotent directive is required for this mutation.")
        self.key = keyed["key"]
        try:
            standing = self._orders.standing(number_in(input["orderId"]))
        except NotFound:
            return _problem(["orderId"], "Order does not exist")
        order = standing.order
        goods = objects.goods_in(input.get("refundLineItems"), input.get("shipping", {}).get("amount"), order.currency)
        note = input.get("note") or ""
        metadata = {**goods.as_metadata(), "note": note, "notify": str(input.get("notify"))}
        if not (input.get("transactions") or input.get("refundMethods")):
            return self._pay_nothing(standing, goods, metadata)
        if input.get("refundMethods"):
            ((credit,),) = (each.values() for each in input["refundMethods"])
            if input.get("transactions") or not order.customer_id:
                return _problem(["refundMethods"], "Store credit needs a customer, and no transaction")
            amount = objects.minor_units(credit["amount"]["amount"], order.currency)
            parent, metadata["gateway"] = self._tender_for_credit(standing, amount), CREDIT_GATEWAY
            if parent is None:
                return _problem(["refundMethods"], "That is more than is left on the order")
        else:
            (paying,) = input["transactions"]
            amount, named = (
                objects.minor_units(paying["amount"], order.currency),
                (number_in(paying["parentId"]), paying["gateway"]),
            )
            parent = next((each for each in order.tenders if (each.id, each.gateway) == named), None)
        if parent is None or input.get("currency", "USD") != order.currency:
            return _problem(["transactions"], "The parent transaction, its gateway or its currency is not the order's")
        self.payments.append(order.payment_of(parent))
        request = RefundRequest(
            payment=self.payments[0],
            amount=amount,
            currency_hint=order.currency.lower(),
            reason=input.get("discrepancyReason"),
            metadata=metadata,
            is_bound_by_its_payment=not input.get("refundMethods"),
            key=self.key,
            fingerprint=fingerprint("", input),
            reference=note.rpartition(" ")[2] or None,
        )
        if not self._processor.keys.recall(request) and (problem := self._objection(standing, input, request)):
            return _problem(["refundLineItems"], problem)
        self.outcome = self._intake.receive(request)
        answer = self.outcome.answer
        if answer is None or answer.refund is None:
            return _problem(*_PROBLEMS.get(answer.verdict, _REFUSED) if answer else _REFUSED)
        # Unlike other processors', its replay is made from the records as they are now.
        return {"refund": self._view(standing).refund(self._books.refund(answer.refund.token)), "userErrors": []}

    def _pay_nothing(self, standing: Standing, goods: Goods, metadata: dict[str, str]) -> Json:
        if problem := standing.objection(goods):
            return _problem(["refundLineItems"], problem)
        payment = standing.order.payment_of(standing.order.tenders[0])
        made = self._processor.refund_elsewhere(payment, 0, metadata, None, None)
        return {"refund": self._view(standing).refund(made), "userErrors": []}

    def _tender_for_credit(self, standing: Standing, amount: int) -> Tender | None:
        """The request names none, so this takes the first. None if the order as a whole has too little left."""
        others = [each for each in standing.refunds if each.idempotency_key != self.key and each.status != "failed"]
        left = sum(each.amount for each in standing.order.tenders) - sum(each.amount for each in others)
        return standing.order.tenders[0] if amount <= left else None

    def _objection(self, standing: Standing, asked: Json, request: RefundRequest) -> str:
        lines = asked.get("refundLineItems") or []
        goods = objects.goods_in(lines, asked.get("shipping", {}).get("amount"), standing.order.currency)
        if any(each.get("restockType") in ("CANCEL", "RETURN") and not each.get("locationId") for each in lines):
            return "Location must be given to restock"
        is_arbitrary = lines and request.amount != standing.worth(goods, objects.duties_in(asked.get("refundDuties")))
        if is_arbitrary and not (request.reason and self._switches.allows_discrepancies):
            return standing.objection(goods) or "Arbitrary refund not allowed"
        return standing.objection(goods)

    def _of_a_refund(self, id: str, show: Any) -> Json | None:
        with suppress(NotFound):
            refund = self._books.refund(str(number_in(id)))
            if standing := self._visible(order_id_in(refund.payment)):
                return dict(show(self._view(standing), refund))
        return None

    def _visible(self, order_id: int) -> Standing | None:
        """An older order looks absent, not forbidden."""
        self._need("read_orders", "write_orders")
        with suppress(NotFound):
            standing = self._orders.standing(order_id)
            if "read_all_orders" in self._switches.scopes or standing.order.created > time.time() - SIXTY_DAYS:
                return standing
        return None

    def _view(self, standing: Standing) -> OrderView:
        order = standing.order
        disputes = [each for tender in order.tenders for each in self._books.disputes(order.payment_of(tender))]
        return OrderView(standing, disputes)

    def _need(self, *any_of: str) -> None:
        if not set(any_of).intersection(self._switches.scopes):
            raise objects.denied(any_of[0])


def _problem(field: list[str] | None, message: str) -> Json:
    return {"refund": None, "userErrors": [{"field": field, "message": message}]}
