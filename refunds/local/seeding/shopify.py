"""The demo's shop also sells through a Shopify store, which is the sandbox's."""

import time
from contextlib import closing
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from ledger.accounts import configuring, connecting
from ledger.db import history
from ledger.models import Account, Shop
from refunds.common.addresses import sandbox_url_of, webhook_url
from refunds.local.seeding.catalogue import PRODUCTS, email_of
from refunds.local.seeding.shop import SET_UP
from refunds.orders.syncing import running
from refunds.sandbox.client import SHOPIFY_CLIENT_ID, SandboxClient

STORE = "harbour-home-goods.myshopify.com"
_DAY_SECONDS = 24 * 3600


def open_store(shop: Shop) -> Account:
    """With its orders synced, and kept up to date."""
    options = {"store": STORE, "mode": "test"}
    account = configuring.add_account(shop=shop, name="shopify", processor="shopify", options=options, **_way_in())
    history.change(account, actor=SET_UP, reason="The sandbox has no rate limit", requests_per_second=None)
    with closing(SandboxClient(settings.SANDBOX_URL, settings.SANDBOX_API_KEY, "shopify")) as store:
        for order in _orders():
            store.put_order(is_announced=False, **order)
    since = timezone.localdate() - timedelta(days=30)
    run = running.start_backfill(account=account, since=since, keep_up=True, actor=SET_UP)
    while running.advance(run):
        pass
    return account


def follow_the_sandbox(shop: Shop) -> None:
    """Its port, and the desk's, can differ from the last run's."""
    for account in shop.accounts.filter(processor="shopify", options__store=STORE):
        configuring.set_credentials(account, **_way_in())
        connecting.subscribe(account, webhook_url(account))


def _way_in() -> dict[str, Any]:
    key = f"{SHOPIFY_CLIENT_ID}:{settings.SANDBOX_API_KEY}:"
    return {"key": key, "base_url": sandbox_url_of("shopify"), "actor": SET_UP}


def _orders() -> list[dict[str, Any]]:
    return [
        _order(2001, "Maren Vogel", {"mug": 4, "kettle": 1}, locale="de"),
        _order(2002, "Isaac Bell", {"board": 1, "candle": 2}, is_shipped=False),
        _order(2003, "Camille Roux", {"throw": 1, "vase": 1}, gift_card_minor=4000, locale="fr"),
        _order(2004, "Tariq Aziz", {"lamp": 2}, risk="INVESTIGATE"),
    ]


def _order(
    number: int, name: str, basket: dict[str, int], *, is_shipped: bool = True, gift_card_minor: int = 0, **more: Any
) -> dict[str, Any]:
    lines: list[dict[str, Any]] = []
    for place, (key, quantity) in enumerate(basket.items(), 1):
        product, sku, price = PRODUCTS[key]
        about = {"id": number * 10 + place, "name": product, "sku": sku, "unshipped": 0 if is_shipped else quantity}
        lines.append(about | {"quantity": quantity, "price": price, "tax": price * quantity * 8 // 100})
    total_minor = sum(line["price"] * line["quantity"] + line["tax"] for line in lines)
    tenders: list[dict[str, Any]] = [{"id": number * 10, "amount": total_minor - gift_card_minor}]
    if gift_card_minor:
        tenders.append({"id": number * 10 + 1, "amount": gift_card_minor, "gateway": "gift_card"})
    return {
        **{"id": number, "lines": lines, "tenders": tenders, "risk": "ACCEPT", "locale": "en"},
        **{"customer_id": number + 5000, "customer_name": name, "email": email_of(name)},
        "created": int(time.time()) - (3 * _DAY_SECONDS if is_shipped else 3600),
        "tracking": [{"company": "UPS", "number": f"1Z999AA1012345{number}"}],
        **more,
    }
