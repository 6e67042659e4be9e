"""Exports as CSV or xlsx, in which text stays text and amounts stay exact. Rows are written one at a time."""

import csv
import io
import re
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import chain, islice
from typing import IO, Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from ledger.core.money import exponent, plain_amount
from ledger.errors import Invalid
from refunds.common.time_limit import without_time_limit

FORMATS = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
# Excel's own limits. Further rows go on in another sheet, and longer text is cut with an ellipsis.
SHEET_ROWS = 1_048_575
CELL_CHARACTERS = 32_767
_CHUNK_BYTES = 256 * 1024

# Shown as their Unicode pictures, or as U+FFFD: XML cannot hold them, and they reorder or hide what a reader sees.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# Where a spreadsheet may start a cell. It splits on semicolons or tabs in some locales, whatever the quoting.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \u00a0\"]*[=+\-@＝＋－＠])")
# Text that a spreadsheet would turn into a number or date which reads differently.
_NUMBER_LIKE = re.compile(r"\s*(0\d+|\d{12,}|\d[\d.,]*[eE][+-]?\d+|\d+([-/.,:]\d+)+)\s*|'.*", re.DOTALL)


@dataclass(frozen=True)
class Amount:
    minor: int
    currency: str


# Anything else, such as a UUID or a translated label, is written as text.
Cell = Amount | datetime | date | bool | int | str | None | Any


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Iterable[Sequence[Cell]]


def download(request: HttpRequest, name: str, file_format: str, *tables: Table) -> StreamingHttpResponse:
    """The file is finished on disk before the answer starts, so a failure is an error page, never a short export."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (closed once it has been sent)
    try:
        with without_time_limit():
            write(file, file_format, *tables)
    except BaseException:
        file.close()
        raise
    headers = {
        "Content-Type": FORMATS[file_format],
        "Content-Length": str(file.tell()),
        "Content-Disposition": content_disposition_header(True, f"{_file_name(name)}.{file_format}"),
    }
    file.seek(0)
    # Django reads the whole of an iterator into memory when it is not of the server's kind.
    chunks = _chunks_for_asgi(file) if isinstance(request, ASGIRequest) else _chunks(file)
    return StreamingHttpResponse(chunks, headers=headers)


def write(file: IO[bytes], file_format: str, *tables: Table) -> None:
    """A workbook has a sheet for each table, and a CSV file holds the first. Times are in the active zone."""
    if file_format not in FORMATS:
        raise Invalid("unknown_format", _("An export is csv or xlsx, not “{name}”."), name=file_format[:20])
    if file_format == "csv":
        _write_csv(file, tables[0])
    else:
        _write_xlsx(file, tables)


def _write_csv(file: IO[bytes], table: Table) -> None:
    # Without the byte order mark, Excel reads UTF-8 as the machine's legacy encoding.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    csv.writer(text).writerows([_csv_cell(cell) for cell in row] for row in chain([table.columns], table.rows))
    text.detach()


def _csv_cell(value: Cell) -> str:
    if isinstance(value, Amount):
        return plain_amount(value.minor, value.currency)
    if isinstance(value, datetime):
        return timezone.localtime(value).isoformat(" ", "seconds")
    if isinstance(value, date | int) and not isinstance(value, bool):
        return str(value)
    # CSV has no types, so an apostrophe is the only way to say "this is text".
    text = _text(value)
    return _FORMULA.sub(r"\1'", f"'{text}" if _NUMBER_LIKE.fullmatch(text) else text)


def _write_xlsx(file: IO[bytes], tables: Sequence[Table]) -> None:
    workbook = Workbook(write_only=True)
    for table in tables:
        rows = iter(table.rows)
        first = list(islice(rows, 1))
        while True:
            sheet = _new_sheet(workbook, table, first[0] if first else ())
            for row in chain(first, islice(rows, SHEET_ROWS - 1)):
                sheet.append([_xlsx_cell(sheet, value) for value in row])
            if not (first := list(islice(rows, 1))):
                break
    workbook.save(file)


def _new_sheet(workbook: Workbook, table: Table, sample: Sequence[Cell]) -> Any:
    sheet = workbook.create_sheet(re.sub(r"[\\/*?:\[\]']", " ", _text(table.title))[:28])
    sheet.freeze_panes = "A2"
    headings = [_xlsx_cell(sheet, str(column)) for column in table.columns]
    for index, heading in enumerate(headings):
        heading.font = Font(bold=True)
        widest = max(len(heading.value), len(_csv_cell(sample[index])) if index < len(sample) else 0)
        sheet.column_dimensions[get_column_letter(index + 1)].width = min(max(widest + 3, 14), 50)
    sheet.append(headings)
    return sheet


def _xlsx_cell(sheet: Any, value: Cell) -> Any:
    if value is None:
        return None
    if isinstance(value, datetime):
        return timezone.localtime(value).replace(tzinfo=None, microsecond=0)
    if isinstance(value, date | int) and not isinstance(value, bool):
        return value
    if isinstance(value, Amount):
        # Handed over as digits, because openpyxl would pass a Decimal through a float.
        cell = WriteOnlyCell(sheet, plain_amount(value.minor, value.currency))
        cell.data_type, cell.number_format = "n", f"#,##0.{'0' * exponent(value.currency)}".rstrip(".")
        return cell
    # Excel reads _x0041_ as "A" unless the underscore is itself escaped.
    text = re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", _text(value))
    cell = WriteOnlyCell(sheet, text if len(text) <= CELL_CHARACTERS else f"{text[: CELL_CHARACTERS - 1]}…")
    cell.data_type, cell.number_format = "s", "@"
    return cell


def _text(value: Cell) -> str:
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    text = "" if value is None else str(value)
    return _UNWRITABLE.sub(lambda found: chr(0x2400 + ord(found[0])) if found[0] < " " else "\ufffd", text)


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")[:100] or "export"


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


async def _chunks_for_asgi(file: IO[bytes]) -> AsyncIterator[bytes]:
    with file:
        while chunk := await sync_to_async(file.read, thread_sensitive=False)(_CHUNK_BYTES):
            yield chunk
