"""The desk's own programs: how each is started, and how to tell that it is ready."""

from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from refunds.local.ports import LOOPBACK
from refunds.local.processes import PYTHON_MODULE, Launch
from refunds.local.supervisor import Program, Unhealthy

CELERY_APP = "refunds.config.celery"
ASGI_APP = "refunds.config.asgi:application"


def sandbox(env: Mapping[str, str], *, port: int, books: Path, key_retention_seconds: int) -> Program:
    argv = [*PYTHON_MODULE, "refunds.sandbox.server", "--port", str(port), "--books", str(books)]
    argv += ["--key-retention", str(key_retention_seconds)]
    return Program(lambda: Launch(argv, env), lambda: _answers(port, "/health"))


def web(env: Mapping[str, str], *, port: int) -> Program:
    argv = [*PYTHON_MODULE, "uvicorn", ASGI_APP, "--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    # An access log would hold case ids, which are as good as passwords to an agent.
    argv += ["--no-access-log", "--timeout-graceful-shutdown", "3"]
    return Program(lambda: Launch(argv, env), lambda: _answers(port, "/accounts/login/"))


def worker(env: Mapping[str, str], *, name: str, folder: Path) -> Program:
    arguments = ["worker", "--hostname", f"{name}@%h", "--pool", "threads", "--concurrency", "16"]
    arguments += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    return _celery(env, folder / f"{name}.ready", arguments)


def scheduler(env: Mapping[str, str], *, name: str, folder: Path) -> Program:
    return _celery(env, folder / f"{name}.ready", ["beat", "--schedule", str(folder / f"{name}.schedule")])


def _celery(env: Mapping[str, str], ready_file: Path, arguments: list[str]) -> Program:
    def prepare() -> Launch:
        ready_file.unlink(missing_ok=True)
        return Launch(
            [*PYTHON_MODULE, "refunds.local.celery_child", str(ready_file), "-A", CELERY_APP, *arguments], env
        )

    return Program(prepare, ready_file.exists)


def _answers(port: int, path: str) -> bool:
    try:
        with closing(HTTPConnection(LOOPBACK, port, timeout=30)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            response.read()
    except (OSError, HTTPException):
        return False
    if response.status >= 400:
        raise Unhealthy(f"answers {path} with status {response.status}")
    return True
