"""Telling a customer who wants the money on another card or account where it goes.

The words only decide whether a true sentence is added to a reply. Nothing about a refund rests on them.
"""

import re
from collections.abc import Sequence

from anyascii import anyascii

from approvals.language.speaking import say
from approvals.models import Proposal
from approvals.proposals import wording
from ledger.processors.contract import AWAITS_CUSTOMER
from refunds.cases.destination_words import GONE, METHODS, OTHER, TRANSFERS

# In the desk's four languages, without accents.
_METHOD = (
    rf"(?:{METHODS}|cards"
    r"|(?:kredit|bank|debit|giro)?(?:karte|konto)|bankverbindung|carte|compte|tarjeta|cuenta)"
)
_OTHER = (
    rf"(?:{OTHER}|\w{{2,12}}'s"
    r"|(?:ander|neu|folgend)e[mnrs]?|autre|nouve(?:au|lle)|otr[ao]|nuev[ao])"
)
_GONE = (
    rf"(?:{GONE}|instead"
    r"|gesperrt|abgelaufen|aufgelost|expiree|bloquee?|cloturee?|caducad[ao]|bloquead[ao]|cancelad[ao]|cerrad[ao])"
)
_ELSEWHERE = re.compile(
    rf"\b(?:{_OTHER} (?:\w+ )?{_METHOD}|{_METHOD} (?:\w+ ){{0,3}}{_GONE}|{_GONE} (?:my|that|the) {_METHOD}"
    rf"|(?:to|onto|into|via) (?:this {_METHOD}|(?:my )?(?:paypal|bank account))|{_METHOD} (?:diferente|distinta)"
    rf"|{TRANSFERS}|per uberweisung|par virement|por transferencia)\b"
)
_QUOTED = re.compile(r"^[ \t]{0,8}>.*$", re.MULTILINE)


def asks_for_another(text: str) -> bool:
    return bool(_ELSEWHERE.search(" ".join(anyascii(_QUOTED.sub("", text)).lower().split())))


def where_the_money_goes(legs: Sequence[Proposal]) -> str:
    """It promises no refund. Credit, and a refund that waits for bank details, have their own words."""
    live = [leg for leg in legs if leg.is_live]
    if any(leg.is_store_credit or _awaits_bank_details(leg) for leg in live):
        return ""
    named: dict[str, list[str]] = {}
    for leg in live:
        if leg.payment.label and not leg.is_paid:
            named.setdefault(leg.order.number, []).append(wording.destination(leg))
    sentences = [say("Refunds go back to the payment method that was used for the order.")]
    sentences += [
        say("For order {order}, that is {destination}.", order=number, destination=", ".join(dict.fromkeys(labels)))
        for number, labels in named.items()
    ]
    return " ".join(sentences)


def _awaits_bank_details(leg: Proposal) -> bool:
    return leg.operation_or_none is not None and leg.operation_or_none.failure_code == AWAITS_CUSTOMER
