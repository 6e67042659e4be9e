"""PayPal's routes for tokens, captures, refunds, orders, disputes and its transaction search."""

import base64
import hashlib
import json
import re
import time
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from refunds.sandbox.server.books import NotFound, Payment, Refund
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.faults import ANY_PAYMENT
from refunds.sandbox.server.front import JsonFront, Received, Refused
from refunds.sandbox.server.messages import Answer, RefundRequest
from refunds.sandbox.server.paypal import events, lists, objects, params
from refunds.sandbox.server.paypal.errors import error, refusal, refused
from refunds.sandbox.server.wire import BadBody

TOKEN_SECONDS = 32400

Reader = Callable[[Request], tuple[str | None, Json]]  # Gives the payment that was asked about, and the reply.


class PayPalApi(JsonFront):
    """The sandbox's key is the secret of `CLIENT_ID`."""

    key_header = "paypal-request-id"

    def routes(self) -> list[Route]:
        return [
            Route("/v1/oauth2/token", self._issue_token, methods=["POST"]),
            Route("/v2/payments/captures/{payment}/refund", self._create_refund, methods=["POST"]),
            Route("/v2/payments/captures/{payment}", self._look_up(self._show_capture)),
            Route("/v2/payments/refunds/{id}", self._look_up(self._show_refund)),
            Route("/v2/checkout/orders/{id}", self._look_up(self._show_order)),
            Route("/v1/customer/disputes", self._look_up(self._list_disputes, feature="disputes")),
            Route("/v1/customer/disputes/{id}", self._look_up(self._show_dispute, feature="disputes")),
            Route("/v1/reporting/transactions", self._look_up(self._search, feature="search")),
            Route(events.CERTIFICATE_PATH, _certificate),
        ]

    async def _issue_token(self, request: Request) -> Response:
        try:
            form = dict(parse_qsl((await self._wire.read(request)).decode(errors="replace")))
        except BadBody as problem:
            return self._unreadable(str(problem), 413)
        credentials = base64.b64encode(f"{objects.CLIENT_ID}:{self._wire.api_key}".encode()).decode()
        if not self._wire.carries(request, "authorization", f"Basic {credentials}"):
            return JSONResponse({"error": "invalid_client", "error_description": "Client Authentication failed"}, 401)
        if form.get("grant_type") != "client_credentials":
            return JSONResponse({"error": "unsupported_grant_type"}, 400)
        return JSONResponse({"access_token": self._token(), "token_type": "Bearer", "expires_in": TOKEN_SECONDS})

    def _token(self) -> str:
        issued_for = f"{self._wire.api_key} {self._switches.read().token_serial}"
        return f"A21AA{hashlib.sha256(issued_for.encode()).hexdigest()}"

    def _authorize(self, request: Request, feature: str = "") -> None:
        if not self._wire.carries(request, "authorization", f"Bearer {self._token()}"):
            raise refused(401)
        if feature and feature not in self._switches.read().features:
            raise refused(403, "PERMISSION_DENIED")

    def _receive(self, request: Request, body: bytes, key: str | None) -> Received:
        payment, outcome, responses = super()._receive(request, body, key)
        if request.headers.get("prefer") != "return=representation":
            responses = [each and _minimal(each) for each in responses]
        return payment, outcome, responses

    def _refund_request(self, request: Request, body: bytes, key: str | None) -> RefundRequest:
        self._authorize(request, "refunds")
        return params.refund_request(self._payment(request.path_params["payment"]), self._json_object(body), key)

    def _response(self, request: RefundRequest, answer: Answer, *, renamed_fields: bool) -> Response:
        switches = self._switches.read()
        if answer.refund is None:
            return refusal(answer.verdict, switches)
        # A replay shows the refund as it now is.
        refund = self._books.refund(answer.refund.token) if answer.replayed else answer.refund
        names = objects.RENAMED_FIELDS if renamed_fields else {}
        shown = {names.get(name, name): value for name, value in objects.refund_resource(refund, switches).items()}
        return JSONResponse(shown, switches.replay_status if answer.replayed else 201)

    def _unreadable(self, problem: str, status: int) -> Response:
        return error(status, "INVALID_PARAMETER_SYNTAX")

    def _look_up(self, read: Reader, *, feature: str = "") -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            try:
                self._authorize(request, feature)
                payment, body = read(request)
            except Refused as problem:
                return problem.response
            except NotFound:
                return error(404, "INVALID_RESOURCE_ID")
            with self._store.transaction():
                is_down = self._arming.is_down(payment or ANY_PAYMENT, reading=True)
            return error(503) if is_down else JSONResponse(body)

        return endpoint

    def _show_capture(self, request: Request) -> tuple[str | None, Json]:
        reference = request.path_params["payment"]
        related = {"related_ids": {"order_id": objects.ORDER_PREFIX + reference}}
        return reference, self._capture(reference) | {"supplementary_data": related}

    def _show_refund(self, request: Request) -> tuple[str | None, Json]:
        refund = self._books.refund(request.path_params["id"])
        return refund.payment, objects.refund_resource(refund, self._switches.read())

    def _show_order(self, request: Request) -> tuple[str | None, Json]:
        switches, order_id = self._switches.read(), request.path_params["id"]
        if not (switches.shows_orders and order_id.startswith(objects.ORDER_PREFIX)):
            raise NotFound
        reference = order_id.removeprefix(objects.ORDER_PREFIX)
        refunds = [
            objects.refund_resource(each, switches)
            for each in self._visible_refunds(reference)
            if each.idempotency_key or switches.orders_list_others_refunds
        ]
        return reference, objects.order_resource(self._capture(reference), refunds)

    def _list_disputes(self, request: Request) -> tuple[str | None, Json]:
        query = request.query_params
        return query.get("disputed_transaction_id"), lists.disputes(self._books, query)

    def _show_dispute(self, request: Request) -> tuple[str | None, Json]:
        dispute = self._books.dispute(request.path_params["id"].removeprefix(objects.DISPUTE_PREFIX))
        return dispute.payment, objects.dispute_resource(dispute)

    def _search(self, request: Request) -> tuple[str | None, Json]:
        return None, lists.search(self._books, request.query_params, self._switches.read())

    def _payment(self, reference: str) -> Payment:
        payment = self._books.payment(reference)
        if payment.amount is None and not re.fullmatch("[A-Z0-9]{17}", reference):
            raise refused(404, "INVALID_RESOURCE_ID")
        return payment

    def _capture(self, reference: str) -> Json:
        standing = [each for each in self._visible_refunds(reference) if each.status not in ("failed", "canceled")]
        sale = self._books.sale(reference)
        created = sale.created if sale else min((each.created for each in standing), default=int(time.time()))
        return objects.capture_resource(self._payment(reference), sum(each.amount for each in standing), created)

    def _visible_refunds(self, reference: str) -> list[Refund]:
        """One that lags shows neither in its order nor in its capture's status."""
        return [each for each in self._books.refunds(reference) if each.listable]


def _minimal(response: Response) -> Response:
    if response.status_code >= 400:
        return response
    shown = {
        name: value for name, value in json.loads(bytes(response.body)).items() if name in ("id", "status", "links")
    }
    return JSONResponse(shown, response.status_code)


async def _certificate(request: Request) -> Response:
    return Response(events.certificate(), media_type="application/x-pem-file")
