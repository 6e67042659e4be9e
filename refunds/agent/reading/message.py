"""One message, with its references and items found."""

import re
from dataclasses import dataclass

from .catalogue import Catalogue
from .mentions import Mention, mark_items
from .records import Order, Return
from .references import mark_references
from .text import message_words


@dataclass(frozen=True)
class Message:
    catalogue: Catalogue
    plain: str
    marked: str  # With ORDER0, RETURN0, ITEM0 and STRANGER in place of what was recognised.
    mentions: tuple[Mention, ...]

    @classmethod
    def parse(cls, text: str, catalogue: Catalogue) -> "Message":
        words = message_words(text, catalogue.by_word)
        marked, mentions = mark_items(mark_references(words, catalogue), catalogue)
        return cls(catalogue, " ".join(words), " ".join(marked), tuple(mentions))

    def items_in(self, words: str) -> list[Mention]:
        return [self.mentions[int(index)] for index in re.findall(r"ITEM(\d+)", words)]

    def orders_in(self, words: str) -> tuple[Order, ...]:
        return tuple(self.catalogue.orders[int(index)] for index in dict.fromkeys(re.findall(r"ORDER(\d+)", words)))

    def returns_in(self, words: str) -> tuple[tuple[Order, Return], ...]:
        return tuple(self.catalogue.returns()[int(index)] for index in dict.fromkeys(re.findall(r"RETURN(\d+)", words)))
