import json
import os
import secrets
import signal
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from typing import Any

from django.core.management.base import BaseCommand

from refunds.sandbox.drill.plan import DEFAULT_TRANSACTIONS, MAX_TRANSACTIONS
from refunds.sandbox.drill.printing import as_text
from refunds.sandbox.drill.report import Verdict
from refunds.sandbox.drill.run import PROCESSORS, run_drill

MAX_SEED = 2**32 - 1


class Command(BaseCommand):
    help = "Put a throwaway desk through faults, races and crashes, and judge it by the sandbox's books."
    requires_system_checks = []
    suppressed_base_arguments = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback"}

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--transactions",
            type=whole_number(1, MAX_TRANSACTIONS),
            default=DEFAULT_TRANSACTIONS,
            metavar="N",
            help=f"how many to run (default: {DEFAULT_TRANSACTIONS})",
        )
        parser.add_argument(
            "--seed", type=whole_number(0, MAX_SEED), metavar="N", help="repeat a mix of faults (default: a new one)"
        )
        parser.add_argument(
            "--processor",
            type=processor_name,
            default=PROCESSORS[0],
            metavar="NAME",
            help=f"whose protocol the sandbox speaks (default: {PROCESSORS[0]})",
        )
        parser.add_argument("--json", action="store_true", help="print the report as one JSON object")

    def handle(self, *, transactions: int, seed: int | None, processor: str, **options: Any) -> None:
        began = time.monotonic()

        def say(text: str) -> None:
            minutes, seconds = divmod(int(time.monotonic() - began), 60)
            self.stderr.write(f"{minutes:2}:{seconds:02}  {text}", style_func=str)

        # This process checks that the private PostgreSQL is up, and PGHOSTADDR and its like would send it elsewhere.
        for name in [name for name in os.environ if name.startswith("PG")]:
            del os.environ[name]
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        seed = secrets.randbelow(1_000_000) if seed is None else seed
        report = run_drill(transactions=transactions, seed=seed, processor=processor, say=say)
        self.stdout.write(json.dumps(report.as_json()) if options["json"] else as_text(report))
        if report.verdict != Verdict.SHIP:
            sys.exit(1)


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most:,}")
        return int(text)

    return parse


def processor_name(text: str) -> str:
    if text not in PROCESSORS:
        raise ArgumentTypeError(f"the sandbox cannot stand in for {text!r}; it speaks {', '.join(PROCESSORS)}")
    return text
