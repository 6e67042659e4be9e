"""Words for a customer, in their own language and formats.

They are kept apart from Django's translations, which follow whoever is at the console.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from babel.dates import format_date
from babel.messages.pofile import read_po

from ledger.core.money import format_money, locale_named

if TYPE_CHECKING:
    from ledger.models import Customer, Shop

LANGUAGES = {"en": "English", "de": "Deutsch", "fr": "Français", "es": "Español"}

_locale = ContextVar("the customer's locale", default="en")


@contextmanager
def speaking_to(customer: "Customer", shop: "Shop") -> Iterator[None]:
    token = _locale.set(locale_for(customer.locale, shop.locale))
    try:
        yield
    finally:
        _locale.reset(token)


def locale_for(customers: str, shops: str) -> str:
    """The shop's stands in for a language that the desk lacks, and for a region that the customer's leaves out."""
    theirs, ours = customers.replace("-", "_"), shops.replace("-", "_")
    spoken = theirs.partition("_")[0].lower()
    if spoken not in LANGUAGES:
        return ours
    known = locale_named(theirs)
    if known.language == spoken and known.territory:
        return str(known)
    return ours if ours.partition("_")[0] == spoken else spoken


def language() -> str:
    spoken = _locale.get().partition("_")[0]
    return spoken if spoken in LANGUAGES else "en"


def say(sentence: str, /, **facts: object) -> str:
    """`sentence` is written out here, or was marked with `phrase`."""
    return catalogue(language()).get(sentence, sentence).format(**facts)


def phrase(sentence: str) -> str:
    """Marks a sentence that is said later, so that the catalogues are checked for it."""
    return sentence


def money(amount_minor: int, currency: str) -> str:
    return format_money(amount_minor, currency, _locale.get())


def day(when: date) -> str:
    return format_date(when, "long", locale_named(_locale.get()))


@cache
def catalogue(spoken: str) -> dict[str, str]:
    if spoken == "en":
        return {}
    with files(__package__).joinpath(f"{spoken}.po").open("rb") as file:
        return {str(each.id): str(each.string) for each in read_po(file) if each.id}
