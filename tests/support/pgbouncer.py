"""A PgBouncer in front of the tests' PostgreSQL."""

import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from refunds.local.ports import LOOPBACK, Ports
from refunds.local.programs import server_account
from tests.support.debian import listens, require
from tests.support.waiting import wait_for


@contextmanager
def pgbouncer(server_url, passwords, *, mode="session"):
    """Yields its port. Apart from whom it admits, it has PgBouncer's default settings."""
    program = require("pgbouncer")
    server, account, ports = urlsplit(server_url), server_account(), Ports()
    with ExitStack() as stack:
        stack.callback(ports.release)
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), ports.preferably()
        (folder / "users").write_text("".join(f'"{name}" "{password}"\n' for name, password in passwords.items()))
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={server.hostname} port={server.port or 5432}\n"
            f"[pgbouncer]\nlisten_addr = {LOOPBACK}\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = users\npool_mode = {mode}\n"
        )
        who = {"user": account.uid, "group": account.gid} if account else {}  # It will not run as root.
        if account:
            os.chown(folder, account.uid, account.gid)
        process = stack.enter_context(subprocess.Popen([program, "pgbouncer.ini"], cwd=folder, **who))
        stack.callback(process.kill)
        wait_for(lambda: process.poll() is not None or listens(port))
        assert process.poll() is None, "PgBouncer did not start."
        yield port
