"""A shop's key goes to that shop alone, and whatever is wrong with it is said."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from ledger.accounts import configuring, connecting
from ledger.models import Account, Order, Webhook
from ledger.processors.contract import Credentials, ReadFailed
from ledger.settlement import webhooks
from refunds.connectors.woocommerce.adapter import WooCommerce
from refunds.operating import doctor_outside
from tests.support.money_scenes import refused
from tests.support.waiting import wait_for


@pytest.fixture
def neighbour():
    """Another server on this machine. It notes each request, and drops it once it is let go."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            server.let_go.wait(30)
            if server.status:
                self.send_error(server.status)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.let_go, server.url = [], threading.Event(), f"http://127.0.0.1:{server.server_port}"
        server.status = None
        server.let_go.set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def connect(shop, tmp_path, settings, neighbour):
    settings.PUBLIC_URL = neighbour.url

    def run(*arguments, **secrets):
        (tmp_path / "secrets").write_text(json.dumps(shop.site.secrets | secrets))
        arguments = [*(arguments or [f"--url={shop.site.url}"]), f"--secrets-from={tmp_path / 'secrets'}"]
        call_command("connect", "mine", "--store=woocommerce", *arguments, stdout=(said := StringIO()))
        return said.getvalue()

    return run


def post(client, account, body, headers):
    return client.post(
        f"/webhooks/{account.webhook_id}",
        body,
        content_type="application/json",
        headers=headers,
        SERVER_NAME="localhost",
    )


def test_connecting_says_where_refunds_go_and_adds_its_webhooks_once(shop, connect):
    said = connect() + connect()
    assert "stripe: refunded through “stripe”, and recorded in the shop by the gateway’s plugin." in said
    assert "ppcp: by hand, until it has one test account." in said
    (secret,) = configuring.webhook_secrets_of(Account.objects.get(name="mine"))
    assert [(each["topic"], each["secret"]) for each in shop.site.webhooks()] == [
        ("order.created", secret),
        ("order.updated", secret),
    ]


@pytest.mark.parametrize(
    ("switches", "secrets", "advice"),
    [
        ({"permission": "read"}, {}, "Grant it: Read/Write"),
        ({"front": "html"}, {}, "a web page in place of data"),
        ({"front": "down"}, {}, "in maintenance"),
        ({"front": "no_api"}, {}, "no WooCommerce REST API"),
        ({"front": "strips_authorization"}, {}, "Authorization header"),
        ({}, {"consumer_secret": "cs_mistyped"}, "does not accept the key"),
        ({}, {"consumer_key": "cs_swapped"}, "starts with ck_"),
    ],
)
def test_a_shop_that_cannot_be_used_is_not_saved(shop, connect, switches, secrets, advice):
    shop.site.set_switches(**switches)
    with pytest.raises(CommandError, match=advice):
        connect(**secrets)
    assert not Account.objects.filter(name="mine").exists()


@pytest.mark.parametrize(
    ("options", "base_url"),
    [
        ({"site": "http://shop.invalid"}, ""),
        ({"site": "https://ada:secret@shop.invalid"}, ""),
        ({"site": "http://127.0.0.1.shop.invalid"}, ""),
        ({"mode": "test"}, "http://shop.invalid"),
    ],
)
def test_a_site_without_https_is_refused_before_any_request(options, base_url):
    with refused("invalid_option") as refusal:
        WooCommerce(Credentials("ck_1:cs_12345678", base_url, options=options)).mode()
    assert "only over HTTPS" in refusal.value.message


def test_an_address_that_an_admin_typed_is_held_to_the_address_policy(shop, connect, settings, neighbour):
    with pytest.raises(CommandError, match="REFUND_DESK_PRIVATE_DESTINATIONS"):
        connect(f"--option=site={neighbour.url}")
    assert neighbour.asked == []
    settings.PRIVATE_DESTINATIONS = ["127.0.0.1"]
    assert "accepts the key" in connect(f"--option=site={shop.site.url}")
    with pytest.raises(CommandError, match="cannot change"):
        connect(f"--option=site={neighbour.url}")
    assert not any("wp-json" in each for each in neighbour.asked)


def test_the_key_follows_no_redirect(shop, connect, neighbour):
    shop.site.set_switches(front="redirect", redirect_to=f"{neighbour.url}/wp-json/wc/v3/orders")
    with pytest.raises(CommandError, match="with or without www"):
        connect()
    assert neighbour.asked == []


def test_a_disabled_webhook_is_named_by_the_doctor_and_turned_on_by_checking_the_key(shop, connect):
    connect()
    for _ in range(8):
        shop.sell()
    wait_for(lambda: "disabled" in {each["status"] for each in shop.site.webhooks()})
    assert any("has turned the desk’s webhook off" in str(each) for each in doctor_outside.webhooks())
    assert "It is on again" in connect()
    assert {each["status"] for each in shop.site.webhooks()} == {"active"}


def test_a_webhook_only_prompts_one_read_of_the_configured_shop_whatever_its_headers(shop, client, neighbour):
    order, (secret,) = shop.order(), configuring.webhook_secrets_of(shop.account)
    body, headers = shop.site.sealed(1001, secret)
    shop.site.refund_in_admin(1001, "30.00")
    others = {
        "X-WC-Webhook-Source": neighbour.url,
        "X-WC-Webhook-Topic": "order.deleted",
        "X-WC-Webhook-Delivery-ID": "2",
    }
    assert [post(client, shop.account, body, each).status_code for each in (headers | others, headers)] == [200, 200]
    webhooks.apply_webhook(Webhook.objects.get().id)
    assert (shop.payment(order).paid_back_minor, Order.objects.count(), neighbour.asked) == (3000, 1, [])


def test_the_ping_is_answered_and_a_wrong_signature_is_refused_and_shown(shop, client):
    shop.sell()
    assert post(client, shop.account, b"webhook_id=12", {}).status_code == 200
    assert post(client, shop.account, *shop.site.sealed(1001, "another")).status_code >= 400
    assert not Webhook.objects.exists()
    assert "did not match" in connecting.problem_with_events(shop.account)


@pytest.mark.parametrize("status", [None, 504])
def test_only_one_read_at_a_time_waits_for_a_shop_that_has_fallen_silent(database, neighbour, status):
    neighbour.status = status

    def read():
        try:
            with pytest.raises(ReadFailed, match=r"shop_unreachable|shop_down"):
                WooCommerce(Credentials("ck_1:cs_12345678", neighbour.url)).check_key()
        finally:
            connection.close()

    read()
    neighbour.let_go.clear()
    with ThreadPoolExecutor(1) as thread:
        hanging = thread.submit(read)
        wait_for(lambda: len(neighbour.asked) == 2)
        read()
        assert (len(neighbour.asked), hanging.done()) == (2, False)
        neighbour.let_go.set()
        hanging.result()


def test_a_shop_elsewhere_is_never_assumed_to_be_the_real_one():
    with refused("invalid_option"):
        WooCommerce(Credentials("ck_1:cs_12345678", options={"site": "https://staging.invalid"})).mode()


def test_a_saved_key_gets_no_address_afterwards(shop, neighbour, settings):
    settings.PRIVATE_DESTINATIONS = ["127.0.0.1"]
    with pytest.raises(CommandError, match="cannot change"):
        call_command("connect", "site", "--url=", f"--option=site={neighbour.url}")
    assert neighbour.asked == []
