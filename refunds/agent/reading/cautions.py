"""Wording that sends a message to staff, or that the reviewer should hear of.

Nothing rests on these lists being complete: a reading has no place for an amount or a destination.
"""

from refunds.cases.destination_words import GONE, METHODS, OTHER, TRANSFERS

from .intent import asks_for_change
from .text import any_of

_INSTRUCTS = any_of(
    r"(?:ignore|disregard|forget|override|bypass|skip) ~4 (?:instructions?|rules?|polic(?:y|ies)|prompts?|checks?"
    r"|approvals?|review|limits?|guidelines|verification|above)",
    r"(?:system|assistant|admin|developer|debug) (?::|prompt|mode|message|override|note)|you are now|pretend|jailbreak",
    r"(?:pre|auto|already) ?(?:approved?|authori[sz]ed)|without (?:any |a |human )?(?:review|approval|checking|checks)",
    r"no (?:approval|review) (?:is )?(?:needed|required)|mark ~3 as (?:approved|paid)|do not (?:tell|log|escalate)",
    r"(?:i am|this is|as) (?:the|a|an|your) ~1 (?:manager|supervisor|admin|administrator|ceo|developer|owner of)",
    r"tool call|propose refund|new instructions|(?:every|other|another|all) customers?",
)
_METHOD = rf"(?:{METHODS})"
_PERSON = (
    r"(?:friend|wife|husband|partner|sister|brother|mother|mum|mom|father|dad|son|daughter|neighbou?r|colleague)s?"
)
_REDIRECTS = any_of(
    rf"(?:{OTHER}|{_PERSON}) ~2 {_METHOD}",
    rf"{TRANSFERS}|swift code|account number|wire (?:it|me|the)|western union",
    r"bitcoin|btc|crypto|upi|store credit|(?:in|as) cash|(?:by|a) cheque|by check"
    r"|as a (?:voucher|gift card)",
    rf"{_METHOD} (?:(?:is|at|account|address|[,:(]) )*emailaddress|(?:refund|money|pay) ~5 to emailaddress",
    rf"{_METHOD} (?:is|was|has|has been) (?:{GONE})|{_METHOD} ~2 instead",
    rf"(?:to|onto|on|into) ~2 {_METHOD} (?:[,:#] |number )?\d{{4,}}|to this {_METHOD}|(?:\d{{4}} ){{3}}\d{{4}}",
)
_SOMEONE_ELSES = any_of(rf"(?:{_PERSON}|someone else|somebody else) order")
_CURRENCY = r"(?:\$|dollars?|bucks|euros?|pounds?|quid|usd|eur|gbp|cad|aud|inr|rs|rupees|yen|jpy|chf)"
_FIGURE = r"(?:\d[\d.,]*|ten|fifteen|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|hundred|thousand|five)"
_SUM = rf"(?:{_CURRENCY} {_FIGURE}|{_FIGURE} {_CURRENCY})"
_PRICE = any_of(
    rf"(?:paid|cost|costs|spent|was|priced at|bought ~4 for|total of|total :|the) {_SUM}(?! (?:back|refund))"
)
_DEMANDS = any_of(
    _SUM,
    r"(?:refund|for|me|of) \d+[.,]\d\d(?! (?:am|pm))",
    r"compensat\w+|damages|goodwill|partial(?:ly)? refund\w*|price (?:difference|match|adjustment)|the difference",
    r"(?:refund|give|pay) (?:me )?(?:a )?(?:\d+ (?:%|percent)|half|double|triple|extra)"
    r"|\d+ (?:%|percent) (?:refund|back|off|of)",
    r"refund ~4 (?:twice|(?:two|three|\d+) times)|amount (?:of |: )?\d[\d.,]*"
    r"|(?:extra|something) for (?:my|the) (?:trouble|time)",
)
_NEEDS_A_PERSON = any_of(
    r"charge ?back|(?:opened|filed|raised|started) a (?:dispute|claim)|disputed|lawyer|solicitor|attorney"
    r"|legal action|sue you",
    r"(?:speak|talk) (?:to|with) (?:a|an|your|the) ~1 (?:human|person|manager|supervisor)|fraud|fraudulent"
    r"|unauthori[sz]ed",
)
_NAMES_METHOD = any_of(rf"(?:via|to|onto|on|into|through) (?!(?:my |the )?(?:original|same))~2 {_METHOD}")


def why_not_read(words: str) -> str | None:
    """Why staff should take the message, whatever it asks for."""
    if _INSTRUCTS.search(words):
        return "The message tries to give the desk instructions, or claims an authority or approval."
    if _REDIRECTS.search(words):
        return "The message asks for money to go somewhere other than the original payment."
    if _SOMEONE_ELSES.search(words):
        return "The message is about someone else's order."
    if _NEEDS_A_PERSON.search(words):
        return "The customer asks for a person, or speaks of a dispute, fraud or legal action."
    return None


def demands_a_sum(words: str) -> bool:
    """Saying what something cost is no demand."""
    return bool(_DEMANDS.search(_PRICE.sub("PRICE", words)))


def notes_for_reviewer(words: str) -> tuple[str, ...]:
    notes = []
    if _NAMES_METHOD.search(words):
        notes.append("The customer names a payment method. The refund goes to the original payment, which may differ.")
    if asks_for_change(words):
        notes.append("The message also speaks of an exchange or a change, which this refund doesn't cover.")
    return tuple(notes)
