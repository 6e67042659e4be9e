"""What the benchmark's shops sell and refund, and the sandbox's word on what was paid."""

import time
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from refunds.common.errors import SetupError
from refunds.local.bench.console import Console
from refunds.sandbox.client import SandboxClient

REFUND_MINOR = 1800
REQUEST = {"reason": "damaged", "lines": [{"id": "mug", "quantity": 1}]}
COMPLAINT = "One of the mugs arrived broken. Please refund it."
JUSTIFICATION = "The customer says that it broke."
# Longer than a lease, after which a killed worker's refunds go on.
_STANDSTILL_SECONDS = 180

Sale = tuple[str, dict[str, Any]]
_numbers = count(1001)


def sell(sandbox: SandboxClient, *, mugs: int = 2) -> Sale:
    """A new payment at the processor, and the number and body of the order that it pays for."""
    number, now, total_minor = str(next(_numbers)), datetime.now(UTC), mugs * REFUND_MINOR + 4000
    sandbox.add_payment(payment_of(number), total_minor, "usd")
    return number, {
        "customer": {"id": f"c{number}", "email": f"c{number}@bench.invalid", "name": f"Customer {number}"},
        "currency": "USD",
        "placed_at": (now - timedelta(days=6)).isoformat(),
        "delivered_at": (now - timedelta(days=3)).isoformat(),
        "lines": [
            {"id": "mug", "name": "Mug", "quantity": mugs, "total_minor": mugs * REFUND_MINOR},
            {"id": "lamp", "name": "Lamp", "quantity": 1, "total_minor": 4000},
        ],
        "payments": [{"account": "stripe", "reference": payment_of(number), "captured_minor": total_minor}],
    }


def payment_of(number: str) -> str:
    return f"pi_{number}"


def ask_and_approve(console: Console, number: str, *, integration_key: str, agent_key: str) -> str:
    """The whole path up to the click: a case, a proposal, the review page and the approval."""
    case = console.call_api("POST", "/cases", integration_key, {"customer_id": f"c{number}", "message": COMPLAINT})
    request = {**REQUEST, "order": number, "justification": JUSTIFICATION}
    proposal_id: str = console.call_api("POST", f"/cases/{case['id']}/proposals", agent_key, request)["id"]
    console.post(*console.approve_form(proposal_id))
    return proposal_id


def check_books(sandbox: SandboxClient, payments: Collection[str]) -> None:
    """A figure counts only if the processor paid each refund exactly once."""
    wanted = set(payments)
    books = [(each.payment, each.amount) for each in sandbox.refunds() if each.payment in wanted]
    if sorted(books) != sorted((payment, REFUND_MINOR) for payment in wanted):
        raise SetupError(f"The sandbox's books hold {len(books):,} refunds for {len(wanted):,} approvals.")


def paid_at(sandbox: SandboxClient, payments: Collection[str]) -> list[float]:
    """When the processor took each of these refunds that it has, in order."""
    wanted = set(payments)
    return sorted(each.received_at for each in sandbox.requests() if each.payment in wanted and each.status == 200)


def per_second(moments: Sequence[float]) -> float:
    """Without the first tenth, in which threads start and connect."""
    steady = moments[len(moments) // 10 :]
    return (len(steady) - 1) / (steady[-1] - steady[0])


def wait_for_zero(remaining: Callable[[], int], what: str) -> None:
    before, changed_at = None, time.monotonic()
    while (left := remaining()) > 0:
        if left != before:
            before, changed_at = left, time.monotonic()
        if time.monotonic() - changed_at > _STANDSTILL_SECONDS:
            raise SetupError(f"The benchmark cannot go on: {left:,} {what} are making no progress.")
        time.sleep(1)
