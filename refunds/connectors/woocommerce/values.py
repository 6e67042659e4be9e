"""WooCommerce's amounts, times and meta data. These raise `ValueError` or `LookupError` for any other shape."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from ledger.core.money import EXPONENTS

# The shop rounds each figure alone, to its own decimals, unless it is asked for more.
DECIMALS = 6
_FIGURE = re.compile(r"-?[0-9]{1,16}(\.[0-9]{1,20})?")


def fine(figure: str) -> int:
    """In millionths of the major unit. A tax that does not apply is given as ""."""
    if figure != "" and not _FIGURE.fullmatch(figure):
        raise ValueError("not an amount")
    return round(Decimal(figure or 0).scaleb(DECIMALS))


def fine_in_a_minor(currency: str) -> int:
    return int(10 ** (DECIMALS - EXPONENTS[currency]))


def minor(figure: str, currency: str) -> int:
    """For money that moved, which is never rounded."""
    amount_minor, rest = divmod(fine(figure), fine_in_a_minor(currency))
    if rest or amount_minor < 0:
        raise ValueError("not an amount of this currency")
    return amount_minor


def with_tax(item: Any) -> int:
    """In millionths."""
    return fine(item["total"]) + fine(item["total_tax"])


def moment(text: str) -> datetime:
    """Of a field that ends in _gmt."""
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def id_of(record: Any) -> str:
    if type(record["id"]) is not int or not 0 < record["id"] < 10**19:
        raise ValueError("not an id")
    return str(record["id"])


def meta(record: Any, key: str) -> Any:
    return next((each["value"] for each in record.get("meta_data") or () if each["key"] == key), None)
