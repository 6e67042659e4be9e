"""Running one of the desk's commands for a benchmark."""

import json
import os
import subprocess
import sys
import time
from typing import Any

from refunds.local.desk import LocalDesk


def run_measured(desk: LocalDesk, *arguments: str) -> tuple[Any, str]:
    """Its answer, and its time and peak memory in words."""
    command = [sys.executable, "-m", "refunds.cli", *arguments, "--json"]
    started = time.monotonic()
    with subprocess.Popen(command, env=desk.env, stdout=subprocess.PIPE) as child:
        assert child.stdout
        answer = child.stdout.read()
        _pid, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed.")
    seconds, megabytes = time.monotonic() - started, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    return json.loads(
        answer
    ), f"{seconds:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of its own CPU, {megabytes:.0f} MB"
