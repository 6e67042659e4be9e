"""Asking the shop for the orders of a customer who has just written. Call it with no transaction open."""

import time

from ledger.errors import NotFound, Refusal
from ledger.models import Account, Shop
from ledger.orders.customers import find_customer
from ledger.processors.contract import ReadFailed
from ledger.processors.registry import adapter_for
from ledger.processors.shops import orders_of
from ledger.settlement import lookups
from refunds.orders.syncing import shop_orders
from refunds.orders.syncing.fates import Fate
from refunds.orders.syncing.source import explain, keeps_orders

# The helpdesk is waiting for its answer. The sync brings whatever is left.
MOST_ORDERS = 10
_PATIENCE_SECONDS = 8


def read_orders_of(shop: Shop, *, customer_id: str | None, email: str | None) -> None:
    """If a shop cannot be asked, the case still opens, unless that shop may be the only one to know the customer."""
    problem = ""
    for account in filter(keeps_orders, shop.accounts.order_by("name")):
        try:
            _read(account, customer_id or "", email or "")
        except ReadFailed as error:
            problem = explain(account, str(error))
    if problem:
        try:
            find_customer(shop, external_id=customer_id, email=email)
        except NotFound:
            raise Refusal("shop_unavailable", "{why}", why=problem, retry_after_seconds=30) from None


def _read(account: Account, customer_id: str, email: str) -> None:
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    reader = orders_of(adapter_for(account))
    reader.adapter.timeout_seconds = min(reader.adapter.timeout_seconds, _PATIENCE_SECONDS / 2)
    lookups.take_spare_turn(account)
    latest = reader.of_customer(customer_id=customer_id, email=email)[:MOST_ORDERS]
    changed = shop_orders.changed_among(account, latest)
    for sale, fate in zip(latest, shop_orders.fates_of(account, latest), strict=True):
        if (fate in (Fate.NEW, Fate.LINKED) or sale.reference in changed) and time.monotonic() < give_up_at:
            lookups.take_spare_turn(account)
            shop_orders.refresh(account, sale.reference, is_wanted=True)
