"""From the judgements to the table, the findings and the verdict."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum, auto
from typing import Any

from refunds.sandbox.client import Fault, Fired
from refunds.sandbox.drill.evidence import Record, Standing
from refunds.sandbox.drill.judge import BLOCKING, Harm, Judgement
from refunds.sandbox.drill.scenarios import FAULTS, NEED_WEBHOOKS, Calm, Crash, Race, Scenario

_COUNTS = {
    "duplicates": Harm.DUPLICATE,
    "over_refunds": Harm.OVER_REFUND,
    "unapproved": Harm.UNAPPROVED,
    "lost": Harm.LOST,
    "unsettled": Harm.UNSETTLED,
}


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
    """`healed` and `with_a_person` count only where the fault fired. Harm counts wherever it is found."""

    fault: Scenario
    planned: int = 0
    fired: int = 0
    healed: int = 0
    with_a_person: int = 0
    harmed: int = 0
    control_harmed: int = 0


@dataclass(frozen=True)
class Report:
    seed: int
    processor: str
    seconds: float
    rows: list[Row]
    desk: Judgement
    control: Judgement
    # What the desk's logs and its switch have to add.
    remarks: Sequence[str] = ()

    @property
    def verdict(self) -> Verdict:
        if self.desk.count(*BLOCKING):
            return Verdict.BLOCK
        return Verdict.WAIT if self.never_fired or not self.is_control_caught else Verdict.SHIP

    @property
    def transactions(self) -> int:
        return sum(row.planned for row in self.rows)

    @property
    def never_fired(self) -> list[Scenario]:
        return [row.fault for row in self.rows if row.fault in FAULTS and not row.fired]

    @property
    def is_control_caught(self) -> bool:
        """By paying twice. That it loses track of a refund would not show that the judge can see money leave."""
        return self.control.count(Harm.DUPLICATE) > 0

    @property
    def fired(self) -> int:
        return sum(row.fired for row in self.rows)

    @property
    def healed(self) -> int:
        return sum(row.healed for row in self.rows)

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
        if not self.is_control_caught:
            found.append(Finding(Severity.MAJOR, "The naive client was not caught paying twice."))
        found += [Finding(Severity.MINOR, remark) for remark in self.remarks]
        return sorted(found, key=lambda finding: list(Severity).index(finding.severity))

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "transactions": self.transactions,
            **counts(self.desk),
            "healed_share": round(self.healed / self.fired, 4) if self.fired else None,
            "never_fired": self.never_fired,
            "control": {"caught": self.is_control_caught, **counts(self.control)},
            "faults": [asdict(row) for row in self.rows],
            "findings": [asdict(finding) for finding in self.findings],
            "seed": self.seed,
            "processor": self.processor,
            "seconds": round(self.seconds, 1),
        }


def counts(judgement: Judgement) -> dict[str, int]:
    return {name: judgement.count(harm) for name, harm in _COUNTS.items()}


def tabulate(
    records: Sequence[Record], standings: Mapping[str, Standing], fired: Fired, desk: Judgement, control: Judgement
) -> list[Row]:
    rows = {scenario: Row(scenario) for scenario in (*FAULTS, Calm.NO_FAULT)}
    harmed, unsettled = desk.payments_with(*BLOCKING), desk.payments_with(Harm.UNSETTLED)
    control_harmed = control.payments_with(*BLOCKING)
    for record in records:
        payment, row = record.transaction.payment, rows[record.transaction.scenario]
        row.planned += 1
        row.harmed += payment in harmed
        row.control_harmed += payment in control_harmed
        own = [standings.get(each, Standing()) for ask in record.asks for each in ask.proposed]
        if _has_fired(record, own, fired.by_payment.get(payment, Counter())):
            row.fired += 1
            if payment not in harmed:
                needs_a_person = payment in desk.with_a_person or payment in unsettled
                row.with_a_person += needs_a_person
                row.healed += not needs_a_person
    return list(rows.values())


def _has_fired(record: Record, standings: list[Standing], at_sandbox: Counter[Fault]) -> bool:
    scenario = record.transaction.scenario
    if isinstance(scenario, Race) or scenario is Crash.REDIS_RESTARTED:
        return record.was_staged
    if isinstance(scenario, Crash):
        return record.was_staged and any(standing.was_cut_off for standing in standings)
    if not isinstance(scenario, Fault) or not at_sandbox[scenario]:
        return False
    if scenario in NEED_WEBHOOKS:
        return any(standing.had_webhook for standing in standings)
    # The sandbox counts this one when it loses the reply, a minute before the key goes.
    return record.was_staged if scenario is Fault.KEY_EXPIRY else True
