"""Order numbers from a file or from pasted text."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from ledger.errors import Invalid
from refunds.common.tables.cells import Row
from refunds.common.tables.layouts import Column, Layout, fold
from refunds.common.tables.opening import Table, open_table, peek
from refunds.common.tables.options import Options
from refunds.common.tables.problems import Unreadable

_NUMBER = "number"
_HEADINGS = ("order number", "order no", "order nr", "order", "order name", "order id", "order reference")
_TITLE = gettext_lazy("a list of orders")
LAYOUTS = (
    Layout("list", _TITLE, (Column(_NUMBER, _HEADINGS, required=True),)),
    # Only here is “Name” the order's. Anywhere else it is the customer's.
    Layout(
        "shopify",
        gettext_lazy("Shopify’s export of orders"),
        (Column(_NUMBER, ("Name",), required=True), Column("status", ("Financial Status",), required=True)),
    ),
)


def numbers_in_file(
    path: Path, options: Options, progress: Callable[[float], None] = lambda share: None
) -> Iterator[str]:
    """From the column of order numbers or, in a file of one column, from that, whatever its heading."""
    try:
        table = open_table(path, LAYOUTS, options)
    except Unreadable as problem:
        if problem.code != "unknown_layout":
            raise
        table = _one_column(path, options)
        if any(map(str.isdigit, table.heading(_NUMBER))):  # It has no heading, and this is its first number.
            yield Row(table, 1, table.headings).reference(_NUMBER)
    for row in table.rows():
        progress(table.progress)
        yield row.reference(_NUMBER)


def numbers_in_text(text: str) -> list[str]:
    """One to a line, or all on one. Spaces part numbers only if nothing else does, since a number may have one."""
    lines = [line for each in text.splitlines() if (line := each.strip(" \t,;"))]
    separators = "\t,;" if len(lines) > 1 else "\t"
    # A customer's id or a total in the next column could be another order's number.
    if any(each in line for line in lines for each in separators):
        sentence = _("This has several columns. Paste only the order numbers, one to a line, or upload the file.")
        raise Invalid("several_columns", sentence)
    parts = re.split("[\n,;]", "\n".join(lines))
    return parts if len(parts) > 1 else parts[0].split()


def _one_column(path: Path, options: Options) -> Table:
    first = [cell for cell in peek(path, options).headings if cell]
    if len(first) != 1 or not fold(first[0]):
        sentence = _(
            "No column is headed “Order number”. Give one that heading, or leave only that column in the file."
        )
        raise Unreadable("unknown_layout", sentence)
    return open_table(path, [Layout("column", _TITLE, (Column(_NUMBER, (first[0],), required=True),))], options)
