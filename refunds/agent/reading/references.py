"""Finds order numbers, return references and SKUs, however they are spaced, and puts a marker in place of each.

Markers are upper-case (ORDER0, RETURN0, SKU0, STRANGER) and a message is lower-case by now, so none can be forged.
"""

import re
from collections import defaultdict

from .catalogue import GRAMMAR, Catalogue
from .text import any_of, tokenise, word_set

_ORDER_CUES = word_set("order orders # number id")
_NOT_ORDER_CUES = word_set("$ zip code postcode ending phone ticket case tracking suite")
_UNKNOWN = any_of(
    r"(?:orders?|rma) (?:(?:number|no|id|is|was|[#:]) )*(?:[a-z]{1,3} )?\d{3,}",
    r"(?<!ticket )(?<!case )(?<!tracking )# (?:[a-z]{1,3} )?\d{3,}",
    r"(?:from|for|on|in|re|ORDER\d+ (?:and|,)) (?!(?:19|20)\d\d(?!\d))(?:[a-z]{1,3} )?\d{4,}",
)
_PREAMBLE = re.compile(r"(?<![^ ])(?:(?:orders?|number|no|id|#) (?:: )?){1,4}(?=ORDER)|(?<![^ ])# (?=RETURN|SKU)")


def mark_references(words: list[str], catalogue: Catalogue) -> list[str]:
    """A number that belongs to none of this customer's orders, or to several, becomes STRANGER."""
    markers = _spellings(catalogue)
    beginnings = {key[:length] for key in markers for length in range(1, len(key) + 1)}
    # A long number shaped like this shop's order numbers is one, even with no "order" before it.
    lengths = {len(key) for key, marker in markers.items() if key.isdigit() and len(key) > 5 and "ORDER" in min(marker)}
    marked: list[str] = []
    at = 0
    while at < len(words):
        key, found = "", None
        for end in range(at, len(words)):
            key += words[end].lstrip("0") if words[end].isdigit() and not key else words[end]
            if not key or key not in beginnings:
                break
            if key in markers and _is_reference(key, words[max(0, at - 3) : at], words[end + 1 : end + 2]):
                found = (markers[key], end + 1)
        if found:
            marked.append(min(found[0]) if len(found[0]) == 1 else "STRANGER")
        elif (
            words[at].isdigit()
            and len(words[at]) in lengths
            and not _NOT_ORDER_CUES.intersection(words[max(0, at - 3) : at])
        ):
            marked.append("STRANGER")
        else:
            marked.append(words[at])
        at = found[1] if found else at + 1
    return _UNKNOWN.sub("STRANGER", _PREAMBLE.sub("", " ".join(marked))).split()


def _reference_key(reference: str) -> str:
    return "".join(word for word in tokenise(reference[:100]) if word[0].isalnum()).lstrip("0")


def _spellings(catalogue: Catalogue) -> dict[str, set[str]]:
    """Every way to write a reference. Where two collide, a full order number wins."""
    orders, digits, returns = defaultdict(set), defaultdict(set), defaultdict(set)
    for index, order in enumerate(catalogue.orders):
        key = _reference_key(order.number)
        orders[key].add(f"ORDER{index}")
        if parts := re.fullmatch(r"([a-z]+)0*(\d+)", key):
            digits[parts[2]].add(f"ORDER{index}")
            digits[parts[1] + parts[2]].add(f"ORDER{index}")
    for index, (_, parcel) in enumerate(catalogue.returns()):
        returns[_reference_key(parcel.ref)].add(f"RETURN{index}")
    skus = {
        _reference_key(purchase.line.sku or ""): {f"SKU{index}"} for index, purchase in enumerate(catalogue.purchases)
    }
    # A SKU with no digit is only a name, and a short one could be a quantity.
    skus = {key: marker for key, marker in skus.items() if len(key) > 3 and not key.isalpha()}
    return {**skus, **digits, **returns, **orders}


def _is_reference(key: str, before: list[str], after: list[str]) -> bool:
    previous = before[-1] if before else ""
    if not key.isdigit():
        return True
    if _NOT_ORDER_CUES.intersection(before[-2:]) and "order" not in before[-2:]:
        return False
    if after and after[0] in ("$", "%", "dollars", "euros", "pounds"):
        return False
    # "Order XY-1042" is not order 1042.
    if len(previous) <= 2 and previous.isalpha() and previous not in GRAMMAR | {"id", "re", "hi", "nr"}:
        return False
    return len(key) > 2 or previous in _ORDER_CUES
