"""Stripe's routes."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from refunds.sandbox.server.books import NotFound, Page, Payment, new_token
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.faults import ANY_PAYMENT
from refunds.sandbox.server.front import Front, Received
from refunds.sandbox.server.intake import Intake
from refunds.sandbox.server.messages import Answer, Outcome, Verdict
from refunds.sandbox.server.processor import Processor
from refunds.sandbox.server.stripe import objects
from refunds.sandbox.server.stripe.errors import REFUSALS, StripeError, no_such, not_permitted
from refunds.sandbox.server.stripe.limiter import Limiter
from refunds.sandbox.server.stripe.objects import DISPUTE_PREFIX, REFUND_PREFIX
from refunds.sandbox.server.stripe.params import RETRIEVE, Params
from refunds.sandbox.server.stripe.sales import StripeSales
from refunds.sandbox.server.traits import Trait
from refunds.sandbox.server.wire import Wire

Reader = Callable[[Request, Params], tuple[str | None, Json]]  # Gives the payment that was asked about, and the reply.

# How many of its refunds an expanded charge carries.
EXPANDED_REFUNDS = 10

# What closes each collection to a restricted key.
_CLOSED_BY = {
    "charges": Trait.CANNOT_READ_CHARGES,
    "payment_intents": Trait.CANNOT_READ_PAYMENT_INTENTS,
    "refunds": Trait.CANNOT_READ_REFUNDS,
    "disputes": Trait.CANNOT_READ_DISPUTES,
    "checkout": Trait.CANNOT_READ_SESSIONS,
}


class StripeApi(Front):
    key_header = "idempotency-key"

    def __init__(self, processor: Processor, intake: Intake, wire: Wire) -> None:
        super().__init__(processor, intake, wire)
        self._traits = processor.traits
        self._sales = StripeSales(processor.books, processor.traits)
        self._limiter = Limiter()

    def commands(self) -> dict[str, Callable[..., Any]]:
        return {"set_limits": self._limiter.set_limits, "traffic": self._limiter.traffic}

    def routes(self) -> list[Route]:
        return [
            Route("/v1/refunds", self._create_refund, methods=["POST"]),
            Route("/v1/refunds", self._look_up(self._list_refunds)),
            Route("/v1/refunds/{id}", self._look_up(self._retrieve_refund), methods=["GET", "POST"]),
            Route("/v1/disputes", self._look_up(self._list_disputes)),
            Route("/v1/payment_intents/{id:path}", self._look_up(partial(self._retrieve_payment, "payment_intent"))),
            Route("/v1/charges/{id:path}", self._look_up(partial(self._retrieve_payment, "charge"))),
            Route("/v1/charges", self._look_up(self._sales.list_charges)),
            Route("/v1/checkout/sessions", self._look_up(self._sales.list_sessions)),
            Route("/v1/checkout/sessions/{id}/line_items", self._look_up(self._sales.list_items)),
            Route("/v1/{rest:path}", self._look_up(_unknown_route), methods=["GET", "POST", "DELETE"]),
        ]

    async def _create_refund(self, request: Request) -> Response:
        response = self._limiter.refusal(request) or await super()._create_refund(request)
        response.headers["Request-Id"] = f"req_{new_token()}"
        return response

    def _unreadable(self, problem: str, status: int) -> Response:
        return StripeError(problem, status=status).response()

    def _receive(self, request: Request, body: bytes, key: str | None) -> Received:
        payment = None
        authorized = self._wire.is_authorized(request)
        unauthorized = REFUSALS[Verdict.UNAUTHORIZED]
        try:
            params = Params(body, self._books)
            payment = params.payment()  # Before the API key, only so that the log files a 401 under its payment.
            refund_request = params.refund_request(key)
            expanded = params.expands("balance_transaction")
        except StripeError as error:
            return payment, Outcome(None), [(error if authorized else unauthorized).response()]
        if not authorized:
            return payment, Outcome(None), [unauthorized.response()]
        if not self._is_permitted(request):
            return payment, Outcome(None), [not_permitted().response()]
        outcome = self._intake.receive(refund_request)
        responses = [_response(each, expanded, outcome.renamed_fields) if each else None for each in outcome.answers]
        if outcome.answer and outcome.answer.verdict is Verdict.AWAITS_APPROVAL and (held := responses[-1]):
            held.status_code = self._switches.read().approval_status
        return payment, outcome, responses

    def _is_permitted(self, request: Request) -> bool:
        needs = {_CLOSED_BY.get(request.url.path.split("/")[2])}
        if request.method == "POST":
            needs.add(Trait.CANNOT_WRITE_REFUNDS)
        if "balance_transaction" in request.url.query:
            needs.add(Trait.CANNOT_READ_BALANCE)
        if "refunds.data" in request.url.query:
            needs |= {Trait.CANNOT_READ_CHARGES, Trait.CANNOT_READ_REFUNDS}
        return needs.isdisjoint(self._traits.of())

    def _look_up(self, read: Reader) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            if refusal := self._limiter.refusal(request):
                return refusal
            if not self._wire.is_authorized(request):
                return REFUSALS[Verdict.UNAUTHORIZED].response()
            if not self._is_permitted(request):
                return not_permitted().response()
            try:
                payment, body = read(request, Params(request.scope["query_string"], self._books))
            except StripeError as error:
                return error.response()
            except NotFound:
                param = "ending_before" if "ending_before" in request.query_params else "starting_after"
                return no_such("object", request.query_params[param], param).response()
            with self._store.transaction():
                is_down = self._arming.is_down(payment or ANY_PAYMENT, reading=True)
            return REFUSALS[Verdict.UNAVAILABLE].response() if is_down else JSONResponse(body)

        return endpoint

    def _list_refunds(self, request: Request, params: Params) -> tuple[str | None, Json]:
        page = params.page(REFUND_PREFIX)
        expanded = params.expands("data.balance_transaction")
        refunds, has_more = self._books.list_refunds(page)
        data = [objects.refund_object(refund, expanded=expanded) for refund in refunds]
        return page.payment, objects.list_object(data, has_more, "/v1/refunds")

    def _retrieve_refund(self, request: Request, params: Params) -> tuple[str | None, Json]:
        params.allow_only(RETRIEVE)
        identifier = request.path_params["id"]
        try:
            refund = self._books.refund(identifier.removeprefix(REFUND_PREFIX))
        except NotFound:
            raise no_such("refund", identifier, "id", status=404) from None
        return refund.payment, objects.refund_object(refund, expanded=params.expands("balance_transaction"))

    def _retrieve_payment(self, kind: str, request: Request, params: Params) -> tuple[str | None, Json]:
        identifier = request.path_params["id"]
        payment = self._books.payment(Params(urlencode({kind: identifier}).encode(), self._books).payment() or "")
        path = "refunds.data.balance_transaction"
        body = self._payment_object(kind, payment)
        if params.expands(path if kind == "charge" else f"latest_charge.{path}"):
            charge = self._payment_object("charge", payment) | self._what_went_back(payment)
            body = charge if kind == "charge" else body | {"latest_charge": charge}
        return payment.reference, body

    def _payment_object(self, kind: str, payment: Payment) -> Json:
        """A payment that was never added is refunded in any currency and amount, so it shows neither."""
        if kind == "charge" and (sale := self._books.sale(payment.reference)):
            return self._sales.charge(sale)
        ids = objects.payment_ids(payment.reference)
        other = {"payment_intent": ids["payment_intent"]} if kind == "charge" else {"latest_charge": ids["charge"]}
        if payment.amount is None:
            return {"id": ids[kind], "object": kind, "currency": "xxx"} | other
        body = {"id": ids[kind], "object": kind, "amount": payment.amount, "currency": payment.currency}
        body["amount_captured" if kind == "charge" else "amount_received"] = payment.captured
        return body | other | objects.transfer_fields(kind, self._traits.of(payment.reference))

    def _what_went_back(self, payment: Payment) -> Json:
        refunds, has_more = self._books.list_refunds(Page(limit=EXPANDED_REFUNDS, payment=payment.reference))
        data = [objects.refund_object(refund, expanded=True) for refund in refunds]
        url = f"/v1/charges/{objects.payment_ids(payment.reference)['charge']}/refunds"
        return {
            "amount_refunded": self._books.refunded(payment.reference, with_release=True),
            "disputed": self._books.was_disputed(payment.reference),
            "refunds": objects.list_object(data, has_more, url),
        }

    def _list_disputes(self, request: Request, params: Params) -> tuple[str | None, Json]:
        page = params.page(DISPUTE_PREFIX)
        params.expands(None)
        disputes, has_more = self._books.list_disputes(page)
        data = [objects.dispute_object(dispute, self._switches.read()) for dispute in disputes]
        return page.payment, objects.list_object(data, has_more, "/v1/disputes")


def _unknown_route(request: Request, params: Params) -> tuple[str | None, Json]:
    raise StripeError(f"Unrecognized request URL ({request.method}: {request.url.path[:200]}).", status=404)


def _response(answer: Answer, expanded: bool, renamed_fields: bool) -> Response:
    if answer.refund is None:
        response = REFUSALS[answer.verdict].response()
    else:
        body = objects.refund_object(answer.refund, expanded=expanded)
        response = JSONResponse(objects.with_renamed_fields(body) if renamed_fields else body)
    if answer.replayed:
        response.headers["Idempotent-Replayed"] = "true"
    return response
