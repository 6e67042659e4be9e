"""Turns a wish into requests, when the records allow exactly one reading of it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from approvals.language.speaking import say

from . import questions
from .catalogue import Catalogue
from .readings import Ask, HandOver, Propose, Reading, Reason, Request, Status
from .records import Order, Purchase, Refund, Return, Units
from .wishes import Doubt, Wanted, Wish

_NOTHING_LEFT = HandOver("The records show nothing left to refund for what the customer asks about.")
MAY_BE_FURTHER = HandOver("This may be about an earlier refund, or a further claim for units that have none.")


class NoUniqueMatch(Exception):
    def __init__(self, reading: Ask | HandOver) -> None:
        self.reading = reading


def match_wish(wish: Wish, catalogue: Catalogue) -> Reading:
    try:
        return _Match(wish, catalogue).reading()
    except NoUniqueMatch as stop:
        return stop.reading


def narrow(item: Wanted, wish: Wish) -> list[Purchase]:
    """The lines that an item can still mean, given the orders named and what the customer says happened."""
    orders = item.orders or wish.orders
    found = [p for p in item.mention.candidates if not orders or p.order in orders]
    found = [p for p in found if p.order.status != "cancelled" or p.available or p.claimed] or found
    found = [p for p in found if _fits(p.order, item.reason or wish.reason)] or found
    found = [p for p in found if p in item.mention.exact] or found
    kept = {p for mention in wish.kept for p in mention.candidates}
    return [p for p in found if p not in kept] or found


def interchangeable(purchases: Sequence[Purchase]) -> bool:
    return len({(p.order.number, p.line.name, p.line.sku, p.line.unit_price_minor) for p in purchases}) == 1


def _fits(order: Order, reason: Reason | None) -> bool:
    if reason == "cancelled":
        return order.status == "unshipped"
    return reason not in ("damaged", "returned") or order.status in ("shipped", "delivered")


class _Match:
    """Gathers the units to propose, and the refunds that already cover the rest."""

    def __init__(self, wish: Wish, catalogue: Catalogue) -> None:
        self.wish = wish
        self.catalogue = catalogue
        self.units: dict[Purchase, int] = {}
        self.reasons: dict[str, Reason | None] = {}
        self.existing: list[Refund] = []

    def reading(self) -> Reading:
        wish = self.wish
        if wish.doubt is Doubt.UNCLEAR:
            return self._ask_for_items()
        if wish.returns and not wish.items:
            requests = [request for order, parcel in wish.returns for request in self._take_return(order, parcel)]
        elif wish.items or wish.whole_orders or wish.everything:
            self._take_items()
            for order in wish.whole_orders or ([self._only_order()] if wish.everything else []):
                self._take_order(order)
            requests = self._requests()
        else:
            requests = self._take_unnamed()
        if not requests:
            return _status(self.existing) if self.existing else _NOTHING_LEFT
        if wish.doubt is Doubt.UNDECIDED:
            return questions.confirm(self._describe(requests))
        note = "Part of what the customer asks for already has a refund, and is left out."
        return Propose(tuple(requests), (note,) if self.existing else ())

    def _orders(self) -> list[Order]:
        if self.wish.orders:
            return list(self.wish.orders)
        orders = [o for o in self.catalogue.orders if o.refunds or any(line.refundable_quantity for line in o.lines)]
        orders = [order for order in orders if _fits(order, self.wish.reason)] or orders
        kept = [{p.order.number for p in mention.candidates} for mention in self.wish.kept]
        return [order for order in orders if all(order.number in numbers for numbers in kept)] or orders

    def _only_order(self) -> Order:
        orders = self._orders()
        if len(orders) != 1:
            raise NoUniqueMatch(questions.which_order(orders) if orders else _NOTHING_LEFT)
        return orders[0]

    def _ask_for_items(self) -> Ask | HandOver:
        orders = self.wish.orders or self.catalogue.orders
        purchases = [p for p in self.catalogue.purchases if p.available and p.order in orders]
        return questions.which_items(purchases) if purchases else _NOTHING_LEFT

    def _take_unnamed(self) -> list[Request]:
        """A bare "I want a refund": a return, the shipping, a refund under way, or the only thing bought."""
        orders = self._orders()
        returns = [(order, parcel) for order in orders for parcel in order.returns]
        if self.wish.shipping:
            order = self._only_order()
            self.existing += [refund for refund in order.refunds if refund.live and refund.shipping]
            return [Request(order.number, "other", (), shipping=True)] if _shipping_open(order) else []
        if returns and (self.wish.sent_back or self.wish.orders):
            if len(returns) > 1 and not all(parcel.refunded for _, parcel in returns):
                raise NoUniqueMatch(questions.which_return(returns))
            return [request for order, parcel in returns for request in self._take_return(order, parcel)]
        purchases = [p for p in self.catalogue.purchases if p.order in orders]
        live = [refund for order in orders for refund in order.refunds if refund.live]
        if live and (self.wish.reason is None or not any(p.available for p in purchases)):
            self.existing += live
            return []
        if len(purchases) != 1 or purchases[0].line.quantity != 1:
            raise NoUniqueMatch(self._ask_for_items())
        self._take_order(purchases[0].order)
        return self._requests()

    def _take_return(self, order: Order, parcel: Return) -> list[Request]:
        live = [refund for refund in order.refunds if refund.live]
        own = [refund for refund in live if refund.return_ref == parcel.ref]
        purchases = {p.line.id: p for p in self.catalogue.in_order(order)}
        counts = _counts(parcel.lines)
        free = all(
            id in purchases and 0 < n <= purchases[id].available - self.units.get(purchases[id], 0)
            for id, n in counts.items()
        )
        if parcel.refunded or own or not free or not counts:
            self.existing += own or [refund for refund in live if any(units.id in counts for units in refund.lines)]
            return []
        for id, count in counts.items():
            self.units[purchases[id]] = self.units.get(purchases[id], 0) + count
        lines = tuple(Units(id, count) for id, count in counts.items())
        return [
            Request(order.number, "returned", lines, bool(self.wish.shipping) and _shipping_open(order), parcel.ref)
        ]

    def _take_order(self, order: Order) -> None:
        purchases = self.catalogue.in_order(order)
        for mention in self.wish.kept:
            kept = [p for p in mention.candidates if p.order is order]
            held = sum(p.line.quantity for p in kept)
            if held > 1 and mention.quantity not in ("all", "both", held):
                raise NoUniqueMatch(self._ask_for_items())
            purchases = [p for p in purchases if p not in kept]
        self.units |= {p: p.available for p in purchases if p.available}
        self.existing += [refund for p in purchases for refund in p.refunds if refund.live]

    def _take_items(self) -> None:
        groups: dict[tuple[Purchase, ...], list[Wanted]] = {}
        for item in self.wish.items:
            found = narrow(item, self.wish)
            if not found or item.mention.doubtful:
                raise NoUniqueMatch(questions.did_you_mean(found or item.mention.candidates))
            groups.setdefault(tuple(found), []).append(item)
        # The most exact first, so that "the mugs" adds nothing to "the blue mug" said of the same thing.
        for purchases, items in sorted(groups.items(), key=lambda group: len(group[0])):
            if any(p in self.units for p in purchases):
                if len({item.clause for item in self.wish.items}) == 1:
                    raise NoUniqueMatch(questions.which_one(purchases))
                continue
            self._take(purchases, items)

    def _take(self, purchases: tuple[Purchase, ...], items: list[Wanted]) -> None:
        available, claimed = sum(p.available for p in purchases), sum(p.claimed for p in purchases)
        live = [refund for p in purchases for refund in p.refunds if refund.live]
        if not available:
            if not live:
                raise NoUniqueMatch(_NOTHING_LEFT)
            self.existing += live
            return
        further = any(item.mention.further for item in items)
        count = self._count(purchases, items, available if further else sum(p.line.quantity for p in purchases))
        if claimed and not further and not self._names_open_return(purchases):
            if count > claimed:
                raise NoUniqueMatch(questions.how_many(purchases[0], available))
            if not self.wish.returns:  # A return's reference says which units are meant.
                raise NoUniqueMatch(MAY_BE_FURTHER)
            self.existing += live
            return
        if count > available:
            raise NoUniqueMatch(questions.how_many(purchases[0], available))
        for purchase in purchases:
            if taken := min(count, purchase.available):
                self.units[purchase] = taken
                self.reasons[purchase.order.number] = items[0].reason
                count -= taken

    def _count(self, purchases: tuple[Purchase, ...], items: list[Wanted], bought: int) -> int:
        alike = interchangeable(purchases)
        available = sum(p.available for p in purchases)
        unclear = NoUniqueMatch(
            questions.how_many(purchases[0], available) if alike else questions.which_one(purchases)
        )
        by_clause: Counter[int] = Counter()
        for item in items:
            quantity = item.mention.quantity
            if quantity == "the" and (bought == 1 or (any(p.claimed for p in purchases) and alike)):
                quantity = 1
            count = {"all": bought, "both": 2}.get(quantity) if isinstance(quantity, str) else quantity
            if not count or (quantity == "both" and bought != 2):
                raise unclear
            by_clause[item.clause] += count
        counts = set(by_clause.values())
        if len(counts) > 1 or len({p.order.number for p in purchases}) > 1 or (not alike and counts != {bought}):
            raise unclear
        count = counts.pop()
        for mention in self.wish.kept:
            if set(mention.candidates) & set(purchases) and not (
                isinstance(mention.quantity, int) and mention.quantity + count <= bought
            ):
                raise NoUniqueMatch(self._ask_for_items())
        return count

    def _names_open_return(self, purchases: tuple[Purchase, ...]) -> bool:
        lines = {(p.order.number, p.line.id) for p in purchases}
        return any(
            _is_open(order, parcel) and any((order.number, units.id) in lines for units in parcel.lines)
            for order, parcel in self.wish.returns
        )

    def _requests(self) -> list[Request]:
        requests = []
        for order in self.catalogue.orders:
            lines = tuple(Units(p.line.id, self.units[p]) for p in self.catalogue.in_order(order) if p in self.units)
            if lines:
                requests.append(self._request(order, lines))
        return requests

    def _request(self, order: Order, lines: tuple[Units, ...]) -> Request:
        said = self.wish.reason if self.wish.reason in ("damaged", "not_received") else None
        own = self.reasons.get(order.number)
        reason = (own if own in ("damaged", "not_received") else said or own or self.wish.reason) or "other"
        if order.status in ("unshipped", "cancelled"):
            reason = "cancelled"
        elif reason == "cancelled":
            raise NoUniqueMatch(
                HandOver(f"The customer wants to cancel from order {order.number}, which has been sent.")
            )
        whole = _counts(lines) == {line.id: line.quantity for line in order.lines}
        # Nobody should pay for carrying a parcel that never came. Otherwise shipping is proposed only when asked for.
        shipping = (
            whole and reason in ("cancelled", "not_received") if self.wish.shipping is None else self.wish.shipping
        )
        return_ref = self._return_of(order, lines)
        if return_ref and reason == "other":
            reason = "returned"
        further = {p for item in self.wish.items if item.mention.further for p in item.mention.candidates}
        another = any(p.claimed and p in further for p in self.units if p.order is order)
        return Request(order.number, reason, lines, shipping and _shipping_open(order), return_ref, another)

    def _return_of(self, order: Order, lines: tuple[Units, ...]) -> str | None:
        named = [parcel for owner, parcel in self.wish.returns if owner is order]
        same = [parcel for parcel in named or order.returns if _counts(parcel.lines) == _counts(lines)]
        still_open = [parcel for parcel in same if _is_open(order, parcel)]
        if len(still_open) > 1 or (named and not still_open):
            raise NoUniqueMatch(questions.which_return([(order, parcel) for parcel in order.returns]))
        if same and not still_open and not any(item.mention.further for item in self.wish.items):
            raise NoUniqueMatch(HandOver("A recorded return of the same items has already been refunded."))
        return still_open[0].ref if still_open else None

    def _describe(self, requests: list[Request]) -> list[str]:
        names = {(p.order.number, p.line.id): p.line.name for p in self.catalogue.purchases}
        items = [
            say("{count} × {name} from order {order}", count=u.quantity, name=names[r.order, u.id], order=r.order)
            for r in requests
            for u in r.lines
        ]
        return items + [say("the shipping on order {order}", order=each.order) for each in requests if each.shipping]


def _status(refunds: Iterable[Refund]) -> Status:
    return Status(tuple(dict.fromkeys(refund.proposal_id for refund in refunds)))


def _is_open(order: Order, parcel: Return) -> bool:
    return not parcel.refunded and not any(refund.live and refund.return_ref == parcel.ref for refund in order.refunds)


def _shipping_open(order: Order) -> bool:
    return order.shipping_refundable and not any(refund.live and refund.shipping for refund in order.refunds)


def _counts(lines: Iterable[Units]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for units in lines:
        counts[units.id] += units.quantity
    return dict(counts)
