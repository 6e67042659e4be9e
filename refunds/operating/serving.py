"""The three long-running programs. Production, the demo and the drill all start them through here."""

import os
import signal
import socket
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from celery import current_app, signals
from django.conf import settings
from django.utils.module_loading import autodiscover_modules

from ledger.accounts import bulkhead
from ledger.core.timings import pace
from refunds.operating import forking, heartbeat, telemetry

# The 12 are for all other work. Of what waits on the network, model drafts take at most 4, and notices 6.
WORKER_THREADS = bulkhead.THREADS_FOR_PROCESSORS + 12


def web(*, host: str, port: int, processes: int) -> None:
    import uvicorn

    config = uvicorn.Config(
        "refunds.config.asgi:application",
        host=host,
        port=port,
        lifespan="off",
        ws="none",
        server_header=False,
        log_config=None,
        # Its lines hold whole addresses, with tokens and search terms. `AccessLog` writes ours.
        access_log=False,
        forwarded_allow_ips=settings.PROXIES,
        # Longer than the proxy keeps an idle connection, or a request could meet one that is closing.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=int(pace().request_timeout_seconds),
    )
    config.load()
    import_module(settings.ROOT_URLCONF)
    # This stops the program if the port is taken, which the sockets below would not.
    with config.bind_socket() as trial:
        family = trial.family

    def serve() -> None:
        # uvicorn raises the signal again once it has stopped, which would end the process before it flushed its traces.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        # With one each, Linux deals the connections out. From a shared one, the same process would take them all.
        listener = listen(host, port, family=family, shares_port=processes > 1)
        with telemetry.reporting("web"):
            uvicorn.Server(config).run(sockets=[listener])

    forking.run_in(processes, serve)


def listen(host: str, port: int, *, family: socket.AddressFamily, shares_port: bool) -> socket.socket:
    listener = socket.create_server((host, port), family=family, reuse_port=shares_port)
    # asyncio sets this only on sockets that it made. Without it, a body waits for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def worker(*, on_ready: Callable[[], None], processes: int) -> None:
    """On SIGTERM it takes no more work, and ends once the work in hand is done."""

    def ready(**_: Any) -> None:
        heartbeat.start_in_worker()
        on_ready()

    def work() -> None:
        with telemetry.reporting("worker"):
            app.Worker(
                hostname=f"worker-{os.getpid()}@{socket.gethostname()}",
                pool_cls="threads",
                concurrency=bulkhead.own_share(WORKER_THREADS),
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
                quiet=True,
            ).start()

    app = _celery()
    signals.worker_ready.connect(ready, weak=False)
    bulkhead.divide_among(processes)
    # Before the fork, so that the processes share them.
    autodiscover_modules("tasks")
    for name in ("celery.apps.worker", "celery.worker.consumer", "kombu.transport.redis"):
        import_module(name)
    forking.run_in(processes, work)


def scheduler(*, on_ready: Callable[[], None]) -> None:
    """It keeps nothing on disk. Several may run, since any task may be repeated."""
    heartbeat.start_in_scheduler()
    signals.beat_init.connect(lambda **_: on_ready(), weak=False)
    with telemetry.reporting("scheduler"):
        _celery().Beat(scheduler="celery.beat:Scheduler", quiet=True).run()


def _celery() -> Any:
    """Its classes are used directly, since its command line would load a whole interactive shell into each process."""
    # Celery leaves logging alone if anything listens for this.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    return current_app
