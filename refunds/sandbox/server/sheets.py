"""What the settlement reports share."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

import iso4217

_ISO_DECIMALS = {each.code: each.exponent for each in iso4217.Currency if each.exponent is not None}


def major_units(amount: int, currency: str, exceptions: Mapping[str, int] | None = None) -> str:
    """`exceptions` has the decimals of the currencies in which a processor departs from ISO 4217."""
    code = currency.upper()
    decimals = (exceptions or {}).get(code, _ISO_DECIMALS.get(code, 2))
    return f"{Decimal(amount).scaleb(-decimals):f}"


def write_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
