"""What a refund would do in the shop that keeps its order, worked out from what that shop last said."""

from collections.abc import Iterator
from dataclasses import replace

from django.utils.translation import gettext as _

from approvals.models import Proposal
from ledger.books.line_prices import adjusted_before
from ledger.core import terms as formats
from ledger.core.money import format_money
from ledger.core.terms import Goods, Reason, Restock, ShopLine, ShopTerms
from ledger.models import Order
from ledger.orders.sources import facts_of
from ledger.processors.shop_books import Bookkeeper
from ledger.processors.shops import LineFacts, quote_key

# Under these the refund is for units that never left, if the line has any.
_UNSHIPPED_FIRST = (Reason.CANCELLED, Reason.NOT_RECEIVED, Reason.OTHER)


def bind(order: Order, legs: list[Proposal], *, restock: bool | None = None) -> None:
    """Give unsaved linked proposals their terms. A reissued one keeps the choices that were made for it."""
    carrier = next((leg for leg in legs if _reaches_the_shop(order, leg)), None)
    for leg in legs:
        is_whole_refund = sum(each.amount_minor for each in legs) == leg.total_minor
        choices = leg.in_shop or ShopTerms(
            carries_goods=leg is carrier and (is_whole_refund or leg.leg == 0),
            restocks=leg.reason == Reason.RETURNED if restock is None else restock,
        )
        terms = _as_things_stand(order, leg, choices)
        leg.shop_terms_json = terms.as_json() if terms else None
        if terms:
            leg.terms_version = formats.newest_version()


def what_changed(order: Order, proposal: Proposal) -> str:
    """Why its terms are no longer what the shop would be sent, or ""."""
    before = proposal.in_shop
    now = _as_things_stand(order, proposal, before or ShopTerms())
    if now == before:
        return ""
    if before and now and now.units(Restock.CANCEL) < before.units(Restock.CANCEL):
        return _("Items that this would have cancelled have shipped since it was proposed.")
    if before and now and now.quoted_minor != before.quoted_minor:
        sentence = _("The shop now values these items at {now}, and not at {before}. The refund’s amount is unchanged.")
        quoted = {"now": now.quoted_minor, "before": before.quoted_minor}
        return sentence.format(**{name: format_money(each, order.currency) for name, each in quoted.items()})
    return _("The order has changed in the shop, and with it what this refund does there.")


def worth_minor(order: Order, goods: Goods) -> int:
    """As the shop sees them. It takes an adjustment off the order, and so values the units at their full price."""
    units_minor = sum(run.amount_minor for run in goods.units if run.quantity)
    return units_minor + sum(adjusted_before(order, goods).values()) + goods.shipping_minor


def _reaches_the_shop(order: Order, leg: Proposal) -> bool:
    """The desk pays it through the shop, or records it there afterwards."""
    if (facts := facts_of(order)) and facts.books:
        return facts.books.keeper == Bookkeeper.DESK and not (leg.payment.account.is_manual or leg.is_store_credit)
    return leg.payment.account_id == order.source_id


def _as_things_stand(order: Order, leg: Proposal, choices: ShopTerms) -> ShopTerms | None:
    facts = facts_of(order)
    if facts is None or not _reaches_the_shop(order, leg):
        return None
    goods = leg.goods if choices.carries_goods else Goods()
    lines = tuple(
        part
        for ref, quantity in goods.quantities().items()
        if ref in facts.lines
        for part in _parts(facts.lines[ref], quantity, leg.reason, restocks=choices.restocks)
    )
    terms = replace(
        choices,
        lines=lines,
        shipping_minor=facts.shipping_minor if goods.shipping_minor and not facts.has_shipping_refund else 0,
        location=facts.location if any(line.restock != Restock.NONE for line in lines) else "",
        notifies=facts.notifies,
    )
    is_empty = not (terms.lines or terms.shipping_minor)
    # Until the shop has been asked, it is taken to agree.
    return replace(terms, quoted_minor=0 if is_empty else facts.quotes.get(quote_key(terms), worth_minor(order, goods)))


def _parts(line: LineFacts, quantity: int, reason: str, *, restocks: bool) -> Iterator[ShopLine]:
    """After a refund that failed, the shop may go on counting its units. Then only money is sent for them."""
    quantity = min(quantity, line.refundable)
    beyond_the_shipped = max(0, quantity - (line.refundable - line.unshipped))
    unshipped = min(quantity, line.unshipped) if reason in _UNSHIPPED_FIRST else beyond_the_shipped
    if unshipped:
        yield ShopLine(line.id, unshipped, Restock.CANCEL, line.duty_ids)
    if shipped := quantity - unshipped:
        yield ShopLine(line.id, shipped, Restock.RETURN if restocks else Restock.NONE, line.duty_ids)
