import pytest
from openpyxl import Workbook

from refunds.common.tables.options import Options
from refunds.recalls.reading import numbers_in_file, numbers_in_text
from tests.support.money_scenes import refused


def read(tmp_path, content):
    (path := tmp_path / "list").write_bytes(content)
    return list(numbers_in_file(path, Options()))


@pytest.mark.parametrize(
    "content",
    [
        b"Order number\n1001\n#1002\n",
        b"1001\r\n#1002",
        b'Tickets\n="1001"\n\n#1002\n',
        "Recall of lamps\n\nName;Order No.\nZoë;1001\nAnn;#1002\n".encode("utf-16"),
        b"Name,Email,Financial Status\n1001,a@example.com,paid\n#1002,b@example.com,paid\n",
    ],
)
def test_a_list_is_read_with_or_without_a_heading(tmp_path, content):
    assert read(tmp_path, content) == ["1001", "#1002"]


def test_a_workbooks_numbers_are_read_as_they_were_typed(tmp_path):
    book = Workbook()
    for number in (1001, 1002.0, "0042"):
        book.active.append([number])
    book.save(path := tmp_path / "list.xlsx")
    assert list(numbers_in_file(path, Options())) == ["1001", "1002", "0042"]


@pytest.mark.parametrize(
    ("content", "code"),
    [(b"Name,Town\nAnn,Leeds\n", "unknown_layout"), (b"Order\n1.23E+15\n", "damaged_reference"), (b"", "empty_file")],
)
def test_a_file_that_leaves_doubt_is_refused(tmp_path, content, code):
    with refused(code):
        read(tmp_path, content)


def test_pasted_numbers_are_parted_by_spaces_only_if_nothing_else_parts_them():
    assert numbers_in_text(" 1001 1002\n") == numbers_in_text("1001,1002") == ["1001", "1002"]
    assert numbers_in_text("EU 1\r\nEU 2") == ["EU 1", "EU 2"]
    assert numbers_in_text("1001,\n\t1002\t\n") == ["1001", "1002"]


@pytest.mark.parametrize("text", ["Order\tCustomer\n1126\t1133", "1126\t1133", "1126,1133\n1127,1134", "1126;7\n1127;"])
def test_pasted_columns_are_refused_since_any_of_them_could_name_an_order(text):
    with refused("several_columns"):
        numbers_in_text(text)
