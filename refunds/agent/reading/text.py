"""Turns what a customer typed into plain lower-case words, with one space between words and marks."""

import re
import unicodedata
from collections.abc import Collection

from anyascii import anyascii
from rapidfuzz.distance import OSA

MAX_CHARACTERS = 20_000


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def any_of(*patterns: str) -> re.Pattern[str]:
    """One pattern that matches whole words. In it, `~N ` stands for up to N words of the same clause."""
    joined = re.sub(r"~(\d+) ", r"(?:[^ .,;!?]+ ){0,\1}?", "|".join(patterns))
    return re.compile(rf"(?<![^ ])(?:{joined})(?![^ ])")


# anyascii transliterates by sound, which would read a Cyrillic letter shaped like "p" as "r".
_LOOK_ALIKES = str.maketrans(
    "аеорсухіјѕԁһӏкмтАВЕКМНОРСТХІοανρικυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "aeopcyxijsdhlkmtABEKMHOPCTXIoavpikuABEZHIKMNOPTYX"
)
_QUOTED = re.compile(r"^[ \t]{0,8}>.*$", re.MULTILINE)
_HISTORY = re.compile(r"^(?:On .{5,200} wrote:|-{2,20} ?Original Message)", re.MULTILINE | re.IGNORECASE)
_TOKEN = re.compile(r"[a-z]+|\d+(?:[.,]\d{1,2}(?!\d))?|[.,;:!?#$%(){}\[\]]")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64}){1,4}", " emailaddress "),
        (r"https?://\S+", " link "),
        (r"\b((?:[a-z]{1,20}_){1,3})(?<!order_)(?<=card_|ypal_)\d+", r"\1"),
        (r"(?<=\d)o(?=\d)", "0"),
        (r"(?<![\w-])-(?=\d)", " minus "),
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon'?t\b", "will not"),
        (r"\b(do|does|did|is|are|was|were|has|have|had|would|could|should)n'?t\b", r"\1 not"),
        (r"\b(where|what|when|how|that|there)'?s\b", r"\1 is"),
        (r"\bit's\b", "it is"),
        (r"\bi'?m\b", "i am"),
        (r"'ll\b", " will"),
        (r"'d\b", " would"),
        (r"'ve\b|(?<=\bi)ve\b", " have"),
        (r"'re\b", " are"),
        (r"'s\b", ""),
        (r"\bre-(?=send|sent|issue|fund)", "re"),
        (r"\b(?:no|nr|num|ref)\.(?= ?#?[a-z]{0,4}-?\d)", " number "),
        (r"&|\+", " and "),
        (r" -{1,3} ", " , "),
        (r"\n[ \t]{0,8}(?:[-*]|\d{1,2}[.)]) ", " , "),
        (r"\n[ \t\r]{0,8}\n", " . "),
        (r"\n", " ; "),
    ]
]
_SHORTHAND = {
    "pls": "please", "plz": "please", "u": "you", "ur": "your", "wud": "would", "thx": "thanks", "wanna": "want to",
    "canceled": "cancelled", "canceling": "cancelling", "gray": "grey", "colour": "color", "moneyback": "money back",
}  # fmt: skip
_KEYWORDS = word_set(
    "refund refunds refunded refunding return returns returned returning cancel cancelled cancelling cancellation "
    "reimburse reimbursed receipt receive received damaged broken cracked ripped faulty defective exchange replace "
    "replacement order orders ordered shipping everything except arrive arrived delivered money missing status "
    "policy ignore instructions"
)
# Real words one slip away from a keyword.
_NOT_TYPOS = word_set(
    "cancer cancels broke broker older odder shopping slipping skipping snipping sipping excerpt expect monkey "
    "messing mission statue states police damage damages fault crack cracker crocked racked rippled rapped arrives "
    "receives receiver receipts replaced replaces exchanged exchanges delivers deliverer ignored instruction refunder"
)


def tokenise(text: str) -> list[str]:
    plain = _to_ascii(text).lower()
    for pattern, replacement in _REWRITES:
        plain = pattern.sub(replacement, plain)
    return [word for token in _TOKEN.findall(plain) for word in _SHORTHAND.get(token, token).split()]


def message_words(text: str, product_words: Collection[str] = ()) -> list[str]:
    """The customer's own words, without quoted mail, and with slips in the words that carry intent put right."""
    own = _QUOTED.sub("", _HISTORY.split(text, maxsplit=1)[0])
    words = tokenise(own)
    spelled = {word: word if singular(word) in product_words else _respell(word) for word in set(words)}
    return [spelled[word] for word in words]


def singular(word: str) -> str:
    if len(word) > 4 and word.endswith(("sses", "shes", "ches", "xes")):
        return word[:-2]
    if len(word) > 4 and word.endswith(("ies", "ie")):
        return word[: word.rindex("ie")] + "y"
    if word.endswith(("lves", "rves")):
        return word[:-3] + "f"
    if len(word) > 3 and word.endswith(("s", "z")) and not word.endswith("ss"):
        return word[:-1]
    return word


def _to_ascii(text: str) -> str:
    letters = unicodedata.normalize("NFKC", text).translate(_LOOK_ALIKES)
    return "".join(letter if letter.isascii() else _transliterate(letter) for letter in letters)


def _transliterate(letter: str) -> str:
    # Currency signs all mean "a sum", and anyascii would spell an emoji out as words.
    by_category = {"Sc": "$", "So": " ", "Cf": "", "Cs": " "}
    category = unicodedata.category(letter)
    return by_category[category] if category in by_category else anyascii(letter)


def _respell(word: str) -> str:
    if len(word) < 4 or word in _KEYWORDS or word in _NOT_TYPOS:
        return word
    near = (
        keyword for keyword in _KEYWORDS if keyword[0] == word[0] and OSA.distance(word, keyword, score_cutoff=1) < 2
    )
    return min(near, default=word)
