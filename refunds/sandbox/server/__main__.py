"""`python -m refunds.sandbox.server --port N --books FILE`"""

import argparse
import os
import sqlite3
from pathlib import Path

from refunds.sandbox.server.app import Sandbox


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m refunds.sandbox.server", description="Run the sandbox processor.")
    parser.add_argument("--port", type=int, required=True, help="the port to listen on, at 127.0.0.1")
    parser.add_argument(
        "--books",
        type=Path,
        required=True,
        metavar="FILE",
        help="Stripe's SQLite file, with the others beside it; made if missing",
    )
    parser.add_argument(
        "--key-retention",
        type=float,
        metavar="SECONDS",
        help="how long idempotency keys are kept (default: as long as each processor keeps them)",
    )
    options = parser.parse_args()
    api_key = os.environ.get("SANDBOX_API_KEY", "")
    if not api_key.startswith("sk_test_"):
        parser.error("set SANDBOX_API_KEY to a secret that starts with sk_test_")
    if not 0 < options.port < 65536:
        parser.error("--port must be from 1 to 65535")
    if options.key_retention is not None and not options.key_retention >= 0:
        parser.error("--key-retention must be zero or more seconds")
    try:
        sandbox = Sandbox(
            port=options.port, books=options.books, api_key=api_key, key_retention_seconds=options.key_retention
        )
    except (OSError, sqlite3.Error) as error:
        raise SystemExit(f"The sandbox can't open its books at {options.books}: {error}.") from None
    sandbox.run()


if __name__ == "__main__":
    main()
