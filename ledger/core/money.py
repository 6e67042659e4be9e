"""Amounts are integers of ISO 4217 minor units. This module is the only way between them and text."""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from functools import lru_cache

import iso4217
from babel import Locale, UnknownLocaleError
from babel.numbers import NumberPattern, get_currency_symbol
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from ledger.errors import Invalid

# Far above any real payment, and low enough that sums stay exact in JSON, which is safe to 2**53.
MAX_MINOR = 10**13

# Gold, test codes and the like have no minor unit, and nobody pays in them.
EXPONENTS: dict[str, int] = {each.code: each.exponent for each in iso4217.Currency if each.exponent is not None}

_PLAIN = re.compile(r"(0|[1-9][0-9]{0,15})(?:\.([0-9]{1,8}))?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:_[0-9]{3})+|[1-9][0-9]?(?:_[0-9]{2})+_[0-9]{3}")  # Western, or lakhs.
_SPACES_AND_APOSTROPHES = re.compile("[ \u00a0\u202f\u2009'\u2019]")

_readers_locale = ContextVar("the reader's locale", default="")


def exponent(currency: str) -> int:
    if currency not in EXPONENTS:
        sentence = _("“{currency}” is not an ISO 4217 currency code, such as EUR.")
        raise Invalid("unknown_currency", sentence, currency=currency[:20])
    return EXPONENTS[currency]


def parse_amount(text: str, currency: str) -> int:
    """Read a program's amount: digits, and a point with no more decimals than the currency has."""
    decimals = exponent(currency)
    match = _PLAIN.fullmatch(text)
    if not match:
        sentence = _("“{text}” is not a plain decimal amount, such as {example}.")
        raise Invalid("invalid_amount", sentence, text=text[:40], example=plain_amount(1250, currency))
    whole, fraction = match[1], match[2] or ""
    if len(fraction) > decimals:
        sentence = _("“{text}” has too many decimals: {currency} has {decimals}. Amounts are never rounded.")
        raise Invalid("invalid_amount", sentence, text=text, currency=currency, decimals=decimals)
    amount_minor = int(whole + fraction.ljust(decimals, "0"))
    if amount_minor > MAX_MINOR:
        raise Invalid("invalid_amount", _("“{text}” is larger than any amount the desk handles."), text=text)
    return amount_minor


def parse_typed_amount(text: str, currency: str) -> int:
    """Read a person's amount, with a decimal point or comma and any usual grouping. Never guesses."""
    typed = text.strip()[:40]
    digits = _SPACES_AND_APOSTROPHES.sub("_", _without_its_sign(typed, currency).replace("_", "?"))
    marks = re.findall("[.,]", digits)
    whole, fraction = digits, ""
    if marks and marks.count(marks[-1]) == 1:
        whole, fraction = digits.split(marks[-1])
        if len(marks) == 1 and len(fraction) == 3 and re.fullmatch("[1-9][0-9]{0,2}", whole):
            _refuse_if_ambiguous(typed, whole, fraction, marks[0], currency)
    grouping = set(re.findall("[.,_]", whole))
    whole = re.sub("[.,]", "_", whole)
    well_grouped = not grouping or (len(grouping) == 1 and _GROUPED.fullmatch(whole))
    plain = (whole.replace("_", "") or "0") + (f".{fraction}" if fraction else "")
    if not (whole or fraction) or not well_grouped or not _PLAIN.fullmatch(plain):
        sentence = _("“{text}” is not an amount. Type digits only, such as {example}.")
        raise Invalid("invalid_amount", sentence, text=typed, example=plain_amount(1250, currency))
    return parse_amount(plain, currency)


def plain_amount(amount_minor: int, currency: str) -> str:
    """The form that `parse_amount` reads."""
    return f"{_major(amount_minor, currency):f}"


def format_money(amount_minor: int, currency: str, locale: str | None = None) -> str:
    """For people, in the given locale or the reader's, always with the currency's ISO decimals."""
    return _formatted(amount_minor, currency, locale or readers_locale())


@contextmanager
def formats_of(locale: str) -> Iterator[None]:
    """Write amounts and dates for a reader. Activating their language would translate the few words that Django has."""
    token = _readers_locale.set(locale)
    try:
        yield
    finally:
        _readers_locale.reset(token)


def readers_locale() -> str:
    return _readers_locale.get() or get_language() or "en"


@lru_cache(maxsize=128)
def locale_named(name: str | None) -> Locale:
    try:
        return Locale.parse((name or "en").replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        return Locale("en")


@lru_cache(maxsize=4096)
def _formatted(amount_minor: int, currency: str, locale: str) -> str:
    known, pattern = _pattern(locale, exponent(currency))
    text = pattern.apply(_major(amount_minor, currency), known, currency=currency, currency_digits=False)
    # A currency with no symbol is shown by its code, which would otherwise run into the digits.
    return re.sub(r"(?<=[A-Z]{3})(?=\d)", "\u00a0", text)


def _without_its_sign(typed: str, currency: str) -> str:
    """Only this currency's own code or symbol, once. Another's is a mistake that must be seen."""
    symbols = {get_currency_symbol(currency, locale_named(each)) for each in ("en", readers_locale())}
    signs = {currency, *symbols, *("$" for each in symbols if each.endswith("$"))}
    for sign in sorted(signs, key=len, reverse=True):
        # In “kr.50” the point may belong to the sign.
        before = re.escape(sign) + ("(?![.,])" if sign[-1].isalpha() else "")
        if match := re.fullmatch(rf"{before}\s*(.+)|(.+?)\s*{re.escape(sign)}", typed, re.IGNORECASE):
            return match[1] or match[2]
    return typed


def _refuse_if_ambiguous(typed: str, whole: str, fraction: str, mark: str, currency: str) -> None:
    # In a currency with three decimals, a point before three digits is how the desk itself shows the amount.
    if exponent(currency) == 3 and mark == ".":
        return
    sentence = _("“{text}” could be read in two ways. If you mean thousands, type {thousands}.")
    raise Invalid("ambiguous_amount", sentence, text=typed, thousands=whole + fraction)


def _major(amount_minor: int, currency: str) -> Decimal:
    return Decimal(amount_minor).scaleb(-exponent(currency))


@lru_cache(maxsize=512)
def _pattern(locale: str, decimals: int) -> tuple[Locale, NumberPattern]:
    known = locale_named(locale)
    # Babel would use CLDR's decimals, which differ from ISO's for some currencies and would round.
    pattern = copy.copy(known.currency_formats["standard"])
    pattern.frac_prec = (decimals, decimals)
    return known, pattern
