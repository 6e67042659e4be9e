"""What PayPal's stand-in does with requests that the desk never makes."""

import pytest
import requests

from refunds.sandbox.client import PAYPAL_CLIENT_ID


@pytest.fixture
def paypal(control):
    client = control.speaking("paypal")
    client.reset()
    client.add_payment("DOLLARS", 5000, "usd")
    client.add_payment("FORINTS", 5000, "huf")
    yield client
    client.reset()


@pytest.fixture
def call(paypal):
    with requests.Session() as session:
        session.trust_env = False
        form, key = {"grant_type": "client_credentials"}, (PAYPAL_CLIENT_ID, paypal.api_key)
        token = session.post(f"{paypal.url}/v1/oauth2/token", form, auth=key).json()["access_token"]
        session.headers["Authorization"] = f"Bearer {token}"
        yield lambda path, **more: session.request("POST" if "json" in more else "GET", paypal.url + path, **more)


def test_an_empty_body_refunds_all_that_is_left_and_the_reply_is_minimal(paypal, call):
    paypal.refund_elsewhere("DOLLARS", 1000)
    reply = call("/v2/payments/captures/DOLLARS/refund", json={})
    assert (reply.status_code, set(reply.json()), paypal.paid("DOLLARS")) == (
        201,
        {"id", "status", "links"},
        [1000, 4000],
    )
    assert call("/v2/payments/captures/DOLLARS").json()["status"] == "REFUNDED"


@pytest.mark.parametrize(
    ("capture", "amount", "issue"),
    [
        ("FORINTS", {"currency_code": "HUF", "value": "10.00"}, "DECIMALS_NOT_SUPPORTED"),
        ("DOLLARS", {"currency_code": "USD", "value": "10.001"}, "DECIMAL_PRECISION"),
        ("DOLLARS", {"currency_code": "EUR", "value": "10.00"}, "REFUND_CAPTURE_CURRENCY_MISMATCH"),
        ("DOLLARS", {"currency_code": "USD", "value": "0.00"}, "CANNOT_BE_ZERO_OR_NEGATIVE"),
        ("DOLLARS", {"currency_code": "USD", "value": 10}, "INVALID_PARAMETER_SYNTAX"),
        ("DOLLARS", None, "MISSING_REQUIRED_PARAMETER"),
        ("NOBODYS", {"currency_code": "USD", "value": "10.00"}, "INVALID_RESOURCE_ID"),
    ],
)
def test_a_bad_amount_pays_nothing(paypal, call, capture, amount, issue):
    reply = call(f"/v2/payments/captures/{capture}/refund", json={"amount": amount})
    assert (reply.json()["details"], paypal.refunds()) == ([{"issue": issue}], [])


def test_the_secret_is_no_token_and_lists_keep_their_limits(paypal, call):
    assert (
        call("/v2/payments/captures/DOLLARS", headers={"Authorization": f"Bearer {paypal.api_key}"}).status_code == 401
    )
    for query in (
        "/v1/reporting/transactions",
        "/v1/reporting/transactions?start_date=2090-01-01T00:00:00Z&end_date=2090-02-02T00:00:00Z",
        "/v1/customer/disputes?start_time=2090-01-01T00:00:00.000Z&disputed_transaction_id=DOLLARS",
        "/v1/customer/disputes?update_time_after=2020-01-01T00:00:00.000Z",
        "/v1/customer/disputes?page_size=51",
    ):
        assert call(query).status_code == 400
