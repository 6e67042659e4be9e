"""Adyen's refund route. Its Checkout API has no way to look a refund up, and so neither has this."""

import re

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from refunds.sandbox.server.adyen import objects
from refunds.sandbox.server.adyen.errors import error, invalid, refusal
from refunds.sandbox.server.books import MAX_AMOUNT
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.front import JsonFront, Refused, fingerprint
from refunds.sandbox.server.messages import Answer, RefundRequest, Verdict
from refunds.sandbox.server.wire import BadBody

FIELDS = {"amount", "merchantAccount", "reference", "merchantRefundReason"}
IGNORED_FIELDS = {"applicationInfo", "capturePspReference", "enhancedSchemeData", "lineItems", "splits", "store"}
REASONS = (None, "FRAUD", "CUSTOMER REQUEST", "RETURN", "DUPLICATE", "OTHER")
MAX_KEY_LENGTH = 64
MAX_REFERENCE_LENGTH = 80


class AdyenApi(JsonFront):
    key_header = "idempotency-key"

    def routes(self) -> list[Route]:
        return [
            Route("/v72/payments/{payment}/refunds", self._create_refund, methods=["POST"]),
            Route("/v72/paymentMethods", self._payment_methods, methods=["POST"]),
            Route("/{rest:path}", _unknown_route, methods=["GET", "POST", "PATCH", "DELETE"]),
        ]

    async def _payment_methods(self, request: Request) -> Response:
        """The call that shows a key and a merchant account to be right, without moving money."""
        try:
            self._merchants_fields(request, await self._wire.read(request))
        except BadBody as problem:
            return self._unreadable(str(problem), 413)
        except Refused as refused:
            return refused.response
        return JSONResponse({"paymentMethods": [{"name": "Cards", "type": "scheme", "brands": ["visa"]}]})

    def _refund_request(self, request: Request, body: bytes, key: str | None) -> RefundRequest:
        fields, payment = self._merchants_fields(request, body), request.path_params["payment"]
        if extra := sorted(fields.keys() - FIELDS - IGNORED_FIELDS):
            raise invalid("702", f"Structure of PaymentRefundRequest contains unknown fields: [{extra[0][:100]}]", 400)
        if key is not None and len(key) > MAX_KEY_LENGTH:
            raise invalid("702", f"An idempotency key can have at most {MAX_KEY_LENGTH} characters", 400)
        # Looser than Adyen's sixteen characters, so that a test can use readable references.
        if not re.fullmatch(r"[\w-]{1,200}", payment, re.ASCII):
            raise invalid("167", "Original pspReference required for this operation")
        if (reason := fields.get("merchantRefundReason")) not in REASONS:
            raise invalid("702", "Invalid value for merchantRefundReason", 400)
        reference = fields.get("reference")
        if reference is not None and not (isinstance(reference, str) and len(reference) <= MAX_REFERENCE_LENGTH):
            raise invalid("702", f"The reference must be text of at most {MAX_REFERENCE_LENGTH} characters", 400)
        value, currency = _amount(fields.get("amount"))
        return RefundRequest(
            payment=payment,
            amount=value,
            currency_hint=currency.lower(),
            reason=reason,
            metadata={},
            key=key,
            fingerprint=fingerprint(payment, fields),
            reference=reference or None,
        )

    def _response(self, request: RefundRequest, answer: Answer, *, renamed_fields: bool) -> Response:
        if answer.refund is None:
            response = refusal(answer.verdict, self._switches.read())
        else:
            names = objects.RENAMED_FIELDS if renamed_fields else {}
            body = objects.acknowledgement(answer.refund)
            response = JSONResponse({names.get(name, name): value for name, value in body.items()}, 201)
        if request.key:  # On a first send too, so nothing marks a replay.
            response.headers["Idempotency-Key"] = request.key
        return response

    def _unreadable(self, problem: str, status: int) -> Response:
        return error(status, "702", problem)

    def _merchants_fields(self, request: Request, body: bytes) -> Json:
        if not self._wire.carries(request, "x-api-key", self._wire.api_key):
            raise Refused(refusal(Verdict.UNAUTHORIZED, self._switches.read()))
        fields = self._json_object(body)
        if fields.get("merchantAccount") != objects.MERCHANT_ACCOUNT:
            raise Refused(error(403, "901", "Invalid Merchant Account", "security"))
        return fields


def _amount(given: object) -> tuple[int, str]:
    if not isinstance(given, dict) or given.keys() != {"value", "currency"}:
        raise invalid("100", "Required object 'amount' is not provided, or is not a value and a currency")
    if type(given["value"]) is not int or not 0 < given["value"] <= MAX_AMOUNT:
        raise invalid("137", "Invalid amount specified")
    if not isinstance(given["currency"], str) or not re.fullmatch("[A-Z]{3}", given["currency"]):
        raise invalid("138", "Unsupported currency specified")
    return given["value"], given["currency"]


async def _unknown_route(request: Request) -> Response:
    return error(404, "000", "HTTP Status Response - Not Found")
