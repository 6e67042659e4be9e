"""How much a run measures."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

PARTS = ("requests", "throughput", "path", "backlog", "click", "switch", "recall", "memory", "scale")
SMALL_HISTORY = 10_000
SLOW_PROCESSOR_SECONDS = 0.3
# Refunds a second that Stripe allows a live account.
STRIPES_LIMIT = 25
# How each desk that is measured is started.
DESK: dict[str, Any] = {"pace": "production", "seed": ["--empty"], "env": {"EMAIL_URL": "dummymail://"}}


@dataclass(frozen=True)
class Plan:
    parts: tuple[str, ...]
    # For each measure of refunds a second.
    refunds: int
    # In the recall that meets an outage and a killed worker.
    recall: int
    # How many refunds the larger of the two histories holds.
    history: int
    soak_seconds: int
    # A checkout of the release to compare with.
    against: Path | None = None


QUICK = Plan(PARTS, refunds=300, recall=600, history=50_000, soak_seconds=20)
FULL = Plan(PARTS, refunds=1000, recall=10_000, history=1_000_000, soak_seconds=2400)
