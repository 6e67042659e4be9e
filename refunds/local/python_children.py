"""The desk's own programs: how each is started, and how to tell that it is ready."""

from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from refunds.local.ports import LOOPBACK
from refunds.local.processes import PYTHON_MODULE, Launch
from refunds.local.supervisor import Program, Unhealthy

SERVE = (*PYTHON_MODULE, "refunds.cli", "serve")


def sandbox(env: Mapping[str, str], *, port: int, books: Path, key_retention_seconds: int) -> Program:
    argv = [*PYTHON_MODULE, "refunds.sandbox.server", "--port", str(port), "--books", str(books)]
    argv += ["--key-retention", str(key_retention_seconds)]
    return Program(lambda: Launch(argv, env), lambda: _answers(port, "/health"))


def web(env: Mapping[str, str], *, port: int, processes: int = 1) -> Program:
    argv = [*SERVE, "web", "--host", LOOPBACK, "--port", str(port), "--processes", str(processes)]
    return Program(lambda: Launch(argv, env), lambda: _answers(port, "/accounts/login/"))


def worker(env: Mapping[str, str], *, name: str, folder: Path, processes: int = 1) -> Program:
    return _in_background(["worker", "--processes", str(processes)], env, folder / f"{name}.ready")


def scheduler(env: Mapping[str, str], *, name: str, folder: Path) -> Program:
    return _in_background(["scheduler"], env, folder / f"{name}.ready")


def _in_background(program: list[str], env: Mapping[str, str], ready_file: Path) -> Program:
    def prepare() -> Launch:
        ready_file.unlink(missing_ok=True)
        return Launch([*SERVE, *program, "--ready-file", str(ready_file)], env)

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
