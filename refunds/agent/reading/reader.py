"""Reads a message from start to finish: cautions, then the ledger, then a new request."""

from collections.abc import Sequence
from dataclasses import replace

from . import questions
from .answers import with_answer
from .catalogue import Catalogue
from .cautions import demands_a_sum, notes_for_reviewer, why_not_read
from .clauses import Stance, split_clauses
from .intent import DAMAGED, Intent, intent_of, may_be_first_request
from .matching import MAY_BE_FURTHER, match_wish
from .message import Message
from .money_words import SAYS_MORE
from .readings import Ask, HandOver, Propose, Reading, ResendReceipt, Status, Thanks
from .records import Order
from .text import MAX_CHARACTERS, any_of, tokenise
from .wishes import Doubt, Wish, read_wish

# Far more than a real request holds. They bound the work that a hostile one can cause.
MAX_WORDS = 8_000
MAX_ITEMS_NAMED = 100
MAX_REQUEST_WORDS = 60
EARLIER_MESSAGES_READ = 4

_FOR_STAFF = {
    Intent.DUPLICATE_CHARGE: "The customer reports being charged twice. Someone needs to check the payments.",
    Intent.EXCHANGE: "The customer asks for an exchange, a replacement or a change, not a refund.",
    Intent.POLICY: "The customer asks about the shop's policy, not for a refund.",
    Intent.DECLINE: "The customer says that they don't want a refund or a cancellation.",
    Intent.OTHER: "The message doesn't read as a refund request or a question about one.",
}
_REQUEST_WORD = any_of(r"refund\w*|return\w*|cancel\w*|reimburs\w*|back|repay|credit|stop|reverse")
_CALLS_OFF = any_of(r"(?:cancel|withdraw|stop|call off) (?:my|the|that|this) (?:refund|return|request)")
_AGAIN = any_of(r"refund ~4 (?:again|(?:a second|one more|another) time)")


def read_message(text: str, orders: Sequence[Order], earlier: Sequence[str] = ()) -> Reading:
    """What to do about a customer's message, given that customer's orders and earlier messages (oldest first).

    A proposal holds only refundable units of these orders, and is made only when the message can mean nothing else.
    """
    catalogue = Catalogue(orders)
    pending = None
    for previous in earlier[-EARLIER_MESSAGES_READ:]:
        reading, wish = _read(previous, catalogue, pending)
        pending = wish if isinstance(reading, Ask) else None
    return _read(text, catalogue, pending)[0]


def _read(text: str, catalogue: Catalogue, pending: Wish | None) -> tuple[Reading, Wish | None]:
    if len(text) > MAX_CHARACTERS or len(tokenise(text)) > MAX_WORDS:
        return HandOver(f"The message is over {MAX_CHARACTERS:,} characters or {MAX_WORDS:,} words long."), None
    message = Message.parse(text, catalogue)
    if len(message.mentions) > MAX_ITEMS_NAMED or len(_REQUEST_WORD.findall(message.marked)) > MAX_REQUEST_WORDS:
        return HandOver("The message names too many items or requests to draft from."), None
    if why := why_not_read(message.plain):
        return HandOver(why), None
    if not catalogue.purchases:
        return HandOver("This customer has no orders on record."), None
    if _CALLS_OFF.search(message.marked):
        return HandOver("The customer speaks of calling off a refund or a return, which may still be waiting."), None
    intent = _intent(message)
    if intent is Intent.THANKS:
        # After our question, "perfect, thanks" may be a yes.
        is_for_no_refund = "refund" in message.marked and isinstance(_from_ledger(message, receipt=False), HandOver)
        return HandOver(_FOR_STAFF[Intent.OTHER]) if pending or is_for_no_refund else Thanks(), None
    if intent in (Intent.STATUS, Intent.RECEIPT) or _AGAIN.search(message.marked):
        if _may_claim_more(message):
            return MAY_BE_FURTHER, None
        return _from_ledger(message, receipt=intent is not Intent.STATUS), None
    if intent in _FOR_STAFF and intent is not Intent.OTHER:
        return HandOver(_FOR_STAFF[intent]), None
    if demands_a_sum(message.plain):
        return HandOver(
            "The customer asks for a particular sum or for compensation. Only staff decide an amount."
        ), None
    return _read_request(message, intent, pending)


def _intent(message: Message) -> Intent:
    """The intent of the words, corrected by what the records and the named items show."""
    intent = intent_of(message.marked)
    if intent is Intent.STATUS and may_be_first_request(message.marked):
        return intent if isinstance(_from_ledger(message, receipt=False), Status) else Intent.REQUEST
    if intent is Intent.DECLINE and any(clause.stance is Stance.WANT for clause in split_clauses(message.marked)):
        return Intent.REQUEST  # "Don't refund the lamp, just the mug."
    return intent


def _may_claim_more(message: Message) -> bool:
    """Speaking of a refund is no proof that it covers all that the message complains of."""
    named = [p for mention in message.mentions for p in mention.candidates] or message.catalogue.purchases
    says_more = DAMAGED.search(message.marked) or SAYS_MORE.search(message.plain)
    return bool(says_more) and any(purchase.available for purchase in named)


def _read_request(message: Message, intent: Intent, pending: Wish | None) -> tuple[Reading, Wish | None]:
    catalogue = message.catalogue
    wish = with_answer(pending, message) if pending else None
    if wish is None:
        if intent is Intent.OTHER and not (pending and "STRANGER" in message.marked):
            return HandOver(_FOR_STAFF[intent]), None
        wish = pending if pending and intent is Intent.OTHER else read_wish(message)
        if intent is Intent.PROBLEM and not wish.returns:
            wish.doubt = wish.doubt or Doubt.UNDECIDED
    if "STRANGER" in message.marked:
        # A "yes" to this question must not count as a "yes" to a refund.
        return questions.unknown_order(catalogue.orders), replace(wish, doubt=wish.doubt and Doubt.UNCLEAR)
    reading = match_wish(wish, catalogue)
    if isinstance(reading, Status) and _may_claim_more(message):
        return MAY_BE_FURTHER, None
    if isinstance(reading, Propose):
        reading = replace(reading, notes=reading.notes + notes_for_reviewer(message.marked))
    return reading, wish


def _from_ledger(message: Message, *, receipt: bool) -> Reading:
    """Answers about the refunds that the message points to, or all of them if it points to none."""
    if "STRANGER" in message.marked:
        return HandOver("The customer asks after a refund on a number that is not among their orders.")
    orders = message.orders_in(message.marked) or message.catalogue.orders
    groups = [[r for p in m.candidates if p.order in orders for r in p.refunds] for m in message.mentions]
    for order, parcel in message.returns_in(message.marked):
        own = [refund for refund in order.refunds if refund.return_ref == parcel.ref]
        groups.append(own or [r for r in order.refunds if parcel.refunded and set(r.lines) == set(parcel.lines)])
    groups = groups or [[refund for order in orders for refund in order.refunds]]
    if not all(groups):
        return HandOver("The customer asks after a refund, and the desk has none on record for what they name.")
    refunds = [refund for group in groups for refund in [r for r in group if r.live] or group]
    paid = tuple(dict.fromkeys(refund.proposal_id for refund in refunds if refund.state == "paid"))
    if receipt and paid:
        return ResendReceipt(paid)
    return Status(tuple(dict.fromkeys(refund.proposal_id for refund in refunds)))
