"""PayPal writes an amount as a decimal string in major units. Nothing is ever rounded."""

import re
from decimal import Decimal
from typing import Any

from ledger.core.money import EXPONENTS
from ledger.processors.parsing import text_at
from ledger.processors.units import WireUnits

# ISO 4217 gives forints and Taiwan dollars two decimals.
UNITS = WireUnits(decimals={"HUF": 0, "TWD": 0})


def to_money(amount_minor: int, currency: str) -> dict[str, str]:
    """Raises `Invalid` if PayPal cannot pay exactly this."""
    wire = UNITS.to_wire(amount_minor, currency, processor="PayPal")
    decimals = UNITS.decimals.get(currency, EXPONENTS[currency])
    return {"currency_code": currency, "value": f"{Decimal(wire).scaleb(-decimals):f}"}


def from_money(money: Any, *, is_debit: bool = False) -> tuple[int, str]:
    """Minor units and currency. Raises `ValueError` unless the ledger can hold exactly this. A debit has a minus."""
    currency, sign = text_at(money, "currency_code"), "-" if is_debit else ""
    match = re.fullmatch(sign + r"([0-9]{0,20})(?:\.([0-9]{1,10}))?", text_at(money, "value"))
    if not match:
        raise ValueError("not an amount")
    # By the decimals that it is written with, since reports give even yen two.
    whole, fraction = match[1], match[2] or ""
    return WireUnits(decimals={currency: len(fraction)}).from_wire(int(whole + fraction), currency), currency
