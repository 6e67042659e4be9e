"""Completes a request with the customer's short answer to our question."""

import re
from dataclasses import replace

from .intent import asks_for_refund
from .matching import interchangeable, narrow
from .mentions import COUNT, Quantity, count_of
from .message import Message
from .records import Order
from .text import any_of
from .wishes import Doubt, Wanted, Wish, means_everything, quantity_in, read_wish

_YES = re.compile(
    r"(?:(?:yes|yeah|yep|sure|ok|okay|correct|right|that|is|please|do|go|ahead|thanks|thank|you|a|refund|it|them|i"
    r"|would|like|[,.!]) )+"
)
_AGREES = any_of(r"yes|yeah|yep|sure|correct|go ahead|please do|refund")
_BARE_COUNT = re.compile(rf"(?:(?:just|only|sorry|,) )*({COUNT})(?: (?:please|thanks|only|[,.!]))*")
_REFUSES = any_of(r"^no|nope|neither|none|never ?mind|forget it|thanks for|thank you for|cancellation|cancelled")
# An answer is short. A longer message is about something new, even if it names the same item.
_MOST_WORDS = 25


def with_answer(pending: Wish, answer: Message) -> Wish | None:
    """The pending wish with the answer worked in, or None if the message is no answer."""
    if _YES.fullmatch(answer.marked + " ") and _AGREES.search(answer.marked):
        return replace(pending, doubt=None) if pending.doubt is Doubt.UNDECIDED else None
    if len(answer.marked.split()) > _MOST_WORDS or _REFUSES.search(answer.marked):
        return None
    said = read_wish(answer)
    if pending.doubt is Doubt.UNDECIDED and said.items and asks_for_refund(answer.marked):
        return None  # Asked whether they want a refund, they made a whole request.
    if said.doubt is Doubt.UNDECIDED or ("?" in answer.marked and not asks_for_refund(answer.marked)):
        return None  # A condition or a question settles nothing.
    listed = [Wanted(mention) for mention in answer.mentions if mention not in said.kept]
    items = said.items or (listed if not re.search(r"\bor\b", answer.marked) else [])
    quantity = _quantity(answer.marked)
    everything = said.everything or means_everything(answer.marked)
    if not (items or said.orders or said.returns or quantity is not None or everything):
        return None

    wish = replace(pending, kept=pending.kept + said.kept, reason=pending.reason or said.reason)
    wish.returns = said.returns or pending.returns
    if said.orders:
        wish.orders = said.orders
        wish.items = [_placed(item, pending, said.orders) for item in wish.items]
    if pending.doubt is Doubt.UNCLEAR and (items or everything):
        # We asked for the whole list afresh.
        wish.items, wish.whole_orders, wish.everything, wish.doubt = [], [], False, None
    if items:
        wish.items, wish.everything = _replace_items(wish, items), False
    elif wish.items and (quantity is not None or everything):
        open_items = [item for item in wish.items if not _is_settled(item, wish)] or wish.items
        counted = replace(open_items[0].mention, quantity="all" if quantity is None else quantity)
        wish.items = [replace(item, mention=counted) if item is open_items[0] else item for item in wish.items]
    elif everything or said.whole_orders:
        wish.everything = True
    return wish


def _quantity(words: str) -> Quantity | None:
    bare = _BARE_COUNT.fullmatch(words)
    return count_of(bare[1]) if bare else quantity_in(words.rstrip(" .!"))


def _is_settled(item: Wanted, wish: Wish) -> bool:
    found = narrow(item, wish)
    bought, quantity = sum(p.line.quantity for p in found), item.mention.quantity
    counted = (
        quantity == "all" or (quantity == "the" and bought == 1) or (isinstance(quantity, int) and quantity <= bought)
    )
    return interchangeable(found) and counted and not item.mention.doubtful


def _placed(item: Wanted, pending: Wish, orders: tuple[Order, ...]) -> Wanted:
    """Puts an item in the order that the answer names, unless that answer is about another item of the list."""
    found = {purchase.order for purchase in narrow(item, pending)}
    stays = len(found) == 1 and len(pending.items) > 1 and any(_spans_orders(other, pending) for other in pending.items)
    return replace(item, orders=tuple(found) if stays else orders)


def _spans_orders(item: Wanted, wish: Wish) -> bool:
    return len({purchase.order.number for purchase in narrow(item, wish)}) != 1


def _replace_items(wish: Wish, answers: list[Wanted]) -> list[Wanted]:
    remaining, chosen = list(wish.items), []
    for answer in answers:
        mention = answer.mention
        for item in wish.items:
            if shared := tuple(p for p in mention.candidates if p in item.mention.candidates):
                # "Two mugs", then "the blue ones": still two.
                keeps_count = (
                    isinstance(item.mention.quantity, int)
                    and mention.quantity in ("the", "some", "all")
                    and len(answers) == 1
                )
                quantity = item.mention.quantity if keeps_count and not _exceeds(item, wish) else mention.quantity
                mention = replace(mention, candidates=shared, quantity=quantity)
                remaining = [other for other in remaining if other is not item]
        chosen.append(replace(answer, mention=mention))
    return [item for item in remaining if not item.mention.doubtful] + chosen


def _exceeds(item: Wanted, wish: Wish) -> bool:
    quantity = item.mention.quantity
    return isinstance(quantity, int) and quantity > sum(p.available for p in narrow(item, wish))
