"""A row's cells as the values they stand for. Each refusal names the row and the column."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, Protocol
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from ledger.core.money import EXPONENTS
from refunds.common.tables import moments, numbers
from refunds.common.tables.conventions import Convention
from refunds.common.tables.options import POINT
from refunds.common.tables.problems import Unreadable, excerpt
from refunds.common.tables.sheets import Cell

_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|#{2,})")
_SHORTENED = re.compile(r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+|[0-9][.,][0-9]+[eE][0-9]+")
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")
_WRAPPED = re.compile(r"""="(.*)"|'(.+)|([0-9]{1,15})[.,]0""")
_WITH_CENTS = re.compile(r"-?[0-9]{1,11}\.[0-9]{2}")
_SHORT_YEAR = re.compile(r"[0-9]{2}[-/.][0-9]{1,2}[-/.][0-9]{2}\b")
_SPREADSHEET_DIGITS = 15


class _Table(Protocol):
    """What a row needs to know of its file."""

    positions: dict[str, list[int]]
    zone: ZoneInfo
    decimal_mark: Convention
    date_order: Convention

    def has(self, key: str) -> bool: ...
    def heading(self, key: str) -> str: ...
    def note(self, sentence: str) -> None: ...
    def note_short_year(self, text: str, year: int) -> None: ...


class Row:
    __slots__ = ("cells", "number", "table")

    def __init__(self, table: _Table, number: int, cells: Sequence[Cell]) -> None:
        self.table, self.number, self.cells = table, number, cells

    def problem(self, key: str, sentence: str, /, **details: Any) -> Unreadable:
        return Unreadable("invalid_cell", sentence, row=self.number, column=self.table.heading(key), **details)

    def is_blank(self, key: str) -> bool:
        return self._cell(key) == ""

    def text(self, key: str, *, required: bool = False) -> str:
        """On one line, with single spaces and composed accents."""
        cell = self._cell(key)
        text = f"{cell:f}" if isinstance(cell, Decimal) else str(cell)
        if not (text.isascii() and text.isprintable()) or "  " in text:
            text = " ".join(unicodedata.normalize("NFC", _UNPRINTABLE.sub("", text)).split())
        if required and not text:
            raise self._empty(key)
        return text

    def keyword(self, key: str) -> str:
        return keyword(self.text(key))

    def reference(self, key: str, *, required: bool = False) -> str:
        text = self.text(key, required=required)
        cell = self._cell(key)
        is_long_number = isinstance(cell, Decimal) and cell.adjusted() >= _SPREADSHEET_DIGITS
        if is_long_number or isinstance(cell, datetime) or _SHORTENED.fullmatch(text):
            sentence = _(
                "A spreadsheet has turned this reference into “{text}”, and the original is lost. "
                "Use the export as it was downloaded, or open it with this column set to text."
            )
            column = self.table.heading(key)
            raise Unreadable("damaged_reference", sentence, row=self.number, column=column, text=excerpt(cell))
        # The wrappings that keep a spreadsheet from doing that, and the ".0" of a data frame.
        wrapped = _WRAPPED.fullmatch(text)
        return wrapped[wrapped.lastindex or 0] if wrapped else text

    def currency(self, key: str) -> str:
        code = unicodedata.normalize("NFKC", self.text(key, required=True)).upper()
        if code not in EXPONENTS:
            raise self.problem(key, _("“{text}” is not a currency code, such as EUR."), text=excerpt(code))
        return code

    def money(
        self,
        key: str,
        currency: str,
        *,
        default: int | None = None,
        in_minor_units: bool = False,
        rounded: bool = False,
    ) -> int:
        """Minor units, with the sign as written."""
        cell = self._cell(key)
        if cell == "":
            if default is None:
                raise self._empty(key)
            return default
        # Most cells are like this, and the general way is ten times slower.
        is_usual = isinstance(cell, str) and _WITH_CENTS.fullmatch(cell) and not in_minor_units
        if is_usual and self.table.decimal_mark.chosen == POINT and EXPONENTS.get(currency) == 2:
            return int(str(cell).replace(".", ""))
        value = self.decimal(key, currency=currency) or Decimal()
        try:
            return numbers.to_minor(value, currency, in_minor_units=in_minor_units, rounded=rounded)
        except Unreadable as problem:
            raise problem.at(self.number, self.table.heading(key)) from None

    def decimal(self, key: str, *, currency: str = "") -> Decimal | None:
        cell = self._cell(key)
        if isinstance(cell, Decimal) and cell.is_finite():
            return cell
        if cell == "":
            return None
        text = str(cell)
        values, unit = numbers.readings(text)
        if not values or (unit and not currency):
            raise self.problem(key, _("“{text}” is not a number."), text=excerpt(text))
        try:
            numbers.check_unit(unit, currency)
            return self.table.decimal_mark.pick(text, values)
        except Unreadable as problem:
            raise problem.at(self.number, self.table.heading(key)) from None

    def integer(self, key: str, *, default: int | None = None) -> int:
        if isinstance(cell := self._cell(key), str) and cell.isdecimal() and len(cell) < _SPREADSHEET_DIGITS:
            return int(cell)
        value = self.decimal(key)
        if value is None:
            if default is None:
                raise self._empty(key)
            return default
        if value != int(value):
            raise self.problem(key, _("“{text}” is not a whole number."), text=excerpt(self._cell(key)))
        return int(value)

    def moment(self, key: str, *, time: str = "", zone: str = "") -> datetime:
        """In UTC. `time` is the column with the time of day, if any. The zone is as written, `zone` or the file's."""
        cell = self._cell(key)
        text = self.text(key, required=True) if not isinstance(cell, datetime) else cell.isoformat(" ")
        values, written_zone = moments.readings(text)
        if not values:
            sentence = _("“{text}” is not a date. Write dates like 2026-01-31 14:30.")
            raise self.problem(key, sentence, text=excerpt(text))
        if time:
            time_of_day = self._time_of_day(time)
            values = {order: datetime.combine(day, time_of_day.time()) for order, day in values.items()}
        try:
            moment = moments.place(self.table.date_order.pick(text, values), written_zone or zone, self.table.zone)
        except Unreadable as problem:
            raise problem.at(self.number, self.table.heading(key)) from None
        if not (written_zone or zone):
            self.table.note(_("Times that name no zone were read as {zone}.").format(zone=self.table.zone.key))
        if _SHORT_YEAR.match(text):
            self.table.note_short_year(text, moment.year)
        if moments.is_at_clock_change(moment):
            self.table.note(_("Some times fall in the hour when the clocks changed, and may be an hour out."))
        return moment.astimezone(UTC)

    def optional_moment(self, key: str, *, zone: str = "") -> datetime | None:
        return None if self.is_blank(key) else self.moment(key, zone=zone)

    def _time_of_day(self, key: str) -> datetime:
        cell = self._cell(key)
        if isinstance(cell, datetime):  # A workbook may put a time on a day of its own choosing.
            return cell
        text = self.text(key, required=True)
        values, written_zone = moments.readings(f"2000-01-01 {text}")
        if not values or written_zone:
            raise self.problem(key, _("“{text}” is not a time. Write times like 14:30:00."), text=excerpt(text))
        return next(iter(values.values()))

    def _cell(self, key: str) -> Cell:
        positions = self.table.positions.get(key)
        if not positions:
            return ""
        cell = self.cells[positions[0]]
        if len(positions) > 1 and any(self.cells[other] != cell for other in positions):
            raise self.problem(key, _("Two columns have this heading, and they differ. Remove or rename one."))
        if not isinstance(cell, str):
            return cell
        cell = cell.strip()
        if cell[:1] == "#" and _SPREADSHEET_ERROR.fullmatch(cell):
            raise self.problem(key, _("The cell holds the spreadsheet error {text}."), text=excerpt(cell))
        return cell

    def _empty(self, key: str) -> Unreadable:
        if not self.table.has(key):
            return self.problem(key, _("The file has no such column, and this row needs it."))
        return self.problem(key, _("The cell is empty, and a value is needed."))


@lru_cache(maxsize=256)
def keyword(text: str) -> str:
    """A word from a fixed list, however it was typed: "Partially refunded." gives `partially_refunded`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", text).casefold()).strip("_")
