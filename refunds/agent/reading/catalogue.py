"""An index of the names, options and references in one customer's orders."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import OSA

from .records import Order, Purchase, Return
from .text import singular, tokenise, word_set

COLOURS = word_set("black white grey red blue green yellow orange purple pink brown navy beige silver gold teal cream")
SIZES = word_set("small medium large")
# Words that never name a product by themselves, and are never slips for one.
GRAMMAR = word_set(
    "a an the my our your this that these those it its them they i we you me is are was were be been am has have had "
    "do does did not no and or but so for from of in on at to with without by as if please just only also too both all "
    "each either neither one ones other another which because since want like need would will can could refund "
    "refunded return returned returning cancel cancelled cancelling order orders ordered keep keeping except back "
    "money send sent got get received bought arrived came charge charged charges change thanks thank item items "
    "again now what when where"
)
_CONTAINERS = word_set("set kit pack pair bundle")
# People drop these from compounds: a wristwatch is "the watch".
_DROPPED_PREFIX = re.compile(r"(?:smart|wrist|book|tooth|sun|rain|hand|tea|sweat|ear)(?=[a-z]{3})")
_OPTIONS_START = re.compile(r"[(\[{,|]| [-/\u2013\u2014] ")
_SIZE_LETTERS = {"s": "small", "m": "medium", "l": "large"}


@dataclass(frozen=True)
class Product:
    words: tuple[str, ...]
    noun: str
    options: frozenset[str]
    plural: bool  # "Headphones": the name says nothing of how many.


class Catalogue:
    def __init__(self, orders: Sequence[Order]) -> None:
        self.orders = tuple(orders)
        self.purchases = tuple(Purchase(order, line) for order in orders for line in order.lines)
        described = {name: _describe(name) for name in {purchase.line.name for purchase in self.purchases}}
        self.products = {purchase: described[purchase.line.name] for purchase in self.purchases}
        self.options = frozenset(option for product in described.values() for option in product.options)
        self.by_word: dict[str, set[Purchase]] = defaultdict(set)
        self.compounds: dict[str, tuple[str, ...]] = {}
        for purchase, product in self.products.items():
            for word in (*product.words, _DROPPED_PREFIX.sub("", product.noun, count=1)):
                self.by_word[word].add(purchase)
            for pair in zip(product.words, product.words[1:], strict=False):
                self.compounds["".join(pair)] = pair
        self._spellings = sorted({*self.by_word, *self.compounds})
        self._read: dict[str, tuple[str, ...]] = {}

    def name_words(self, word: str) -> tuple[str, ...]:
        """The words of product names that this word spells, allowing one slip. "Smartwatch" spells two."""
        if word not in self._read:
            spelled = self._spell(word)
            self._read[word] = () if not spelled else (spelled,) if spelled in self.by_word else self.compounds[spelled]
        return self._read[word]

    def in_order(self, order: Order) -> list[Purchase]:
        return [purchase for purchase in self.purchases if purchase.order is order]

    def returns(self) -> list[tuple[Order, Return]]:
        return [(order, parcel) for order in self.orders for parcel in order.returns]

    def _spell(self, word: str) -> str | None:
        stem = singular(word)
        if stem in self.by_word or stem in self.compounds:
            return stem
        if not 4 <= len(stem) <= 30 or word in GRAMMAR or not stem.isalpha():
            return None
        near = process.extract(stem, self._spellings, scorer=OSA.distance, score_cutoff=1, limit=5)
        slips = [known for known, _, _ in near if _is_slip(stem, known)]
        return slips[0] if len(slips) == 1 else None


def option_word(word: str) -> str:
    return _SIZE_LETTERS.get(word, singular(word))


def _is_slip(typed: str, known: str) -> bool:
    """Short words have real neighbours (shirt and skirt, table and tablet), so they are held to a closer match."""
    if typed[0] != known[0] or len(known) < 4:
        return False
    if len(known) >= 7:
        return True
    if len(typed) == len(known):
        return sorted(typed) == sorted(known)
    return typed == known + known[-1] or not (known.startswith(typed) or typed.startswith(known))


def _describe(name: str) -> Product:
    base, *rest = _OPTIONS_START.split(name[:300])
    spelled = [word for word in tokenise(base) or tokenise(name[:300]) if word[0].isalnum()]
    words = tuple(singular(word) for word in spelled)
    # The noun of "Case for Tablet" is "case", and that of "Dumbbell Set" is "dumbbell".
    end = next((at for at, word in enumerate(spelled) if at and word in ("for", "with")), len(spelled))
    nouns = [word for word in spelled[:end] if word.isalpha() and len(word) > 2 and word not in _CONTAINERS | GRAMMAR]
    noun = (nouns or spelled or [""])[-1]
    options = {option_word(word) for word in tokenise(" ".join(rest)) if word[0].isalnum()}
    return Product(words, singular(noun), frozenset(options | (COLOURS | SIZES) & set(words)), singular(noun) != noun)
