"""The report as text for a terminal."""

from itertools import groupby
from textwrap import fill

from refunds.local.drill.judge import Harm
from refunds.local.drill.report import Report, Row, Verdict, counts
from refunds.local.drill.scenarios import Calm, Crash, Limit, Race, Situation
from refunds.sandbox.client import Fault
from refunds.sandbox.server.woocommerce.troubles import ShopFault

FINDINGS_SHOWN = 10  # Of each severity.
_GROUPS = {
    Fault: "At the processor",
    ShopFault: "In the shop",
    Race: "Races",
    Situation: "Situations",
    Limit: "Caps and the switch",
    Crash: "Crashes",
    Calm: "Undisturbed",
}
_COLUMNS = ("Planned", "Fired", "Healed", "By report", "To a person", "Harmed", "Control harmed")
_TOTALS = {
    "duplicates": "Duplicates",
    "over_refunds": "Over-refunds",
    "unapproved": "Refunds with no approval",
    "lost": "Refunds lost",
    "unsettled": "Shown, but not settled",
}
_OF_THE_DESK_ALONE = {
    Harm.SUPERSEDED: "Paid as before an edit",
    Harm.SENT_WHILE_OFF: "Sent while switched off",
    Harm.SENT_WHILE_DISPUTED: "Sent while disputed",
    Harm.ABOVE_CAP: "Sent above a cap",
}
_MEANINGS = {
    Verdict.BLOCK: "Money went wrong.",
    Verdict.WAIT: "No money went wrong, but this run proves too little.",
    Verdict.SHIP: "Every fault fired, the control was caught, and no money went wrong.",
}


def as_text(report: Report) -> str:
    return "\n\n".join("\n".join(part(report)) for part in (_table, _processes, _totals, _findings, _verdict))


def _table(report: Report) -> list[str]:
    lines = []
    for kind, rows in groupby(report.rows, key=lambda row: type(row.fault)):
        lines += ["", _line(_GROUPS[kind], *_COLUMNS), *(_line(f"  {row.fault}", *_cells(row)) for row in rows)]
    return lines


def _cells(row: Row) -> list[object]:
    disturbed: list[object] = [row.fired, row.healed, row.by_report, row.with_a_person]
    if isinstance(row.fault, Calm):
        disturbed = ["-"] * len(disturbed)
    return [row.planned, *disturbed, row.harmed, row.control_harmed if isinstance(row.fault, Fault) else "-"]


def _line(name: str, *cells: object) -> str:
    return f"{name:<32}" + "".join(f"{cell:>{len(title) + 2}}" for cell, title in zip(cells, _COLUMNS, strict=True))


def _processes(report: Report) -> list[str]:
    lines = [f"{'Processes':<32}{'Crashes':>9}{'Requests':>10}{'Webhooks':>10}"]
    for each in report.processes:
        requests, webhooks = ("-" if count is None else count for count in (each.requests, each.webhooks))
        lines.append(f"  {each.name:<30}{each.crashes:>9}{requests:>10}{webhooks:>10}")
    return lines


def _totals(report: Report) -> list[str]:
    desk, control = counts(report.desk), counts(report.control)
    lines = [f"{'By the sandbox’s books':<32}{'Desk':>9}{'Control':>9}"]
    lines += [f"  {label:<30}{desk[name]:>9}{control[name]:>9}" for name, label in _TOTALS.items()]
    in_the_shop = {Harm.MISBOOKED: "Not once in the shop, untold"} if report.setting.profile.pays_at else {}
    for harm, label in (_OF_THE_DESK_ALONE | in_the_shop).items():
        lines.append(f"  {label:<30}{report.desk.count(harm):>9}{'-':>9}")
    if report.fired:
        share = f"{report.healed / report.fired:.1%}"
        lines += ["", f"Healed unattended: {share} ({report.healed:,} of the {report.fired:,} that a fault hit)."]
    if not report.setting.profile.can_be_asked:
        lines.append(f"Settled once finance had imported the settlement report: {report.by_report:,} more.")
    return lines


def _findings(report: Report) -> list[str]:
    lines = []
    for severity, group in groupby(report.findings, key=lambda finding: finding.severity):
        texts = [finding.text for finding in group]
        lines.append(f"{severity.capitalize()} findings: {len(texts):,}")
        lines += [fill(text, 100, initial_indent="  ", subsequent_indent="    ") for text in texts[:FINDINGS_SHOWN]]
        if len(texts) > FINDINGS_SHOWN:
            lines.append(f"  And {len(texts) - FINDINGS_SHOWN:,} more, which --json lists.")
    return lines or ["Findings: none."]


def _verdict(report: Report) -> list[str]:
    options = [*report.setting.as_options(), f"--transactions {report.transactions}", f"--seed {report.seed}"]
    return [
        f"Verdict: {report.verdict}. {_MEANINGS[report.verdict]}",
        f"Took {report.seconds:.0f} s. The same mix again: {' '.join(options)}",
    ]
