"""What the operator's commands have in common."""

import getpass
import json
from contextlib import suppress
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ledger.actors import Actor, ActorKind
from ledger.errors import Refusal


class OperatorCommand(BaseCommand):
    """Takes --json, and ends with a refusal's sentence instead of its traceback."""

    requires_system_checks = []
    suppressed_base_arguments = {"--version", "--verbosity", "--settings", "--pythonpath"}

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", dest="as_json", help="Print one JSON object.")

    def execute(self, *args: Any, **options: Any) -> Any:
        self._as_json = options["as_json"]
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.message) from None

    def progress(self, line: str) -> None:
        self.stderr.write(line, style_func=str)

    def answer(self, facts: dict[str, Any], *lines: str) -> None:
        self.stdout.write(json.dumps(facts, default=str) if self._as_json else "\n".join(lines))


def operator() -> Actor:
    name = "unknown"
    with suppress(KeyError, OSError):  # A container's user may have no name.
        name = getpass.getuser()
    return Actor(ActorKind.OPERATOR, name[:64])
