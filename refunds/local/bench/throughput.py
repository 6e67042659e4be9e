"""Refunds a second, measured from outside through documented routes, so that any release can be measured alike."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from refunds.common.errors import SetupError
from refunds.local import environment
from refunds.local.bench import sales
from refunds.local.bench.console import Console
from refunds.local.bench.plan import DESK
from refunds.sandbox.client import SandboxClient

CLIENTS = 8
_WARM_UPS = 24
# Receipts and sealing go on after the last refund, and must not slow the next measure.
_REST_SECONDS = 15
_KEEP_A_DESK = f"""
import json, sys
from refunds.local.desk import LocalDesk
with LocalDesk.throwaway(**{DESK!r}) as desk:
    print(json.dumps(desk.details), flush=True)
    sys.stdin.read()
"""


class DeskFromOutside:
    """A desk with an empty demo shop. `details` are those of its demo.json."""

    def __init__(self, details: dict[str, Any]) -> None:
        self._details = details
        self._sandbox = SandboxClient(details["sandbox_url"], details["sandbox_api_key"])
        self._sandbox.set_webhook(None)
        self._clients = [self._sign_in("staff") for _ in range(CLIENTS)]
        self.whole_path_per_second(_WARM_UPS)

    def whole_path_per_second(self, refunds: int) -> float:
        numbers = self._put_orders(refunds)
        began = time.time()
        self._ask_and_approve(numbers)
        return refunds / (self._wait_until_paid(numbers)[-1] - began)

    def backlog_per_second(self, refunds: int) -> float:
        """They are approved while the switch is off, so that the worker meets them all at once."""
        numbers = self._put_orders(refunds)
        self._sign_in("admin").turn_off()
        self._ask_and_approve(numbers)
        time.sleep(_REST_SECONDS / 3)
        self._sign_in("admin").turn_on()
        return sales.per_second(self._wait_until_paid(numbers))

    def _sign_in(self, name: str) -> Console:
        user = self._details["users"][name]
        return Console(self._details["url"], email=user["email"], password=user["password"])

    def _put_orders(self, count: int) -> list[str]:
        orders = dict(sales.sell(self._sandbox) for _ in range(count))
        for number, body in orders.items():
            self._clients[0].call_api("PUT", f"/orders/{number}", self._details["integration_key"], body)
        return list(orders)

    def _ask_and_approve(self, numbers: list[str]) -> None:
        keys = {name: self._details[name] for name in ("integration_key", "agent_key")}

        def work(client: int) -> None:
            for number in numbers[client::CLIENTS]:
                sales.ask_and_approve(self._clients[client], number, **keys)

        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(work, range(CLIENTS)))

    def _wait_until_paid(self, numbers: list[str]) -> list[float]:
        payments = [sales.payment_of(number) for number in numbers]
        sales.wait_for_zero(lambda: len(payments) - len(sales.paid_at(self._sandbox, payments)), "refunds")
        time.sleep(_REST_SECONDS)
        sales.check_books(self._sandbox, payments)
        return sales.paid_at(self._sandbox, payments)


@contextmanager
def desk_of(checkout: Path) -> Iterator[DeskFromOutside]:
    """A throwaway desk of another release, with that release's own defaults and sandbox."""
    python = checkout.resolve() / ".venv" / "bin" / "python"
    if not python.exists():
        raise SetupError(f"There is no .venv in {checkout}. Run `make install` there first.")
    env = environment.scrubbed(os.environ) | {"PYTHONPATH": ""}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([python, "-c", _KEEP_A_DESK], cwd=checkout, env=env, **pipes) as keeper:
        if not (keeper.stdout and (details := keeper.stdout.readline())):
            raise SetupError(f"The desk in {checkout} did not start.")
        yield DeskFromOutside(json.loads(details))
