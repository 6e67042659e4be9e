"""Memory of the web server, the worker and the scheduler, while refunds keep coming through REST and the console."""

import time
from statistics import median

import psutil

from approvals.models import Proposal
from refunds.local.bench import sales
from refunds.local.bench.console import Console
from refunds.local.bench.trade import Trade
from refunds.local.desk import LocalDesk

SECONDS_BETWEEN_REFUNDS = 0.5
REFUNDS_PER_SAMPLE = 4


def soak(desk: LocalDesk, trade: Trade, *, seconds: int) -> dict[str, float]:
    console, proposal_ids = trade.sign_in(), []
    samples: list[float] = []
    ends_at = time.monotonic() + seconds
    while time.monotonic() < ends_at or len(samples) < 10:
        for _ in range(REFUNDS_PER_SAMPLE):
            next_at = time.monotonic() + SECONDS_BETWEEN_REFUNDS
            proposal_ids.append(_one_refund(trade, console))
            time.sleep(max(0, next_at - time.monotonic()))
        samples.append(_mib(desk))
    trade.wait_until_paid(list(Proposal.objects.filter(id__in=proposal_ids).select_related("payment")))
    tenths = [median(samples[len(samples) * n // 10 : len(samples) * (n + 1) // 10]) for n in range(10)]
    # From the middle of the run on.
    figures = {"peak_mib": max(samples), "least_mib": min(tenths[4:]), "most_mib": max(tenths[4:])}
    return {"seconds": seconds, "refunds": len(proposal_ids), **figures}


def _one_refund(trade: Trade, console: Console) -> str:
    number, order = sales.sell(trade.sandbox)
    console.call_api("PUT", f"/orders/{number}", trade.integration_key, order)
    proposal_id = sales.ask_and_approve(
        console, number, integration_key=trade.integration_key, agent_key=trade.agent_key
    )
    console.get("/")
    console.get(f"/refunds/{proposal_id}/")
    return proposal_id


def _mib(desk: LocalDesk) -> float:
    """Where the system tells, a page that processes share is counted once, as it is against a container's limit."""
    parents = [psutil.Process(desk.children[name].pid) for name in (*desk.web_servers, *desk.workers, *desk.schedulers)]
    family = [member.memory_full_info() for parent in parents for member in (parent, *parent.children(recursive=True))]
    return float(sum(getattr(each, "pss", each.rss) for each in family)) / 2**20
