"""From a request to an amount, and from the amount to the payments that it goes back to. Changes nothing."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass

from django.utils.translation import gettext as _

from ledger.books.claims import Taken
from ledger.books.line_prices import adjusted_before
from ledger.core import shares
from ledger.core.inputs import RefundRequest
from ledger.core.money import format_money, parse_amount
from ledger.core.terms import Goods, Reason, Units
from ledger.errors import Conflict, Invalid
from ledger.models import Line, Operation, Order, Payment, Return
from ledger.processors.registry import adapter_class

_ITEM_IS_KEPT = (Reason.DAMAGED, Reason.LATE_DELIVERY, Reason.GOODWILL, Reason.OTHER)


@dataclass(frozen=True)
class Wanted:
    """A request, checked against its order and put in one form, before anyone asks what is still free."""

    quantities: dict[str, int]
    shipping: bool
    return_ref: str
    bare_minor: int | None
    deduction_minor: int
    # A price adjustment: the line, and the amount off it.
    adjustment: tuple[str, int] | None = None


@dataclass(frozen=True)
class Price:
    goods: Goods
    deduction_minor: int
    amount_minor: int


def read_request(order: Order, request: RefundRequest) -> Wanted:
    if request.currency and request.currency != order.currency:
        sentence = _("Order {order} was paid in {currency}, so it can only be refunded in {currency}.")
        raise Invalid("wrong_currency", sentence, order=order.number, currency=order.currency)
    quantities, adjustment = request.quantities(), request.adjustment
    lines = {line.ref: line for line in order.lines.all()}
    for ref, quantity in ({adjustment.line: 0} if adjustment else quantities).items():
        if ref not in lines:
            raise Invalid("unknown_line", _("Order {order} has no line “{line}”."), order=order.number, line=ref)
        if quantity > lines[ref].quantity:
            sentence = _("The order has {bought} of {name}, not {quantity}.")
            raise Invalid(
                "exceeds_quantity", sentence, bought=lines[ref].quantity, name=lines[ref].name, quantity=quantity
            )
    if adjustment:
        if request.reason not in _ITEM_IS_KEPT:
            sentence = _(
                "A price adjustment is for a kept item. Its reason is damaged, late delivery, goodwill or other."
            )
            raise Invalid("item_not_kept", sentence)
        return Wanted({}, False, "", None, 0, (adjustment.line, parse_amount(adjustment.amount, order.currency)))
    parcel = _return_of(order, request)
    if request.amount is None:
        deduction_minor = parse_amount(request.deduction.amount, order.currency) if request.deduction else 0
        shipping = bool(request.shipping and order.shipping_minor)
        return Wanted(quantities, shipping, parcel.ref if parcel else "", None, deduction_minor)
    # A bare amount for a return settles that return, so its units cannot be refunded again by line.
    bare_minor = parse_amount(request.amount, order.currency)
    return Wanted(parcel.quantities if parcel else {}, False, parcel.ref if parcel else "", bare_minor, 0)


def price(order: Order, wanted: Wanted, taken: Taken) -> Price:
    if wanted.return_ref in taken.return_refs:
        sentence = _("Return {ref} already has a refund, waiting or paid.")
        raise Conflict("return_already_claimed", sentence, ref=wanted.return_ref)
    if wanted.shipping and taken.shipping:
        raise Conflict("shipping_already_claimed", _("The shipping already has a refund, waiting or paid."))
    units = tuple(
        run
        for line in order.lines.all()
        if line.ref in wanted.quantities
        for run in _units(line, wanted.quantities[line.ref], taken)
    )
    if wanted.adjustment:
        units = (_adjustment(order, *wanted.adjustment, taken),)
    goods = Goods(units, order.shipping_minor if wanted.shipping else 0, wanted.return_ref)
    computed_minor = sum(run.amount_minor for run in units) + goods.shipping_minor - wanted.deduction_minor
    amount_minor = computed_minor if wanted.bare_minor is None else wanted.bare_minor
    if amount_minor <= 0:
        raise Invalid("nothing_to_refund", _("That leaves nothing to refund: the amount must be above zero."))
    if amount_minor > computed_minor and any(adjusted_before(order, goods).values()):
        sentence = _("After price adjustments, only {left} is left to refund for these items.")
        raise Conflict("exceeds_line", sentence, left=format_money(computed_minor, order.currency))
    return Price(goods, wanted.deduction_minor, amount_minor)


def allocate(
    payments: Sequence[Payment],
    *,
    amount_minor: int,
    currency: str,
    reason: str,
    promised: Mapping[int, int],
    payment_id: int | None = None,
) -> list[tuple[Payment, int]]:
    """One payment if any can take it all, else several. `promised` is what open proposals want of each."""
    payments = [each for each in payments if payment_id in (None, each.id)]
    if payment_id and not payments:
        raise Invalid("unknown_payment", _("That payment is not one of this order’s."))
    if reason == Reason.DUPLICATE_CHARGE:
        payments.reverse()  # The later charge is the mistake.
    payments.sort(key=lambda each: each.has_open_dispute)
    uncontested = [max(0, each.refundable_minor - promised.get(each.id, 0)) for each in payments]
    legs = _fill(payments, uncontested, amount_minor) or _fill(
        payments, [each.refundable_minor for each in payments], amount_minor
    )
    if not legs:
        raise too_little_left(payments, amount_minor=amount_minor, currency=currency)
    for payment, leg_minor in legs:
        if not payment.account.is_manual:
            adapter_class(payment.account.processor).wire_amount(leg_minor, currency)
    return legs


def as_if_released(order: Order, operations: Sequence[Operation]) -> list[Payment]:
    """Copies of the order's payments, not to be saved, without these reservations."""
    payments = [copy(payment) for payment in order.payments.all()]
    for payment in payments:
        payment.reserved_minor -= sum(each.amount_minor for each in operations if each.payment_id == payment.id)
    return payments


def too_little_left(payments: Sequence[Payment], *, amount_minor: int, currency: str) -> Conflict:
    if not any(each.ceiling_minor for each in payments):
        return Conflict("not_captured", _("No money was captured for this order, so there is none to refund."))
    left_minor = sum(each.refundable_minor for each in payments)
    return Conflict(
        "exceeds_refundable",
        _("{amount} is more than the {left} left to refund."),
        amount=format_money(amount_minor, currency),
        left=format_money(left_minor, currency),
        refundable_minor=left_minor,
        currency=currency,
    )


def _return_of(order: Order, request: RefundRequest) -> Return | None:
    quantities = request.quantities()
    if not request.return_ref:
        # Leaving the reference out must not make a second refund of the same parcel.
        matching = [each for each in order.returns.all() if each.quantities == quantities]
        return matching[0] if request.reason == Reason.RETURNED and len(matching) == 1 else None
    parcel = next((each for each in order.returns.all() if each.ref == request.return_ref), None)
    if parcel is None:
        sentence = _("No return “{ref}” is recorded on order {order}. Only the shop or staff can record one.")
        raise Invalid("unknown_return", sentence, ref=request.return_ref, order=order.number)
    for ref, quantity in quantities.items():
        if quantity > parcel.quantities.get(ref, 0):
            sentence = _("Return {ref} does not hold {quantity} of line “{line}”.")
            raise Invalid("not_in_return", sentence, ref=parcel.ref, quantity=quantity, line=ref)
    return parcel


def _units(line: Line, quantity: int, taken: Taken) -> list[Units]:
    free = taken.free_quantity(line)
    if quantity > free:
        sentence = _("{name}: {free} of {bought} can still be refunded. The rest have a refund, waiting or paid.")
        raise Conflict(
            "units_already_claimed", sentence, name=line.name, free=free, bought=line.quantity, line=line.ref
        )
    own = [run for run in taken.own if run.line == line.ref and run.quantity]
    if sum(run.quantity for run in own) == quantity and not any(map(taken.overlaps, own)):
        return own  # An edit keeps their price. Later adjustments were made on the other units.
    if line.ref in taken.being_adjusted:
        sentence = _("{name} has a price adjustment that is not sent yet. Wait for it, or withdraw it first.")
        raise Conflict("adjustment_waiting", sentence, name=line.name, line=line.ref)
    rest = taken.rest_of(line)
    return [rest.take(run) for run in shares.pick_units(taken.free_units(line), quantity)]


def _adjustment(order: Order, ref: str, amount_minor: int, taken: Taken) -> Units:
    line = next(each for each in order.lines.all() if each.ref == ref)
    rest = taken.rest_of(line)
    if amount_minor > rest.amount_minor:
        sentence = _("{name}: only {left} of its price is left. The rest has a refund, waiting or paid.")
        if rest.amount_minor == line.total_minor:
            sentence = _("{name}: only {left} was paid for it.")
        left = format_money(rest.amount_minor, order.currency)
        raise Conflict(
            "exceeds_line", sentence, name=line.name, left=left, line=ref, refundable_minor=rest.amount_minor
        )
    return rest.adjustment(amount_minor)


def _fill(payments: Sequence[Payment], room: Sequence[int], amount_minor: int) -> list[tuple[Payment, int]]:
    for payment, room_minor in zip(payments, room, strict=True):
        if room_minor >= amount_minor:
            return [(payment, amount_minor)]
    legs = []
    for payment, room_minor in zip(payments, room, strict=True):
        if leg_minor := min(room_minor, amount_minor):
            legs.append((payment, leg_minor))
            amount_minor -= leg_minor
    return [] if amount_minor else legs
