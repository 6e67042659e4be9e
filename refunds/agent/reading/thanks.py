"""Whether a message thanks us and says nothing else. Nobody will read it, so one unknown word is enough to say no."""

from .text import any_of, word_set

_ABOUT = r"(?: (?:for|on|of))?(?: (?:the|my))?(?: order)? (?:ITEM|ORDER)\d+"
_REFUND = rf"(?:(?:the|my|your) )?(?:(?:quick|fast|prompt|speedy) )?(?:refund|refunding|money back)(?:{_ABOUT})?"
_ACKNOWLEDGES = any_of(
    rf"(?<=for ){_REFUND}|(?:got|received) {_REFUND}",
    rf"{_REFUND} (?:has )?(?:arrived|received|came through|come through)",
)
_THANKS = word_set("thanks thank cheers appreciated")
_COURTESIES = _THANKS | word_set(
    "you so very much many a lot for your the help hi hello dear team i have just today now great perfect brilliant "
    "lovely wonderful excellent kind best regards wishes , . ! -"
)


def is_only_thanks(words: str) -> bool:
    rest = set(_ACKNOWLEDGES.sub("", words).split())
    return bool(rest & _THANKS) and rest <= _COURTESIES
