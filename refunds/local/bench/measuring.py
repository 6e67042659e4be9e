"""Takes each measure in turn, on a desk that is running."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from refunds.local.bench import backlog, memory, scale
from refunds.local.bench.copying import Copier
from refunds.local.bench.plan import SMALL_HISTORY, Plan
from refunds.local.bench.throughput import DeskFromOutside, desk_of
from refunds.local.bench.trade import Trade
from refunds.local.desk import LocalDesk

# Refunds made through a case. They warm the desk up, and are what a large history is copied from.
ORIGINALS = 100


def measure(desk: LocalDesk, plan: Plan, say: Callable[[str], None]) -> dict[str, Any]:
    say("Warming up.")
    trade = Trade()
    originals = [trade.propose_in_a_case() for _ in range(ORIGINALS)]
    trade.approve(originals)
    trade.wait_until_paid(originals)
    if "scale" in plan.parts:
        scale.keep_books(trade, originals)
    with Copier() as copier:
        figures = _from_outside(desk, plan, say) | _under_load(desk, trade, plan, say)
        if "scale" in plan.parts:
            scale.leave_work_open(trade, originals)
            trade.wait_until_paid([])
            # For good, since they would report each copy as a forgery.
            desk.stop(*desk.workers, *desk.schedulers)
            figures["scale"] = [scale.at_size(size, copier, trade, say) for size in (SMALL_HISTORY, plan.history)]
    return figures


def _from_outside(desk: LocalDesk, plan: Plan, say: Callable[[str], None]) -> dict[str, Any]:
    measures = {"throughput": DeskFromOutside.backlog_per_second, "path": DeskFromOutside.whole_path_per_second}
    if not (wanted := [part for part in measures if part in plan.parts]):
        return {}
    with ExitStack() as stack:
        desks = {"per_second": DeskFromOutside(desk.details)}
        if plan.against:
            say("Starting the other release.")
            desks["against"] = stack.enter_context(desk_of(plan.against))
        say("Refunds a second, with the sandbox at 0 ms.")
        return {part: {name: measures[part](each, plan.refunds) for name, each in desks.items()} for part in wanted}


def _under_load(desk: LocalDesk, trade: Trade, plan: Plan, say: Callable[[str], None]) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    if "requests" in plan.parts:
        figures["requests"] = backlog.requests_per_refund(trade)
    if {"backlog", "click", "switch"} & set(plan.parts):
        say("A recall at Stripe's limits, and the day's work beside it.")
        figures |= backlog.beside_a_recall(desk, trade, refunds=plan.refunds, parts=plan.parts)
    if "recall" in plan.parts:
        say(f"A recall of {plan.recall:,}, with an outage and a killed worker.")
        figures["recall"] = backlog.troubled_recall(desk, trade, refunds=plan.recall)
    if "memory" in plan.parts:
        say(f"Memory, over {plan.soak_seconds:,} seconds.")
        figures["memory"] = memory.soak(desk, trade, seconds=plan.soak_seconds)
    return figures
