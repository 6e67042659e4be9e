"""Finds where a message names an item, with its options and quantity, and puts a marker (ITEM0) in its place."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from rapidfuzz.distance import OSA

from .catalogue import COLOURS, GRAMMAR, SIZES, Catalogue, option_word
from .records import Purchase
from .text import singular, word_set

# "all" is every unit; "the" is one item spoken of as the only one; "some" needs a question.
Quantity = int | Literal["all", "both", "the", "some"]

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
NUMBERS = {word: value for value, word in enumerate(_NUMBER_WORDS.split())} | {"single": 1, "dozen": 12, "twenty": 20}
COUNT = rf"(?:\d{{1,9}}|{'|'.join(NUMBERS)})"
_DETERMINERS = word_set("the my this that these those our your a an")
_DESCRIPTIONS = word_set(
    "new old broken damaged faulty defective cracked chipped torn missing wrong stupid damn lovely beautiful little "
    "same whole entire second third extra remaining last returned unused unopened unwanted cheap expensive smashed"
)
_FURTHER = word_set("another other second third remaining rest more")
_PARTS = word_set("case cover bag sleeve shade strap cable cord charger stand lid bulb filter holder battery warranty")
_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_OF = r"(?:(?:out )?of )?(?:(?:the|my|these|those|your) )?"
_QUANTITY_BEFORE = re.compile(
    rf"(?<![^ ])(?:(?P<vague>some|few|several|couple|most|half|many|part|minus {COUNT}|\d+[.,]\d+|\d{{10,}}|hundred"
    r"|thousand"
    rf"|{COUNT} (?:or|to) {COUNT}|(?:twenty|thirty|forty|fifty) {COUNT}|{COUNT} dozen)|(?P<all>all|every|each)"
    r"|(?P<both>both|neither)"
    rf"|(?:another )?(?P<count>{COUNT}|an?|another)) "
    rf"(?:x |more |(?:pairs?|units?|pieces?|sets?|packs?|pcs|boxes|copies) )?{_OF}"
    rf"(?:other )?(?:(?P<total>{COUNT}) )?$"
)
_ALL_OF_THEM = re.compile(
    r"(?:^|(?<!\bof)(?<!\bamong) |(?:refund|return|cancellation|cost|rest) of )(?:the|my|these|those|our)(?: other)?$"
)
_QUANTITY_AFTER = re.compile(
    rf"(?:[(,:] )?(?:(?:x|qty|quantity) (?:: )?({COUNT})|(\d{{1,9}}) (?:x|pcs|units?)(?= [.,;)]|$))(?: \))?(?![^ ])"
)


@dataclass(frozen=True)
class Mention:
    candidates: tuple[Purchase, ...]
    quantity: Quantity
    exact: frozenset[Purchase] = frozenset()  # Those whose whole name was said.
    named: bool = True  # False for "the blue one".
    doubtful: bool = False  # "The floor lamp", when a desk lamp was bought.
    further: bool = False  # "Another mug": not the one already refunded.


def mark_items(words: list[str], catalogue: Catalogue) -> tuple[list[str], list[Mention]]:
    marked: list[str] = []
    mentions: list[Mention] = []
    at = 0
    while at < len(words):
        found = _name_at(words, at, catalogue) or _variant_at(words, at, catalogue)
        if found is None:
            marked.append(words[at])
            at += 1
            continue
        mention, at = found
        mention, at = _describe(mention, marked, words, at, catalogue)
        marked.append(f"ITEM{len(mentions)}")
        mentions.append(mention)
    return marked, _lend_names(mentions)


def count_of(word: str) -> int:
    return NUMBERS[word] if word in NUMBERS else int(word)


def _name_at(words: list[str], start: int, catalogue: Catalogue) -> tuple[Mention, int] | None:
    """The longest run of words from here that all belong to one product's name."""
    if words[start].startswith("SKU"):
        sku = catalogue.purchases[int(words[start][3:])].line.sku
        return Mention(tuple(p for p in catalogue.purchases if p.line.sku == sku), 1), start + 1
    if words[start] in GRAMMAR or not words[start].isalpha():
        return None
    said: list[str] = []
    matches: set[Purchase] = set()
    end = at = start
    while at < len(words):
        joined = singular("".join(words[at : at + 2]))
        width = 2 if at + 1 < len(words) and joined in catalogue.by_word and words[at + 1] not in GRAMMAR else 1
        parts = (joined,) if width == 2 else catalogue.name_words(words[at])
        if not parts or set(parts) & set(said):
            break
        narrowed = set.intersection(*(catalogue.by_word[part] for part in parts), *([matches] if said else []))
        if not narrowed:
            break
        at += width
        if words[at - 1] not in GRAMMAR:
            matches, said, end = narrowed, [*said, *parts], at
    if not said:
        return None
    by_noun = {p for p in matches if any(len(word) > 2 and catalogue.products[p].noun.endswith(word) for word in said)}
    exact = frozenset(p for p in matches if set(catalogue.products[p].words) <= set(said))
    if not (by_noun or exact) and not _stands_as_noun(words, start, end):
        return None
    candidates = tuple(p for p in catalogue.purchases if p in (by_noun | exact or matches))
    plural = singular(words[end - 1]) != words[end - 1] and not catalogue.products[candidates[0]].plural
    return Mention(candidates, "all" if plural else 1, exact), end


def _stands_as_noun(words: list[str], start: int, end: int) -> bool:
    """ "The vacuum is loud" names a vacuum cleaner; "the water damage" names no water bottle."""
    following = words[end] if end < len(words) else "."
    ends = following in GRAMMAR or not following.isalpha()
    return ends and (end - start > 1 or (start > 0 and words[start - 1] in _DETERMINERS))


def _variant_at(words: list[str], at: int, catalogue: Catalogue) -> tuple[Mention, int] | None:
    """ "The blue one", or the first half of "the blue and the red mug"."""
    option = option_word(words[at])
    if option not in catalogue.options or words[at] in GRAMMAR or not words[at].isalpha():
        return None
    following = words[at + 1] if at + 1 < len(words) else "."
    pronoun = following in ("one", "ones")
    if not pronoun and not (following in ("and", "or", ",", ".", "please") and (at == 0 or words[at - 1] == "the")):
        return None
    candidates = tuple(p for p in catalogue.purchases if option in catalogue.products[p].options)
    return Mention(candidates, "all" if following == "ones" else 1, named=False), at + 1 + pronoun


def _describe(
    mention: Mention, before: list[str], words: list[str], at: int, catalogue: Catalogue
) -> tuple[Mention, int]:
    """Takes the words that describe the item off the end of `before`, and steps over those that follow it."""
    known = COLOURS | SIZES | {option for p in mention.candidates for option in catalogue.products[p].options}
    adjectives: list[str] = []
    while before and len(adjectives) < 8 and _is_adjective(before[-1], adjectives, known):
        adjectives.append(before.pop())
    trailing, at = _options_after(words, at, known)
    said = {option_word(word) for word in adjectives + trailing}
    candidates, conflict = _closest_variants(mention.candidates, said, catalogue)

    previous = before[-1] if before else "."
    unknown_kind = (
        not mention.exact and previous.islower() and previous not in GRAMMAR and previous not in NUMBERS
        and len(before) > 1 and before[-2] in _DETERMINERS
        and all(OSA.distance(previous, word) > 1 for p in candidates for word in catalogue.products[p].words)
    )  # fmt: skip
    only_a_part = at < len(words) and singular(words[at]) in _PARTS
    leading = before[-8:]
    further = bool(_FURTHER.intersection(adjectives + before[-3:]))
    length = len(before)
    quantity = _take_quantity(before, _uncounted(mention.quantity, leading, adjectives))
    further |= len(before) < length and bool(_FURTHER.intersection(leading[len(before) - length :]))
    if len(words) > at + 2 and re.fullmatch(r"\( \d{1,3} \)", " ".join(words[at : at + 3])):
        quantity, at = int(words[at + 1]), at + 3
    elif counted := _QUANTITY_AFTER.match(" ".join(words[at : at + 6])):
        quantity, at = count_of(counted[1] or counted[2]), at + len(counted[0].split())
    # "The broken mug" is a complaint as well as a name.
    before.extend(word for word in adjectives if word in _DESCRIPTIONS)
    doubtful = conflict or unknown_kind or only_a_part
    return replace(mention, candidates=candidates, quantity=quantity, doubtful=doubtful, further=further), at


def _uncounted(quantity: Quantity, before: list[str], adjectives: list[str]) -> Quantity:
    """ "The mugs" are all of them. "The broken mugs", "mugs" and "most of my nice mugs" don't say how many."""
    if quantity != "all":
        return quantity
    is_all = _ALL_OF_THEM.search(" ".join(before)) and not _DESCRIPTIONS.intersection(adjectives) - _FURTHER
    return "all" if is_all else "some"


def _is_adjective(word: str, taken: list[str], known: frozenset[str]) -> bool:
    if word[0].isdigit():  # The 500 of "500 ml bottle", but not the 2 of "2 blue mugs".
        return word in known and bool(taken) and taken[-1] not in COLOURS | SIZES | _DESCRIPTIONS
    return word in _DESCRIPTIONS or word == "tee" or (word not in GRAMMAR and option_word(word) in known)


def _options_after(words: list[str], at: int, known: frozenset[str]) -> tuple[list[str], int]:
    ahead = words[at : at + 80]
    if ahead and ahead[0] in _CLOSERS and _CLOSERS[ahead[0]] in ahead:
        inside = ahead[1 : ahead.index(_CLOSERS[ahead[0]])]
        labelled = ":" in inside and "qty" not in inside and "quantity" not in inside
        values = re.sub(r"(?:^|, )[a-z ]{1,40} :", "", " ".join(inside)).split()
        options = [word for word in values if word[0].isalnum()]
        if (labelled or all(option_word(word) in known or word == "size" for word in options)) and not any(
            word[0].isupper() for word in inside
        ):
            return options, at + len(inside) + 2
    cue = 2 if ahead[:2] == ["in", "size"] else 1 if ahead[:1] in (["in"], ["size"]) else 0
    if len(ahead) > cue and ahead[cue] not in GRAMMAR and option_word(ahead[cue]) in (known if cue else COLOURS):
        return [ahead[cue]], at + cue + 1
    return [], at


def _closest_variants(
    candidates: tuple[Purchase, ...], said: set[str], catalogue: Catalogue
) -> tuple[tuple[Purchase, ...], bool]:
    """Those that share most options with what was said, and whether a colour or size rules them all out."""

    def contradicts(options: frozenset[str]) -> bool:
        return any(said & kind and options & kind and not said & kind & options for kind in (COLOURS, SIZES))

    shared = {p: len(said & options) for p in candidates if not contradicts(options := catalogue.products[p].options)}
    if not shared:
        return candidates, True
    most = max(shared.values())
    return tuple(p for p in shared if shared[p] == most), False


def _take_quantity(before: list[str], default: Quantity) -> Quantity:
    found = _QUANTITY_BEFORE.search(" ".join(before[-8:]) + " ")
    if found is None:
        return "the" if default == 1 and before and before[-1] in _DETERMINERS else default
    del before[-len(found[0].split()) :]
    if found["vague"]:
        return "some"
    if found["count"] in ("a", "an", "another"):
        return count_of(found["total"] or "1")
    if found["count"]:
        return count_of(found["count"])
    return count_of(found["total"]) if found["total"] else "both" if found["both"] else "all"


def _lend_names(mentions: list[Mention]) -> list[Mention]:
    """In "two mugs came, and the blue one is cracked", the blue one is a mug."""
    names = {p.line.name.split("(")[0] for mention in mentions if mention.named for p in mention.candidates}
    return [
        replace(m, candidates=tuple(p for p in m.candidates if p.line.name.split("(")[0] in names) or m.candidates)
        for m in mentions
    ]
