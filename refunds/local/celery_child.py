"""Runs Celery's command line and says when it is ready: python -m refunds.local.celery_child READY_FILE ARGUMENTS."""

import sys
from pathlib import Path

from celery import signals
from celery.bin.celery import celery


def run(ready_file: Path, arguments: list[str]) -> None:
    def announce(**_: object) -> None:
        ready_file.touch()

    signals.worker_ready.connect(announce, weak=False)
    signals.beat_init.connect(announce, weak=False)
    celery.main(arguments, prog_name="celery")


if __name__ == "__main__":
    run(Path(sys.argv[1]), sys.argv[2:])
