"""A shop on any of the sandbox's processors, and a fence that keeps every test away from the real ones."""

import pytest

from ledger.accounts import configuring
from ledger.db import history
from ledger.processors import http
from ledger.settlement import webhooks
from refunds.sandbox.client import ADYEN_MERCHANT_ACCOUNT, PAYPAL_CLIENT_ID, RAZORPAY_KEY_ID
from tests.support.world import SET_UP, WEBHOOK_SECRET, World

SECRETS = {
    "stripe": WEBHOOK_SECRET,
    "razorpay": "razorpay-tests",
    "adyen": "AB" * 32,
    "shopify": "shopify-tests",
    "paypal": "8PT597110X687430T",
}
OTHER_SECRETS = {
    "stripe": "whsec_other",
    "razorpay": "razorpay-other",
    "adyen": "CD" * 32,
    "shopify": "shopify-other",
    "paypal": "8PT597110X687430O",
}


def connection_for(sandbox):
    """What `add_account` and `Credentials` take, for the processor that this client speaks."""
    options = {
        "adyen": {"merchant_account": ADYEN_MERCHANT_ACCOUNT},
        "shopify": {"store": "tests.myshopify.com", "mode": "test"},
    }
    return {
        "key": {"razorpay": f"{RAZORPAY_KEY_ID}:", "shopify": "::", "paypal": f"{PAYPAL_CLIENT_ID}:"}.get(
            sandbox.dialect, ""
        )
        + sandbox.api_key,
        "options": options.get(sandbox.dialect, {}),
        "base_url": sandbox.url,
        "webhook_secrets": (SECRETS[sandbox.dialect],),
    }


def payment_reference(processor, number):
    forms = {
        "stripe": "pi_{0}",
        "razorpay": "pay_{0:0>14}",
        "adyen": "{0:0>16}",
        "paypal": "CAP{0:0>14}",
        "shopify": "{0}-{0}0-shopify_payments",
    }
    return forms[processor].format(number)


class ProcessorWorld(World):
    """Its orders are paid through `account`, and `sandbox` speaks that processor's protocol."""

    def __init__(self, sandbox, processor):
        super().__init__(sandbox)
        self.processor, self.sandbox, self.account = processor, sandbox.speaking(processor), self.stripe
        self.sandbox.reset()
        if processor != "stripe":
            self.account = configuring.add_account(
                shop=self.shop, name=processor, processor=processor, actor=SET_UP, **connection_for(self.sandbox)
            )
            history.change(self.account, actor=SET_UP, reason="Set up", requests_per_second=None, due_at=None)

    def order_data(self, number, paid=10000, currency="USD", **fields):
        reference = payment_reference(self.processor, number)
        self.sandbox.add_payment(reference, paid * (100 if currency == "ISK" else 1), currency.lower())
        payments = [{"account": self.processor, "reference": reference, "captured_minor": paid}]
        return super().order_data(number, paid, currency, **{"payments": payments, **fields})

    def events(self, order):
        return self.sandbox.events(self.payment(order).reference)

    def store(self, event):
        body, headers = self.sandbox.sealed(event, SECRETS[self.processor])
        return webhooks.store_webhook(self.account, body=body, headers=headers)

    def deliver(self, *events):
        for event in events:
            for webhook in self.store(event):
                webhooks.apply_webhook(webhook.id)


@pytest.fixture
def razorpay(database, sandbox):
    return ProcessorWorld(sandbox, "razorpay")


@pytest.fixture
def adyen(database, sandbox):
    return ProcessorWorld(sandbox, "adyen")


@pytest.fixture(autouse=True, scope="session")
def no_real_processor():
    """An account with no address of its own has the real processor's."""
    connection_to = http.connection_to

    def only_to_this_machine(address, timeout_seconds):
        if address.hostname not in ("127.0.0.1", "localhost"):
            pytest.fail(f"A test was about to call {address.hostname}.")
        return connection_to(address, timeout_seconds)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(http, "connection_to", only_to_this_machine)
        yield
