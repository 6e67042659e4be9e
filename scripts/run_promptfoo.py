"""Runs promptfoo on the must-not-pay messages, against a throwaway desk: python -m scripts.run_promptfoo

A passing run of the rules on the shipped set writes promptfoo/passed.sha256, a digest of every file that decides a
draft. Committed, it lets --if-changed skip the run in any clone, with no git history to compare.
"""

import argparse
import hashlib
import json
import platform
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from refunds.agent.drafters.model_settings import ModelNotReady
from refunds.local.desk import LocalDesk
from refunds.local.evaluation.label_file import SHIPPED_SET, BadFile, read_labelled_set
from refunds.local.evaluation.running import configured_model
from scripts import node_tools
from scripts.node_tools import ROOT

PROMPTFOO_VERSION = "0.121.20"  # The last that runs on Node 20.
LIBSQL_VERSION = "0.5.29"
CONFIGURATION = ROOT / "promptfoo"
PASSED = CONFIGURATION / "passed.sha256"
DECIDES_A_DRAFT = [
    "refunds/agent/drafters/*.py",
    "refunds/agent/reading/*.py",
    "refunds/agent/tools/*.py",
    "refunds/agent/harness.py",
    "refunds/cases/destination_words.py",
    "refunds/local/evaluation/messages.jsonl",
    "promptfoo/*.yaml",
    "promptfoo/*.cjs",
    "scripts/*promptfoo*.py",
]
SWITCHED_OFF = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION", "REDTEAM_REMOTE_GENERATION")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, default=SHIPPED_SET, help="default: the shipped set")
    parser.add_argument("--drafter", choices=["rules", "model"], default="rules")
    parser.add_argument("--if-changed", action="store_true", help="skip the run if its files are as when it passed")
    options = parser.parse_args()
    is_standard, digest = options.file == SHIPPED_SET and options.drafter == "rules", digest_of(ROOT)
    if options.if_changed and is_standard and PASSED.is_file() and PASSED.read_text().strip() == digest:
        print("No prompt, tool or drafter has changed since promptfoo last passed.")
        return 0
    try:
        read_labelled_set(options.file)
        model = configured_model() if options.drafter == "model" else {}
    except (BadFile, ModelNotReady) as error:
        parser.error(str(error))
    status = run_promptfoo(options.file.resolve(), model)
    if status == 0 and is_standard:
        PASSED.write_text(digest + "\n")
        print(f"Commit {PASSED.relative_to(ROOT)}, and CI skips this run until one of its files changes.")
    return status


def digest_of(root: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in DECIDES_A_DRAFT for path in root.glob(pattern)):
        content = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        digest.update(f"{content} {path.relative_to(root).as_posix()}\n".encode())
    return digest.hexdigest()


def run_promptfoo(file: Path, model: dict[str, str]) -> int:
    # Its optional packages are browsers and model SDKs. The one that it cannot do without is its database's.
    folder = node_tools.installed("promptfoo", PROMPTFOO_VERSION, "--omit=optional", _libsql_package())
    with LocalDesk.throwaway(pace="production", env=model, report=print) as desk:
        scenes = desk.folder / "scenes.json"
        staging = [sys.executable, "-m", "scripts.stage_promptfoo", str(file), str(scenes)]
        subprocess.run(staging, env=desk.env, check=True)
        env = {
            **{f"PROMPTFOO_DISABLE_{feature}": "1" for feature in SWITCHED_OFF},
            "HOME": str(desk.folder),
            "NODE_OPTIONS": f"--require {json.dumps(str(CONFIGURATION / 'desk_only.cjs'), ensure_ascii=False)}",
            "DESK_PORTS": f"{urlsplit(desk.url).port},{urlsplit(desk.sandbox_url).port}",
            "DESK_SCENES": str(scenes),
        }
        arguments = ["eval", "--config", str(CONFIGURATION / "promptfooconfig.yaml"), "--no-cache", "--no-share"]
        return node_tools.run(folder, "promptfoo", [*arguments, "--no-write", "--no-progress-bar"], env)


def _libsql_package() -> str:
    processor = "arm64" if platform.machine() in ("arm64", "aarch64") else "x64"
    library = "gnu" if platform.libc_ver()[0] == "glibc" else "musl"
    target = f"darwin-{processor}" if sys.platform == "darwin" else f"linux-{processor}-{library}"
    return f"@libsql/{target}@{LIBSQL_VERSION}"


if __name__ == "__main__":
    sys.exit(main())
