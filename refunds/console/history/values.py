"""Stored values in a reader's terms. Each function takes the value and its row."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from django.db.models import TextChoices
from django.utils.translation import gettext as _

from approvals.models import Limit
from ledger.accounts.switch import UNTIL_AFTER_RESTORE
from ledger.core.money import format_money
from ledger.core.terms import Goods
from ledger.processors.registry import ADAPTERS
from refunds.channels.contract import CONNECTORS
from refunds.console.base import formats

Row = Mapping[str, Any]
Show = Callable[[Any, Row], str | dict[str, str]]


def plain(value: Any, row: Row) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if isinstance(value, datetime):
        return formats.moment(value)
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def on_or_off(value: bool, row: Row) -> str:
    return _("On") if value else _("Off")


def end_of_hold(value: datetime, row: Row) -> str:
    return _("“refund-desk after_restore” is run") if value == UNTIL_AFTER_RESTORE else formats.moment(value)


def count(value: list[Any], row: Row) -> str:
    return str(len(value))


def host(value: str, row: Row) -> str:
    """The rest of an address may hold a password or a token."""
    return urlsplit(value).hostname or ""


def money(value: int, row: Row) -> str:
    return format_money(value, row["history_currency"])


def choice(choices: type[TextChoices]) -> Show:
    """For one choice or a list of them. One that a later release dropped is shown as it was stored."""

    def show(value: str | list[str], row: Row) -> str:
        labels = dict(choices.choices)
        return ", ".join(str(labels.get(each, each)) for each in ([value] if isinstance(value, str) else value))

    return show


def entries(value: dict[str, str], row: Row) -> dict[str, str]:
    return dict(sorted(value.items()))


def options(value: dict[str, str], row: Row) -> dict[str, str]:
    return {name.replace("_", " ").capitalize(): text for name, text in sorted(value.items())}


def processor(value: str, row: Row) -> str:
    return str(ADAPTERS[value].guarantees.label) if value in ADAPTERS else value.capitalize()


def channel(value: str, row: Row) -> str:
    return str(CONNECTORS[value].label) if value in CONNECTORS else value


def language(value: str, row: Row) -> str:
    return formats.language_of(value)


def by_currency(value: dict[str, int], row: Row) -> dict[str, str]:
    return {code: format_money(amount, code) for code, amount in sorted(value.items())}


def limits(value: dict[str, dict[str, int]], row: Row) -> dict[str, str]:
    shown = {}
    for code, amounts in sorted(value.items()):
        if not amounts:
            shown[code] = _("No limit")
        for limit in Limit:
            if limit in amounts:
                shown[f"{code} · {limit.label}"] = format_money(amounts[limit], code)
    return shown


def quantities(value: dict[str, int], row: Row) -> str:
    sentence = _("{quantity} × line {line}")
    return ", ".join(sentence.format(quantity=quantity, line=line) for line, quantity in value.items())


def goods(value: dict[str, Any], row: Row) -> str:
    refunded = Goods.from_json(value)
    parts = [
        quantities(refunded.quantities(), row),
        _("a price adjustment on line {line}").format(line=refunded.adjusted_line) if refunded.adjustment else "",
        _("shipping") if refunded.shipping_minor else "",
        _("return {ref}").format(ref=refunded.return_ref) if refunded.return_ref else "",
    ]
    return ", ".join(part for part in parts if part)
