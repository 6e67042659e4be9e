import pytest
from django.db import connection

from refunds.cases import intake
from refunds.cases.models import Case
from tests.support.api import refusal


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b'{"customer_id": "c1", "message": ', (400, "invalid_json")),
        (b"\xff\xfe{}", (400, "invalid_json")),
        (b'{"customer_id": "c2", "customer_id": "c1", "message": "Hi"}', (400, "invalid_json")),
        (b'{"customer_id": NaN, "message": "Hi"}', (400, "invalid_json")),
        (b'{"message": ' + b"9" * 5000 + b"}", (400, "invalid_json")),
        (b"[" * 30 + b"]" * 30, (400, "too_deep")),
        (b"[" * 200_000, (400, "too_deep")),
        (b"[" + b"1," * 60_000 + b"1]", (413, "body_too_large")),
        (b'{"customer_id": "c1", "message": "a\\u0000b"}', (422, "invalid_text")),
        (b'{"customer_id": "c1", "message": "a\\ud83d"}', (422, "invalid_text")),
        (b'{"customer_id": "c1", "message": "Hi", "\\udc00": 1}', (422, "invalid_text")),
        (b'{"customer_id": "c1", "mesage": "Hi"}', (422, "unknown_field")),
        (b'{"customer_id": "c1", "message": "Hi", "{0.x}": 1}', (422, "unknown_field")),
        (b'{"customer_id": "c1", "message": " "}', (422, "invalid_request")),
        (b'{"message": "Hi"}', (422, "invalid_request")),
        (b"[]", (422, "invalid_request")),
        (b"null", (422, "invalid_request")),
        (b"", (422, "invalid_request")),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_a_bad_body_gets_its_code_and_stores_nothing(api, world, body, expected):
    world.order()
    assert refusal(api.shop.post("/cases", body)) == expected
    assert not Case.objects.exists()


def test_a_refusal_names_each_field_and_echoes_no_value(api, world):
    order = world.order_data("1", lines=[{"id": "a", "name": "Lamp", "quantity": "secret", "total_minor": 1}])
    problem = api.shop.send("PUT", "/orders/1", order).json()
    assert [each["field"] for each in problem["errors"]] == ["lines.0.quantity"]
    assert "lines.0.quantity" in problem["detail"]
    assert "secret" not in str(problem)


def test_a_body_must_be_declared_as_json(api, world):
    world.order()
    body = {"customer_id": "c1", "message": "Hi 👋"}
    assert refusal(api.shop.send("POST", "/cases", body, "text/plain")) == (415, "unsupported_media_type")
    assert api.shop.send("POST", "/cases", body, "application/json; charset=utf-8").status_code == 201


@pytest.mark.parametrize(
    ("path", "code"),
    [("/", "not_found"), ("/docs", "not_found"), ("/orders/a%0Ab", "not_found"), ("/cases/17", "case_not_found")],
)
def test_an_unknown_address_is_a_problem_too(api, path, code):
    assert refusal(api.shop.get(path)) == (404, code)


def test_a_wrong_method_is_told_the_right_ones(api):
    response = api.shop.send("DELETE", "/orders/1")
    assert refusal(response) == (405, "method_not_allowed")
    assert response.headers["Allow"] == "GET, PUT"


def test_a_lost_database_is_a_503_and_the_retry_works(api, world, monkeypatch):
    world.order()
    body = {"customer_id": "c1", "message": "Hi", "external_id": "T-1", "draft": True}

    def lose_connection(*_):
        connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")

    with monkeypatch.context() as patch:
        patch.setattr(intake, "ask_for_a_draft", lose_connection)
        response = api.shop.post("/cases", body)

    assert refusal(response) == (503, "database_unavailable")
    assert response.headers["Retry-After"] == "5"
    assert api.shop.post("/cases", body).status_code == 201


def test_a_bug_is_logged_and_not_shown(api, world, monkeypatch, caplog):
    monkeypatch.setattr(intake, "open_case", lambda **_: {}["inner detail"])
    response = api.shop.post("/cases", {"customer_id": "c1", "message": "Hi"})
    assert refusal(response) == (500, "internal_error")
    assert "inner detail" in caplog.text
    assert "inner detail" not in response.text


def test_a_refused_request_does_not_put_its_case_id_in_the_log(api, world, caplog):
    order = world.order()
    case = api.open_case()
    assert api.propose(case, order, amount="999.00").status_code == 409
    assert api.propose(case, order, colour="red").status_code == 422
    assert case not in caplog.text


def test_a_parameter_that_would_be_ignored_is_refused(api, world):
    order = world.order()
    case = api.open_case()

    responses = [
        api.shop.send("PUT", "/orders/2?dry_run=1", world.order_data("2")),
        api.shop.post("/cases?draft=true", {"customer_id": "c1", "message": "Hi"}),
        api.shop.get(f"/orders/{order.number}?number=2"),
        api.agent.get(f"/cases/{case}/orders?ordr=2"),
    ]

    assert [refusal(each) for each in responses] == [(422, "unknown_field")] * 4
    assert [each.json()["errors"][0]["field"] for each in responses] == ["dry_run", "draft", "number", "ordr"]
    assert (world.shop.orders.count(), Case.objects.count()) == (1, 1)
    assert api.agent.get(f"/cases/{case}/orders?order={order.number}&offset=0&run_id=r").status_code == 200
