"""Shopify's export knows a payment only by Shopify's own id, which the processor's payment carries too.

Whichever of the two comes second finds the first by that id, so that one purchase is one order.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.manual.merging import merge
from ledger.core.actors import WORKER, Actor
from ledger.db.watermarks import News
from ledger.errors import Refusal
from ledger.models import Account, Order, Payment, Shop
from ledger.orders import linking
from ledger.processors.sales import Sale
from refunds.finance.statements import changes
from refunds.finance.statements.models import Row
from refunds.orders.syncing.models import ShopPaymentId
from refunds.orders.syncing.unmerged import manual_payments

_SOURCES: changes.Sources = {**changes.MONEY, ShopPaymentId: "payment__order_id"}


def manual_payments_of(shop_id: int, sales: Iterable[Sale]) -> dict[str, list[Payment]]:
    """By each sale's reference, the payments that it names as the shop's own record of itself."""
    sales, named = list(sales), defaultdict(list)
    names = [name for sale in sales for name in sale.shop_payment_ids]
    for payment in manual_payments(shop_id).filter(reference__in=names):
        named[payment.reference].append(payment)
    return {sale.reference: [each for name in sale.shop_payment_ids for each in named[name]] for sale in sales}


def can_link(sale: Sale, named: list[Payment]) -> bool:
    manual, *others = named
    fits = manual.order.currency == sale.currency and sale.captured_minor <= manual.captured_minor
    return fits and not others and not linking.obstacle(manual)


def remember(account: Account, sales: Iterable[Sale]) -> None:
    """For payments that have an order of their own, in case the shop's order is there too, or comes later."""
    names = {
        reference: sale.shop_payment_ids for sale in sales if sale.shop_payment_ids for reference in sale.references
    }
    payments = account.payments.filter(reference__in=names, carved_from=None)
    known = [ShopPaymentId(payment=payment, name=name) for payment in payments for name in names[payment.reference]]
    ShopPaymentId.objects.bulk_create(known, ignore_conflicts=True)


def merge_twins(shop: Shop, *, of: Order | None = None, actor: Actor = WORKER) -> None:
    """A pair that cannot be merged yet is tried again when either changes. Call it with no transaction open."""
    known = ShopPaymentId.objects.filter(payment__account__shop=shop, payment__carved_from=None)
    if of:
        _merge(shop, known.filter(name__in=of.payments.values("reference")), actor)
        return
    news = News(f"twins:{shop.id}", _SOURCES)
    for part in [known] if news.is_first else _concerned(known, news):
        _merge(shop, part, actor)
    news.finish()


def follow_merge(paid: Payment) -> None:
    paid.refresh_from_db()
    Row.objects.filter(payment=paid).update(order=paid.order_id)


def _concerned(known: QuerySet[ShopPaymentId], news: News) -> Iterator[QuerySet[ShopPaymentId]]:
    for order_ids in changes.changed_orders(news, _SOURCES):
        payments = dict(Payment.objects.filter(order__in=order_ids).values_list("id", "reference"))
        yield known.filter(Q(payment__in=list(payments)) | Q(name__in=list(payments.values())))


def _merge(shop: Shop, waiting: QuerySet[ShopPaymentId], actor: Actor) -> None:
    open_ones = manual_payments(shop.id).filter(captured_minor__gt=0)
    for known in waiting.filter(Exists(open_ones.filter(reference=OuterRef("name")))).select_related("payment"):
        manual, *others = manual_payments(shop.id).filter(reference=known.name)
        if not others:
            with suppress(Refusal):
                merge(manual=manual, paid=known.payment, actor=actor)
                follow_merge(known.payment)
