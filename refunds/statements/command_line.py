"""What the statement commands share."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from ledger.models import Shop
from ledger.money import format_money
from refunds.operating.commands import OperatorCommand
from refunds.statements.causes import Cause
from refunds.tables import options
from refunds.tables.problems import Unreadable


class FileCommand(OperatorCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--shop", help="A shop's slug. Needed where there are several.")
        options.add_arguments(parser)

    def handle(self, *args: Any, shop: str | None, **given: Any) -> None:
        try:
            self.run_for(_shop(shop), **given)
        except Unreadable as problem:
            raise CommandError(options.with_flag(problem)) from None
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}.") from None

    def run_for(self, shop: Shop, **given: Any) -> None:
        raise NotImplementedError

    def every_few_seconds(self) -> Callable[[float], None]:
        told_at = time.monotonic()

        def tell(done: float) -> None:
            nonlocal told_at
            if time.monotonic() - told_at >= 2:
                told_at = time.monotonic()
                self.progress(f"{done:.0%} done")

        return tell


def existing_file(path: Path) -> Path:
    if not path.is_file():
        raise CommandError(f"There is no file {path}.")
    return path


def sums(by_currency: Mapping[str, int]) -> str:
    return ", ".join(format_money(amount_minor, currency) for currency, amount_minor in by_currency.items()) or "none"


def duplicate_line(duplicate: Mapping[str, Any]) -> str:
    amount, cause = format_money(duplicate["at_stake_minor"], duplicate["currency"]), Cause(duplicate["cause"]).label
    return f"Order {duplicate['order']} has {len(duplicate['debits'])} debits, with {amount} at stake. {cause}."


def _shop(slug: str | None) -> Shop:
    shops = {each.slug: each for each in Shop.objects.order_by("slug")}
    if slug in shops or (not slug and len(shops) == 1):
        return shops[slug or next(iter(shops))]
    problem = f"There is no shop “{slug}”." if slug else "Name the shop with --shop."
    raise CommandError(f"{problem} There are: {', '.join(shops) or 'none'}.")
