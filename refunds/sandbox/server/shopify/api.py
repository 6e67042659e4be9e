"""The Admin API's two addresses, and the store's admin, where orders are made and a colleague can refund."""

import hashlib
import json
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from graphql import GraphQLError, execute_sync
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.front import Front, Received
from refunds.sandbox.server.intake import Intake
from refunds.sandbox.server.messages import Outcome, Verdict
from refunds.sandbox.server.outbox import EventKind, Happening
from refunds.sandbox.server.processor import Processor
from refunds.sandbox.server.shopify import costs, events
from refunds.sandbox.server.shopify.events import CLIENT_ID
from refunds.sandbox.server.shopify.orders import CREDIT_GATEWAY, Goods, Order, Orders, order_id_in
from refunds.sandbox.server.shopify.resolving import Roots
from refunds.sandbox.server.shopify.schema import SCHEMA
from refunds.sandbox.server.wire import BadBody, Wire

VERSION = "2026-10"
_THROTTLED = {"message": "Throttled", "extensions": {"code": "THROTTLED"}}
_STATUSES = {Verdict.UNAVAILABLE: 503, Verdict.UNAUTHORIZED: 401}


class ShopifyApi(Front):
    """The sandbox's key is both an older access token and the client secret of `CLIENT_ID`."""

    def __init__(self, processor: Processor, intake: Intake, wire: Wire) -> None:
        super().__init__(processor, intake, wire)
        self._processor, self._orders, self._bucket = processor, Orders(processor), costs.Bucket()
        self._issued = f"shpua_{hashlib.sha256(wire.api_key.encode()).hexdigest()}"

    def routes(self) -> list[Route]:
        return [
            Route("/admin/oauth/access_token", self._issue_token, methods=["POST"]),
            Route("/admin/api/{version}/graphql.json", self._graphql, methods=["POST"]),
        ]

    def commands(self) -> dict[str, Callable[..., Any]]:
        return {
            each.__name__: each for each in (self.add_payment, self.put_order, self.refund_in_admin, self.throttled)
        }

    def add_payment(
        self, reference: str, amount: int, currency: str, captured: int | None = None, enforce_balance: bool = False
    ) -> None:
        order = Order.for_a_payment(reference, amount if captured is None else captured, currency)
        self._orders.put(order, enforce_balance=enforce_balance)

    def put_order(self, order: Order, enforce_balance: bool = True, is_announced: bool = True) -> None:
        self._orders.put(order, enforce_balance=enforce_balance)
        payment = f"{order.id}-0-none"
        if is_announced:
            changed = Happening(EventKind.PAYMENT_REFUNDED, events.ORDER_CHANGED, {}, {"reference": payment})
            self._processor.outbox.publish(payment, payment, [changed])

    def refund_in_admin(
        self,
        reference: str,
        amount: int,
        lines: dict[int, int],
        shipping: int = 0,
        note: str = "",
        as_credit: bool = False,
    ) -> str:
        standing = self._orders.standing(order_id_in(reference))
        goods = Goods([(line, quantity, "NO_RESTOCK") for line, quantity in lines.items()], shipping)
        payments = map(standing.order.payment_of, standing.order.tenders) if as_credit else [reference]
        left = sum((self._books.payment(each).captured or 0) - self._books.refunded(each) for each in payments)
        if problem := standing.objection(goods) or ("That is more than is left." if amount > left else ""):
            raise ValueError(problem)
        metadata = {**goods.as_metadata(), "note": note, **({"gateway": CREDIT_GATEWAY} if as_credit else {})}
        return self._processor.refund_elsewhere(reference, amount, metadata, None, None).token

    def throttled(self) -> int:
        return self._bucket.times_throttled

    async def _issue_token(self, request: Request) -> Response:
        form = dict(parse_qsl((await self._wire.read(request)).decode(errors="replace")))
        wanted = {"grant_type": "client_credentials", "client_id": CLIENT_ID, "client_secret": self._wire.api_key}
        if form != wanted:
            return JSONResponse(
                {"error": "invalid_client" if form.get("client_id") == CLIENT_ID else "app_not_installed"}, 400
            )
        scopes = ",".join(self._switches.read().scopes)
        return JSONResponse({"access_token": self._issued, "scope": scopes, "expires_in": 86399})

    async def _graphql(self, request: Request) -> Response:
        try:
            body = await self._wire.read(request)
        except BadBody as error:
            return self._unreadable(str(error), 413)
        with self._store.transaction():
            _payment, outcome, (response,) = self._receive(request, body, None)
        return await self._wire.reply(request, outcome, response)

    def _receive(self, request: Request, body: bytes, key: str | None) -> Received:
        roots = Roots(self._processor, self._intake, self._orders, self._wire.api_key)
        response = self._answer(request, body, roots)
        payment, outcome = next(iter(roots.payments), None), roots.outcome or Outcome(None)
        if roots.key:
            for _copy in outcome.answers:
                self._intake.log(payment, roots.key, body, response.status_code if response else None)
        return payment, outcome, [response]

    def _unreadable(self, problem: str, status: int) -> Response:
        return JSONResponse({"errors": problem}, status)

    def _answer(self, request: Request, body: bytes, roots: Roots) -> Response | None:
        switches = self._switches.read()
        if not any(
            self._wire.carries(request, "x-shopify-access-token", each) for each in (self._issued, self._wire.api_key)
        ):
            return self._unreadable("Invalid API key or access token", 401)
        if switches.is_frozen:
            return self._unreadable("Unavailable Shop", 402)
        try:
            asked = json.loads(body)
            query = costs.prepared(asked["query"])
        except GraphQLError as error:
            return self._reply({"errors": [error.formatted]})
        except (ValueError, LookupError, TypeError, RecursionError):
            return self._unreadable("The body must be JSON with a query.", 400)
        if query.requested > costs.MOST_FOR_ONE_QUERY:
            return self._reply({"errors": [{"message": "Too costly", "extensions": {"code": "MAX_COST_EXCEEDED"}}]})
        if not self._bucket.admits(query.requested, switches.restore_rate):
            return self._reply({"errors": [_THROTTLED]})
        result = dict(execute_sync(SCHEMA, query.document, roots, variable_values=asked.get("variables")).formatted)
        self._bucket.spend(min(query.requested, costs.spent_on(result["data"])))
        if roots.outcome:
            return self._after_a_refund(roots.outcome, result)
        is_down = any(self._arming.is_down(each, reading=True) for each in roots.payments if not roots.key)
        return self._unreadable("Service Unavailable", 503) if is_down else self._reply(result)

    def _after_a_refund(self, outcome: Outcome, result: Json) -> Response | None:
        answer = outcome.answer
        if answer is None:
            return None
        if answer.verdict is Verdict.RATE_LIMITED:
            return self._reply({"errors": [_THROTTLED]})
        if answer.verdict in _STATUSES or (answer.verdict is Verdict.SERVER_ERROR and not answer.replayed):
            return self._unreadable(answer.verdict, _STATUSES.get(answer.verdict, 500))
        return self._reply({"data": {"createRefund": result["data"]}} if outcome.renamed_fields else result)

    def _reply(self, result: Json) -> Response:
        cost = {"throttleStatus": self._bucket.status(self._switches.read().restore_rate)}
        return JSONResponse(result | {"extensions": {"cost": cost}}, headers={"X-Shopify-API-Version": VERSION})
