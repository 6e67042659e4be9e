"""Amounts, and replies that the stand-in does not give."""

from datetime import UTC, datetime, timedelta
from fractions import Fraction
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.core.money import EXPONENTS, MAX_MINOR
from ledger.errors import Invalid
from ledger.processors import http
from ledger.processors.contract import Credentials
from ledger.processors.paypal import objects
from ledger.processors.paypal.adapter import PayPal
from ledger.processors.paypal.amounts import from_money, to_money

CURRENCIES = st.sampled_from(["HUF", "TWD", "JPY", "USD"]) | st.sampled_from(sorted(EXPONENTS))
DECIMALS = st.text("0159", min_size=1, max_size=9) | st.builds(
    "{}.{}".format, st.text("0159", max_size=9), st.text("005", min_size=1, max_size=4)
)
FIELDS = st.sampled_from(["id", "status", "amount", "value", "links", "rel", "href", "details", "issue", "create_time"])
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5) | st.sampled_from(["up", "COMPLETED"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=4),
    max_leaves=8,
)


def usd(value):
    return {"currency_code": "USD", "value": value}


@given(st.integers(1, MAX_MINOR) | st.integers(1, 10**9).map(lambda major: major * 100), CURRENCIES)
def test_an_amount_goes_out_exactly_or_not_at_all(amount_minor, currency):
    if currency in ("HUF", "TWD") and amount_minor % 100:
        with pytest.raises(Invalid):
            to_money(amount_minor, currency)
        return
    money = to_money(amount_minor, currency)
    assert Fraction(money["value"]) == Fraction(amount_minor, 10 ** EXPONENTS[currency])
    assert len(money["value"].partition(".")[2]) == (0 if currency in ("HUF", "TWD") else EXPONENTS[currency])
    assert from_money(money) == (amount_minor, currency)


@given(DECIMALS, CURRENCIES)
def test_an_amount_comes_in_exactly_or_not_at_all(value, currency):
    exact, money = Fraction(value) * 10 ** EXPONENTS[currency], {"currency_code": currency, "value": value}
    if exact and exact.denominator == 1:
        assert from_money(money) == from_money(money | {"value": f"-{value}"}, is_debit=True) == (exact, currency)
    else:
        with pytest.raises(ValueError):
            from_money(money)


@pytest.mark.parametrize("value", ["", ".", "-1.00", "1,00", "1e3", "NaN", " 1", "١", "9" * 19, 1.0, None])
def test_what_is_no_amount_is_refused(value):
    with pytest.raises(ValueError):
        from_money(usd(value))


@given(st.sampled_from([400, 404, 409, 422, 500]), ANY_JSON)
def test_no_odd_reply_proves_anything_or_crashes(status, body):
    assert objects.read_error(status, body).verdict == "unknown"
    with pytest.raises(ValueError):
        objects.read_refund(body, capture="C", mode="test")


def test_a_known_refusal_beside_an_unknown_one_proves_nothing():
    details = [{"issue": "REFUND_NOT_ALLOWED"}, {"issue": "SOMETHING_NEW"}]
    assert objects.read_error(422, {"details": details[:1]}).verdict == "rejected"
    assert objects.read_error(500, {"details": details[:1]}).verdict == "unknown"
    outcome = objects.read_error(422, {"details": details})
    assert (outcome.verdict, outcome.code, outcome.bars_resend) == ("unknown", "something_new", True)


def test_an_order_with_two_captures_gives_each_its_own_refunds_or_no_answer():
    def order(*refunds):
        return {"purchase_units": [{"payments": {"captures": [{"id": "A"}, {"id": "B"}], "refunds": list(refunds)}}]}

    of_a, of_b = (
        {"links": [{"rel": "up", "href": f"https://example.net/v2/payments/captures/{each}"}]} for each in "AB"
    )
    assert objects.refunds_in_order(order(of_a, of_b), "B") == [of_b]
    for unclear, capture in ((order(of_a, {}), "B"), (order(), "C")):
        with pytest.raises(ValueError):
            objects.refunds_in_order(unclear, capture)


def test_a_dispute_about_two_payments_holds_each():
    payments = [{"seller_transaction_id": each, "gross_amount": usd("5.00")} for each in "AB"]
    dispute = {
        "dispute_id": "PP-D-1",
        "status": "OTHER",
        "dispute_amount": usd("10.00"),
        "disputed_transactions": payments,
    }
    said = [
        (each.reference, each.payment_references, each.amount_minor, each.status)
        for each in objects.read_dispute(dispute)
    ]
    assert said == [("PP-D-1/A", ("A",), 500, "open"), ("PP-D-1/B", ("B",), 500, "open")]


def test_a_span_too_large_for_the_search_is_halved_and_what_the_shop_was_refunded_is_left_out(monkeypatch):
    now = datetime.now(UTC).replace(microsecond=0)
    times = {
        "OLD": now - timedelta(days=9),
        "BOUGHT": now - timedelta(days=8),
        "ODD": now - timedelta(days=2),
        "NEW": now,
    }
    values = {"BOUGHT": "1.00", "ODD": "-0.001"}

    def answer(method, url, **more):
        query = dict(parse_qsl(urlsplit(url).query))
        if method == "POST":
            return http.Response(200, {}, b'{"access_token": "t", "expires_in": 9000}')
        start, end = (datetime.fromisoformat(query[name]) for name in ("start_date", "end_date"))
        if end - start > timedelta(days=4):
            return http.Response(400, {}, b'{"name": "RESULTSET_TOO_LARGE"}')
        rows = [
            {"transaction_id": name, "paypal_reference_id": "C", "transaction_initiation_date": at.isoformat()}
            | {"transaction_amount": usd(values.get(name, "-1.00")), "transaction_status": "S"}
            for name, at in times.items()
            if start <= at <= end
        ]
        page = {"transaction_details": [{"transaction_info": each} for each in rows], "total_pages": 1}
        return http.Response(200, {}, http.json_bytes(page))

    monkeypatch.setattr(http, "request", answer)
    adapter = PayPal(Credentials("halving-client:halving-secret", "http://127.0.0.1"))
    assert [each.reference for each in adapter.refunds(since=now - timedelta(days=10))] == ["NEW", "OLD"]
    assert [each.reference for each in adapter.skipped] == ["ODD"]
