"""Whether a message may be a claim for money. A wrong yes costs a glance from staff, so these lean that way."""

from .cautions import demands_a_sum
from .intent import DAMAGED, Intent, intent_of
from .text import MAX_CHARACTERS, any_of, message_words

SAYS_MORE = any_of(r"another|others?|second|rest|only|less|also|too|as well")
# Refunds and returns in German, French and Spanish, which the reader cannot tell from a question about one.
_IN_OTHER_LANGUAGES = any_of(
    r"[a-z]{0,10}erstatt[a-z]*|geld ~3 zurue?ck|gutschrift|rembours[a-z]*|mon argent|reembols[a-z]*"
    r"|devol(?:ucion|ver)[a-z]*|devuelv[a-z]*|mi dinero"
)
_ABOUT_MONEY = (Intent.REQUEST, Intent.STATUS, Intent.DUPLICATE_CHARGE)


def speaks_of_money(text: str) -> bool:
    """It asks for some, asks after some, or reports damage. A late parcel alone can be answered with its tracking."""
    if len(text) > MAX_CHARACTERS:
        return True
    words = " ".join(message_words(text))
    intent = intent_of(words)
    is_a_complaint = intent is not Intent.DECLINE and DAMAGED.search(words)
    return bool(intent in _ABOUT_MONEY or is_a_complaint or demands_a_sum(words) or _IN_OTHER_LANGUAGES.search(words))


def only_asks_after_a_refund(text: str) -> bool:
    words = " ".join(message_words(text[:MAX_CHARACTERS]))
    return intent_of(words) is Intent.STATUS and not SAYS_MORE.search(words)
