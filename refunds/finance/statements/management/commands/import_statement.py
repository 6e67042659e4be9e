from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ledger.core.money import format_money
from ledger.models import Shop
from ledger.processors.registry import paying_accounts
from refunds.common.choosing import account_named
from refunds.common.commands import operator
from refunds.common.tables.options import Options
from refunds.finance.statements.command_line import FileCommand, duplicate_line, existing_file, sums
from refunds.finance.statements.importing import import_statement
from refunds.finance.statements.models import Finding, Result
from refunds.finance.statements.parsing import FORMATS


class Command(FileCommand):
    help = "Match a processor's statement to the ledger, and settle unconfirmed refunds from it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="A CSV file or xlsx workbook. Its layout is detected.")
        parser.add_argument("--account", required=True, metavar="NAME", help="The account that it is a statement of.")
        parser.add_argument("--dry-run", action="store_true", help="Say what it would do, and change nothing.")
        super().add_arguments(parser)

    def run_for(self, shop: Shop, **given: Any) -> None:
        report = import_statement(
            account=account_named(paying_accounts(shop), given["account"]),
            path=existing_file(given["file"]),
            actor=operator(),
            options=Options.from_command(given, time_zone=""),
            dry_run=given["dry_run"],
            progress=lambda done: self.show_progress(f"{done:.0%} done"),
        ).as_json()
        self.answer(report, *_lines(report))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    effects, results = report["effects"], report["results"]
    yield f"Read as {FORMATS[report['layout']].layout.title}: {report['rows']} rows, {report['new_rows']} of them new."
    yield from report["notes"]
    yield f"Refunds: {report['refunds']}. Customers got, net of failures: {sums(report['refunded_minor'])}."
    yield f"The same as settled: {sums(report['settled_minor'])}."
    yield ". ".join(f"{Result(result).label}: {count}" for result, count in results.items() if count) + "."
    yield "Refunds settled: {settled}. Orders linked: {linked}. Exceptions opened: {exceptions}.".format(**effects)
    if effects["turned_switch_off"]:
        yield "It shows a refund that was paid twice or after its release, which turns refunds off."
    for row in report["to_look_at"]:
        amount = format_money(row["amount_minor"], row["currency"])
        yield f"Row {row['row']}, {row['reference']}, {amount}: {Finding(row['finding']).label}"
    for sent in report["missing"]:
        amount = format_money(sent["amount_minor"], sent["currency"])
        yield f"Sent, and on no statement: {amount} on order {sent['order']} ({sent['state']})."
    yield from map(duplicate_line, report["duplicates"])
    if report["dry_run"]:
        yield "This was a dry run. Nothing was changed."
