"""Storing many new orders at once, as `ledger.orders.storing` would one by one. The caller owns the transaction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ledger.books.counting.reporting import said_in
from ledger.core.actors import Actor
from ledger.core.inputs import OrderData, PaymentData
from ledger.db import bulk, history, sql
from ledger.models import Account, Customer, Entry, EntryKind, Feed, Line, Order, Payment, Shop, ShopReport, Source
from ledger.orders.erased import ErasedNames

REASON = "Imported from a file"


def create_orders(
    shop: Shop, orders: Sequence[tuple[str, OrderData]], *, accounts: Mapping[str, Account], actor: Actor
) -> list[int]:
    """Returns their ids. Each number must be new. Discounts must be in the lines already; no returns."""
    if any(data.discount_minor or data.returns or _lists_refunded_lines(data) for _number, data in orders):
        raise ValueError(
            "Orders with an unspread discount, returns or refunds by line go through ledger.orders.storing."
        )
    customers = _customers_for(shop, [data for _number, data in orders], actor)
    stored: list[bulk.Values] = [
        {"shop_id": shop.id, "number": number, "customer_id": customer.id, "currency": data.currency, **data.header()}
        for (number, data), customer in zip(orders, customers, strict=True)
    ]
    bulk.create(Order, stored, actor=actor, reason=REASON)
    lines, payments = [], []
    for order, (_number, data), customer in zip(stored, orders, customers, strict=True):
        lines += _lines(order["id"], data)
        payments += _payments(order["id"], data, accounts, has_labels=not customer.erased_at)
    bulk.create(Line, lines, actor=actor, reason=REASON)
    bulk.create(Payment, payments, actor=actor, reason=REASON)
    bulk.append(ShopReport, _reports(stored, orders, payments), common={"feed": Feed.FILE.value, **actor.columns()})
    refunded = [each for each in payments if each["opening_minor"]]
    openings = [{"payment_id": each["id"], "elsewhere_minor": each["opening_minor"]} for each in refunded]
    bulk.append(
        Entry, openings, common={"kind": EntryKind.OPENING.value, "source": Source.SHOP.value, **actor.columns()}
    )
    return [order["id"] for order in stored]


def probe(query: str, keys: Iterable[str], *values: int) -> list[tuple[Any, ...]]:
    """Run a query once for each `key`, in one statement.

    The planner has no statistics on rows that this transaction added. Given a list, it would scan them all again
    for every batch.
    """
    return sql.run(f"SELECT f.* FROM unnest(%s::text[]) key, LATERAL ({query} OFFSET 0) f", [list(keys), *values])


def _lines(order_id: int, data: OrderData) -> list[bulk.Values]:
    return [
        {
            "order_id": order_id,
            "ref": line.id,
            "position": position,
            "name": line.name,
            "sku": line.sku or "",
            "quantity": line.quantity,
            "total_minor": line.total_minor,
            "tax_minor": line.tax_minor or 0,
            "opening_quantity": line.refunded_quantity or 0,
        }
        for position, line in enumerate(data.lines)
    ]


def _payments(
    order_id: int, data: OrderData, accounts: Mapping[str, Account], *, has_labels: bool
) -> list[bulk.Values]:
    return [
        {
            "order_id": order_id,
            "account_id": accounts[payment.account].id,
            "reference": payment.reference,
            "reference_is_unique": not accounts[payment.account].is_manual,
            "label": (payment.label or "") if has_labels else "",
            "captured_minor": payment.captured_minor,
            "opening_minor": _refunded_minor(payment),
            "elsewhere_minor": _refunded_minor(payment),
        }
        for payment in data.payments
    ]


def _lists_refunded_lines(data: OrderData) -> bool:
    return any(refund.lines for payment in data.payments for refund in payment.refunds or ())


def _refunded_minor(payment: PaymentData) -> int:
    """A new order has no other source, so all that the shop reports is its own."""
    return max(payment.refunded_minor or 0, sum(each.amount_minor for each in payment.refunds or ()))


def _reports(
    stored: list[bulk.Values], orders: Sequence[tuple[str, OrderData]], payments: list[bulk.Values]
) -> Iterator[bulk.Values]:
    payment_ids = (each["id"] for each in payments)
    for order, (_number, data) in zip(stored, orders, strict=True):
        described = [(next(payment_ids), each) for each in data.payments]
        yield from ({"order_id": order["id"], **said} for said in said_in(described, data.lines) if said["amount"])


def _customers_for(shop: Shop, orders: list[OrderData], actor: Actor) -> list[Customer]:
    """As in `ledger.orders.customers`, except that a known customer keeps their details: a file may be old."""
    by_id: dict[str, Customer] = {}
    by_email: defaultdict[str, list[Customer]] = defaultdict(list)
    for known in _known_customers(shop, orders):
        by_id[known.external_id] = known
        by_email[known.email.lower()].append(known)
    erased, customers, new = ErasedNames(shop), [], []
    suspects = erased.suspects(order.customer for order in orders)
    for order in orders:
        given = order.customer
        customer = erased.customer_for(given, order.placed_at) if given in suspects else None
        customer = customer or (by_id.get(given.id) if given.id else None)
        same_address = by_email[given.email.lower()] if given.email else []
        if customer is None:
            only = same_address[0] if len(same_address) == 1 and not given.id else None
            customer = next((each for each in same_address if not each.external_id), only)
        if customer is None:
            customer = Customer(
                shop_id=shop.id, email=given.email or "", name=given.name or "", locale=given.locale or ""
            )
            new.append(customer)
            same_address.append(customer)
        if given.id and not customer.external_id and not customer.erased_at:
            _give_id(customer, given.id, actor)
            by_id[given.id] = customer
        customers.append(customer)
    rows: list[bulk.Values] = [
        {name: getattr(each, name) for name in ("shop_id", "external_id", "email", "name", "locale")} for each in new
    ]
    bulk.create(Customer, rows, actor=actor, reason=REASON)
    for customer, row in zip(new, rows, strict=True):
        customer.id = row["id"]
    return customers


def _known_customers(shop: Shop, orders: list[OrderData]) -> Iterable[Customer]:
    of_shop = "SELECT id FROM ledger_customer WHERE shop_id = %s AND "
    ids, emails = {each.customer.id or "" for each in orders}, {each.customer.email or "" for each in orders}
    found = probe(of_shop + "external_id = key AND external_id <> ''", ids - {""}, shop.id)
    found += probe(of_shop + "upper(email) = upper(key)", emails - {""}, shop.id)
    return Customer.objects.filter(pk__in=[each for (each,) in found]).order_by("id")


def _give_id(customer: Customer, external_id: str, actor: Actor) -> None:
    if customer.id is None:
        customer.external_id = external_id
        return
    # Read again under a lock, so that saving the row cannot undo an erasure.
    customer.refresh_from_db(from_queryset=Customer.objects.select_for_update(no_key=True))
    if not customer.erased_at and not customer.external_id:
        history.change(customer, actor=actor, reason="Details set", external_id=external_id)
