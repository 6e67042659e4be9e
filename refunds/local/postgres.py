"""A private PostgreSQL, with its data in the desk's folder."""

import os
import shutil
import signal
from pathlib import Path

import psutil
import psycopg
from django.utils.functional import cached_property

from refunds.common.environment.private_files import write_private
from refunds.common.errors import SetupError, last_words
from refunds.local.leftovers import is_running
from refunds.local.own_database import require_empty_or_the_demos
from refunds.local.ports import LOOPBACK
from refunds.local.processes import Account, Launch, Processes
from refunds.local.programs import SERVER_ENV, Programs, server_account

NAME = "refund_desk"  # Of both the role and the database.
LOCALES = ("C.UTF-8", "en_US.UTF-8", "C")  # The last folds case in ASCII only, so a search for Müller misses MÜLLER.
SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "max_connections": "300",  # Each worker may open 56, and each process of a web server 20.
    "timezone": "UTC",
    # An operation is on disk before its request leaves, or a crash could forget a refund that was paid.
    "fsync": "on",
    "synchronous_commit": "on",
    "full_page_writes": "on",
}


def postgres_url(port: int, password: str, database: str = NAME) -> str:
    return f"postgres://{NAME}:{password}@{LOOPBACK}:{port}/{database}"


def check_given_postgres(url: str) -> None:
    try:
        with psycopg.connect(url, autocommit=True, connect_timeout=5) as connection:
            require_empty_or_the_demos(connection)
    except psycopg.OperationalError as error:
        raise SetupError(f"The database in DATABASE_URL cannot be reached: {last_words(str(error))}.") from error
    except psycopg.Error as error:  # Its message would repeat the address, password and all.
        raise SetupError("DATABASE_URL must look like postgres://user:password@host:5432/name.") from error


class PrivatePostgres:
    def __init__(self, processes: Processes, programs: Programs, *, port: int, password: str, disposable: bool) -> None:
        self._processes, self._programs = processes, programs
        self._port, self._password, self._disposable = port, password, disposable
        self._home = processes.folder / "postgres"
        self._data = self._home / "data"
        self._descriptor: int | None = None

    def prepare(self) -> Launch:
        self._open_home()
        if not self._data.exists():
            self._create_cluster()
        self._remove_stale_pid_file()
        options = [f"--{name}={value}" for name, value in {**SETTINGS, "port": self._port}.items()]
        return self._launch("postgres", "-D", self._as_server_sees("data"), *options)

    def is_ready(self) -> bool:
        try:
            url = postgres_url(self._port, self._password, "postgres")
            with psycopg.connect(url, autocommit=True, connect_timeout=5) as connection:
                if not connection.execute("SELECT FROM pg_database WHERE datname = %s", [NAME]).rowcount:
                    connection.execute(f"CREATE DATABASE {NAME}")
        except psycopg.OperationalError as error:
            if "password authentication failed" in str(error):
                raise SetupError(
                    f"The database in {self._home} does not accept the password in desk.env: "
                    f"restore that file, or delete {self._home.parent} to start afresh."
                ) from error
            return False
        return True

    def dump(self, file: Path) -> bool:
        return self._client_succeeds("pg_dump", "--format=custom", "--compress=0", f"--file={file}")

    def restore(self, file: Path) -> bool:
        """All of it or none."""
        return self._client_succeeds("pg_restore", "--single-transaction", str(file))

    @property
    def major_version(self) -> int:
        return int((self._data / "PG_VERSION").read_text())

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    @cached_property
    def _account(self) -> Account | None:
        return server_account()

    @cached_property
    def _bin(self) -> Path:
        has_data = (self._data / "PG_VERSION").exists()
        return self._programs.postgres(self._account, self.major_version if has_data else None)

    def _client_succeeds(self, program: str, *arguments: str) -> bool:
        if not (path := self._bin / program).is_file():  # Some systems package the clients apart from the server.
            return False
        address = [f"--host={LOOPBACK}", f"--port={self._port}", f"--username={NAME}", f"--dbname={NAME}"]
        launch = Launch([str(path), *address, *arguments], {**SERVER_ENV, "PGPASSWORD": self._password})
        return self._processes.run("commands", launch).returncode == 0

    def _open_home(self) -> None:
        self._home.mkdir(mode=0o700, exist_ok=True)
        if self._account and self._descriptor is None:
            if self._home.stat().st_uid != self._account.uid:  # New, or copied from elsewhere.
                for path in [*self._home.rglob("*"), self._home]:
                    os.chown(path, self._account.uid, self._account.gid, follow_symlinks=False)
            self._descriptor = os.open(self._home, os.O_RDONLY | os.O_DIRECTORY)

    def _as_server_sees(self, name: str) -> str:
        """As root, the folders above the data may be closed to the server's user, and should stay so.

        The server inherits a descriptor of its own folder and goes through that, which opens nothing else to it.
        """
        if self._descriptor is not None and Path("/proc/self/fd").is_dir():
            return f"/proc/self/fd/{self._descriptor}/{name}"
        return str(self._home / name)

    def _launch(self, program: str, *arguments: str) -> Launch:
        return Launch(
            [str(self._bin / program), *arguments],
            SERVER_ENV,
            account=self._account,
            pass_fds=[] if self._descriptor is None else [self._descriptor],
            stop_signal=signal.SIGINT,  # On SIGTERM it would wait for every client to leave.
        )

    def _create_cluster(self) -> None:
        """Built aside and renamed, so that an interrupted first start leaves no half-made database."""
        draft, password_file = self._home / "new", self._home / "password"
        write_private(password_file, self._password, durable=False)
        if self._account:
            os.chown(password_file, self._account.uid, self._account.gid, follow_symlinks=False)
        options = [f"--pgdata={self._as_server_sees('new')}", f"--pwfile={self._as_server_sees('password')}"]
        options += [f"--username={NAME}", "--auth=scram-sha-256", "--encoding=UTF8"]
        options += ["--no-sync"] if self._disposable else []
        for locale in LOCALES:
            shutil.rmtree(draft, ignore_errors=True)
            result = self._processes.run("postgres", self._launch("initdb", *options, f"--locale={locale}"))
            if "invalid locale" not in result.stderr:
                break
        password_file.unlink()
        if result.returncode != 0:
            raise SetupError(f"PostgreSQL could not create its data in {self._home}: {last_words(result.stderr)}.")
        draft.rename(self._data)

    def _remove_stale_pid_file(self) -> None:
        """After a reboot its number may belong to another process, and PostgreSQL would then refuse to start."""
        pid_file = self._data / "postmaster.pid"
        try:
            owner = psutil.Process(int(pid_file.read_text().partition("\n")[0]))
            if is_running(owner) and owner.name() == "postgres" and Path(owner.cwd()) == self._data:
                return
        except psutil.AccessDenied:
            return  # It may be a server on this very data. PostgreSQL will judge.
        except (FileNotFoundError, ValueError, psutil.NoSuchProcess):
            pass
        pid_file.unlink(missing_ok=True)
