"""Cuts a marked message into clauses, and says what the customer's stance is in each."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from .intent import DAMAGED, NEGATED_ASK, NOT_RECEIVED, SENT_BACK, UNWANTED, asks_for_change, asks_for_refund
from .text import any_of


class Stance(Enum):
    WANT = auto()  # "Refund the lamp"
    KEEP = auto()  # "not the mug", "the mug is fine"
    CHANGE = auto()  # "swap the shirt"
    COMPLAIN = auto()  # "the lamp is broken"
    LIST = auto()  # "and the mug": takes its neighbour's stance
    CONTEXT = auto()  # "I bought a lamp"


@dataclass
class Clause:
    """One statement, with the list that belongs to it: each of `parts` is a stretch between commas or conjunctions."""

    stance: Stance
    parts: list[str]
    sentence: str

    @property
    def words(self) -> str:
        return " ".join(self.parts)


_EXCEPT = (
    r"except|excluding|apart from|other than|aside from|besides|instead of|rather than|but not|minus(?= the| ITEM)"
)
_BREAK = re.compile(
    r" (?=(?:[,;()]|and|but|because|since|so|though|although|however|plus|then|which|while|as well as|along with"
    rf"|{_EXCEPT}"
    r"|as (?:it|they|i|the)|(?<!to )(?<!not )(?<!will )(?<!i )keep|(?<=\d )(?:not|please (?:refund|return|cancel)"
    r"|i (?:want|would|will|am|need))|that (?:came|goes)|(?:that )?(?:i|we|you) (?:received|bought|got|ordered) with) )"
)
_LEAD = r"(?:(?:[,;:()]|and|but|so|also|plus|then|just|only|please|as well as|along with) )*"
_EXCLUDES = re.compile(
    rf"{_LEAD}(?:{_EXCEPT}|not (?:for |including )?(?:the|my|ITEM\d+|ORDER\d+|shipping)|nor|no ITEM\d+)(?![^ ])"
)
_KEEPS = any_of(
    r"(?<!not )(?<!not want to )(?:keep|keeping|kept)(?! \w+ing)|still (?:want|need)|leave ~2 (?:alone|as is)|can stay",
    r"(?:is|are|was|were|looks?|works?|fits?|arrived|came) (?:(?:just|all|both|really|absolutely|totally|perfectly) )?"
    r"(?:fine|ok|okay|great|good|perfect|perfectly|lovely|well|intact|undamaged|safely)",
    r"(?<!not )(?:love|happy with)(?! (?:a|to))|(?:i|we) (?:really )?like (?:the|my)|nothing wrong"
    r"|no (?:problems?|issues?) with",
    r"not (?:broken|damaged|faulty)",
)
_BARE = re.compile(
    r"(?:(?:[,;:().!?]|and|but|also|plus|then|just|only|please|as|well|along|with|too|the|my|a|an|for|from|in|on|of"
    r"|both|or|that"
    r"|this|is|it|its|thanks|shipping|postage|delivery|costs?|fees?|including|regarding|re|about|order|same"
    r"|(?:ITEM|ORDER|RETURN)\d+) )+"
)
_LISTED_WITH_DETAIL = re.compile(
    r"(?:[,;]|and|plus|as well as|along with) (?:also )?(?:for )?(?:the |my |that |those )?ITEM\d+ "
    r"(?:in|from|on|that|i|we|you) (?!.*\b(?:is|are|was|were)\b)"
)
_ALL_BUT = re.compile(r"(?<![^ ])(everything|all)((?: [^ .,;]+){0,4}?) but (?=(?:the |my )?ITEM)")
_SHARES_SUBJECT = re.compile(r"(?:, )?and (?:the |my )?ITEM\d+ (?:\S+ ){0,3}?(?:are|were|both|have|do)(?![^ ])")
_INTRODUCES = re.compile(r"[,;] (?:and )?(?:for|regarding|re|about) (?:ORDER\d+)$")
_MARKER = re.compile(r"ITEM|ORDER|RETURN|shipping|postage|delivery")


def split_clauses(words: str) -> list[Clause]:
    sentences = re.split(r" [.!?](?![^ ])", _ALL_BUT.sub(r"\1\2 except ", words))
    clauses: list[Clause] = []
    for sentence in filter(None, map(str.strip, sentences)):
        clauses.extend(_join_lists(_BREAK.split(sentence), sentence))
    _read_lone_lists(clauses)
    return clauses


def _join_lists(parts: list[str], sentence: str) -> list[Clause]:
    clauses: list[Clause] = []
    listed: list[str] = []
    for part in parts:
        stance = _stance(part)
        if stance is Stance.LIST:
            listed.append(part)
            continue
        if stance is Stance.CONTEXT and not re.search(r"[a-zA-Z\d]{2}|\d", part):
            continue
        # A list belongs to the clause before it, unless it is the subject or the heading of the next one.
        carried = len(listed) if not clauses else int(bool(listed) and _leads_into(listed[-1], part))
        if clauses and clauses[-1].stance is Stance.CONTEXT and not _MARKER.search(clauses[-1].words):
            carried = len(listed)
        if clauses:
            _extend(clauses, listed[: len(listed) - carried])
        clauses.append(Clause(stance, [*listed[len(listed) - carried :], part], sentence))
        listed = []
    if not clauses:
        return [Clause(Stance.LIST, listed, sentence)]
    _extend(clauses, listed)
    return clauses


def _read_lone_lists(clauses: list[Clause]) -> None:
    """A sentence such as "Only the jacket." or "And the mug." carries on from a request."""
    for previous, clause in pairwise(clauses):
        carries_on = previous.stance is Stance.WANT or _turns(previous, clause.words)
        if clause.stance is Stance.LIST and "ITEM" in clause.words and carries_on:
            clause.stance = Stance.WANT


def _turns(previous: Clause, part: str) -> bool:
    """True of "not the lamp, just the mug", but not of "I don't want a refund, just the mug"."""
    refuses_an_item = previous.stance is Stance.KEEP and "ITEM" in previous.words
    return refuses_an_item and bool(re.match(r"(?:[,;] )?(?:but|just|only) ", part))


def _leads_into(item: str, following: str) -> bool:
    return bool(_SHARES_SUBJECT.match(following) or _INTRODUCES.match(item))


def _extend(clauses: list[Clause], listed: list[str]) -> None:
    for part in listed:
        if _turns(clauses[-1], part):
            clauses.append(Clause(Stance.WANT, [part], clauses[-1].sentence))
        elif "ITEM" in part and clauses[-1].stance in (Stance.CONTEXT, Stance.COMPLAIN):
            # "Refund the lamp, which flickers, and the mug" resumes its list after an aside.
            next((c for c in reversed(clauses) if "ITEM" in c.words), clauses[-1]).parts.append(part)
        else:
            clauses[-1].parts.append(part)


def _stance(part: str) -> Stance:
    if _EXCLUDES.match(part):
        return Stance.KEEP
    if asks_for_refund(part):
        return Stance.WANT
    if NEGATED_ASK.search(part) or _KEEPS.search(part):
        return Stance.KEEP
    if asks_for_change(part):
        return Stance.CHANGE
    if any(pattern.search(part) for pattern in (DAMAGED, NOT_RECEIVED, UNWANTED, SENT_BACK)):
        return Stance.COMPLAIN
    if _LISTED_WITH_DETAIL.match(part):
        return Stance.LIST
    return Stance.LIST if _MARKER.search(part) and _BARE.fullmatch(part + " ") else Stance.CONTEXT
