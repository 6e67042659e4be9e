"""Takes each measure in turn, on a desk that is running."""

from collections.abc import Callable
from typing import Any

from refunds.local.bench import latency, memory, scale, throughput
from refunds.local.bench.console import Console
from refunds.local.bench.copying import Copier
from refunds.local.bench.plan import SLOW_PROCESSOR_SECONDS, SMALL_HISTORY, Plan
from refunds.local.bench.trade import Trade
from refunds.local.desk import LocalDesk

# Refunds made through a case. They warm the desk up, and are what a large history is copied from.
ORIGINALS = 100


def measure(desk: LocalDesk, plan: Plan, say: Callable[[str], None]) -> dict[str, Any]:
    say("Warming up.")
    trade = Trade()
    console = Console(trade)
    originals = [trade.propose_in_a_case() for _ in range(ORIGINALS)]
    trade.approve(originals)
    trade.wait_until_paid(originals)
    if "scale" in plan.parts:
        scale.keep_books(trade, originals)
    with Copier() as copier:
        figures = _under_load(desk, trade, console, plan, say)
        if "scale" in plan.parts:
            scale.leave_work_open(trade, originals)
            trade.wait_until_paid([])
            # For good, since they would report each copy as a forgery.
            desk.stop(*desk.workers, *desk.schedulers)
            figures["scale"] = [scale.at_size(size, copier, trade, say) for size in (SMALL_HISTORY, plan.history)]
    return figures


def _under_load(
    desk: LocalDesk, trade: Trade, console: Console, plan: Plan, say: Callable[[str], None]
) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    if "throughput" in plan.parts:
        for name, delay in (("refunds_per_second", 0), ("slow_refunds_per_second", SLOW_PROCESSOR_SECONDS)):
            say(f"The desk, with the sandbox at {delay * 1000:.0f} ms.")
            figures[name] = throughput.desk_per_second(desk, trade, refunds=plan.refunds, latency_seconds=delay)
    if "click" in plan.parts:
        say("From the click to the processor.")
        figures["click_to_request_p95_ms"] = latency.click_to_request_ms(trade, console)
    if "switch" in plan.parts:
        say("The switch, under load.")
        figures["switch_off_ms"] = throughput.slowest_switch_ms(desk, trade, console, refunds=plan.refunds)
    if "memory" in plan.parts:
        say(f"Memory, over {plan.soak_seconds:,} seconds.")
        figures["memory"] = memory.soak(desk, trade, console, seconds=plan.soak_seconds)
    return figures
