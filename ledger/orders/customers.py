"""Telling which customer an order or a message belongs to."""

from datetime import datetime

from django.utils.translation import gettext as _

from ledger.core.actors import Actor
from ledger.core.inputs import CustomerData
from ledger.db import history, locks
from ledger.errors import Conflict, NotFound
from ledger.models import Customer, Order, Shop
from ledger.orders.erased import ErasedNames


def find_customer(shop: Shop, *, external_id: str | None = None, email: str | None = None) -> Customer:
    """By the shop's id if there is one. An address that several customers share names none of them."""
    named = {"external_id": external_id} if external_id else {"email__iexact": email}
    found = list(shop.customers.filter(**named)[:2]) if external_id or email else []
    if not found:
        raise NotFound("customer_not_found", _("This shop has no order from that customer."))
    if len(found) > 1:
        raise Conflict("ambiguous_customer", _("Several customers share that address. Name one by customer_id."))
    return found[0]


def customer_for_new_order(shop: Shop, data: CustomerData, *, placed_at: datetime, actor: Actor) -> Customer:
    # Two first orders from one customer may arrive together.
    for name in sorted({each.lower() for each in (data.id, data.email) if each}):
        locks.lock_name(f"customer:{shop.id}:{name}")
    customer = _known(shop, data) or Customer(shop=shop)
    # Asked second: `_known` waits for an erasure that is under way.
    if erased := ErasedNames(shop).customer_for(data, placed_at):
        return erased
    _update(customer, data, actor)
    return customer


def update_customer_of_order(order: Order, data: CustomerData, *, actor: Actor) -> None:
    """The details may change. Who the customer is may not, and an erased one stays erased."""
    customer = order.customer = Customer.objects.select_for_update(no_key=True).get(pk=order.customer_id)
    is_nameless = not (customer.external_id or customer.email)
    if customer.erased_at or (is_nameless and ErasedNames(order.shop).customer_for(data, order.placed_at)):
        return
    if data.id and customer.external_id:
        is_same = data.id == customer.external_id
    elif data.id and customer.shop.customers.filter(external_id=data.id).exists():
        is_same = False
    else:
        is_same = not (data.email and customer.email) or (data.email or "").lower() == customer.email.lower()
    if not is_same:
        raise Conflict("order_field_fixed", _("An order’s customer cannot change."), field="customer")
    _update(customer, data, actor)


def _known(shop: Shop, data: CustomerData) -> Customer | None:
    customers = shop.customers.select_for_update(no_key=True)
    if data.id and (customer := customers.filter(external_id=data.id).first()):
        return customer
    same_address = list(customers.filter(email__iexact=data.email)) if data.email else []
    guests = [each for each in same_address if not each.external_id]
    if guests:
        return guests[0]
    return same_address[0] if len(same_address) == 1 and not data.id else None


def _update(customer: Customer, data: CustomerData, actor: Actor) -> None:
    given = {"external_id": data.id, "email": data.email, "name": data.name, "locale": data.locale}
    history.change(customer, actor=actor, reason="Details set", **{key: value for key, value in given.items() if value})
