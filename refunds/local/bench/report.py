"""The figures, each beside its target."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import ge, le, lt
from typing import Any

from refunds.local.bench.plan import STRIPES_LIMIT

_DECIMALS = {"×": 2, "%": 1, "a second": 1}
_COMPARISONS = {"at least": ge, "at most": le, "under": lt}


@dataclass(frozen=True)
class Line:
    measure: str
    detail: str
    value: float
    unit: str
    # Empty for a figure that has no target.
    comparison: str = ""
    target: float = 0

    @property
    def is_met(self) -> bool:
        return not self.comparison or bool(_COMPARISONS[self.comparison](self.value, self.target))


def as_json(figures: dict[str, Any]) -> dict[str, Any]:
    return {**figures, "missed": [line.measure for line in _lines(figures) if not line.is_met]}


def as_text(figures: dict[str, Any]) -> str:
    rows = [("Measure", "Result", "Target", "", "")]
    for line in _lines(figures):
        result = f"{line.value:.{_DECIMALS.get(line.unit, 0)}f} {line.unit}"
        verdict = (f"{line.comparison} {line.target:g} {line.unit}", "met" if line.is_met else "MISSED")
        rows.append((line.measure, result, *(verdict if line.comparison else ("", "")), line.detail))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _lines(figures: dict[str, Any]) -> Iterator[Line]:
    if requests := figures.get("requests"):
        yield Line("Requests to propose", "", requests["to_propose"], "", "at most", 1)
        yield Line("Requests to pay", "", requests["to_pay"], "", "at most", 2)
    if backlog := figures.get("backlog"):
        rate, detail = backlog["per_second"], f"{backlog['throttled']:,} of {backlog['requests']:,}"
        yield Line("Backlog at Stripe's limit", f"{rate:.1f} a second", rate / STRIPES_LIMIT, "×", "at least", 0.9)
        yield Line("Answered 429", detail, 100 * backlog["throttled"] / backlog["requests"], "%", "under", 1)
    for part, measure, target in (("throughput", "Backlog with no limit", 1.25), ("path", "Whole path", 2.5)):
        if (rates := figures.get(part)) and "against" in rates:
            detail = f"{rates['per_second']:.1f} a second, against {rates['against']:.1f}"
            yield Line(measure, detail, rates["per_second"] / rates["against"], "×", "at least", target)
        elif rates:
            yield Line(measure, "its target needs --against", rates["per_second"], "a second")
    if click_ms := figures.get("click_to_request_p95_ms"):
        yield Line("Click to request", "p95, during a recall", click_ms, "ms", "under", 1000)
    if switch_ms := figures.get("switch_off_ms"):
        yield Line("Switch off", "slowest try, during a recall and an import", switch_ms, "ms", "under", 500)
    if recall := figures.get("recall"):
        detail = "{paid_once:,} paid once, {before_a_person:,} before a person, switch trips: {switch_trips}"
        yield Line(f"Troubled recall of {recall['refunds']:,}", detail.format(**recall), recall["seconds"], "s")
    if soak := figures.get("memory"):
        least, most = soak["least_mib"], soak["most_mib"]
        yield Line("Memory", f"peak, {soak['refunds']:,} refunds", soak["peak_mib"], "MiB", "under", 700)
        detail = f"{least:.0f} to {most:.0f} MiB in the last half of {soak['seconds']:,} s"
        yield Line("Memory growth", detail, 100 * (most / least - 1), "%", "at most", 2)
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
