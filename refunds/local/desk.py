"""A whole desk on this machine: private services, the sandbox, web servers, workers and the scheduler."""

import json
import logging
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, Self

from refunds.common.connections import check_given_redis
from refunds.common.environment.private_files import write_private
from refunds.common.errors import SetupError, last_words
from refunds.local import environment, python_children
from refunds.local.configuring import configure
from refunds.local.folder_lock import lock_folder
from refunds.local.migrated_database import restore_or_migrate
from refunds.local.ports import LOOPBACK, Ports
from refunds.local.postgres import PrivatePostgres
from refunds.local.processes import PYTHON_MODULE, Launch, Processes
from refunds.local.programs import Programs
from refunds.local.redis_server import PrivateRedis
from refunds.local.supervisor import Child, Program, stop_together, wait_until_ready

# Stripe keeps a key for 24 hours. Each pace scales that with its other periods, so that no key expires inside the
# window in which the desk resends.
KEY_RETENTION_SECONDS = {"production": 86_400, "demo": 1_440} | dict.fromkeys(
    ["drill", "drill-hour", "drill-week", "drill-month"], 60
)
SERVICES = ("postgres", "redis", "sandbox")

logger = logging.getLogger(__name__)


class LocalDesk:
    """A context manager that starts every child, restarts any that dies, and leaves none behind.

    Children are named postgres, redis, sandbox, web, worker and scheduler; further ones worker-2, web-2 and so on.
    Each web server and worker runs that many `processes`.
    `seed` holds the arguments for `seed_demo`, or None for an empty database. `env` overrides any variable.
    """

    def __init__(
        self,
        folder: Path,
        *,
        pace: str = "demo",
        port: int | None = None,
        workers: int = 1,
        web_servers: int = 1,
        schedulers: int = 1,
        processes: int = 1,
        seed: Sequence[str] | None = None,
        env: Mapping[str, str] | None = None,
        report: Callable[[str], None] = logger.info,
    ) -> None:
        if pace not in KEY_RETENTION_SECONDS:
            raise SetupError(f"The pace must be one of {', '.join(KEY_RETENTION_SECONDS)}, not {pace!r}.")
        self.folder = folder.resolve()
        self.pace = pace
        self.web_servers = _numbered("web", web_servers)
        self.workers = _numbered("worker", workers)
        self.schedulers = _numbered("scheduler", schedulers)
        self.children: dict[str, Child] = {}
        self.env: dict[str, str] = {}
        self.web_urls: list[str] = []
        self.added_ports: dict[str, int] = {}
        self.details: dict[str, Any] = {}  # What demo.json holds.
        self._port, self._seed, self._report = port, seed, report
        self._processes_each = processes
        self._overrides = dict(env or {})
        self._inherited = dict(os.environ)
        self._disposable = False
        self._postgres: PrivatePostgres | None = None
        self._cleanup = ExitStack()

    @classmethod
    def throwaway(cls, **options: Any) -> Self:
        """A desk in a temporary folder that it removes. It inherits no database, mail server, key or proxy."""
        desk = cls(Path(tempfile.gettempdir()) / f"refund-desk-{secrets.token_hex(8)}", **options)
        desk._inherited = environment.scrubbed(os.environ)
        desk._disposable = True
        return desk

    @property
    def url(self) -> str:
        return self.env["REFUND_DESK_URL"]

    @property
    def sandbox_url(self) -> str:
        return self.env["REFUND_DESK_SANDBOX_URL"]

    @property
    def sandbox_api_key(self) -> str:
        return self.env["SANDBOX_API_KEY"]

    @property
    def database_url(self) -> str:
        return self.env["DATABASE_URL"]

    @property
    def redis_url(self) -> str:
        return self.env["REDIS_URL"]

    def __enter__(self) -> Self:
        self.open()
        try:
            self._start_everything()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self) -> Self:
        """Claim the folder and the ports, and fill in `env`, but start no child. Entering the context does both."""
        try:
            self._claim()
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise SetupError(f"The data folder {self.folder} cannot be used: {error.strerror}.") from error
            raise
        return self

    def close(self) -> None:
        self._cleanup.close()

    def add(self, name: str, program: Callable[[int], Program]) -> None:
        """Take on one more child, which listens on the free port that it is given. `start` starts it."""
        self.added_ports[name] = self._ports.preferably()
        self.children[name] = Child(name, program(self.added_ports[name]), self._processes, self._report)
        self._cleanup.callback(self.stop, name)

    def start(self, *names: str, wait: bool = True) -> None:
        """Start these children side by side. One that is running is left alone."""
        for name in names:
            self.children[name].start()
        if wait:
            self.wait_until_ready(*names)

    def start_services(self) -> None:
        """Start PostgreSQL, Redis and the sandbox, and migrate the database."""
        self.start(*self._services, wait=False)
        if "redis" not in self.children:
            check_given_redis(self.redis_url)
        if "postgres" in self.children:
            self.wait_until_ready("postgres")
        self._report("Preparing the database.")
        self.migrate()
        self.wait_until_ready(*self._services)

    def migrate(self) -> None:
        """Bring the database up to this code. A throwaway desk does so once, while its database is empty."""
        migrate = partial(self.manage, "migrate", "--no-input", "--skip-checks")
        if self._disposable and self._postgres:
            restore_or_migrate(self._postgres, migrate)
        else:
            migrate()

    def wait_until_ready(self, *names: str) -> None:
        wait_until_ready([self.children[name] for name in names])

    def stop(self, *names: str, crash: bool = False) -> None:
        """Stop these children, with SIGKILL if `crash`, and keep them down until `start`."""
        stop_together([self.children[name] for name in names], crash=crash)

    def kill(self, name: str) -> None:
        """SIGKILL a child, which then restarts by itself: Redis empty, PostgreSQL through crash recovery."""
        self.children[name].kill()

    def signal(self, name: str, number: int) -> None:
        self.children[name].signal(number)

    def manage(self, command: str, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Run a management command in this desk."""
        result = self._processes.run("commands", Launch([*PYTHON_MODULE, "refunds.cli", command, *arguments], self.env))
        if check and result.returncode != 0:
            log = self._processes.log("commands")
            raise SetupError(f"{command} failed: {last_words(result.stderr or result.stdout)} (see {log}).")
        return result

    def check(self) -> None:
        """Raise if a child has had to be given up."""
        for child in self.children.values():
            if child.failure:
                raise SetupError(child.failure)

    def watch(self) -> NoReturn:
        """Block until interrupted, or until a child has to be given up."""
        while True:
            self.check()
            time.sleep(0.5)

    def _claim(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=not self._disposable)
        if self._disposable:
            self._cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
        lock = lock_folder(self.folder)
        self._cleanup.callback(os.close, lock)
        (self.folder / "demo.json").unlink(missing_ok=True)
        base = {**self._inherited, **environment.import_path(self._inherited)}
        self._processes = Processes(self.folder, lock=lock, env=base, remove_folder=self._disposable)
        self._cleanup.callback(self._processes.close)
        self._ports = ports = Ports()
        self._cleanup.callback(ports.release)
        self.children = {
            name: Child(name, program, self._processes, self._report) for name, program in self._plan(ports).items()
        }
        # Last in, first out: the services outlive their clients.
        self._cleanup.callback(self.stop, *self._services)
        self._cleanup.callback(self.stop, *self.web_servers, *self.workers, *self.schedulers)
        self._cleanup.callback((self.folder / "demo.json").unlink, missing_ok=True)

    def _plan(self, ports: Ports) -> dict[str, Program]:
        web_ports = [ports.exactly(self._port) if self._port else ports.preferably()]
        web_ports += [ports.preferably() for _ in self.web_servers[1:]]
        self.web_urls = [f"http://{LOOPBACK}:{port}" for port in web_ports]
        given = {**self._inherited, **self._overrides}
        own = configure(self.folder, given=given, ports=ports, url=self.web_urls[0], pace=self.pace)
        self.env = {**own.variables, **self._overrides}
        self.env.update(environment.import_path(self.env))

        plan: dict[str, Program] = {}
        programs = Programs(self._processes, self._report)
        if own.postgres:
            port, password = own.postgres
            self._postgres = postgres = PrivatePostgres(
                self._processes, programs, port=port, password=password, disposable=self._disposable
            )
            self._cleanup.callback(postgres.close)
            plan["postgres"] = Program(postgres.prepare, postgres.is_ready)
        if own.redis:
            port, password = own.redis
            redis = PrivateRedis(self._processes, programs, port=port, password=password)
            plan["redis"] = Program(redis.prepare, redis.is_ready)
        plan["sandbox"] = python_children.sandbox(
            self.env,
            port=own.sandbox_port,
            books=self.folder / "sandbox.sqlite3",
            key_retention_seconds=KEY_RETENTION_SECONDS[self.pace],
        )
        for name, port in zip(self.web_servers, web_ports, strict=False):
            plan[name] = python_children.web(self.env, port=port, processes=self._processes_each)
        for name in self.workers:
            plan[name] = python_children.worker(self.env, name=name, folder=self.folder, processes=self._processes_each)
        for name in self.schedulers:
            plan[name] = python_children.scheduler(self.env, name=name, folder=self.folder)
        return plan

    @property
    def _services(self) -> list[str]:
        return [name for name in SERVICES if name in self.children]

    def _start_everything(self) -> None:
        self.start_services()
        self.start(*self.web_servers, wait=False)
        # Before the workers, so that no sweep meets a half-made shop.
        seeded = {} if self._seed is None else json.loads(self.manage("seed_demo", *self._seed).stdout)
        self._report("Starting the worker and the scheduler.")
        self.start(*self.children)
        self.details = {
            "url": self.url,
            "sandbox_url": self.sandbox_url,
            "sandbox_api_key": self.sandbox_api_key,
            "database_url": self.database_url,
            "redis_url": self.redis_url,
            **seeded,
        }
        write_private(self.folder / "demo.json", json.dumps(self.details, indent=2) + "\n")


def _numbered(name: str, count: int) -> list[str]:
    return [name if number == 1 else f"{name}-{number}" for number in range(1, count + 1)]
