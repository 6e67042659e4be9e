"""Installs a Node program at a pinned version into .venv, for the two checks that need one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def installed(name: str, version: str, *options: str) -> Path:
    """The folder that holds its node_modules. No package's install script is run."""
    if not shutil.which("node") or not shutil.which("npm"):
        sys.exit(f"{name} needs Node 20.20 or newer, with npm. Nothing else in this project does.")
    folder = ROOT / ".venv" / "node" / f"{name}-{version}"
    if not (folder / "installed").exists():
        print(f"Installing {name} {version} with npm.", flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        flags = ["--no-save", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        command = ["npm", "install", "--prefix", str(folder), *flags, f"{name}@{version}", *options]
        if subprocess.run(command, env=os.environ | {"NO_UPDATE_NOTIFIER": "1"}, check=False).returncode != 0:
            sys.exit(f"{name} could not be installed: npm's message above says why.")
        (folder / "installed").touch()
    return folder


def run(folder: Path, name: str, arguments: list[str], env: dict[str, str]) -> int:
    """It gets none of the caller's keys or proxies."""
    program = str(folder / "node_modules" / ".bin" / name)
    return subprocess.run([program, *arguments], env={"PATH": os.environ["PATH"], **env}, check=False).returncode
