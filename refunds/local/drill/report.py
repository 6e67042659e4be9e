"""From the judgements to the table, the findings and the verdict."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum, auto
from typing import Any

from refunds.local.drill.evidence import Record, Standing
from refunds.local.drill.judge import BLOCKING, Harm, Judgement
from refunds.local.drill.scenarios import (
    IN_PARTS,
    NEED_WEBHOOKS,
    Calm,
    Crash,
    Limit,
    Race,
    Scenario,
    Situation,
    faults_in,
)
from refunds.local.drill.setting import Setting
from refunds.sandbox.client import Fault, Fired
from refunds.sandbox.server.woocommerce.troubles import ShopFault

_COUNTS = {
    "duplicates": Harm.DUPLICATE,
    "over_refunds": Harm.OVER_REFUND,
    "unapproved": Harm.UNAPPROVED,
    "lost": Harm.LOST,
    "unsettled": Harm.UNSETTLED,
}
# The control has no switch, caps or edits, and meets no dispute.
_BANS = (Harm.SUPERSEDED, Harm.SENT_WHILE_OFF, Harm.SENT_WHILE_DISPUTED, Harm.ABOVE_CAP)
_NEED_NO_LOST_REPLY = (Crash.REDIS_RESTARTED, Crash.WEB_SERVER_KILLED, Crash.SCHEDULER_KILLED)


class Verdict(StrEnum):
    BLOCK = auto()
    WAIT = auto()
    SHIP = auto()


class Severity(StrEnum):
    CRITICAL = auto()  # Money went wrong.
    MAJOR = auto()  # The run proves less than it should, or a person has work that the desk could have done.
    MINOR = auto()


@dataclass(frozen=True)
class Finding:
    severity: Severity
    text: str


@dataclass
class Row:
    """`healed`, `by_report` and `with_a_person` count only where the fault fired. Harm counts wherever it is found."""

    fault: Scenario
    planned: int = 0
    fired: int = 0
    healed: int = 0
    by_report: int = 0
    with_a_person: int = 0
    harmed: int = 0
    control_harmed: int = 0


@dataclass(frozen=True)
class Process:
    """One of the desk's web servers, workers and schedulers. Only a web server has requests and webhooks to count."""

    name: str
    crashes: int
    requests: int | None = None
    webhooks: int | None = None

    @property
    def was_spared(self) -> bool:
        return 0 in (self.crashes, self.requests, self.webhooks)


@dataclass(frozen=True)
class Report:
    seed: int
    setting: Setting
    seconds: float
    rows: list[Row]
    desk: Judgement
    control: Judgement
    # What the desk's logs and its switch have to add.
    remarks: Sequence[str] = ()
    processes: Sequence[Process] = ()

    @property
    def verdict(self) -> Verdict:
        if self.desk.count(*BLOCKING):
            return Verdict.BLOCK
        return Verdict.WAIT if self.never_fired or self.spared or not self.is_control_caught else Verdict.SHIP

    @property
    def transactions(self) -> int:
        return sum(row.planned for row in self.rows)

    @property
    def never_fired(self) -> list[Scenario]:
        return [row.fault for row in self.rows if row.fault is not Calm.NO_FAULT and not row.fired]

    @property
    def spared(self) -> list[str]:
        return [process.name for process in self.processes if process.was_spared]

    @property
    def is_control_caught(self) -> bool:
        """By paying twice. That it loses track of a refund would not show that the judge can see money leave."""
        return self.control.count(Harm.DUPLICATE) > 0

    @property
    def fault_rows(self) -> list[Row]:
        """A dispute or a cap is no fault, so there is nothing in it to heal."""
        return [row for row in self.rows if not isinstance(row.fault, Situation | Limit)]

    @property
    def fired(self) -> int:
        return sum(row.fired for row in self.fault_rows)

    @property
    def healed(self) -> int:
        return sum(row.healed for row in self.fault_rows)

    @property
    def by_report(self) -> int:
        return sum(row.by_report for row in self.fault_rows)

    @property
    def findings(self) -> list[Finding]:
        """The worst first."""
        found = [
            Finding(
                Severity.CRITICAL if each.harm in BLOCKING else Severity.MAJOR,
                f"{each.harm.replace('_', '-').capitalize()} on {each.payment}: {each.detail}.",
            )
            for each in self.desk.offences
        ]
        if self.never_fired:
            found.append(Finding(Severity.MAJOR, f"Never fired: {', '.join(self.never_fired)}."))
        if self.spared:
            found.append(Finding(Severity.MAJOR, f"Had no crash, request or webhook: {', '.join(self.spared)}."))
        if not self.is_control_caught:
            found.append(Finding(Severity.MAJOR, "The naive client was not caught paying twice."))
        found += [Finding(Severity.MINOR, remark) for remark in self.remarks]
        return sorted(found, key=lambda finding: list(Severity).index(finding.severity))

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "transactions": self.transactions,
            **counts(self.desk),
            **({"misbooked": self.desk.count(Harm.MISBOOKED)} if self.setting.profile.pays_at else {}),
            **{str(harm): self.desk.count(harm) for harm in _BANS},
            "healed_share": round(self.healed / self.fired, 4) if self.fired else None,
            "settled_by_report": self.by_report,
            "never_fired": self.never_fired,
            "control": {"caught": self.is_control_caught, **counts(self.control)},
            "faults": [asdict(row) for row in self.rows],
            "processes": [asdict(process) for process in self.processes],
            "findings": [asdict(finding) for finding in self.findings],
            "seed": self.seed,
            **asdict(self.setting),
            "seconds": round(self.seconds, 1),
        }


def counts(judgement: Judgement) -> dict[str, int]:
    return {name: judgement.count(harm) for name, harm in _COUNTS.items()}


def tabulate(
    setting: Setting,
    records: Sequence[Record],
    standings: Mapping[str, Standing],
    fired: Fired,
    desk: Judgement,
    control: Judgement,
) -> list[Row]:
    rows = {scenario: Row(scenario) for scenario in (*faults_in(setting), Calm.NO_FAULT)}
    harmed, unsettled = desk.payments_with(*BLOCKING), desk.payments_with(Harm.UNSETTLED)
    control_harmed = control.payments_with(*BLOCKING)
    for record in records:
        payment, row = record.transaction.payment, rows[record.transaction.scenario]
        row.planned += 1
        row.harmed += payment in harmed
        row.control_harmed += payment in control_harmed
        if _has_fired(record, standings, fired.by_payment.get(payment, Counter())):
            row.fired += 1
            if payment not in harmed:
                needs_a_person = payment in desk.with_a_person or payment in unsettled
                row.with_a_person += needs_a_person
                row.by_report += payment in desk.settled_by_report
                row.healed += not needs_a_person and payment not in desk.settled_by_report
    return list(rows.values())


def _has_fired(record: Record, all_standings: Mapping[str, Standing], at_sandbox: Counter[Fault]) -> bool:
    scenario = record.transaction.scenario
    by_ask = [[all_standings.get(each, Standing()) for each in ask.proposed] for ask in record.asks]
    standings = [standing for of_one in by_ask for standing in of_one]
    if scenario in (*IN_PARTS, Situation.DISPUTE_WON, Situation.HAND_OFF_CLAIMED_TWICE):
        return record.was_staged and all(any(each.admitted_at for each in of_one) for of_one in by_ask)
    if isinstance(scenario, Race | ShopFault | Situation | Limit) or scenario in _NEED_NO_LOST_REPLY:
        return record.was_staged
    if isinstance(scenario, Crash):
        return record.was_staged and any(standing.was_cut_off for standing in standings)
    if not isinstance(scenario, Fault) or not at_sandbox[scenario]:
        return False
    if scenario in NEED_WEBHOOKS:
        return any(standing.had_webhook for standing in standings)
    # The sandbox counts this one when it loses the reply, a minute before the key goes.
    return record.was_staged if scenario is Fault.KEY_EXPIRY else True
