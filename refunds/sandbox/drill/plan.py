"""From a seed to the transactions of a run, and where the crashes fall among them."""

from collections import Counter
from dataclasses import dataclass
from math import sqrt
from random import Random

from refunds.sandbox.client import Fault
from refunds.sandbox.drill.scenarios import HOLDS, SLOW, Arm, Calm, Crash, Race, Scenario, arms_for

DEFAULT_TRANSACTIONS = 240
MAX_TRANSACTIONS = 100_000
UNITS_BOUGHT = 4

_DECK: tuple[Scenario, ...] = (*Fault.of("stripe"), *Race, *[Calm.NO_FAULT] * 3)
# Those that must meet an attempt in flight come twice, since on a busy machine one can miss.
_CRASHES = (*Crash, Crash.WORKER_KILLED, Crash.WORKER_FROZEN, Crash.POSTGRES_RESTARTED)
_CURRENCIES = ("USD", "EUR", "JPY")


@dataclass(frozen=True)
class Transaction:
    """One order of four like units, paid in one payment, and a request to refund some of them."""

    number: int
    scenario: Scenario
    occurrence: int  # How many with this scenario came before it.
    currency: str
    unit_minor: int
    units: int

    @property
    def payment(self) -> str:
        return f"pi_drill_{self.number}"

    @property
    def captured_minor(self) -> int:
        return self.unit_minor * UNITS_BOUGHT

    @property
    def amount_minor(self) -> int:
        return self.unit_minor * self.units

    @property
    def arms(self) -> tuple[Arm, ...]:
        return arms_for(self.scenario, occurrence=self.occurrence)


@dataclass(frozen=True)
class Strike:
    """A crash, with the transactions that it is timed to hit."""

    crash: Crash
    targets: tuple[Transaction, ...]


def make_plan(*, transactions: int, seed: int) -> list[Transaction | Strike]:
    random = Random(seed)
    seen: Counter[Scenario] = Counter()

    def deal(scenario: Scenario) -> Transaction:
        seen[scenario] += 1
        money = random.choice(_CURRENCIES), random.randint(100, 9_999), random.randint(1, 3)
        return Transaction(seen.total(), scenario, seen[scenario] - 1, *money)

    crashes = _crashes(transactions, random)
    scenarios = _scenarios(transactions - len(crashes) * len(HOLDS), random)
    crash_before = {len(scenarios) * (place + 1) // (len(crashes) + 1): crash for place, crash in enumerate(crashes)}
    plan: list[Transaction | Strike] = []
    for place, scenario in enumerate(scenarios):
        if crash := crash_before.get(place):
            plan.append(Strike(crash, tuple(deal(crash) for _ in HOLDS)))
        plan.append(deal(scenario))
    return plan


def _crashes(transactions: int, random: Random) -> list[Crash]:
    """They grow with the root of the run's length, since each stops the desk for some seconds."""
    sets = max(1, round(sqrt(transactions / DEFAULT_TRANSACTIONS)))
    room = max(0, transactions - len(_DECK)) // len(HOLDS)
    crashes = list(_CRASHES * sets)[:room]
    random.shuffle(crashes)
    return crashes


def _scenarios(count: int, random: Random) -> list[Scenario]:
    """Whole decks are dealt, so that every fault comes up equally often."""
    dealt: list[Scenario] = []
    while len(dealt) < count:
        dealt += random.sample(_DECK, min(len(_DECK), count - len(dealt)))
    # Near the end the slow ones go first, so that the run does not idle while they play out.
    dealt[-DEFAULT_TRANSACTIONS:] = sorted(dealt[-DEFAULT_TRANSACTIONS:], key=lambda each: each not in SLOW)
    return dealt
