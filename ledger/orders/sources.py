"""Orders that are read from the shop itself. Only that reading may change them."""

from collections.abc import Callable

from ledger.books.locking import LockedOrder
from ledger.models import Account, Customer, Order
from ledger.processors.shops import OrderFacts

# From the app that syncs orders. Each reads one of an account's orders and stores it, or raises `ReadFailed`.
READERS: list[Callable[[Account, str], object]] = []


def refresh(account: Account, reference: str) -> None:
    """Call it with no transaction open."""
    for read in READERS:
        read(account, reference)


def facts_of(order: Order) -> OrderFacts | None:
    return OrderFacts.model_validate(order.source_facts) if order.source_facts else None


def keep_facts(order: LockedOrder, facts: OrderFacts) -> None:
    if facts.parcels and Customer.objects.filter(pk=order.customer_id, erased_at__isnull=False).exists():
        facts = facts.model_copy(update={"parcels": []})
    order.source_facts = facts.model_dump(mode="json")
    Order.objects.filter(pk=order.pk).update(source_facts=order.source_facts)
