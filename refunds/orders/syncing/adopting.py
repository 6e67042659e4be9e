"""Making an order of a payment, unless the shop has that payment already."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from pydantic import ValidationError

from approvals.manual.linking import link
from ledger.core.actors import Actor
from ledger.core.inputs import LineData, OrderData, PaymentData
from ledger.db import locks
from ledger.errors import Conflict, Invalid, NotFound, Refusal
from ledger.models import Account, Order, Payment, Shop
from ledger.models import Source as LearnedFrom
from ledger.orders.erased import without_mentions
from ledger.orders.storing import lock_number, store_order
from ledger.processors.contract import ReadFailed
from ledger.processors.sales import Sale
from ledger.processors.shops import ShopOrders
from ledger.settlement.disputes import book_dispute
from ledger.settlement.settling import settle
from refunds.orders.syncing import shop_orders, twins
from refunds.orders.syncing.fates import Fate, forget_set_aside, set_aside
from refunds.orders.syncing.models import SetAside, ShopPaymentId
from refunds.orders.syncing.source import Past, Source, accounts_that_may_have, keeps_orders, unanswered


def fates_of(account: Account, sales: list[Sale]) -> list[Fate]:
    """What each sale would come to, as the records stand. `adopt` decides again, under its locks."""
    if keeps_orders(account):
        return shop_orders.fates_of(account, sales)
    # A charge that a connected shop has made an order of is the shop's to refund.
    owned = ShopPaymentId.objects.filter(payment__account__shop=account.shop_id, payment__order__source__isnull=False)
    names = [name for sale in sales for name in sale.shop_payment_ids]
    the_shops = set(owned.filter(name__in=names).values_list("name", flat=True))
    known = set(_payments(account.shop_id, sales).values_list("reference", flat=True))
    unpaid = _orders_without(account, [sale.order_number for sale in sales])
    named = twins.manual_payments_of(account.shop_id, sales)

    def fate_of(sale: Sale) -> Fate:
        if not (sale.captured_minor or sale.is_unreadable):
            return Fate.NOT_CAPTURED
        if known.intersection(sale.references):
            return Fate.KNOWN
        if the_shops.intersection(sale.shop_payment_ids):
            return Fate.SET_ASIDE
        is_odd = sale.is_unreadable or sale.is_transferred
        if named[sale.reference] and not is_odd:
            return Fate.LINKED if twins.can_link(sale, named[sale.reference]) else Fate.SET_ASIDE
        return Fate.SET_ASIDE if is_odd or _bare(sale.order_number) in unpaid else Fate.NEW

    return [fate_of(sale) for sale in sales]


@transaction.atomic
def adopt(account: Account, sale: Sale, past: Past, *, actor: Actor) -> Fate:
    """The order, its earlier refunds and its disputes arrive together, so no one sees a balance that is too high."""
    # One processor account may be connected twice, and a payment may be fetched while a run reads it.
    locks.lock_name(f"sale:{account.shop_id}:{sale.reference}")
    for name in sorted(sale.shop_payment_ids):
        locks.lock_name(f"shop payment:{account.shop_id}:{name}")
    if sale.order_number:
        lock_number(account.shop_id, sale.order_number)
    (fate,) = fates_of(account, [sale])
    if fate in (Fate.KNOWN, Fate.NOT_CAPTURED):
        return fate
    if sale.is_transferred:
        return set_aside(account, sale, SetAside.Cause.TRANSFERRED)
    if sale.is_unreadable or past.is_unreadable:
        return set_aside(account, sale, SetAside.Cause.UNREADABLE)
    if fate == Fate.SET_ASIDE:
        return set_aside(account, sale, SetAside.Cause.ORDER_EXISTS)
    try:
        with transaction.atomic():
            if fate == Fate.LINKED:
                (manual,) = twins.manual_payments_of(account.shop_id, [sale])[sale.reference]
                link(
                    source=manual,
                    account=account,
                    reference=sale.reference,
                    captured_minor=sale.captured_minor,
                    actor=actor,
                )
            else:
                _store(account, sale, actor)
            _book_past(account, past, actor)
    except (Refusal, ValidationError):
        is_known = _payments(account.shop_id, [sale]).exists()
        return Fate.KNOWN if is_known else set_aside(account, sale, SetAside.Cause.REFUSED)
    forget_set_aside(account, [sale])
    return fate


def read_to_adopt(account: Account, source: Source, sale: Sale, actor: Actor) -> Callable[[], Fate]:
    """Ask for the rest of it now, with no transaction open. What is returned stores it."""
    if isinstance(source.sales, ShopOrders):
        return partial(
            shop_orders.adopt, account, sale, shop_orders.read(account, source.sales, sale.reference), actor=actor
        )
    past = Past(0) if sale.is_unreadable or sale.is_transferred else source.past_of(sale)
    return partial(adopt, account, sale, past, actor=actor)


def fetch_payment(*, shop: Shop, payment_id: str, actor: Actor, account: Account | None = None) -> tuple[Order, bool]:
    """The order that has this payment, made now if there was none. Says whether it is new."""
    accounts = [each for each in accounts_that_may_have(shop, payment_id) if account in (None, each)]
    if not accounts:
        sentence = _("“{text}” is not a payment id of an account that orders can be read from.")
        raise Invalid("not_a_payment_id", sentence, text=payment_id[:24])
    problem = None
    for each in accounts:
        try:
            source = Source(each)
            if sale := source.sales.sale(payment_id):
                (sale,) = source.sales.with_lines([sale])
                return _outcome(each, sale, read_to_adopt(each, source, sale, actor)())
        except ReadFailed as error:
            problem = unanswered(each, error)
    names = ", ".join(each.name for each in accounts)
    raise problem or NotFound("payment_not_found", _("{accounts} has no payment {id}."), accounts=names, id=payment_id)


def _outcome(account: Account, sale: Sale, fate: Fate) -> tuple[Order, bool]:
    if fate == Fate.NOT_CAPTURED:
        sentence = _("Payment {id} failed, is pending or has not been captured, so there is nothing to refund.")
        raise Conflict("not_captured", sentence, id=sale.reference)
    if fate == Fate.SET_ASIDE:
        cause = SetAside.objects.get(account=account, reference=sale.reference).get_cause_display()
        raise Conflict("set_aside", _("Payment {id} was set aside. {cause}."), id=sale.reference, cause=cause)
    if keeps_orders(account):
        return Order.objects.get(source=account, source_reference=sale.reference), fate == Fate.NEW
    return _payments(account.shop_id, [sale]).earliest("id").order, fate == Fate.NEW


def _store(account: Account, sale: Sale, actor: Actor) -> None:
    # A second charge for one order becomes an order of its own, since the shop may send the first again without it.
    is_taken = not sale.order_number or _orders_named(account.shop_id, [sale.order_number]).exists()
    number = sale.reference if is_taken else sale.order_number
    lock_number(account.shop_id, number)
    if account.shop.orders.filter(number=number).exists():
        raise Conflict("order_exists", _("There is already an order {number}."), number=number)
    data = _order_data(account, sale)
    store_order(shop=account.shop, number=number, data=data, actor=actor, void=lambda order, group: None)
    twins.remember(account, [sale])


def _book_past(account: Account, past: Past, actor: Actor) -> None:
    about: dict[str, Any] = {"source": LearnedFrom.LOOK_UP, "actor": actor, "asked_at": past.asked_at}
    for refund in past.refunds:
        settle(account, refund, **about)
    for dispute in past.disputes:
        book_dispute(account, dispute, is_opening=True, **about)


def _order_data(account: Account, sale: Sale) -> OrderData:
    payment = PaymentData(
        account=account.name, reference=sale.reference, captured_minor=sale.captured_minor, label=sale.label
    )
    # Shops often name the buyer in a payment's description, and an item's name can never be erased.
    description = without_mentions(sale.description or "", sale.customer.email, sale.customer.name, instead="…")
    whole = LineData(id="1", name=description or _("Purchase"), quantity=1, total_minor=sale.captured_minor)
    return OrderData(
        customer=sale.customer,
        currency=sale.currency,
        placed_at=sale.made_at,
        shipping_minor=sale.shipping_minor,
        shipping_tax_minor=sale.shipping_tax_minor,
        lines=list(sale.lines or [whole]),
        payments=[payment],
    )


def _payments(shop_id: int, sales: list[Sale]) -> QuerySet[Payment]:
    """On any account: a file may have put the payment on a manual one before its processor was connected."""
    references = [reference for sale in sales for reference in sale.references]
    return Payment.objects.filter(account__shop_id=shop_id, reference__in=references)


def _orders_without(account: Account, numbers: list[str]) -> set[str]:
    """Such an order probably is this payment's, under a reference of the shop's own."""
    orders = _orders_named(account.shop_id, numbers).exclude(payments__account=account)
    return {_bare(number) for number in orders.values_list("number", flat=True)}


def _orders_named(shop_id: int, numbers: list[str]) -> QuerySet[Order]:
    spellings = [prefix + _bare(number) for number in numbers if number for prefix in ("", "#")]
    return Order.objects.filter(shop_id=shop_id, number__in=spellings)


def _bare(number: str) -> str:
    return number.removeprefix("#")
