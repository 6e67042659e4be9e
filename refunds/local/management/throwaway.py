"""What the commands that start a desk of their own have in common."""

import os
import signal
import time
from argparse import ArgumentTypeError
from collections.abc import Callable

from django.core.management.base import BaseCommand


class ThrowawayCommand(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback"}

    def begin(self) -> Callable[[str], None]:
        """Make this process ready to run a desk. Returns a function that reports progress, with the time so far."""
        began = time.monotonic()

        def say(text: str) -> None:
            minutes, seconds = divmod(int(time.monotonic() - began), 60)
            self.stderr.write(f"{minutes:2}:{seconds:02}  {text}", style_func=str)

        # This process checks that the private PostgreSQL is up, and PGHOSTADDR and its like would send it elsewhere.
        for name in [name for name in os.environ if name.startswith("PG")]:
            del os.environ[name]
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        return say


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most:,}")
        return int(text)

    return parse
