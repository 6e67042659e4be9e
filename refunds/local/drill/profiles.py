"""How the drill deals with each processor. The desk's adapters are on trial, so nothing here comes from them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import requests

from refunds.sandbox.client import ADYEN_MERCHANT_ACCOUNT, PAYPAL_CLIENT_ID, RAZORPAY_KEY_ID, SHOPIFY_CLIENT_ID
from refunds.sandbox.server.sheets import major_units


@dataclass(frozen=True)
class NaiveRefund:
    """What the control knows when it asks for a refund."""

    api_key: str
    payment: str
    amount: int  # As on the wire.
    currency: str
    operation_id: str
    key: str


@dataclass(frozen=True, kw_only=True)
class Profile:
    # The one that fits the processor's resend window just inside the life of a key.
    pace: str
    payment_format: str
    # Of an order that is paid in two parts. Empty where an order has one payment.
    second_payment_format: str
    currencies: tuple[str, ...]
    # Its units in one ISO minor unit, where that is not 1.
    wire_units: Mapping[str, int] = field(default_factory=dict)
    can_be_asked: bool = True
    # The desk resends only once a probe has shown that the processor deduplicates.
    needs_probe: bool = False
    key_format: str = "{}"
    secret_bytes: int = 32
    account_options: Mapping[str, str] = field(default_factory=dict)
    # The path and the arguments of the control's request, and the field of the reply that names the refund.
    naive_request: Callable[[NaiveRefund], tuple[str, dict[str, Any]]]
    id_field: str = "id"
    # Where the key does not serve as it is: from the sandbox's address and key, what the control's requests carry.
    naive_token: Callable[[str, str], str] = lambda url, api_key: api_key
    # From a reply, the object that has that field and a status.
    refund_in: Callable[[Any], Any] = lambda reply: reply
    # The orders are its own, and the desk reads them from it.
    keeps_orders: bool = False
    # It is a shop that only keeps books, and this processor takes its payments.
    pays_at: str = ""
    # How its account is set up at the sandbox.
    switches: Mapping[str, object] = field(default_factory=dict)

    @property
    def probe_payment(self) -> str:
        """It is on no order: the transactions are numbered from 1."""
        return self.payment_format.format(0)


def _ask_stripe(refund: NaiveRefund) -> tuple[str, dict[str, Any]]:
    return "/v1/refunds", {
        "headers": {"Authorization": f"Bearer {refund.api_key}", "Idempotency-Key": refund.key},
        "data": {
            "payment_intent": refund.payment,
            "amount": refund.amount,
            "metadata[operation_id]": refund.operation_id,
        },
    }


def _ask_razorpay(refund: NaiveRefund) -> tuple[str, dict[str, Any]]:
    return f"/v1/payments/{refund.payment}/refund", {
        "auth": (RAZORPAY_KEY_ID, refund.api_key),
        "headers": {"X-Refund-Idempotency": refund.key},
        "json": {"amount": refund.amount, "notes": {"operation_id": refund.operation_id}},
    }


def _ask_adyen(refund: NaiveRefund) -> tuple[str, dict[str, Any]]:
    amount = {"value": refund.amount, "currency": refund.currency}
    return f"/v72/payments/{refund.payment}/refunds", {
        "headers": {"X-API-Key": refund.api_key, "Idempotency-Key": refund.key},
        "json": {"merchantAccount": ADYEN_MERCHANT_ACCOUNT, "amount": amount, "reference": refund.operation_id},
    }


def _ask_shopify(refund: NaiveRefund) -> tuple[str, dict[str, Any]]:
    order, parent, gateway = refund.payment.split("-")
    named = {"orderId": f"gid://shopify/Order/{order}"}
    paying = {"parentId": f"gid://shopify/OrderTransaction/{parent}", "gateway": gateway, "kind": "REFUND"}
    amount = {"amount": major_units(refund.amount, refund.currency)}
    asked = {
        **named,
        "currency": refund.currency,
        "note": refund.operation_id,
        "transactions": [named | paying | amount],
    }
    query = """mutation ($input: RefundInput!, $key: String!) {
        refundCreate(input: $input) @idempotent(key: $key) { refund { transactions(first: 1) { nodes { id status } } } }
    }"""
    return "/admin/api/2026-10/graphql.json", {
        "headers": {"X-Shopify-Access-Token": refund.api_key},
        "json": {"query": query, "variables": {"input": asked, "key": refund.key}},
    }


def _shopifys_refund(reply: Any) -> Any:
    (paid,) = reply["data"]["refundCreate"]["refund"]["transactions"]["nodes"]
    return {"id": paid["id"].rpartition("/")[2], "status": paid["status"].lower()}


def _ask_paypal(refund: NaiveRefund) -> tuple[str, dict[str, Any]]:
    amount = {"currency_code": refund.currency, "value": major_units(refund.amount, refund.currency)}
    return f"/v2/payments/captures/{refund.payment}/refund", {
        "headers": {"Authorization": f"Bearer {refund.api_key}", "PayPal-Request-Id": refund.key},
        "json": {"amount": amount, "custom_id": refund.operation_id},
    }


def _paypals_token(url: str, api_key: str) -> str:
    with requests.Session() as session:
        session.trust_env = False
        form = {"grant_type": "client_credentials"}
        reply = session.post(f"{url}/v1/oauth2/token", form, auth=(PAYPAL_CLIENT_ID, api_key), timeout=30)
    return str(reply.json()["access_token"])


PROFILES = {
    "stripe": Profile(
        pace="drill",
        payment_format="pi_drill_{}",
        second_payment_format="pi_split_{}",
        currencies=("USD", "EUR", "JPY"),
        naive_request=_ask_stripe,
    ),
    "razorpay": Profile(
        pace="drill-hour",
        payment_format="pay_Drill{:09}",
        second_payment_format="pay_Split{:09}",
        currencies=("INR", "USD", "JPY"),
        needs_probe=True,
        key_format=f"{RAZORPAY_KEY_ID}:{{}}",
        naive_request=_ask_razorpay,
    ),
    "adyen": Profile(
        pace="drill-week",
        payment_format="DRILL{:011}",
        second_payment_format="SPLIT{:011}",
        currencies=("EUR", "ISK", "JPY"),
        wire_units={"ISK": 100},
        can_be_asked=False,
        account_options={"merchant_account": ADYEN_MERCHANT_ACCOUNT},
        naive_request=_ask_adyen,
        id_field="pspReference",
    ),
    "paypal": Profile(
        pace="drill-month",
        payment_format="DRILL{:012}",
        second_payment_format="SPLIT{:012}",
        currencies=("USD", "EUR", "JPY"),
        key_format=f"{PAYPAL_CLIENT_ID}:{{}}",
        secret_bytes=10,
        naive_request=_ask_paypal,
        naive_token=_paypals_token,
        refund_in=lambda reply: reply | {"status": reply["status"].lower()},
        switches={"search_lag_seconds": 4},  # On the drill's clock this is two days, where PayPal says three hours.
    ),
    "shopify": Profile(
        pace="drill",
        payment_format="1{0:06}-2{0:06}-shopify_payments",
        second_payment_format="1{0:06}-3{0:06}-shopify_payments",
        currencies=("USD", "EUR", "JPY"),
        key_format=f"{SHOPIFY_CLIENT_ID}:{{}}:",
        account_options={"store": "drill.myshopify.com", "mode": "test"},
        naive_request=_ask_shopify,
        refund_in=_shopifys_refund,
        keeps_orders=True,
        switches={"restore_rate": 100_000},  # The drill's clock runs fast, and so does the store's bucket.
    ),
}


PROFILES["woocommerce"] = replace(PROFILES["stripe"], pays_at="stripe", second_payment_format="")
