"""Stripe, through its official SDK, with one HTTP request for each call."""

import json
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

import stripe
from django.utils.translation import gettext_lazy as _

from ledger.core.terms import Reason, Terms
from ledger.errors import Invalid
from ledger.processors import contract, http
from ledger.processors.parsing import text_at
from ledger.processors.setup import Field, Permission, Setup
from ledger.processors.stripe import objects
from ledger.processors.stripe.sales import StripeSales

# Refusals that Stripe gives before it moves any money. Any other error leaves the outcome unknown.
_REJECTIONS = {
    "amount_too_large",
    "amount_too_small",
    "balance_insufficient",
    "charge_already_refunded",
    "charge_disputed",
    "charge_expired_for_capture",
    "charge_not_refundable",
    "parameter_invalid_empty",
    "parameter_invalid_integer",
    "parameter_missing",
    "parameter_unknown",
    "payment_intent_unexpected_state",
    "refund_disputed_payment",
    "resource_missing",
}
_WEBHOOK_TOLERANCE_SECONDS = 300
_PAGE_SIZE = 100
# One request needs both permissions, and only Stripe's message, which may quote the key, says which is lacking.
_TO_READ_REFUNDS = "refunds with their balance transactions"

# A request that needs each permission and changes nothing. Stripe looks at the key before it looks for the object.
_TRIALS: dict[Permission, tuple[str, str, dict[str, Any]]] = {
    Permission("Refunds: write"): ("post", "/v1/refunds/re_0", {}),
    Permission("Charges: read"): ("get", "/v1/charges", {"limit": 1}),
    Permission("Payment Intents: read"): ("get", "/v1/payment_intents/pi_0", {}),
    Permission("Disputes: read"): ("get", "/v1/disputes", {"limit": 1}),
    Permission("Balance transactions: read"): (
        "get",
        "/v1/refunds",
        {"limit": 1, "expand": ["data.balance_transaction"]},
    ),
    Permission("Checkout Sessions: read", is_required=False): ("get", "/v1/checkout/sessions", {"limit": 1}),
}

Report = TypeVar("Report")

# Telemetry would add a header about the previous request, and a resend should not differ from the first send.
stripe.enable_telemetry = False


class Stripe(contract.Adapter):
    guarantees = contract.Guarantees(
        label="Stripe",
        can_send=True,
        can_look_up=True,
        resend_window=timedelta(hours=23),  # Keys are kept for 24.
        quiet_period=timedelta(hours=24),
        arrival_business_days=(5, 10),
        requests_per_second=20,  # The shop's checkout and its other systems need the rest.
        limits=contract.Limits(per_endpoint=25, live=100, test=25),
        has_summary=True,
        approval_period=timedelta(days=15),  # A request for approval lapses after 14.
    )
    units = objects.UNITS
    sales_reader = StripeSales
    setup = Setup(
        advice=_("Use a restricted key."),
        permissions=tuple(_TRIALS),
        key=(
            Field(
                "key",
                _("Secret key"),
                _("It starts with rk_ or sk_, and says whether the account is live or for tests."),
                r"[sr]k_(test|live)_[!-~]+",
                _("A Stripe secret key starts with sk_live_, sk_test_, rk_live_ or rk_test_."),
            ),
        ),
        webhook_secret=Field(
            "webhook_secret",
            _("Signing secret"),
            _("From the endpoint’s page at Stripe."),
            r"whsec_[!-~]+",
            _("A Stripe signing secret starts with whsec_."),
        ),
        events=(
            *("refund.created", "refund.updated", "refund.failed", "charge.refunded"),
            *("charge.dispute.created", "charge.dispute.updated", "charge.dispute.closed"),
        ),
    )

    def mode(self) -> str:
        (key,) = self.setup.split_key(self.credentials.key)
        return key.split("_")[1]

    def lacking_permissions(self) -> list[Permission]:
        lacking = []
        for permission, (method, path, params) in _TRIALS.items():
            try:
                self._client().raw_request(method, path, **params)
            except stripe.PermissionError:
                lacking.append(permission)
            except _UNANSWERED as error:
                if not isinstance(error, stripe.InvalidRequestError):
                    raise contract.ReadFailed(_code(error)) from None
        return lacking

    def build_request(self, terms: Terms) -> Any:
        payment = terms.destination.payment_reference
        # Pairs, since jsonb would reorder an object's keys. Never "fraudulent", which also blocks the card.
        return [
            [_payment_field(payment), payment],
            ["amount", self.wire_amount(terms.amount_minor, terms.currency)],
            ["reason", "duplicate" if terms.reason == Reason.DUPLICATE_CHARGE else "requested_by_customer"],
            ["metadata[operation_id]", str(terms.operation_id)],
            ["metadata[currency]", terms.currency.lower()],
        ]

    def send(self, request: Any, *, key: str) -> contract.Outcome:
        try:
            response = self._client().raw_request("post", "/v1/refunds", idempotency_key=key, **dict(request))
        except http.NoReply as error:
            return contract.Outcome.without_reply(error)
        except stripe.StripeError as error:
            is_mismatch = isinstance(error, stripe.IdempotencyError) and error.http_status != 409
            bars_resend = is_mismatch or _code(error) == contract.AWAITS_APPROVAL
            return _outcome(
                _verdict(error), error.http_status, error.headers, code=_code(error), bars_resend=bars_resend
            )
        except _UNANSWERED:
            return contract.Outcome(contract.Verdict.UNKNOWN, code="unreadable_reply")
        try:
            refund = objects.read_refund(response.data, mode=self.mode())
        except ValueError:
            refund = None
        if refund is None or not refund.payment_references:
            return _outcome(contract.Verdict.UNKNOWN, response.code, response.headers, code="unreadable_reply")
        return _outcome(contract.Verdict.ACCEPTED, response.code, response.headers, refund=refund)

    def payment(self, reference: str) -> contract.PaymentReport | None:
        try:
            return objects.read_payment(self.get(_payment_path(reference), {}))
        except _UNANSWERED as error:
            if _is_missing(error):
                return None
            raise _read_failed(
                error, "charges" if _payment_field(reference) == "charge" else "payment intents"
            ) from None

    def summary(self, reference: str) -> contract.PaymentSummary | None:
        charge = "" if _payment_field(reference) == "charge" else "latest_charge."
        expand = [f"{charge}refunds.data.balance_transaction"]
        try:
            return objects.read_summary(self.get(_payment_path(reference), {"expand": expand}), mode=self.mode())
        except _UNANSWERED as error:
            if _is_missing(error):
                return contract.PaymentSummary(None)
            # Separate reads may be allowed, or else show which permission is lacking.
            if isinstance(error, stripe.StripeError) and error.http_status in (400, 403):
                return None
            raise contract.ReadFailed(_code(error)) from None

    def refund(self, reference: str) -> contract.RefundReport | None:
        try:
            data = self.get(f"/v1/refunds/{quote(reference, safe='')}", {"expand": ["balance_transaction"]})
            return objects.read_refund(data, mode=self.mode())
        except _UNANSWERED as error:
            if isinstance(error, stripe.StripeError) and error.http_status == 404:
                return None
            raise _read_failed(error, _TO_READ_REFUNDS) from None

    def refunds(self, *, payment: str = "", since: datetime | None = None) -> Iterator[contract.RefundReport]:
        try:
            rows = self._list("/v1/refunds", payment, since, expand=["data.balance_transaction"])
            yield from self._read_rows(rows, partial(objects.read_refund, mode=self.mode()), payment)
        except _UNANSWERED as error:
            raise _read_failed(error, _TO_READ_REFUNDS) from None

    def disputes(self, *, payment: str = "", since: datetime | None = None) -> Iterator[contract.DisputeReport]:
        try:
            yield from self._read_rows(self._list("/v1/disputes", payment, since), objects.read_dispute, payment)
        except _UNANSWERED as error:
            raise _read_failed(error, "disputes") from None

    def read_webhook(self, body: bytes, headers: Mapping[str, str]) -> list[contract.Hint]:
        signature = headers.get("Stripe-Signature", "")
        if not any(_is_signed(body, signature, secret) for secret in self.credentials.webhook_secrets):
            raise Invalid("invalid_signature", str(_("The Stripe-Signature header is missing, wrong or too old.")))
        try:
            return [objects.read_event(json.loads(body))]
        except (ValueError, RecursionError):
            raise Invalid("invalid_event", str(_("The body is not a Stripe event."))) from None

    def _read_rows(self, rows: Iterator[Any], read: Callable[[Any], Report | None], payment: str) -> Iterator[Report]:
        for row in rows:
            try:
                report = read(row)
            except ValueError:
                payments = tuple(filter(None, (text_at(row, "payment_intent"), text_at(row, "charge"))))
                self.skip(contract.UnreadableRow(text_at(row, "id"), payments), payment=payment)
                continue
            if report:
                yield report

    def _list(self, path: str, payment: str, since: datetime | None, **params: Any) -> Iterator[Any]:
        params["limit"] = _PAGE_SIZE
        if payment:
            params[_payment_field(payment)] = payment
        if since:
            params["created"] = {"gte": int(since.timestamp())}
        while True:
            page = self.get(path, params)
            if not isinstance(page["data"], list):
                raise ValueError("not a list")
            yield from page["data"]
            if not page["has_more"]:
                return
            if params.get("starting_after") == page["data"][-1]["id"]:
                raise ValueError("the list does not advance")
            params["starting_after"] = page["data"][-1]["id"]

    def get(self, path: str, params: dict[str, Any]) -> Any:
        return self._client().raw_request("get", path, **params).data

    def _client(self) -> stripe.StripeClient:
        return stripe.StripeClient(
            self.credentials.key,
            base_addresses={"api": self.credentials.base_url} if self.credentials.base_url else {},
            max_network_retries=0,
            http_client=_OneRequest(self.timeout_seconds),
        )


class _OneRequest(stripe.HTTPClient):
    """The SDK's own clients limit each read and not the whole, and do not say whether a failed request left."""

    name = "refund-desk"

    def __init__(self, timeout_seconds: float) -> None:
        super().__init__()
        self.timeout_seconds = timeout_seconds

    def request(
        self, method: str, url: str, headers: Mapping[str, str] | None, post_data: Any = None, **options: Any
    ) -> tuple[str, int, Mapping[str, str]]:
        body = post_data.encode() if post_data else None
        reply = http.request(
            method.upper(), url, headers=headers or {}, body=body, timeout_seconds=self.timeout_seconds
        )
        return reply.body.decode(errors="replace"), reply.status, reply.headers


# The SDK's own errors, and those of a reply whose shape is not the documented one.
_UNANSWERED = (http.NoReply, stripe.StripeError, *contract.UNREADABLE)


def _payment_field(reference: str) -> str:
    return "charge" if reference.startswith(("ch_", "py_")) else "payment_intent"


def _payment_path(reference: str) -> str:
    return f"/v1/{_payment_field(reference)}s/{quote(reference, safe='')}"


def _is_missing(error: Exception) -> bool:
    is_refusal = isinstance(error, stripe.StripeError) and error.http_status in (400, 404)
    return is_refusal and _code(error) == "resource_missing"


def _outcome(
    verdict: contract.Verdict, status: int | None, headers: Mapping[str, str] | None, **rest: Any
) -> contract.Outcome:
    lowered = {name.lower(): value for name, value in (headers or {}).items()}
    replayed = lowered.get("idempotent-replayed") == "true"
    return contract.Outcome(
        verdict, http_status=status, request_id=lowered.get("request-id", "")[:200], replayed=replayed, **rest
    )


def _verdict(error: stripe.StripeError) -> contract.Verdict:
    if _code(error) == contract.AWAITS_APPROVAL:
        return contract.Verdict.UNKNOWN  # Whatever the status, which Stripe does not document.
    if error.http_status in (401, 403, 429):
        return contract.Verdict.NOT_EXECUTED
    # Many refusals have no code, such as that of an amount above what is left. The type shows that it is Stripe's own.
    is_invalid = text_at(error.json_body, "error", "type") == "invalid_request_error"
    is_plain_refusal = is_invalid and not error.code and error.http_status == 400
    if is_plain_refusal or (error.http_status in (400, 402, 404) and error.code in _REJECTIONS):
        return contract.Verdict.REJECTED
    return contract.Verdict.UNKNOWN


def _read_failed(error: Exception, permission: str) -> contract.ReadFailed:
    if isinstance(error, stripe.StripeError) and error.http_status == 403:
        return contract.NotPermitted(_code(error), permission=permission)
    return contract.ReadFailed(_code(error))


def _code(error: Exception) -> str:
    """A code only: Stripe's messages can quote part of the key."""
    if isinstance(error, http.NoReply):
        return error.code
    if not isinstance(error, stripe.StripeError):
        return "unreadable_reply"
    if isinstance(error, stripe.IdempotencyError) and error.http_status != 409:
        return "key_mismatch"
    # The SDK keeps the code only for some statuses.
    code = text_at(error.json_body, "error", "code")
    return str(code or (f"http_{error.http_status}" if error.http_status else "no_reply"))[:100]


def _is_signed(body: bytes, signature: str, secret: str) -> bool:
    try:
        return bool(stripe.WebhookSignature.verify_header(body, signature, secret, _WEBHOOK_TOLERANCE_SECONDS))
    except (stripe.SignatureVerificationError, ValueError, TypeError):
        return False
