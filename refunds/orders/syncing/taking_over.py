"""When a shop's order is one that the desk has already, from a file or from its payment."""

from datetime import timedelta

from django.utils.translation import gettext as _

from approvals.manual.linking import link
from ledger.books.locking import LockedOrder
from ledger.core.actors import Actor
from ledger.errors import Conflict
from ledger.models import Account, Line, Order, Payment
from ledger.processors.shop_books import Gateway
from ledger.processors.shops import BY_HAND, ShopOrder
from refunds.orders.syncing.routing import payments_named

# Two stores use the same order numbers, and an export's dates may be in another zone.
_SAME_ORDER_WITHIN = timedelta(days=2)


def take_over(account: Account, order: LockedOrder, theirs: ShopOrder, actor: Actor) -> dict[str, str]:
    """Returns its lines' refs, by the shop's ids. Raises `Conflict` unless the two are surely one order."""
    is_near = abs(order.placed_at - theirs.data.placed_at) < _SAME_ORDER_WITHIN
    if order.source_id or order.merged_into_id or order.currency != theirs.data.currency or not is_near:
        raise not_ours(theirs)
    refs, unmatched = _matched_lines(order, theirs)
    payments = list(order.payments.select_related("account"))
    if theirs.gateway:
        if not _has_its_payment(payments, theirs.gateway, unmatched):
            raise not_ours(theirs)
        return refs
    # A line that went unmatched could take the record of its refund with it.
    if unmatched or len(payments) != 1 or not _can_move(payments[0], theirs):
        raise not_ours(theirs)
    for each in theirs.data.payments:
        link(
            source=payments[0],
            account=account,
            reference=each.reference,
            captured_minor=each.captured_minor,
            actor=actor,
        )
    return refs


def refuse_if_paid_on_another(account: Account, filed: Order | None, theirs: ShopOrder) -> None:
    """A processor's sync may have made an order of the payment, under another number or its other id."""
    assert theirs.gateway is not None
    if any(each.order != filed for each in payments_named(account.shop_id, theirs.gateway)):
        raise not_ours(theirs)


def not_ours(theirs: ShopOrder) -> Conflict:
    return Conflict("order_exists", _("There is already an order {number}."), number=theirs.number)


def _matched_lines(order: Order, theirs: ShopOrder) -> tuple[dict[str, str], list[Line]]:
    unmatched, refs = list(order.lines.all()), {}
    for given in theirs.data.lines:
        alike = [each for each in unmatched if each.ref == given.id] or [
            each
            for each in unmatched
            if (each.sku or each.name, each.quantity) == (given.sku or given.name, given.quantity)
        ]
        if alike:
            refs[given.id] = alike[0].ref
            unmatched.remove(alike[0])
    return refs, unmatched


def _can_move(manual: Payment, theirs: ShopOrder) -> bool:
    """A statement gives a refund no id, so the shop's own record of it would count a second time."""
    is_untouched = manual.account.is_manual and not manual.outside_refunds.filter(is_live=True).exists()
    return is_untouched and not any(each.account == BY_HAND for each in theirs.data.payments)


def _has_its_payment(payments: list[Payment], gateway: Gateway, unmatched: list[Line]) -> bool:
    """The processor's id proves it, and then lines may differ: storing keeps any that has a refund."""
    paid = [each for each in payments if each.captured_minor]
    if len(paid) > 1:
        return False
    if any(each.reference_is_unique and each.reference in gateway.references for each in paid):
        return not any(each.opening_quantity for each in unmatched)
    is_named_otherwise = gateway.references and any(each.reference_is_unique for each in paid)
    return not (unmatched or is_named_otherwise)
