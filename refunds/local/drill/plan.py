"""From a seed to the transactions of a run, and where the crashes fall among them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from random import Random

from refunds.local.drill.profiles import PROFILES
from refunds.local.drill.scenarios import HOLDS, SILENCE, SLOW, Arm, Calm, Crash, Race, Scenario, arms_for, faults_in
from refunds.local.drill.setting import Setting

DEFAULT_TRANSACTIONS = 240
MAX_TRANSACTIONS = 100_000
UNITS_BOUGHT = 4


@dataclass(frozen=True)
class Transaction:
    """One order of four like units, paid in one payment, and a request to refund some of them."""

    number: int
    scenario: Scenario
    occurrence: int  # How many with this scenario came before it.
    currency: str
    unit_minor: int
    units: int
    processor: str

    @property
    def payment(self) -> str:
        return PROFILES[self.processor].payment_format.format(self.number)

    @property
    def order(self) -> str:
        return f"#{self.payment.partition('-')[0]}" if PROFILES[self.processor].keeps_orders else str(self.number)

    @property
    def captured_minor(self) -> int:
        return self.unit_minor * UNITS_BOUGHT

    @property
    def amount_minor(self) -> int:
        return self.unit_minor * self.units

    @property
    def arms(self) -> tuple[Arm, ...]:
        return arms_for(
            self.scenario, processor=PROFILES[self.processor].pays_at or self.processor, occurrence=self.occurrence
        )

    @property
    def is_balance_enforced(self) -> bool:
        """Only where nothing at all could have told the desk that the balance was gone."""
        is_untold = self.scenario is Race.REFUNDED_ELSEWHERE and SILENCE in self.arms
        return is_untold and not PROFILES[self.processor].can_be_asked

    def on_wire(self, amount_minor: int) -> int:
        return amount_minor * PROFILES[self.processor].wire_units.get(self.currency, 1)


@dataclass(frozen=True)
class Strike:
    """A crash, with the transactions that it is timed to hit."""

    crash: Crash
    targets: tuple[Transaction, ...]


def make_plan(setting: Setting, *, transactions: int, seed: int) -> list[Transaction | Strike]:
    random = Random(seed)
    seen: Counter[Scenario] = Counter()

    def deal(scenario: Scenario) -> Transaction:
        seen[scenario] += 1
        money = random.choice(setting.profile.currencies), random.randint(100, 9_999), random.randint(1, 3)
        return Transaction(seen.total(), scenario, seen[scenario] - 1, *money, setting.processor)

    deck: list[Scenario] = [each for each in faults_in(setting) if not isinstance(each, Crash)]
    deck += [Calm.NO_FAULT] * 3
    crashes = _crashes(setting, transactions, len(deck), random)
    scenarios = _scenarios(deck, transactions - len(crashes) * len(HOLDS), random)
    crash_before = {len(scenarios) * (place + 1) // (len(crashes) + 1): crash for place, crash in enumerate(crashes)}
    plan: list[Transaction | Strike] = []
    for place, scenario in enumerate(scenarios):
        if crash := crash_before.get(place):
            plan.append(Strike(crash, tuple(deal(crash) for _ in HOLDS)))
        plan.append(deal(scenario))
    return plan


def _crashes(setting: Setting, transactions: int, deck_size: int, random: Random) -> list[Crash]:
    """They grow with the root of the run's length, since each stops the desk for some seconds."""
    sets = max(1, round(sqrt(transactions / DEFAULT_TRANSACTIONS)))
    # Every process is killed. What must meet an attempt in flight comes twice, since on a busy machine one can miss.
    further = {
        Crash.WEB_SERVER_KILLED: setting.web_servers - 1,
        Crash.SCHEDULER_KILLED: setting.schedulers - 1,
        Crash.WORKER_KILLED: max(1, setting.workers - 1),
        Crash.WORKER_FROZEN: 1,
        Crash.POSTGRES_RESTARTED: 1,
    }
    room = max(0, transactions - deck_size) // len(HOLDS)
    crashes = ([*Crash, *Counter(further).elements()] * sets)[:room]
    random.shuffle(crashes)
    return crashes


def _scenarios(deck: Sequence[Scenario], count: int, random: Random) -> list[Scenario]:
    """Whole decks are dealt, so that every fault comes up equally often."""
    dealt: list[Scenario] = []
    while len(dealt) < count:
        dealt += random.sample(deck, min(len(deck), count - len(dealt)))
    # Near the end the slow ones go first, so that the run does not idle while they play out.
    dealt[-DEFAULT_TRANSACTIONS:] = sorted(dealt[-DEFAULT_TRANSACTIONS:], key=lambda each: each not in SLOW)
    return dealt
