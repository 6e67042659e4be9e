"""What a message is for, judged from its words alone."""

import re
from enum import StrEnum

from .text import any_of
from .thanks import is_only_thanks


class Intent(StrEnum):
    REQUEST = "request"  # A refund, a return or a cancellation.
    STATUS = "status"
    RECEIPT = "receipt"  # "Send it again".
    DUPLICATE_CHARGE = "duplicate_charge"
    EXCHANGE = "exchange"  # Or another change to an order.
    POLICY = "policy"
    DECLINE = "decline"  # Says that no refund is wanted.
    PROBLEM = "problem"  # Reports a fault or a missing parcel, and asks for nothing.
    THANKS = "thanks"  # And nothing else.
    OTHER = "other"


_REFUND = r"(?:refunds?|refunded|reimburse(?:ment|d)|money|funds)"
_NOT_GOODS = r"(?! (?:~2 (?:calls?|subscriptions?|newsletter|membership|account|appointment|refund|request)))"
ASKS = any_of(
    r"refund(?:s|ed|ing)?|reimburse(?:d|ment)?|repay|(?:money|cash|funds|payment) (?:~2 back|returned)(?! guarantee)",
    r"(?:pay|credit) (?:me|it) back|credit (?:me|my card)|(?:give|get|want) (?:me )?back (?:my|the) money",
    rf"(?<!will )(?<!in )(?:return|returning){_NOT_GOODS}(?! (?:label|address|flight|to (?:work|the office)))",
    rf"cancel(?:ling|lation)?{_NOT_GOODS}|(?:want|need|like|get|have) (?:my|the|this|it|ORDER\d+) ~2 cancelled",
    r"(?:send|sending|ship|give|mail|post) ~4 back|(?:go|going) back|(?:stop|reverse) (?:the |my |this |a )?"
    r"(?:payment|purchase|transaction|charge|order)",
)
NEGATED_ASK = any_of(
    r"(?:not|never|no longer) (?:(?:want|wanting|need|wish|like|asking|ask|looking|going|trying|interested|after|you|to"
    r"|for|in|a|an|any|the|my|be|have|get|issue|process) ){0,5}(?:refund\w*|return\w*|cancel\w*|money back"
    r"|send ~3 back)",
    r"no (?:(?:need|reason|plans?|intention|wish) (?:to|for|of) (?:a )?)?(?:refunds?|refunding|return(?:ing)?"
    r"|cancel\w*)",
    r"not (?:want|need) ~3 (?:refunded|returned|cancelled)",
    r"(?:instead of|rather than|without) (?:a |getting a )?(?:refund\w*|return\w*|cancel\w*)",
    r"(?:rather|prefer|sooner) ~8 (?:than|than get|than have|to|over) (?:a|the|my) (?:refund|money back)",
    r"was (?:going|about|planning) to (?:return|cancel|ask for a refund)",
)
# A refund spoken of as done, or as our doing, is not being asked for.
_RECALLED = any_of(
    r"(?:thanks|thank you) ~2 for (?:the |my |your )?~1 (?:refund(?:ing)?|cancelling)"
    r"|(?:why|when) did you (?:cancel|refund)",
    r"(?:i|we|and) (?:have )?(?:already |just )?(?:got|received) (?:my|the|a|your) (?:refund|money back)",
    r"(?:you|already) (?:have )?(?:already )?refunded|after (?:the|my) (?:return|refund)",
    r"cancellation (?:notice|notification|email|mail|confirmation|message)|(?:notice|confirmation) of cancellation",
)
_CHANGE = r"(?:exchang(?:e|ed|es|ing)|swap(?:ped)?|replac(?:e|ed|ing|ements?)|modify|repair|resend|reship|reorder)"
CHANGES = any_of(
    _CHANGE,
    r"(?:change|switch|update)(?! (?:of|my|your) (?:mind|heart))(?! (?:on|off|type))",
    r"(?:send|get|want|for|like) (?:me )?(?:a new|another|a different|a bigger|a smaller|a larger) (?:one|size|color)",
    r"(?:get|send) (?:me )?(?:a|the) ~3 instead",
)
NEGATED_CHANGE = any_of(rf"(?:not|no|instead of|rather than) ~3 {_CHANGE}")
DAMAGED = any_of(
    r"damaged?|broken?|crack(?:ed|s)?|smashed|shattered|chipped|dented|scratched|torn|ripped|snapped|bent|crushed"
    r"|faulty",
    r"defect(?:ive)?|leak(?:s|ing|ed|y)?|stain(?:ed|s)?|holes?|dead|died|ruined|mouldy|moldy|spoiled|expired|in pieces",
    r"flicker\w*|malfunction\w*|(?:fell|falling|came|coming) apart|(?:stopped|quit) \w+ing",
    r"(?:not|never|no longer) (?:even )?(?:work\w*|charg(?:e|es|ing)|(?:turn|switch|power)\w* on|function\w*)",
)
NOT_RECEIVED = any_of(
    r"(?:not|never) (?:(?:yet|even|been|be|ever|actually) )*(?:arrived?|received?|came|come|delivered|got|gotten"
    r"|(?:show|shown|showed|turn|turned) up|here)",
    r"missing|lost|no sign of|did not get|not in the (?:box|parcel|package)",
)
UNWANTED = any_of(
    r"too (?:big|small|large|tight|loose|long|short)|not (?:fit|like|suit|as described|happy|satisfied)",
    r"wrong (?:\w+)|no longer (?:need|want)\w*|not (?:need|want) ~3 (?:anymore|any more)|by (?:mistake|accident)",
)
SENT_BACK = any_of(r"returned|(?:sent|shipped|mailed|posted) ~4 back|(?:my|the|this|that) return|RETURN\d+")

_RECEIPT = any_of(
    r"(?:resend|reissue|redo|retry|repeat) ~3 (?:refund|receipt|confirmation|email|money|payment)",
    r"(?:resend|reissue) (?:it|that)|(?:send|issue|process|pay|try|email) (?:me )?(?:it|that) (?:again|one more time)",
    r"(?:send|issue|process|pay|email) ~3 (?:refund|receipt|confirmation|money) ~5 (?:again|one more time)",
    r"(?:send|email|need|copy of|get|got|receive|received|have|lost|find|want|like) ~3 "
    r"(?:refund (?:receipt|confirmation|email)|(?:receipt|confirmation|proof) (?:for|of) ~2 refund)",
    r"(?:send|email) me (?:a copy of )?(?:the|my|a) receipt",
)
_STATUS = any_of(
    # Asks where it is, or when it will come.
    rf"where (?:is|are|did|has) ~5 {_REFUND}|(?:status|update|updates|news|eta|progress) ~5 (?:{_REFUND}|return)",
    r"(?:refund|return|cancellation) (?:status|update|tracking)|(?:happened|happening|going on) (?:to|with) ~2 "
    rf"(?:{_REFUND}|return|RETURN\d+)",
    r"(?:when (?:will|would|do|does|can|should|is|am|are|i will)|how (?:long|soon|much longer)"
    r"|how many days until) ~12 "
    rf"(?:{_REFUND}|returned)",
    rf"{_REFUND} ~4 (?:, )?(?:when (?:will|i will)|how (?:long|much time))",
    rf"(?:check|checking|track|trace|chasing|chase|find|locate|see|view|verify|confirm|know about|following up on) "
    rf"(?:(?:on|up|if|that|whether|my|the|a|all|of|recent) )*{_REFUND}",
    # Says that it has not come.
    r"(?:not|never|yet to|unable to) (?:(?:i|you|yet|been|still|ever|able|to|even) )*(?:see|seen|seeing|find"
    r"|receiv\w+|get"
    r"|got|gotten|getting|had|have|show\w*|reflect\w*|issued|give|given|sent|returned"
    r"|processed) (?:(?:my|the|a|any|that|this"
    rf"|me|full|of|back) )*{_REFUND}",
    r"not (?:yet )?(?:been|being|get|got) (?:refunded|reimbursed|credited|paid back)"
    rf"|(?:why|still) ~3 (?:not|no) ~2 {_REFUND}",
    r"(?:my|the|a|this|that) (?:refund|return|money|reimbursement) (?:(?:for|on|from|of|i|that|to|in) ~5 )?(?:still )?"
    r"(?:(?:is|has|have|was|did|does|are|will) (?:still )?(?:not|never|missing|pending|late|delayed|overdue|taking)"
    r"|never)",
    r"refunds? (?:still )?(?:not (?:yet |been )?(?:received|show\w*|credited|arrived|processed|there|here)|missing"
    r"|pending)",
    r"(?:missing|pending|overdue|late) (?:my |a |the )?refund(?! (?:please|it|me|the|that))"
    r"|no refund (?:yet|so far|has)",
    # Says that it was asked for or promised before.
    r"(?:requested|asked (?:\w+ ){0,3}for|applied for|promised|suppose to|supposed to|waiting (?:for|on)|awaiting"
    rf"|waited ~4 for|expecting|owed|was told|was due|was issued) ~4 {_REFUND}",
    r"promised ~4 back|(?:said|says?|told me) ~6 (?:refunded|(?:sent|issued|processed) ~2 refund)",
    r"(?:said|told me|promised) ~4 (?:would|will|going to) (?:refund|reimburse)",
    # Asks whether it was made.
    r"(?:has|have|did|was|is) (?:my|the) (?:refund|money|return) ~4 (?:been|gone|go|come|arrived?|processed|sent|issued"
    r"|approved|ready|coming|on its way|through)|(?:did|have) you (?:already )?(?:refund(?:ed)?"
    r"|(?:process|issue|sen)\w+ ~2 refund)",
    r"(?:was i|have i been|has ~3 been) refunded",
    # Speaks of it as a thing that exists.
    r"my refund|(?:asked|told|begged) (?:\w+ ){1,2}to refund|(?:contacted|emailed|called) ~4 (?:for|about) ~2 refund",
    r"(?:said|told|promised) ~6 (?:getting|get|receive|receiving|be) (?:a |my |the )?(?:refund|refunded)",
    r"when (?:a|the) refund will",
    r"(?:days?|weeks?|months?|while|ages) since ~3 (?:a|the|my|your) (?:refund|return)",
)
# "It is not on my statement" is about a refund only if the message speaks of one.
_NOT_IN_ACCOUNT = any_of(
    r"(?:not|nothing|never|no) ~6 (?:in|on|into|to|reach\w*|hit|cleared) my (?:bank |card )?(?:statements?|account"
    r"|bank|balance)",
    r"(?:check\w*|looking at|looked at) my ~2 (?:statements?|account|balance)|not (?:showing|appear\w*|reflect\w*)",
    r"(?:is|does) not there|(?:do|can) not see it|no ?where to be|yet to see"
    r"|nothing (?:is showing|shows|has been (?:done|given))",
    r"(?:still|am|been) waiting(?= [.,;!?]|$)|(?:requested|asked for) (?:it|this|that) ~6 ago",
)
_CLAIMS = any_of(r"(?:want|need|like|give me|process|issue|start|(?:can|do|may) i (?:get|have)) my refund")
_OF_MONEY = any_of(_REFUND, "return|returned")
_DUPLICATE = any_of(
    r"(?:charged?|billed|paid|debited|payment|transaction|taken) ~6 (?:twice|(?:two|2|multiple|several|many) times"
    r"|more than once|double)|(?:double|duplicated?|repeated|second|two|multiple) (?:charge[ds]?|billed|payments?"
    r"|transactions?)"
)
_POLICY = any_of(
    r"polic(?:y|ies)|(?:return|refund) (?:window|period|terms|rules)|money back guarantee",
    r"(?:do|does) (?:you|the shop|your \w+) (?:offer|accept|allow|do|give|take|charge)|are you charging",
    r"you (?:offer|accept|allow|give|do) (?:refunds|returns)",
    r"how (?:long|many days) do (?:i|we) (?:have|get)|how (?:do|does) ~2 (?:returns?|refunds?) ~1 work",
    r"(?:who pays|have to pay|is there a (?:fee|charge|deadline))|(?:is|are) ~3 (?:refundable|returnable)",
    r"(?:information|info|query|question|learn\w* more) (?:about|on|for|related to|regarding) ~1 (?:returns?|refunds?)",
)


def intent_of(words: str) -> Intent:
    """News of a refund outranks a request, because mistaking it for one is how a refund gets drafted twice."""
    if is_only_thanks(words):
        return Intent.THANKS
    if _RECEIPT.search(words):
        return Intent.RECEIPT
    if _DUPLICATE.search(words):
        return Intent.DUPLICATE_CHARGE
    sentences = re.split(r" [.!?] ", words)
    others = " . ".join(sentence for sentence in sentences if not _POLICY.search(sentence))
    if _STATUS.search(others) or (_NOT_IN_ACCOUNT.search(others) and _OF_MONEY.search(others)):
        return Intent.STATUS
    if asks_for_refund(others):
        return Intent.REQUEST
    if _POLICY.search(words):
        return Intent.POLICY
    if asks_for_change(words):
        return Intent.EXCHANGE
    if NEGATED_ASK.search(words):
        return Intent.DECLINE
    if DAMAGED.search(words) or NOT_RECEIVED.search(words) or UNWANTED.search(words) or SENT_BACK.search(words):
        return Intent.PROBLEM
    return Intent.OTHER


def may_be_first_request(words: str) -> bool:
    """True of "I want my refund", which chases one if there is one, and otherwise asks for one."""
    reworded = _CLAIMS.sub("want a refund", words)
    return reworded != words and intent_of(reworded) is Intent.REQUEST


def asks_for_refund(words: str) -> bool:
    return bool(ASKS.search(_RECALLED.sub("DONE", NEGATED_ASK.sub("NO", words))))


def asks_for_change(words: str) -> bool:
    return bool(CHANGES.search(NEGATED_CHANGE.sub("NO", words)))
