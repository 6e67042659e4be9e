"""A recall against a slow processor that enforces Stripe's limits, and what else the desk must do meanwhile."""

import csv
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from approvals.admin import controls
from approvals.models import Proposal, Recall, RecallOrder
from approvals.recalls.progress import Standing, progress_of
from ledger.accounts import switch
from ledger.core.states import State
from ledger.db import sql
from ledger.models import Operation
from refunds.common.errors import SetupError
from refunds.local.bench import sales
from refunds.local.bench.latency import p95
from refunds.local.bench.plan import SLOW_PROCESSOR_SECONDS, STRIPES_LIMIT
from refunds.local.bench.trade import Trade
from refunds.local.desk import LocalDesk
from refunds.sandbox.client import ANY_PAYMENT, Fault

CLICKS = 40
SWITCH_TRIES = 5
IMPORTED_ORDERS = 50_000
OUTAGE_SECONDS = 60
# So that the recall is still under way at the last click, and at the last try of the switch.
_SPARE_REFUNDS = 45 * STRIPES_LIMIT


def requests_per_refund(trade: Trade) -> dict[str, int]:
    trade.sandbox.set_limits(None)
    proposal = trade.propose()
    to_propose = trade.sandbox.traffic().total
    trade.approve([proposal])
    trade.wait_until_paid([proposal])
    return {"to_propose": to_propose, "to_pay": trade.sandbox.traffic().total - to_propose}


def beside_a_recall(desk: LocalDesk, trade: Trade, *, refunds: int, parts: tuple[str, ...]) -> dict[str, Any]:
    """First that many refunds go undisturbed, then come the clicks, then the switch."""
    figures: dict[str, Any] = {}
    fresh = [trade.propose() for _ in range(CLICKS if "click" in parts else 0)]
    spare = _SPARE_REFUNDS if {"click", "switch"} & set(parts) else 0
    with _as_stripe(trade):
        # Until all are approved proposals, so that what is timed is a backlog being paid.
        controls.turn_off(member=trade.member, reason="Benchmark")
        recall, payments = trade.start_a_recall(refunds + spare)
        sales.wait_for_zero(recall.orders.filter(state=RecallOrder.State.LISTED).count, "approvals")
        trade.wait_until_paid([])
        controls.turn_on(member=trade.member)
        paid = Operation.objects.filter(proposal__recall=recall, state=State.SUCCEEDED)
        sales.wait_for_zero(lambda: refunds - paid.count(), "refunds")
        if "backlog" in parts:
            traffic, rate = trade.sandbox.traffic(), sales.per_second(sales.paid_at(trade.sandbox, payments)[:refunds])
            figures["backlog"] = {"per_second": rate, "requests": traffic.total, "throttled": traffic.throttled}
        if "click" in parts:
            figures["click_to_request_p95_ms"] = _click_to_request_ms(trade, fresh)
        if "switch" in parts:
            figures["switch_off_ms"] = _slowest_switch_ms(desk, trade)
        if spare and paid.count() == len(payments):
            raise SetupError("The benchmark cannot go on: the recall ended before what was to be measured beside it.")
        sales.wait_for_zero(lambda: len(payments) - paid.count(), "refunds")
    sales.check_books(trade.sandbox, payments)
    trade.wait_until_paid(fresh)
    return figures


def troubled_recall(desk: LocalDesk, trade: Trade, *, refunds: int) -> dict[str, Any]:
    """The processor goes down after a third of it, and the worker is killed after two."""
    with _as_stripe(trade):
        recall, payments = trade.start_a_recall(refunds)
        began, admin = time.monotonic(), _Admin(trade, recall)
        admin.wait_until_unsettled(2 * refunds // 3)
        trade.sandbox.arm(ANY_PAYMENT, Fault.OUTAGE)
        time.sleep(OUTAGE_SECONDS)
        trade.sandbox.clear()
        admin.wait_until_unsettled(refunds // 3)
        desk.kill("worker")
        admin.wait_until_unsettled(0)
        seconds, traffic = time.monotonic() - began, trade.sandbox.traffic()
    before_a_person = progress_of(recall).counts[Standing.BEFORE_A_PERSON]
    unpaid = Proposal.objects.filter(recall=recall).exclude(operation__state=State.SUCCEEDED)
    left = set(unpaid.values_list("payment__reference", flat=True))
    sales.check_books(trade.sandbox, {*payments} - left)
    if len(left) != before_a_person or any(len(trade.sandbox.refunds(payment)) > 1 for payment in left):
        raise SetupError(f"Of the recall's {len(left):,} unsettled refunds, one is lost or was paid twice.")
    trade.wait_until_paid([])
    counts = {"paid_once": refunds - len(left), "before_a_person": before_a_person, "switch_trips": admin.trips}
    return {"refunds": refunds, "seconds": seconds, "requests": traffic.total, "throttled": traffic.throttled, **counts}


class _Admin:
    """Watches a recall. If a burst of unknown outcomes turns the switch off, turns it on again as an admin would."""

    def __init__(self, trade: Trade, recall: Recall) -> None:
        self._trade, self._recall, self.trips = trade, recall, 0

    def wait_until_unsettled(self, most: int) -> None:
        sales.wait_for_zero(lambda: self._look() - most, "refunds")

    def _look(self) -> int:
        time.sleep(4)  # About as often as the recall's page asks.
        if not switch.is_on(self._trade.shop.id):
            self.trips += 1
            controls.turn_on(member=self._trade.member)
        counts = progress_of(self._recall).counts
        return counts[Standing.WAITING] + counts[Standing.ON_ITS_WAY]


@contextmanager
def _as_stripe(trade: Trade) -> Iterator[None]:
    trade.sandbox.set_limits("live")
    trade.sandbox.set_latency(SLOW_PROCESSOR_SECONDS)
    yield
    trade.sandbox.set_latency(0)
    trade.sandbox.set_limits(None)


def _click_to_request_ms(trade: Trade, proposals: list[Proposal]) -> float:
    console, clicked_at = trade.sign_in(), {}
    for proposal in proposals:
        form = console.approve_form(proposal.id)
        clicked_at[proposal.payment.reference] = time.time()
        console.post(*form)
        time.sleep(0.3)
    sales.wait_for_zero(lambda: len(clicked_at) - len(sales.paid_at(trade.sandbox, clicked_at)), "fresh refunds")
    return p95([(trade.sandbox.requests(payment)[-1].received_at - at) * 1000 for payment, at in clicked_at.items()])


def _slowest_switch_ms(desk: LocalDesk, trade: Trade) -> float:
    path, console, times = desk.folder / "orders.csv", trade.sign_in(), []
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["order", "placed_at", "currency", "customer_id", "item", "quantity", "line_total"])
        rows.writerows([f"i{n}", "2026-01-15", "USD", f"i{n}", "Lamp", 1, "40.00"] for n in range(IMPORTED_ORDERS))
    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(desk.manage, "import_orders", str(path), "--shop", trade.shop.slug)
        sales.wait_for_zero(lambda: not (importing.done() or _is_writing_orders()), "imports")
        for _ in range(SWITCH_TRIES):
            times.append(console.turn_off())
            controls.turn_on(member=trade.member)
            time.sleep(3)  # For the sweep to start the backlog again.
        has_ended_early = importing.done()
        importing.result()
    if has_ended_early:
        raise SetupError("The benchmark cannot go on: the import ended before the last try of the switch.")
    return max(times)


def _is_writing_orders() -> bool:
    writers = "SELECT FROM pg_locks WHERE relation = 'ledger_line'::regclass AND mode = 'RowExclusiveLock'"
    return bool(sql.value(f"SELECT EXISTS ({writers})"))
