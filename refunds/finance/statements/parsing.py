"""From a file to its movements. Nothing here touches the database."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from django.utils.translation import gettext as _

from refunds.common.tables.opening import Table, open_table
from refunds.common.tables.options import Options
from refunds.common.tables.problems import Unreadable
from refunds.finance.statements.layouts import adyen, paypal, plain, razorpay, shopify, stripe
from refunds.finance.statements.layouts.movement import Format, Movement

# A preview holds all of a statement's rows in memory.
MAX_ROWS = 100_000

_ALL = (
    *(stripe.BALANCE, stripe.HISTORY, stripe.PAYMENTS),
    *(razorpay.DASHBOARD, razorpay.API, adyen.SETTLEMENT, paypal.ACTIVITY, shopify.TRANSACTIONS, plain.PLAIN),
)
FORMATS = {each.layout.name: each for each in _ALL}


@dataclass(frozen=True)
class StatementFile:
    format: Format
    table: Table

    def movements(self) -> Iterator[Movement]:
        count = 0
        seen: dict[str, tuple[int, datetime]] = {}
        for count, movement in enumerate(self.format.read(self.table), 1):
            if count > MAX_ROWS:
                sentence = _("The statement has more than {rows:,} rows. Export a shorter period at a time.")
                raise Unreadable("file_too_large", sentence, rows=MAX_ROWS)
            number, made_at = seen.setdefault(movement.key, (movement.number, movement.made_at))
            if made_at != movement.made_at:
                sentence = _("It repeats row {first} at another time. Each movement needs a reference of its own.")
                raise Unreadable("row_changed", sentence, row=movement.number, first=number)
            if number != movement.number:
                self.table.note(_("Rows that repeat an earlier row were counted once."))
            yield movement
        if not count:
            raise Unreadable("no_rows", _("The statement has no rows to import."))


def open_statement(path: Path, options: Options, *, shop_zone: str) -> StatementFile:
    """With no time zone among the options, the processor's habit decides, and then the shop's zone."""
    layouts = [each.layout for each in FORMATS.values()]
    table = open_table(path, layouts, replace(options, time_zone=options.time_zone or shop_zone))
    found = FORMATS[table.layout.name]
    if found.time_zone and not options.time_zone:
        table.zone = replace(options, time_zone=found.time_zone).zone()
    if found.date_order and not options.date_order and _no_date_tells(table):
        table.date_order.chosen = found.date_order
        table.note(_("Dates were read with the day first, as the processor writes them."))
    return StatementFile(found, table)


def _no_date_tells(table: Table) -> bool:
    in_doubt = False
    for _text, readings in table.date_order.survey():
        if len(readings) == 1:
            return False
        in_doubt |= len(set(readings.values())) > 1
    return in_doubt
