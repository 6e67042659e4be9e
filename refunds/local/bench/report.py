"""The figures, each beside its target."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import ge, le, lt
from typing import Any

# The desk must not be what a shop waits for. By default it asks Stripe 20 times a second, and a refund takes three.
PROCESSORS_RATE = 7
_COMPARISONS = {"at least": ge, "at most": le, "under": lt}


@dataclass(frozen=True)
class Line:
    measure: str
    detail: str
    value: float
    unit: str
    comparison: str
    target: float

    @property
    def is_met(self) -> bool:
        return bool(_COMPARISONS[self.comparison](self.value, self.target))


def as_json(figures: dict[str, Any]) -> dict[str, Any]:
    return {**figures, "missed": [line.measure for line in _lines(figures) if not line.is_met]}


def as_text(figures: dict[str, Any]) -> str:
    rows = [("Measure", "Result", "Target", "", "")]
    for line in _lines(figures):
        result = f"{line.value:.{2 if line.unit == '×' else 0}f} {line.unit}"
        target = f"{line.comparison} {line.target:g} {line.unit}"
        rows.append((line.measure, result, target, "met" if line.is_met else "MISSED", line.detail))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _lines(figures: dict[str, Any]) -> Iterator[Line]:
    if desk := figures.get("refunds_per_second"):
        slow = figures["slow_refunds_per_second"]
        yield Line("Throughput", "sandbox at 0 ms", desk, "a second", "at least", PROCESSORS_RATE)
        yield Line("Throughput, slow processor", f"{slow:.1f} a second", slow / desk, "×", "at least", 0.7)
    if click_ms := figures.get("click_to_request_p95_ms"):
        yield Line("Click to request", "p95", click_ms, "ms", "under", 300)
    if switch_ms := figures.get("switch_off_ms"):
        yield Line("Switch off under load", "slowest try", switch_ms, "ms", "under", 500)
    if soak := figures.get("memory"):
        early, late = soak["early_mib"], soak["late_mib"]
        yield Line("Memory", f"peak, {soak['refunds']:,} refunds", soak["peak_mib"], "MiB", "under", 600)
        detail = f"{early:.0f} to {late:.0f} MiB in {soak['seconds']:,} s"
        yield Line("Memory growth", detail, late / early, "×", "at most", 1.05)
    if "scale" in figures:
        yield from _scale_lines(*figures["scale"])


def _scale_lines(small: dict[str, Any], large: dict[str, Any]) -> Iterator[Line]:
    def growth(measure: str, before_ms: float, after_ms: float, target: float) -> Line:
        detail = f"{before_ms:.1f} ms at {small['refunds']:,}, {after_ms:.1f} ms at {large['refunds']:,}"
        return Line(measure, detail, after_ms / before_ms, "×", "at most", target)

    for page, took_ms in large["pages_p95_ms"].items():
        yield Line(f"{page.title()} page", f"p95 at {large['refunds']:,} refunds", took_ms, "ms", "under", 60)
        yield growth(f"{page.title()} page growth", small["pages_p95_ms"][page], took_ms, 1.5)
    for page, took_ms in large["overviews_p95_ms"].items():
        yield Line(f"{page.title()} page", f"p95 at {large['refunds']:,} refunds", took_ms, "ms", "under", 500)
    yield growth("Idle sweep growth", small["idle_sweep_ms"], large["idle_sweep_ms"], 2)
    yield growth("Idle catching up growth", small["idle_catching_up_ms"], large["idle_catching_up_ms"], 2)
