#!/usr/bin/env python3
"""The same commands as `refund-desk`, from a checkout."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    if find_spec("django") is None or find_spec("rattler") is None:
        venv = Path(__file__).resolve().parent / ".venv"
        if Path(sys.prefix) == venv or not (venv / "bin" / "python").exists():
            sys.exit("The dependencies are not installed: run `make install`.")
        os.execv(venv / "bin" / "python", [str(venv / "bin" / "python"), *sys.argv])

    from refunds.cli import main

    main()
