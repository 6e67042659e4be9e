"""A webhook is verified with PayPal's own certificate, and is then only a reason to look."""

import pytest
from django.test import Client

from ledger.errors import Invalid
from ledger.processors import http
from ledger.processors.contract import ReadFailed
from ledger.processors.suite.relay import SPOILED
from refunds.common.addresses import webhook_url
from tests.support.money_scenes import totals
from tests.support.processors import OTHER_SECRETS, SECRETS

PATH = "/v1/notifications/certs/CERT-sandbox-0001"


@pytest.fixture
def delivery(scene):
    scene.rig.refund_elsewhere(scene.payment, 100)
    return scene.rig.webhooks(scene.payment, scene.secret)[0]


@pytest.mark.parametrize(
    "url",
    [
        f"https://api.sandbox.paypal.com.example.net{PATH}",
        f"https://api.sandbox.paypal.com@example.net{PATH}",
        f"https://example.net/api.sandbox.paypal.com{PATH}",
        f"https://api.sandbox.paypal.com:8443{PATH}",
        f"https://www.paypal.com{PATH}",
        f"https://api.paypal.com{PATH}",  # The other mode's.
        f"http://api.sandbox.paypal.com{PATH}",
        f"https://api.sandbox.paypal.com{PATH}/../../../oauth2/token",
        f"https://api.sandbox.paypal.com{PATH}?next=example.net",
        "",
    ],
)
def test_no_strangers_certificate_is_fetched(scene, delivery, monkeypatch, url):
    body, headers = delivery
    asked = []
    monkeypatch.setattr(http, "request", lambda *request, **more: asked.append(request))
    for adapter in (scene.adapter, scene.adapter_with(base_url="")):
        with pytest.raises(Invalid):
            adapter.read_webhook(body, headers | {"PAYPAL-CERT-URL": url})
    assert asked == []


def test_the_certificate_is_fetched_once_with_no_credential_and_through_no_redirect(scene, delivery):
    for spoiled in ("a redirect", "a page, not JSON", "no reply"):
        scene.relay.instead = SPOILED[spoiled]
        with pytest.raises(ReadFailed):
            scene.adapter.read_webhook(*delivery)
    scene.relay.instead = None
    assert scene.adapter.read_webhook(*delivery) == scene.adapter.read_webhook(*delivery)
    assert [(each.path, "Authorization" in each.headers) for each in scene.relay.seen] == [(PATH, False)] * 4


def test_a_redirect_takes_the_secret_nowhere(scene):
    scene.relay.instead = SPOILED["a redirect"]
    with pytest.raises(ReadFailed, match="http_307"):
        scene.adapter_with(key=scene.rig.wrong_key).check_key()
    assert [each.path for each in scene.relay.seen] == ["/v1/oauth2/token"]


@pytest.mark.parametrize(
    "change",
    [
        {"PAYPAL-TRANSMISSION-ID": "another"},
        {"PAYPAL-TRANSMISSION-TIME": "2030-01-01T00:00:00Z"},
        {"PAYPAL-TRANSMISSION-SIG": "é"},
        {"PAYPAL-AUTH-ALGO": "none"},
        {"PAYPAL-CERT-URL": "https://api.sandbox.paypal.com/v1/notifications/certs/CERT-unknown"},
    ],
)
def test_a_real_event_with_other_headers_is_refused(scene, delivery, change):
    with pytest.raises(Invalid):
        scene.adapter.read_webhook(delivery[0], delivery[1] | change)


def test_an_event_for_another_webhook_is_refused_and_a_repeat_is_stored_once(paypal):
    paypal.refunded(order := paypal.order())

    def post(webhook_id):
        body, headers = paypal.sandbox.sealed(paypal.events(order)[0], webhook_id)
        return Client().post(webhook_url(paypal.account), body, "application/json", headers=headers)

    assert post(OTHER_SECRETS["paypal"]).json()["code"] == "invalid_signature"
    assert [post(SECRETS["paypal"]).status_code for _ in "12"] == [200, 200]
    assert paypal.account.webhooks.count() == 1


def test_what_an_event_claims_counts_for_nothing(paypal):
    order = paypal.order()
    paypal.sandbox.refund_elsewhere(paypal.payment(order).reference, 100)
    (event,) = paypal.events(order)
    event["resource"]["amount"]["value"] = "99.00"
    paypal.deliver(event, event | {"resource": event["resource"] | {"id": "../../../v1/oauth2/token"}})
    assert totals(paypal, order) == (0, 100, 9900)


@pytest.mark.parametrize("resource", [None, [], "text", {"id": 1, "links": {}, "disputed_transactions": [None, 1]}])
def test_a_signed_event_that_names_nothing_is_ignored(paypal, resource):
    for name in ("PAYMENT.CAPTURE.REFUNDED", "CUSTOMER.DISPUTE.CREATED", "BILLING.PLAN.CREATED"):
        assert paypal.store({"event_type": name, "resource": resource}) == []
    with pytest.raises(Invalid, match="not a PayPal event"):
        paypal.store([resource])
