import csv
import io
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from ledger.errors import Invalid
from refunds.common.tables import writing
from refunds.common.tables.writing import Amount, Table, download, write

RISKY = ["=1+1", "+49 30 1", "-2", "@SUM(A1)", "  =1", "00123", "8816178914130001", "12E45", "3-4", "'quoted"]


def written(file_format, *rows):
    file = io.BytesIO()
    write(file, file_format, Table("Rows", ["Column"], rows))
    return file.getvalue()


def csv_rows(*rows):
    return list(csv.reader(io.StringIO(written("csv", *rows).decode("utf-8-sig"), newline="")))[1:]


def test_csv_marks_only_the_text_that_a_spreadsheet_would_change():
    assert csv_rows(RISKY) == [[f"'{text}" for text in RISKY]]
    assert csv_rows(["1042", "re_3Nx", "Müller, A.", "a;=1"]) == [["1042", "re_3Nx", "Müller, A.", "a;'=1"]]


def test_csv_writes_amounts_exactly_and_times_with_their_offset():
    row = [Amount(-7, "EUR"), Amount(500, "JPY"), Amount(1230, "KWD"), datetime(2026, 1, 31, 23, 30, tzinfo=UTC)]
    with timezone.override("Europe/Berlin"):
        assert csv_rows([*row, date(2026, 2, 1), True, None, -3]) == [
            ["-0.07", "500", "1.230", "2026-02-01 00:30:00+01:00", "2026-02-01", "yes", "", "-3"]
        ]


def test_xlsx_keeps_text_as_text_and_amounts_as_exact_numbers():
    content = written("xlsx", [*RISKY, "#N/A", "bell\x07"], [Amount(7, "EUR"), Amount(10**13 - 1, "EUR")])
    texts = list(load_workbook(io.BytesIO(content)).active.rows)[1]
    assert [(cell.value, cell.data_type) for cell in texts] == [(text, "s") for text in [*RISKY, "#N/A", "bell␇"]]
    sheet = zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    assert b"<v>0.07</v>" in sheet and b"<v>99999999999.99</v>" in sheet and b"<f>" not in sheet


def test_rows_past_a_sheets_limit_go_on_in_the_next(monkeypatch):
    monkeypatch.setattr(writing, "SHEET_ROWS", 2)
    workbook = load_workbook(io.BytesIO(written("xlsx", *([number] for number in range(5)))))
    assert [[row[0] for row in sheet.values] for sheet in workbook] == [
        ["Column", 0, 1],
        ["Column", 2, 3],
        ["Column", 4],
    ]


@given(st.text(st.characters() | st.sampled_from("=+-@;\t\r\n\",'0 "), max_size=12), st.integers(-(10**13), 10**13))
def test_any_text_stays_in_its_own_cell_and_is_no_formula(text, minor):
    ((cell, amount),) = csv_rows([text, Amount(minor, "EUR")])
    assert not cell.lstrip(" ").startswith(("=", "+", "-", "@"))
    assert Decimal(amount) * 100 == minor


def test_a_download_is_named_safely_and_an_unknown_format_is_refused(rf, database):
    response = download(rf.get("/"), 'close "a"\r\n/2026', "csv", Table("Rows", ["A"], [[1]]))
    assert response["Content-Disposition"] == 'attachment; filename="close-a-2026.csv"'
    assert b"".join(response.streaming_content) == b"\xef\xbb\xbfA\r\n1\r\n"
    with pytest.raises(Invalid, match="csv or xlsx"):
        download(rf.get("/"), "close", "pdf", Table("Rows", ["A"], []))
