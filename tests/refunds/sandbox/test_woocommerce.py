"""The stand-in has WooCommerce's hazards, or the tests that rest on it would prove nothing."""

import pytest
import requests

from refunds.sandbox.shop_client import ShopClient

MUGS = {"id": 1, "quantity": 5, "total": "100.00"}


@pytest.fixture
def site(sandbox):
    site = ShopClient(sandbox.url, sandbox.api_key)
    site.reset()
    sandbox.add_payment("ch_1", 10000, "usd")
    site.put_orders({"id": 1, "items": [MUGS], "transaction_id": "ch_1"})
    return site


def post(site, **body):
    with requests.Session() as session:
        session.trust_env = False
        url = f"{site.url}/wp-json/wc/v3/orders/1/refunds"
        return session.post(url, json={"amount": "20.00", **body}, auth=tuple(site.secrets.values()), timeout=30)


def test_by_default_a_post_pays_and_restocks_and_a_repeat_does_so_again(sandbox, site):
    for _ in range(2):
        assert post(site, line_items=[{"id": 1, "quantity": 1}, {"id": 99, "quantity": 1}]).status_code == 201
    (record,) = site.records()
    assert (sandbox.paid("ch_1"), len(record.rows), record.restocked) == ([2000, 2000], 2, {1: 2})


def test_an_error_after_the_gateway_deletes_the_row_and_looks_like_a_refusal(sandbox, site):
    site.arm(1, "row_deleted_on_error")
    failed, refused = post(site), post(site, amount="100.01")
    assert (failed.status_code, failed.json()["code"]) == (refused.status_code, refused.json()["code"])
    assert (failed.status_code, sandbox.paid("ch_1"), site.records()[0].rows) == (500, [2000], [])


def test_the_plugin_doubles_a_refund_that_was_recorded_for_it(sandbox, site):
    post(site, api_refund=False)
    sandbox.refund_elsewhere("ch_1", 2000)
    assert (sandbox.paid("ch_1"), site.records()[0].left) == ([2000], 60)


def test_late_events_book_only_the_newest_refund(sandbox, site):
    site.set_switches(event_seconds=3600)
    sandbox.refund_elsewhere("ch_1", 2000)
    sandbox.refund_elsewhere("ch_1", 500)
    site.run_delayed()
    assert [str(each.amount) for each in site.records()[0].rows] == ["5.00"]
