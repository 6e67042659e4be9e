import json
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from refunds.local.bench import report
from refunds.local.bench.plan import FULL, PARTS, QUICK, SMALL_HISTORY
from refunds.local.bench.run import run_bench
from refunds.local.management.throwaway import ThrowawayCommand, whole_number


class Command(ThrowawayCommand):
    help = "Measure a throwaway desk's speed and memory."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--full",
            action="store_true",
            help="a recall of 10,000, a million refunds and a 40-minute soak; needs 25 GB of temporary space",
        )
        parser.add_argument("--only", nargs="+", choices=PARTS, dest="parts", help="take just these measures")
        parser.add_argument(
            "--against", type=Path, metavar="CHECKOUT", help="another release, installed, to measure in turn with this"
        )
        sizes = [
            ("--recall", "recall", 300, 50_000, "refunds in the recall that meets an outage and a killed worker"),
            ("--refunds", "refunds", 50, 20_000, "refunds for each measure of throughput"),
            ("--history", "history", SMALL_HISTORY, 10_000_000, "refunds in the large history"),
            ("--soak", "soak_seconds", 1, 86_400, "seconds to watch the memory"),
        ]
        for flag, name, least, most, what in sizes:
            default = f"default: {getattr(QUICK, name):,}, or {getattr(FULL, name):,} with --full"
            parser.add_argument(
                flag, dest=name, type=whole_number(least, most), metavar="N", help=f"{what} ({default})"
            )
        parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")

    def handle(self, **options: Any) -> None:
        plan = FULL if options["full"] else QUICK
        plan = replace(plan, **{name: options[name] for name in vars(plan) if options[name]})
        figures = run_bench(plan, self.begin())
        self.stdout.write(json.dumps(report.as_json(figures)) if options["json"] else report.as_text(figures))
