from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from ledger.money import format_money
from refunds.imports.importing import import_orders
from refunds.imports.layouts.plain import Mapping
from refunds.imports.summary import Summary
from refunds.operating.choosing import add_shop_argument, shop_named
from refunds.operating.commands import OperatorCommand, operator
from refunds.tables import options as reading
from refunds.tables.problems import Unreadable


class Command(OperatorCommand):
    help = "Import orders from a CSV or xlsx file: Shopify's export, WooCommerce's, the plain layout or your own."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="Make every check, and change nothing.")
        add_shop_argument(parser)
        reading.add_arguments(parser)
        own = parser.add_argument_group("your own columns")
        own.add_argument("--map", action="append", default=[], metavar="FIELD=HEADING", help="once for each column")
        own.add_argument("--currency", default="", help="of every order, if no column has it")
        own.add_argument("--account", default="", help="of every payment, if no column has it")

    def handle(self, *, file: Path, dry_run: bool, **given: Any) -> None:
        shop = shop_named(given["shop"])
        if not all("=" in each for each in given["map"]):
            raise CommandError("Write each mapping as FIELD=HEADING, such as --map 'order=Order no'.")
        mapping = Mapping(
            dict(each.split("=", 1) for each in given["map"]), given["currency"].upper(), given["account"]
        )
        if (mapping.currency or mapping.account) and not mapping.columns:
            raise CommandError("--currency and --account go with --map.")
        options = reading.Options.from_command(given, time_zone=shop.time_zone)
        try:
            summary = import_orders(
                shop=shop,
                path=file,
                options=options,
                mapping=mapping,
                actor=operator(),
                dry_run=dry_run,
                progress=lambda orders, share: self.tick(f"{share:.0%}: {orders:,} orders"),
            )
        except Unreadable as problem:
            hint = " Name its columns with --map." if problem.code == "unknown_layout" else ""
            raise CommandError(f"{reading.with_flag(problem)}{hint} Nothing was imported.") from None
        self.answer({**summary.as_json(), "dry_run": dry_run}, *_in_words(summary, dry_run=dry_run))


def _in_words(summary: Summary, *, dry_run: bool) -> list[str]:
    lines = [
        f"Read as {summary.layout_title}: {summary.orders:,} orders, {summary.lines:,} lines, {summary.units:,} units.",
        f"{summary.created:,} new, {summary.updated:,} updated, {summary.unchanged:,} unchanged.",
    ]
    for currency in sorted(summary.total_minor):
        sums = (summary.total_minor, summary.paid_minor, summary.refunded_minor)
        total, paid, refunded = (format_money(each[currency], currency) for each in sums)
        lines.append(f"{currency}: total {total}, paid {paid}, already refunded {refunded}.")
    return [*lines, *summary.notes, *(["This was a dry run: nothing was changed."] if dry_run else [])]
