"""Tests the lowest versions that pyproject.toml allows, in a scratch environment: python -m scripts.try_lowest

If they pass, it records them in constraints-lowest.txt, to which tests/test_dependencies.py holds the floors.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.install import ROOT, VENV, find_pip, index_of

RECORD = ROOT / "constraints-lowest.txt"
EXTRAS = ("metrics", "model", "sentry", "traces")
# Between them they use every dependency. The first signs in to a production desk and pays a refund.
TESTS = (
    "tests/refunds/operating/test_production.py",
    "tests/refunds/access/test_second_factors.py",
    "tests/refunds/access/test_single_sign_on.py",
    "tests/refunds/access/test_signed_approvals.py",
    "tests/refunds/access/test_keys_and_tokens.py",
    "tests/refunds/api/test_running_server.py",
    "tests/refunds/api/test_connection_pool.py",
    "tests/refunds/console/signing_in/test_sign_in.py",
    "tests/refunds/agent/drafters/test_by_model.py",
    "tests/refunds/agent/reading/test_requests.py",
    "tests/released",
    "tests/refunds/common/tables",
)


def main(pytest_arguments: list[str]) -> int:
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory() as scratch:
        env = {**index_of(find_pip(Path(scratch))), **os.environ}
        python, lowest = f"{scratch}/venv/bin/python", Path(scratch) / "lowest.txt"

        def uv(*arguments: str) -> None:
            subprocess.run([VENV / "bin" / "uv", "--quiet", *arguments], env=env, check=True)

        uv("venv", "--python", sys.executable, f"{scratch}/venv")
        choosing = ["--resolution=lowest-direct", "--only-binary=:all:", *(f"--extra={name}" for name in EXTRAS)]
        uv("pip", "compile", "pyproject.toml", "--python", python, *choosing, "--no-header", f"--output-file={lowest}")
        uv("pip", "install", "--python", python, "--constraint", str(lowest), "--editable", ".[test]")
        if status := subprocess.run([python, "-m", "pytest", "--all", *(pytest_arguments or TESTS)]).returncode:
            return status
        if not pytest_arguments:
            direct = re.findall(r"^(\S+)\n(?: +#.*\n)*? +#.*refund-desk \(", lowest.read_text(), re.MULTILINE)
            RECORD.write_text("\n".join(["# The lowest versions that `make lowest` has tested.", *direct]) + "\n")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
