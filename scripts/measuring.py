"""Running one of the desk's commands for a benchmark."""

import json
import os
import subprocess
import sys
import time
from typing import Any, NamedTuple

from refunds.local.desk import LocalDesk


class Measured(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s of its own CPU, {self.megabytes:.0f} MB"


def run_measured(desk: LocalDesk, *arguments: str) -> tuple[Any, Measured]:
    """Its answer, and what it took."""
    command = [sys.executable, "-m", "refunds.cli", *arguments, "--json"]
    started = time.monotonic()
    with subprocess.Popen(command, env=desk.env, stdout=subprocess.PIPE) as child:
        assert child.stdout
        answer = child.stdout.read()
        _pid, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed.")
    megabytes = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    return json.loads(answer), Measured(time.monotonic() - started, usage.ru_utime + usage.ru_stime, megabytes)
