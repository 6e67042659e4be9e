"""Keeps a dump of a newly migrated database in the cache folder, from which throwaway desks start.

Django draws every model anew at each step of each migration, which takes a minute on a slow machine. Restoring the
result takes a second or two. The dump holds no key, and no row but Django's own lists of migrations and models.
"""

import fcntl
import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from importlib.metadata import distributions
from pathlib import Path

from refunds.local.postgres import PrivatePostgres
from refunds.local.programs import cache_dir

PACKAGES_ROOT = Path(__file__).resolve().parents[2]
KEPT_SECONDS = 7 * 24 * 3600


def restore_or_migrate(postgres: PrivatePostgres, migrate: Callable[[], object]) -> None:
    """Fill an empty database. Where the dump cannot be kept or read, the migrations run."""
    dump = cache_dir() / "migrated" / f"{postgres.major_version}-{schema_digest(PACKAGES_ROOT)}.dump"
    with ExitStack() as stack:
        try:
            dump.parent.mkdir(parents=True, exist_ok=True)
            # Of desks that start together, one migrates and the others wait for its dump.
            fcntl.flock(stack.enter_context(dump.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
        except OSError:
            migrate()
            return
        if dump.exists() and postgres.restore(dump):
            return
        migrate()
        if postgres.dump(draft := dump.with_suffix(".new")):
            draft.replace(dump)
        _remove_old_files(dump.parent)


def schema_digest(root: Path) -> str:
    """Changes with anything that decides what `migrate` makes."""
    libraries = sorted(f"{each.name} {each.version}" for each in distributions() if "django" in str(each.name).lower())
    digest = hashlib.sha256(repr(libraries).encode())
    for path in sorted(_schema_sources(root)):
        digest.update(bytes(path.relative_to(root)) + b"\0" + path.read_bytes() + b"\0")
    return digest.hexdigest()[:32]


def _schema_sources(root: Path) -> Iterator[Path]:
    yield root / "refunds/config/settings.py"  # It lists the apps.
    for package in ("ledger", "approvals", "refunds"):
        yield from (root / package).rglob("migrations/*.py")
        yield from (root / package).rglob("apps.py")  # They act after each `migrate`.


def _remove_old_files(folder: Path) -> None:
    for path in folder.iterdir():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()
