"""The adapter keeps the contract, and both it and the stand-in keep to PayPal's own schemas."""

import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from jsonschema import Draft202012Validator

from ledger.processors.suite import ContractSuite
from tests.ledger.processors.test_official_schemas import SPECS, check, load

FILES = ("payments-v2", "orders-v2", "disputes-v1", "transaction-search-v1")


class TestPayPal(ContractSuite):
    pass


def official(name):
    if not (SPECS / f"paypal-{name}.json").is_file():
        pytest.skip("There is no copy of PayPal's OpenAPI files.")
    return load(f"paypal-{name}.json")


def resolved(spec, part):
    return spec["components"]["parameters"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part


def check_exchange(specs, seen):
    """Returns the path as the file names it."""
    address = urlsplit(seen.path)
    ((spec, path),) = [
        (spec, path)
        for spec in specs
        for path in spec["paths"]
        if re.fullmatch(re.sub("{.*?}", "[^/]+", path), address.path)
    ]
    operation = spec["paths"][path][seen.method.lower()]
    declared = {each["name"]: each for each in (resolved(spec, each) for each in operation["parameters"])}
    query = dict(parse_qsl(address.query))
    assert {name for name, each in declared.items() if each["in"] == "query" and each.get("required")} <= set(query)
    for name, text in query.items():
        schema = declared[name]["schema"]
        Draft202012Validator(schema).validate(int(text) if schema["type"] == "integer" else text)
    if seen.body:
        assert {"PayPal-Request-Id", "Prefer"} <= set(seen.headers) & set(declared)
        assert set(json.loads(seen.body)) <= set(spec["components"]["schemas"]["refund_request"]["properties"])
        check(spec, operation["requestBody"], json.loads(seen.body))
    if "content" in (answer := operation["responses"][str(seen.reply.status)]):
        check(spec, answer, seen.reply.json())
    return path, seen.reply.status


@pytest.mark.parametrize("temper", ["kind", "harsh"])
def test_our_requests_and_the_stand_ins_replies_fit_the_schemas(scene, temper):
    specs, sandbox, adapter = [official(name) for name in FILES], scene.rig.sandbox, scene.adapter
    sandbox.set_switches(temper, search_lag_seconds=0, list_lag_seconds=0, conflicts_are_409=True)
    refund = scene.send(scene.terms()).refund
    sandbox.set_bank_reference(refund.reference, "74123456789")
    scene.send(scene.terms(10**8))
    for fault in ("pending", "declined", "duplicate_receipt", "conflict_in_flight", "error_before_commit"):
        sandbox.arm(scene.payment, fault)
        scene.send(scene.terms())
    sandbox.move_dispute(sandbox.open_dispute(scene.payment, 100), "lost")
    scene.send(scene.terms())
    yesterday = datetime.now(UTC) - timedelta(days=1)
    assert adapter.refund(refund.reference) and not adapter.refund("0" * 17)
    assert len(list(adapter.refunds(payment=scene.payment))) == 3 <= len(list(adapter.refunds(since=yesterday)))
    assert list(adapter.disputes(payment=scene.payment)) == list(adapter.disputes(since=yesterday))

    assert {check_exchange(specs, each) for each in scene.relay.seen} == {
        *(("/v2/payments/captures/{capture_id}/refund", status) for status in (201, 409, 422, 500)),
        *(("/v2/payments/refunds/{refund_id}", status) for status in (200, 404)),
        *(("/v2/payments/captures/{capture_id}", 200), ("/v2/checkout/orders/{id}", 200)),
        *(("/v1/customer/disputes", 200), ("/v1/customer/disputes/{id}", 200), ("/v1/reporting/transactions", 200)),
    }


def test_the_stand_ins_events_fit_the_schemas(scene):
    specs, sandbox = {name: official(name) for name in ("webhooks-v1", *FILES)}, scene.rig.sandbox
    for fault in ("pending_then_succeeded", "pending_then_failed"):
        sandbox.arm(scene.payment, fault)
        scene.send(scene.terms())
    sandbox.run_delayed()
    sandbox.move_dispute(dispute := sandbox.open_dispute(scene.payment, 100, stage="inquiry"), "open")
    sandbox.close_dispute(dispute, won=True)

    def fits(name, schema, value):
        check(
            specs[name],
            {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema}"}}}},
            value,
        )

    for event in sandbox.events():
        fits("webhooks-v1", "event", event)
        fits(
            "payments-v2" if event["resource_type"] == "refund" else "disputes-v1",
            event["resource_type"],
            event["resource"],
        )
    assert {each["event_type"] for each in sandbox.events()} == set(scene.adapter.setup.events) - {
        "PAYMENT.CAPTURE.REVERSED"
    }
