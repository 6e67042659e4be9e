"""Makes .venv and installs the project into it: python3 scripts/install.py [EXTRA ...]

Uses the standard library only, and does nothing when .venv is up to date.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / "bin" / "python")
PINS = "constraints.txt"


def install(extras: list[str]) -> None:
    os.chdir(ROOT)
    wanted = hashlib.sha256(bytes(ROOT) + Path("pyproject.toml").read_bytes() + Path(PINS).read_bytes()).hexdigest()
    stamps = [VENV / f".installed-{name}" for name in ["runtime", *extras]]
    venv_works = succeeds(PYTHON, "-c", "")
    if venv_works and all(stamp.exists() and stamp.read_text() == wanted for stamp in stamps):
        return
    print("Installing the dependencies into .venv.", flush=True)
    if not venv_works:
        subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", str(VENV)], check=True)
    project = ["--quiet", "--constraint", PINS, "--editable", f".[{','.join(extras)}]" if extras else "."]
    with tempfile.TemporaryDirectory() as scratch:
        pip = find_pip(Path(scratch))
        if not install_with_uv(pip, project):
            if not pip:
                sys.exit("This Python has no pip: install it (on Debian and Ubuntu, python3-venv) and try again.")
            print("Installing with pip, which is slower than uv.", flush=True)
            if subprocess.run([*pip, "install", "--no-compile", *project], check=False).returncode != 0:
                sys.exit("The dependencies could not be installed: pip's message above says why.")
    for stamp in stamps:
        stamp.write_text(wanted)


def install_with_uv(pip: list[str], project: list[str]) -> bool:
    uv = VENV / "bin" / "uv"
    if pip and not uv.exists():
        succeeds(*pip, "install", "--constraint", PINS, "--only-binary", ":all:", "uv")
    program = str(uv) if uv.exists() else shutil.which("uv")
    if not program:
        return False
    command = [program, "pip", "install", "--python", PYTHON, "--build-constraint", PINS, *project]
    return succeeds(*command, env={**index_of(pip), **os.environ})


def find_pip(scratch: Path) -> list[str]:
    """A command that runs pip for .venv, or nothing. pip runs straight from its wheel, which saves installing it."""
    wheels = []
    if (spec := find_spec("ensurepip")) and spec.origin:
        wheels += Path(spec.origin).parent.glob("_bundled/pip-*.whl")
    wheels += Path("/usr/share/python-wheels").glob("pip-*.whl")
    if wheels:
        return [PYTHON, str(wheels[0] / "pip")]
    if succeeds(sys.executable, "-m", "pip", "--python", PYTHON, "--version"):
        return [sys.executable, "-m", "pip", "--python", PYTHON]
    if succeeds(PYTHON, "-m", "ensurepip"):
        return [PYTHON, "-m", "pip"]
    # Debian and Ubuntu package pip apart from Python. Downloading and unpacking it needs no root.
    if os.geteuid() == 0:
        succeeds("apt-get", "update")
    succeeds("apt-get", "download", "python3-pip-whl", cwd=scratch)
    for package in scratch.glob("*.deb"):
        succeeds("dpkg", "--extract", str(package), str(scratch))
    return next(([PYTHON, str(wheel / "pip")] for wheel in scratch.rglob("pip-*.whl")), [])


def index_of(pip: list[str]) -> dict[str, str]:
    """uv reads none of pip's settings, and would go around a company's mirror."""
    index = os.environ.get("PIP_INDEX_URL")
    if pip and not index:
        asked = subprocess.run([*pip, "config", "get", "global.index-url"], capture_output=True, text=True, check=False)
        index = asked.stdout.strip()
    return {"UV_DEFAULT_INDEX": index} if index else {}


def succeeds(*command: str, cwd: Path | None = None, env: dict[str, str] | None = None) -> bool:
    try:
        return subprocess.run(command, cwd=cwd, env=env, capture_output=True, check=False).returncode == 0
    except OSError:
        return False


if __name__ == "__main__":
    install(sys.argv[1:])
