"""Asking the shop for the orders of a customer who has just written. Call it with no transaction open."""

import time

from ledger.accounts.configuring import wait_for_slot
from ledger.errors import NotFound
from ledger.models import Account, Shop
from ledger.orders.customers import find_customer
from ledger.processors.contract import ReadFailed
from refunds.orders.syncing import shop_orders
from refunds.orders.syncing.fates import Fate
from refunds.orders.syncing.source import keeps_orders, unanswered

# The helpdesk is waiting for its answer. The sync brings whatever is left.
MOST_ORDERS = 10
_PATIENCE_SECONDS = 8


def read_orders_of(shop: Shop, *, customer_id: str | None, email: str | None) -> None:
    """A shop that cannot be asked holds up no case, unless it may be the only one to know the customer."""
    problem = None
    for account in filter(keeps_orders, shop.accounts.order_by("name")):
        try:
            _read(account, customer_id or "", email or "")
        except ReadFailed as error:
            problem = unanswered(account, error)
    if problem:
        try:
            find_customer(shop, external_id=customer_id, email=email)
        except NotFound:
            raise problem from None


def _read(account: Account, customer_id: str, email: str) -> None:
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    _take_turn(account)
    latest = shop_orders.reader_for(account).of_customer(customer_id=customer_id, email=email)[:MOST_ORDERS]
    changed = shop_orders.changed_among(account, latest)
    for sale, fate in zip(latest, shop_orders.fates_of(account, latest), strict=True):
        if (fate in (Fate.NEW, Fate.LINKED) or sale.reference in changed) and time.monotonic() < give_up_at:
            _take_turn(account)
            shop_orders.refresh(account, sale.reference, is_wanted=True)


def _take_turn(account: Account) -> None:
    if not wait_for_slot(account):
        raise ReadFailed("rate_limited")
