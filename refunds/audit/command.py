"""What the commands of the audit trail and of personal data share. Importing it loads no models."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.core.management.base import BaseCommand, CommandError, CommandParser

from ledger.errors import Refusal

_PROGRESS_SECONDS = 2


class DeskCommand(BaseCommand):
    """Adds `--json`, and turns a refusal into its sentence and a non-zero exit."""

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", dest="as_json", help="Print one JSON object.")
        return parser

    def execute(self, *args: Any, **options: Any) -> None:
        self._as_json, self._shown_at = options["as_json"], time.monotonic()
        try:
            super().execute(*args, **options)
        except Refusal as refusal:
            self.answer({"ok": False, "code": refusal.code, "message": refusal.message})
            raise CommandError(refusal.message) from None

    def answer(self, facts: dict[str, Any], *lines: str) -> None:
        for line in [json.dumps(facts)] if self._as_json else lines:
            # A tampered row or file could hold a terminal's control codes.
            self.stdout.write("".join(each if each.isprintable() else "?" for each in line))

    def progress(self, step: str) -> None:
        if time.monotonic() - self._shown_at > _PROGRESS_SECONDS:
            self._shown_at = time.monotonic()
            self.stderr.write(step, style_func=str)


def add_shop_argument(parser: CommandParser) -> None:
    parser.add_argument("--shop", help="A shop's slug. Needed where there are several.")


def shop_named(slug: str | None) -> Any:
    shops = {shop.slug: shop for shop in apps.get_model("ledger.Shop").objects.all()}
    if slug in shops or (slug is None and len(shops) == 1):
        return shops[slug or next(iter(shops))]
    problem = f"There is no shop “{slug}”." if slug else "Name a shop with --shop."
    raise Refusal("shop_not_found", "{problem} There are: {shops}.", problem=problem, shops=", ".join(shops) or "none")


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """It appears whole or not at all, readable by its owner only, and never replaces an earlier export."""
    if os.path.lexists(path):
        raise Refusal("file_exists", "{path} exists already. Choose another name.", path=path)
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".export-") as folder:
            draft = Path(folder) / "draft"
            draft.touch(0o600)
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
    except OSError as error:
        raise Refusal("file_unwritable", "{path} cannot be written: {why}.", path=path, why=error.strerror) from None
