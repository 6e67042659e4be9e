"""Installs one package from conda-forge: python -m refunds.local.conda_forge PREFIX SPEC."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

COMPLETE = ".complete"


def install(prefix: Path, spec: str) -> None:
    os.umask(0o022)  # As root, the servers run as another user.
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / COMPLETE).exists():
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_download(prefix, spec))
            (prefix / COMPLETE).touch()


async def _download(prefix: Path, spec: str) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=prefix.parent / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target_prefix=prefix, cache_dir=prefix.parent / "packages", show_progress=False)


if __name__ == "__main__":
    install(Path(sys.argv[1]), sys.argv[2])
    os._exit(0)  # The library's native threads may still be running, and can crash a Python that is shutting down.
