"""What PayPal's stand-in does with requests that the desk never makes."""

from datetime import UTC, datetime, timedelta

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


def in_minutes(minutes, fraction=""):
    return f"{datetime.now(UTC) + timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%S}{fraction}Z"


@pytest.mark.parametrize("copies", [1, 2])
def test_the_searchs_pages_have_each_row_in_turn(paypal, call, copies):
    paypal.set_switches(search_repeats_rows=copies == 2)
    made = [paypal.refund_elsewhere("DOLLARS", 100).id for _ in range(5)]
    query = {"start_date": in_minutes(-5), "end_date": in_minutes(5), "page_size": 3}
    query |= {"transaction_type": "T1107", "balance_affecting_records_only": "N"}
    pages = [call("/v1/reporting/transactions", params=query | {"page": page}).json() for page in range(1, 6)]
    listed = [row["transaction_info"]["transaction_id"] for page in pages for row in page["transaction_details"]]
    assert (listed, pages[0]["total_pages"]) == ([each for each in made for _ in range(copies)], 2 * copies)


def test_a_dispute_that_has_not_changed_is_left_out(paypal, call):
    paypal.open_dispute("DOLLARS", 100)
    lists = [call("/v1/customer/disputes", params={"update_time_after": in_minutes(each, ".000")}) for each in (-5, 5)]
    assert [len(each.json().get("items", [])) for each in lists] == [1, 0]
