"""Storing an order as the shop describes it, the first time or again."""

from collections.abc import Callable, Collection
from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import Prefetch, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.books import claims, locking
from ledger.books.counting import freshness, reporting
from ledger.books.counting.booking import recount
from ledger.books.locking import LockedOrder
from ledger.core import shares
from ledger.core.actors import Actor
from ledger.core.inputs import LineData, OrderData, PaymentData
from ledger.core.money import exponent, format_money
from ledger.core.states import SENT
from ledger.db import history, locks
from ledger.errors import Conflict, Invalid, NotFound
from ledger.models import Account, Claim, Customer, Feed, Line, Order, Payment, Return, Shop, Source
from ledger.orders import customers
from ledger.processors.registry import paying_accounts

_REASON = "Sent by the shop"
# Called with each group of unsent refunds whose terms an update alters. It must release the group's claims.
Void = Callable[[LockedOrder, UUID], None]


def with_details() -> list[Any]:
    """What to prefetch for an order that is about to be quoted or shown."""
    return ["lines", "returns", Prefetch("payments", Payment.objects.select_related("account"))]


def find_order(shop: Shop, number: str, *, customer: Customer | None = None) -> Order:
    """A customer may leave out or add the “#”. The shop's own system knows its numbers, and must be exact."""
    orders: QuerySet[Order] = customer.orders.filter(shop=shop) if customer else shop.orders.all()
    spellings = [number, number[1:] if number.startswith("#") else f"#{number}"] if customer else [number]
    found = orders.filter(number__in=spellings) if number.isprintable() else []
    order = min(found, key=lambda each: each.number != number, default=None)
    if order is None:
        raise NotFound("order_not_found", _("There is no order “{order}” here."), order=number[:100])
    return order


@transaction.atomic
def store_order(
    *,
    shop: Shop,
    number: str,
    data: OrderData,
    actor: Actor,
    void: Void,
    from_file: bool = False,
    source: Account | None = None,
) -> tuple[LockedOrder, bool]:
    """Store all of it or none of it. Says whether the order is new."""
    exponent(data.currency)
    if not 0 < len(number) <= 100 or not number.isprintable() or number != number.strip():
        raise Invalid("invalid_order_number", _("An order number has 1 to 100 printable characters."))
    existing = shop.orders.filter(number=number).first()
    if existing is None:
        # Only then: PostgreSQL has room for few such locks, and one import may update many thousands of orders.
        lock_number(shop.id, number)
        existing = shop.orders.filter(number=number).first()
    if existing:
        order = locking.lock_order(existing.id)
        if order.source and order.source != source:
            sentence = _("Order {order} is read from {account}, so nothing else may change it.")
            raise Conflict("order_field_fixed", sentence, order=number, account=order.source.name, field="order")
        if order.currency != data.currency:
            raise Conflict("order_field_fixed", _("An order’s currency cannot change."), field="currency")
        customers.update_customer_of_order(order, data.customer, actor=actor)
    else:
        customer = customers.customer_for_new_order(shop, data.customer, placed_at=data.placed_at, actor=actor)
        new = Order(shop=shop, number=number, currency=data.currency, customer=customer, **data.header())
        order = locking.lock_order(history.save(new, actor=actor, reason=_REASON).id)
        order.shop, order.customer = shop, customer
    update = _Update(order, actor, void, is_new=existing is None, from_file=from_file)
    update.store_header(data)
    update.store_lines(data)
    update.store_returns(data)
    update.store_refunds(update.store_payments(data), data.lines)
    if not from_file:
        freshness.renew([order.id], timezone.now())
    return order, existing is None


def recount_and_void(
    order: LockedOrder, *, actor: Actor, source: Source, void: Void, new: Collection[str] = ()
) -> None:
    """For a change that can take units, since those may be the very ones that an unsent refund asks for."""
    before = dict(Line.objects.filter(order=order).values_list("ref", "opening_quantity"))
    units = recount(order, actor=actor, source=source, new=new).units
    if risen := [ref for ref, quantity in units.items() if quantity > before.get(ref, quantity)]:
        sent = order.operations.filter(state__in=SENT).values("group")
        unsent = claims.held(order).filter(line__ref__in=risen).exclude(group__in=sent)
        for group in set(unsent.values_list("group", flat=True)):
            void(order, group)


def lock_number(shop_id: int, number: str) -> None:
    """A new order has no row to lock yet, and may be sent twice at once."""
    locks.lock_name(f"order:{shop_id}:{number}")


class _Update:
    def __init__(self, order: LockedOrder, actor: Actor, void: Void, *, is_new: bool, from_file: bool) -> None:
        self.order, self.actor, self.void, self.is_new = order, actor, void, is_new
        self.feed = Feed.FILE if from_file else Feed.API
        self.claims = [] if is_new else list(claims.held(order))
        self.sent_groups = set(
            [] if is_new else order.operations.filter(state__in=SENT).values_list("group", flat=True)
        )

    def store_header(self, data: OrderData) -> None:
        if (data.shipping_minor or 0) != self.order.shipping_minor:
            self._alter([each for each in self.claims if each.shipping], _("The shipping"))
        self._save(self.order, **data.header())
        if data.tracking is not None and not self.order.customer.erased_at:
            self.order.tracking = [{name: value or "" for name, value in parcel} for parcel in data.tracking]
            Order.objects.filter(pk=self.order.pk).update(tracking=self.order.tracking)

    def store_lines(self, data: OrderData) -> None:
        stored = {} if self.is_new else {line.ref: line for line in self.order.lines.all()}
        discounts = shares.spread(data.discount_minor or 0, [line.total_minor for line in data.lines])
        for position, (given, discount_minor) in enumerate(zip(data.lines, discounts, strict=True)):
            line = stored.pop(given.id, None) or Line(order=self.order, ref=given.id)
            self._store_line(line, given, position, discount_minor)
        for line in stored.values():
            self._alter(self._claims_on(line), line.name)
            history.delete(line, actor=self.actor, reason="Removed by the shop")

    def store_returns(self, data: OrderData) -> None:
        """A return that is left out stays, since staff may have recorded it."""
        stored = {} if self.is_new else {each.ref: each for each in self.order.returns.all()}
        for given in data.returns or ():
            parcel = stored.get(given.ref) or Return(order=self.order, ref=given.ref)
            quantities = {line.id: line.quantity for line in given.lines}
            if quantities != parcel.quantities:
                self._alter([each for each in self.claims if each.return_ref == given.ref], given.ref)
            self._save(parcel, quantities=quantities, received_at=given.received_at or parcel.received_at)

    def store_payments(self, data: OrderData) -> list[tuple[int, PaymentData]]:
        """Returns each with the id of the payment that the shop knows it by."""
        accounts = {account.name: account for account in paying_accounts(self.order.shop)}
        stored = {} if self.is_new else {(each.account_id, each.reference): each for each in self.order.payments.all()}
        named = {(accounts[each.account].id, each.reference) for each in data.payments if each.account in accounts}
        # The shop goes on describing a linked payment as part of the manual one, until it names the part itself.
        parts = [stored.pop(key) for key, each in list(stored.items()) if each.carved_from_id and key not in named]
        described = []
        for given in data.payments:
            account = accounts.get(given.account)
            if account is None:
                sentence = _("This shop has no account “{account}”. It has: {accounts}.")
                raise Invalid("unknown_account", sentence, account=given.account, accounts=", ".join(sorted(accounts)))
            payment = stored.pop((account.id, given.reference), None) or Payment(
                order=self.order, account=account, reference=given.reference, reference_is_unique=not account.is_manual
            )
            self._store_payment(payment, given, [part for part in parts if part.carved_from_id == payment.id])
            described.append((payment.carved_from_id or payment.id, given))
        for payment in stored.values():
            if not payment.captured_minor and not any(part.carved_from_id == payment.id for part in parts):
                continue  # Its parts are named in its place, or it was replaced under its right id.
            sentence = _("Payment {reference} is on this order, and cannot be changed or removed.")
            raise Conflict("order_field_fixed", sentence, reference=payment.reference, field="payments")
        return described

    def store_refunds(self, payments: list[tuple[int, PaymentData]], lines: list[LineData]) -> None:
        said = reporting.said_in(payments, lines)
        new = reporting.record(self.order, said, feed=self.feed, actor=self.actor, is_first=self.is_new)
        if new or (not self.is_new and self.order.shop_reports.exists()):
            recount_and_void(self.order, actor=self.actor, source=Source.SHOP, void=self.void, new=new)

    def _store_line(self, line: Line, given: LineData, position: int, discount_minor: int) -> None:
        total_minor = given.total_minor - discount_minor
        # A discount takes its proportion of the tax with it.
        tax_minor = (given.tax_minor or 0) * total_minor // (given.total_minor or 1)
        if (given.quantity, total_minor, tax_minor) != (line.quantity, line.total_minor, line.tax_minor):
            self._alter(self._claims_on(line), line.name)
        money = {"total_minor": total_minor, "tax_minor": tax_minor, "discount_minor": discount_minor}
        words = {"name": given.name, "sku": given.sku or ""}
        self._save(line, position=position, quantity=given.quantity, **money, **words)

    def _store_payment(self, payment: Payment, given: PaymentData, parts: list[Payment]) -> None:
        """`given` counts the `parts` that were carved out of this payment."""
        carved_minor = sum(part.captured_minor for part in parts)
        committed_minor = payment.reserved_minor + payment.refunded_minor + carved_minor
        if given.captured_minor < committed_minor:
            sentence = _("Payment {reference} cannot drop below the {amount} already refunded or reserved.")
            if parts:
                sentence = _("Payment {reference} cannot drop below the {amount} that is linked, refunded or reserved.")
            amount = format_money(committed_minor, self.order.currency)
            raise Conflict("captured_below_refunded", sentence, reference=payment.reference, amount=amount)
        captured_minor = given.captured_minor - carved_minor
        try:
            self._save(payment, captured_minor=captured_minor, label=self._label(given))
        except IntegrityError as error:
            if "payment_has_one_order" not in str(error):
                raise
            sentence = _("Payment {reference} already belongs to another order.")
            raise Conflict("payment_on_another_order", sentence, reference=payment.reference) from None

    def _label(self, given: PaymentData) -> str:
        return "" if self.order.customer.erased_at else given.label or ""

    def _claims_on(self, line: Line) -> list[Claim]:
        return [each for each in self.claims if line.id and each.line_id == line.id]

    def _alter(self, affected: list[Claim], what: str) -> None:
        for group in {each.group for each in affected}:
            if group in self.sent_groups:
                raise Conflict("claimed_units_fixed", _("{what} has been refunded, and cannot change."), what=what)
            self.void(self.order, group)

    def _save(self, row: Order | Line | Return | Payment, **values: Any) -> None:
        history.change(row, actor=self.actor, reason=_REASON, **values)
