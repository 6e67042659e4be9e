"""Servers that some tests start from Debian's packages. Run as a program in CI, it installs those that are missing."""

import os
import shutil
import socket
import subprocess

import pytest

from refunds.local.ports import LOOPBACK

PACKAGES = {"pgbouncer": "pgbouncer", "dovecot": "dovecot-imapd", "exim4": "exim4-daemon-light"}


def find(program):
    return shutil.which(program) or shutil.which(program, path="/usr/sbin")


def require(program):
    if not (found := find(program)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"{program} is missing: `apt install {PACKAGES[program]}`"
        )
    return found


def install_what_is_missing():
    """Only in CI, since Debian also starts what it installs."""
    missing = [package for program, package in PACKAGES.items() if not find(program)]
    if missing and os.environ.get("CI") and os.geteuid() == 0 and shutil.which("apt-get"):
        print(f"Installing {', '.join(missing)} for the tests.", flush=True)
        env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        for arguments in (["update"], ["install", "-y", "--no-install-recommends", *missing]):
            subprocess.run(["apt-get", "-qq", *arguments], env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


if __name__ == "__main__":
    install_what_is_missing()
