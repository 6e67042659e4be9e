"""Works out what a message asks to have refunded, before the ledger has its say."""

import re
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from .clauses import Clause, Stance, split_clauses
from .intent import DAMAGED, NOT_RECEIVED, SENT_BACK
from .mentions import COUNT, Mention, Quantity, count_of
from .message import Message
from .readings import Reason
from .records import Order, Return
from .text import any_of


class Doubt(Enum):
    UNCLEAR = auto()  # Something was asked for that matches nothing, or the message says two things.
    UNDECIDED = auto()  # A condition, a choice, or a complaint with no request: "yes" settles it.


@dataclass(frozen=True)
class Wanted:
    mention: Mention
    orders: tuple[Order, ...] = ()  # Named beside it.
    reason: Reason | None = None
    clause: int = 0  # An item twice in one list is two units; in two clauses it is the same one.


@dataclass
class Wish:
    items: list[Wanted] = field(default_factory=list)
    kept: list[Mention] = field(default_factory=list)
    whole_orders: list[Order] = field(default_factory=list)
    everything: bool = False  # All of an order that the clause doesn't name.
    orders: tuple[Order, ...] = ()  # Named anywhere.
    returns: tuple[tuple[Order, Return], ...] = ()
    sent_back: bool = False
    shipping: bool | None = None
    reason: Reason | None = None
    doubt: Doubt | None = None


_VERB = r"(?:refund(?:ing)?|return(?:ing)?|cancel(?:ling|lation)?|reimbursed?|back)"
_WHICH = r"(?:my|the|this|that|whole|entire|full|complete|pending|last|latest|recent|placed)"
_ORDER = rf"(?:{_WHICH} )*(?:order|purchase|ORDER\d+)"
_EVERYTHING = any_of(
    r"everything|(?:whole|entire|complete) (?:order|purchase|lot|thing|ORDER\d+)|the (?:rest|lot)|(?:it|them) all",
    r"all (?:of )?(?:the |my )?(?:items|things|products|it|them|order|ORDER\d+)|all(?= from| in|$)|every item"
    r"|both items",
)
_TAKES_ORDER = any_of(rf"{_VERB} (?:me )?(?:(?:for|on|of) )?{_ORDER}", rf"{_ORDER} (?:to be )?(?:refunded|cancelled)")
_ALL_UNSHIPPED = any_of(r"(?:all|both) (?:of )?(?:my |the )?(?:pending|unshipped|open) orders")
_ORDER_IS_SUBJECT = any_of(r"order|parcel|package|delivery|shipment|ORDER\d+")
_PART = any_of(
    r"part|some|something|few|several|half|most|(?:an|one|\d+|two|three) (?:items?|products?|things?)|one of"
)
_QUALIFIED = any_of(
    r"everything (?!(?:from|in|on|i|you|we|please|else|that i|back|is|was|arrived|came|and|for|to)\b)[a-z]+"
)
_SHIPPING = any_of(
    r"(?:shipping|postage)(?! (?:address|label|box|was|is|took|time|back))|delivery (?:fees?|charges?|costs?)"
)
_IN_TRANSIT = any_of(r"(?:in|during|return|before) (?:shipping|postage)")
_HARMLESS_IF = any_of(
    r"if (?:at all |it is |that is )?(?:possible|ok|okay|alright)|if (?:you|i) (?:can|could|would|may|need)(?! not)",
    r"(?:wondering|wonder|wondered|ask|see|know|grateful|appreciate it|great) if",
)
_UNDECIDED = any_of(
    r"if|unless|otherwise|whether|maybe|might|perhaps|in case|thinking (?:about|of)|considering|should i|whichever",
    r"or(?! (?:i will|else|something|anything))|either|not sure (?:yet|i|that)",
    # Asks what may be done, and not that it be done.
    r"(?:is it|is that|are \w+) (?:still )?possible|(?:am i|would i be|will i be) (?:still )?(?:able|allowed|entitled)",
    r"can i still|eligible|how (?:do|can|would) i(?! get)",
)
_RETRACTS = any_of(
    r"never ?mind|scratch that|forget (?:it|that)|disregard|on second thoughts?|actually no|no wait|i meant?"
)
# These count the units that are not to be refunded.
_COUNTS_THE_REST = any_of(rf"only|(?:got|received) (?:just )?{COUNT}(?= [.,;!?]| of|$)")
_ALL_BUT_SOME = any_of(rf"(?:all|every|each) ~4 (?:, )?(?:but|bar|save|except|except for|apart from) {COUNT}")
_PLURAL = any_of(r"them|both|these|those|they|all")
_COUNTED = any_of(
    rf"(?<!day )(?<!size )(?<!first )(?P<count>{COUNT}|both)(?= of (?:them|those|these)"
    r"| (?:was|were|is|are|arrived|came|has|have"
    r"|had|broke|does|did|broken|damaged|please|back)|$)"
)
# Words that can follow "refund the ..." without naming a thing.
_NO_THING = (
    r"order|orders|purchase|item|items|product|products|thing|things|money|amount|cost|costs|price|payment|refund"
    r"|return|rest|lot"
    r"|whole|entire|full|original|same|shipping|postage|delivery|parcel|package|one|ones|two|three|four|missing"
    r"|broken|damaged|faulty"
    r"|defective|returned|last|latest|recent|pending|placed|card|credit|account|please|transaction|charge|total"
    r"|remaining|other"
    r"|second|new|old|as|asap|now|for|to|and|too|because|from|i|in|it|is|back|immediately|today|unused|unopened"
    r"|wrong|inconvenience"
    r"|chipped|cracked|torn|smashed|unwanted|extra|last|stupid|damn|third|little"
)
_THING = rf"(?:the|my|this|that|these|those|an?|{COUNT}) (?!(?:{_NO_THING})(?![^ ]))[a-z]+(?! (?:ITEM|order|ORDER))"
_UNKNOWN_OBJECT = any_of(
    rf"{_VERB} (?:me )?(?:(?:for|on|of) )?{_THING}",
    rf"(?:refund|return|cancel) (?:for )?(?!(?:{_NO_THING})(?![^ ]))(?!everything|all|me|this|that|them"
    rf"|both)[a-z]{{3,}} (?:from|in|on) ORDER\d+",
    rf"{_VERB} (?:me )?(?:for |of )?\d[\d.,]*(?! (?:of|days?|weeks?|please))(?= [a-z])",
)
_UNKNOWN_IN_LIST = re.compile(
    rf"(?:, |and |plus )+(?:also )?{_THING}(?: [a-z]+)?(?: (?:from|in) ORDER\d+| please| too)?$"
)
_UNKNOWN_WORD_IN_LIST = re.compile(rf"and (?!(?:{_NO_THING}|thanks|quickly|confirm|soon|fast)$)[a-z]{{3,}}")
_UNKNOWN_GOODS = any_of(
    rf"(?:ordered|bought|purchased) {_THING}(?! (?:ago|days?|weeks?|months?))|{_THING} (?:broke|stopped|leaks|snapped)",
    r"(?:an?|the|my) (?:broken|damaged|cracked|faulty"
    rf"|defective) (?!(?:{_NO_THING}|box|state|condition)(?![^ ]))[a-z]+",
    rf"^(?:please )?(?:refund|return) (?!(?:{_NO_THING}|me|this|that|them|everything|all|request|needed"
    r"|required)(?![^ ]))[a-z]+$",
)
_UNKNOWN_SUBJECT = re.compile(
    rf"(?:(?:[,;]|and|but) )*(?:the|my) (?!(?:{_NO_THING}|box|packaging)(?![^ ]))[a-z]+(?: [a-z]+)? (?:from|in|is"
    r"|was|are|were|arrived|came|never|has|did)\b"
)


def read_wish(message: Message) -> Wish:
    clauses = split_clauses(message.marked)
    relevant = " ".join(c.words for c in clauses if c.stance not in (Stance.CHANGE, Stance.KEEP))
    wish = Wish(
        orders=message.orders_in(relevant),
        returns=message.returns_in(relevant),
        sent_back=bool(SENT_BACK.search(relevant)),
        reason=_reason(relevant),
    )
    for index, clause in enumerate(clauses):
        if clause.stance is Stance.WANT:
            _read_want(wish, message, clauses, index)
        elif clause.stance is Stance.KEEP:
            _read_keep(wish, message, clauses, index)
    if not any(clause.stance is Stance.WANT for clause in clauses):
        _read_implied(wish, message, clauses, len(clauses))
    _check_loose_ends(wish, message, clauses)
    return wish


def quantity_in(words: str) -> Quantity | None:
    """A number that stands for items: "two of them", "one was broken"."""
    found = _COUNTED.search(words)
    return None if found is None else "both" if found["count"] == "both" else count_of(found["count"])


def means_everything(words: str) -> bool:
    return bool(_EVERYTHING.search(words))


def _read_want(wish: Wish, message: Message, clauses: list[Clause], index: int) -> None:
    clause = clauses[index]
    words = clause.words
    following = clauses[index + 1].words if index + 1 < len(clauses) else ""
    if _UNDECIDED.search(_HARMLESS_IF.sub("", clause.sentence)):
        wish.doubt = wish.doubt or Doubt.UNDECIDED
    if _UNKNOWN_OBJECT.search(words) or _UNKNOWN_IN_LIST.match(following) or _QUALIFIED.search(words):
        wish.doubt = Doubt.UNCLEAR
    shipping = bool(_SHIPPING.search(_IN_TRANSIT.sub("", words)))
    if shipping:
        wish.shipping = True
    orders = message.orders_in(words)
    if "ITEM" in words:
        wish.items += _counted_nearby(_wanted_in(message, clause, index), clauses, clause.sentence)
        if any(_relates_items(message, part) for part in clause.parts) or _UNKNOWN_WORD_IN_LIST.fullmatch(following):
            wish.doubt = Doubt.UNCLEAR
        # "Cancel order 1057 and the lamp from 1042" also asks for a whole order.
        for part in clause.parts:
            if "ITEM" not in part and _TAKES_ORDER.search(part):
                wish.whole_orders += [o for o in message.orders_in(part) if not _has_item(o, message.items_in(words))]
    elif _ALL_UNSHIPPED.search(words):
        wish.whole_orders += [order for order in message.catalogue.orders if order.status == "unshipped"]
    elif _PART.search(words) and quantity_in(words) is None:
        wish.doubt = Doubt.UNCLEAR
    elif (_EVERYTHING.search(words) and not re.search("them|all$", words)) or (
        _TAKES_ORDER.search(words) and ("cancel" in words or not _is_about_part(message, clauses, orders))
    ):
        _want_whole(wish, orders)
    elif not wish.returns and (not shipping or re.search(r"\b(?:it|them|including|with|and|plus)\b", words)):
        _read_implied(wish, message, clauses, index)


def _relates_items(message: Message, part: str) -> bool:
    """Two items with other words between them are no list: "the case for my tablet"."""
    different = len({mention.candidates for mention in message.items_in(part)}) > 1
    return different and bool(re.search(r"ITEM\d+ (?!(?:or )?(?:the |my )?ITEM).*ITEM", part))


def _counted_nearby(items: list[Wanted], clauses: list[Clause], sentence: str) -> list[Wanted]:
    """In "refund the mugs, only two of them", the count comes after the name."""
    nearby = [
        c for c in clauses if c.stance is Stance.COMPLAIN or (c.stance is Stance.CONTEXT and c.sentence == sentence)
    ]
    counts = [count for c in nearby if "ITEM" not in c.words and (count := quantity_in(c.words)) is not None]
    if not counts:
        return items
    count = counts[0] if len(counts) == len(items) == 1 else "some"
    uncounted = [w for w in items if w.mention.quantity in ("all", "some")]
    return [replace(w, mention=replace(w.mention, quantity=count)) if w in uncounted else w for w in items]


def _has_item(order: Order, mentions: list[Mention]) -> bool:
    return any(purchase.order is order for mention in mentions for purchase in mention.candidates)


def _is_about_part(message: Message, clauses: list[Clause], orders: tuple[Order, ...]) -> bool:
    """ "Refund for order 1042: the lamp is broken" is about the lamp."""
    for clause in clauses:
        items = message.items_in(clause.words)
        if clause.stance in (Stance.COMPLAIN, Stance.CONTEXT, Stance.LIST) and items:
            return not orders or any(_has_item(order, items) for order in orders)
        if clause.stance is Stance.COMPLAIN and (_PART.search(clause.words) or _UNKNOWN_SUBJECT.match(clause.words)):
            return True
    return False


def _want_whole(wish: Wish, orders: tuple[Order, ...]) -> None:
    wish.whole_orders += orders
    wish.everything |= not orders


def _wanted_in(message: Message, clause: Clause, index: int) -> list[Wanted]:
    return [
        Wanted(mention, message.orders_in(part) or message.orders_in(clause.words), _reason(clause.words), index)
        for part in clause.parts
        for mention in message.items_in(part)
    ]


def _read_implied(wish: Wish, message: Message, clauses: list[Clause], index: int) -> None:
    """ "Refund it" means what was complained of, or else the one thing spoken of."""
    words = clauses[index].words if index < len(clauses) else ""
    complaints = [c for c in clauses if c.stance is Stance.COMPLAIN]
    background = [c for c in clauses if c.stance in (Stance.CONTEXT, Stance.LIST)]
    sources = [c for c in complaints if "ITEM" in c.words]
    if not sources and any("ITEM" in c.words for c in clauses if c.stance is Stance.WANT):
        return  # "I want to return the lamp. Please refund me."
    if any(_EVERYTHING.search(c.words) and "ITEM" not in c.words for c in complaints) and not sources:
        _want_whole(wish, message.orders_in(words))
        return
    found = [w for c in sources or background for w in _wanted_in(message, c, clauses.index(c))]
    counts = [
        quantity_in(part) for c in [*clauses[index : index + 1], *complaints] for part in c.parts if "ITEM" not in part
    ]
    count = next((count for count in counts if count is not None), None)
    distinct = len({wanted.mention.candidates for wanted in found})
    related = any(_relates_items(message, part) for c in sources or background for part in c.parts)
    if related or (distinct > 1 and (isinstance(count, int) or not (sources or _PLURAL.search(words)))):
        wish.doubt = Doubt.UNCLEAR
    elif found:
        is_partial = any(_PART.search(c.words) for c in complaints) or _COUNTS_THE_REST.search(message.marked)
        if count is None and not sources and is_partial:
            count = "some"
        if count is not None and distinct == 1:
            found = [replace(found[0], mention=replace(found[0].mention, quantity=count))]
        wish.items += [wanted for wanted in found if wanted not in wish.items]
    elif any(_PART.search(c.words) or _UNKNOWN_SUBJECT.match(c.words) for c in complaints) or isinstance(count, int):
        wish.doubt = Doubt.UNCLEAR if any(len(o.lines) > 1 for o in wish.orders) or count else wish.doubt
    elif wish.whole_orders or wish.everything:
        return
    elif _EVERYTHING.search(words) or (wish.reason == "cancelled" and wish.orders):
        _want_whole(wish, message.orders_in(words))
    elif any(NOT_RECEIVED.search(c.words) and _ORDER_IS_SUBJECT.search(c.words) for c in complaints):
        wish.everything = not any(re.search(r"missing (?:from|in)", c.words) for c in complaints)


def _read_keep(wish: Wish, message: Message, clauses: list[Clause], index: int) -> None:
    words = clauses[index].words
    wish.kept += message.items_in(words)
    if _SHIPPING.search(words):
        wish.shipping = False
    elif "ITEM" not in words:
        kept_orders = message.orders_in(words)
        if any(order in wish.whole_orders for order in kept_orders):
            wish.doubt = Doubt.UNCLEAR
        # "Except the toaster", "but I'll keep one": something is held back, and we can't tell what.
        holds_back = re.search(
            r"\b(?:except|excluding|apart|than|besides|keep\w*|not (?:refund|return|cancel|the))\b", words
        )
        if (
            holds_back
            and not kept_orders
            and not re.search(r"\b(?:rest|others?|else|replac\w+|exchange|posted|updated)\b", words)
        ):
            wish.doubt = Doubt.UNCLEAR


def _check_loose_ends(wish: Wish, message: Message, clauses: list[Clause]) -> None:
    """Asks sooner than drop a complaint, refund what is to be exchanged, or act on words that were taken back."""
    wanted = {purchase for item in wish.items for purchase in item.mention.candidates}
    settled = wanted | {purchase for mention in wish.kept for purchase in mention.candidates}
    changed: set[object] = set()
    for clause in clauses:
        if clause.stance is not Stance.CHANGE:
            continue
        items, orders = message.items_in(clause.words), message.orders_in(clause.words)
        named = {p for mention in items for p in mention.candidates if not orders or p.order in orders}
        changed |= named
        asked = {p for item in wish.items for p in item.mention.candidates if not item.orders or p.order in item.orders}
        about_the_same = not items and not orders and not re.search("address|update", clause.words)
        if about_the_same or (named & asked and not orders):
            wish.doubt = wish.doubt or Doubt.UNDECIDED
    for clause in clauses:
        if clause.stance is Stance.COMPLAIN and wish.items and not wish.whole_orders:
            for mention in message.items_in(clause.words):
                if (settled | changed).isdisjoint(mention.candidates):
                    wish.doubt = Doubt.UNCLEAR
                elif isinstance(mention.quantity, int):
                    wish.items = [_counted_by(item, mention) for item in wish.items]
    names_unknown_goods = not message.mentions and _UNKNOWN_GOODS.search(message.marked)
    if names_unknown_goods or _RETRACTS.search(message.marked) or _ALL_BUT_SOME.search(message.plain):
        wish.doubt = Doubt.UNCLEAR


def _counted_by(item: Wanted, complaint: Mention) -> Wanted:
    """In "two mugs broke, please refund the mugs", the mugs are those two."""
    if item.mention.quantity in ("all", "some", "the") and item.mention.candidates == complaint.candidates:
        return replace(item, mention=replace(item.mention, quantity=complaint.quantity))
    return item


def _reason(words: str) -> Reason | None:
    if DAMAGED.search(words):
        return "damaged"
    if NOT_RECEIVED.search(words):
        return "not_received"
    if SENT_BACK.search(words) or re.search(
        r"\b(?:return(?:ing)?|send(?:ing)? (?:\S+ ){0,3}(?<!money )back|go(?:ing)? back)\b", words
    ):
        return "returned"
    return "cancelled" if re.search(r"\bcancel", words) else None
