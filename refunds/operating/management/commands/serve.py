from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import OperationalError, connection

from refunds.compliance.audit.own_keys import refuse_under_wrong_keys
from refunds.operating import capacity, forking, safety, serving


class Command(BaseCommand):
    help = "Run a web server, a worker or a scheduler. Any number of each may run."
    requires_system_checks = []  # They would load every page into the worker.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("program", choices=["web", "worker", "scheduler"])
        parser.add_argument("--host", default="127.0.0.1", help="The address on which the web server listens.")
        parser.add_argument("--port", type=int, default=settings.PORT, help="Its port. Default: REFUND_DESK_PORT.")
        parser.add_argument(
            "--processes",
            type=int,
            choices=range(1, forking.MOST_PROCESSES + 1),
            metavar="N",
            help=f"For a web server or worker, up to {forking.MOST_PROCESSES}. "
            "Default: one for each core, and for a web server no more than PostgreSQL has connections for.",
        )
        parser.add_argument("--ready-file", type=Path, help="A worker or scheduler makes this file once it is ready.")

    def handle(
        self, *, program: str, host: str, port: int, processes: int | None, ready_file: Path | None, **options: Any
    ) -> None:
        if settings.PRODUCTION and (refusals := safety.refusals()):
            raise CommandError("\n".join(["It is not safe to start:", *(f"- {each}" for each in refusals)]))
        with suppress(OperationalError):  # A demo's programs may start while its database is restarting.
            refuse_under_wrong_keys()
            if program == "web":
                processes = processes or capacity.web_processes()
        if not 0 < port < 65536:
            raise CommandError("The port must be from 1 to 65535.")
        connection.close()
        connection.close_pool()  # type: ignore[attr-defined]
        on_ready = ready_file.touch if ready_file else lambda: None
        if program == "web":
            serving.web(host=host, port=port, processes=processes or 1)
        elif program == "worker":
            serving.worker(on_ready=on_ready, processes=processes or capacity.processes_for_the_cpu())
        else:
            serving.scheduler(on_ready=on_ready)
