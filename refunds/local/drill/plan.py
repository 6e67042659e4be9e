"""From a seed to the transactions of a run, and where the crashes fall among them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from random import Random

from refunds.local.drill.profiles import PROFILES, Profile
from refunds.local.drill.scenarios import (
    CAPPED_CURRENCY,
    HAND_OFFS,
    HOLDS,
    REFUND_CAP_MINOR,
    SILENCE,
    SLOW,
    Arm,
    Calm,
    Crash,
    Limit,
    Race,
    Scenario,
    Situation,
    arms_for,
    faults_in,
)
from refunds.local.drill.setting import Setting

DEFAULT_TRANSACTIONS = 240
MAX_TRANSACTIONS = 100_000
UNITS_BOUGHT = 4
# Of a crash or a spell.
TARGETS = len(HOLDS)
# Three units fit neither of two payments, and one unit leaves room for a second refund and a third.
_UNITS: dict[Scenario, int] = {
    Situation.SPLIT_PAYMENT: 3,
    Situation.SECOND_CLAIM: 1,
    Situation.REFUNDED_ALIKE_MEANWHILE: 1,
}


@dataclass(frozen=True)
class Transaction:
    """One order of four like units, paid in one payment or two, and a request to refund some of them."""

    number: int
    scenario: Scenario
    occurrence: int  # How many with this scenario came before it.
    currency: str
    unit_minor: int
    units: int
    processor: str

    @property
    def profile(self) -> Profile:
        return PROFILES[self.processor]

    @property
    def payment(self) -> str:
        """Its first, by which the report names it."""
        return self.profile.payment_format.format(self.number)

    @property
    def payments(self) -> dict[str, int]:
        """What each captured."""
        if self.scenario is not Situation.SPLIT_PAYMENT:
            return {self.payment: self.captured_minor}
        second = self.profile.second_payment_format.format(self.number)
        return dict.fromkeys((self.payment, second), self.captured_minor // 2)

    @property
    def order(self) -> str:
        return f"#{self.payment.partition('-')[0]}" if self.profile.keeps_orders else str(self.number)

    @property
    def captured_minor(self) -> int:
        return self.unit_minor * UNITS_BOUGHT

    @property
    def amount_minor(self) -> int:
        return self.unit_minor * self.units

    @property
    def arms(self) -> tuple[Arm, ...]:
        return arms_for(self.scenario, processor=self.profile.pays_at or self.processor, occurrence=self.occurrence)

    @property
    def is_balance_enforced(self) -> bool:
        """Only where nothing at all could have told the desk that the balance was gone."""
        is_untold = self.scenario is Race.REFUNDED_ELSEWHERE and SILENCE in self.arms
        return is_untold and not self.profile.can_be_asked

    def on_wire(self, amount_minor: int) -> int:
        return amount_minor * self.profile.wire_units.get(self.currency, 1)


@dataclass(frozen=True)
class Strike:
    """A crash, with the transactions that it is timed to hit."""

    crash: Crash
    targets: tuple[Transaction, ...]


@dataclass(frozen=True)
class Spell:
    """A while in which a limit stands, with the transactions that are to meet it."""

    limit: Limit
    targets: tuple[Transaction, ...]


Step = Transaction | Strike | Spell


def make_plan(setting: Setting, *, transactions: int, seed: int) -> list[Step]:
    random = Random(seed)
    seen: Counter[Scenario] = Counter()

    def deal(scenario: Scenario) -> Transaction:
        seen[scenario] += 1
        currency = CAPPED_CURRENCY if scenario is Limit.DAILY_AMOUNT_CAP else random.choice(setting.profile.currencies)
        unit_minor = random.randint(100, 9_999) + (REFUND_CAP_MINOR if scenario in HAND_OFFS else 0)
        units = _UNITS.get(scenario) or random.randint(1, 3)
        return Transaction(seen.total(), scenario, seen[scenario] - 1, currency, unit_minor, units, setting.processor)

    deck: list[Scenario] = [each for each in faults_in(setting) if not isinstance(each, Crash | Limit)]
    deck += [Calm.NO_FAULT] * 3
    events = _events(setting, transactions, len(deck), random)
    scenarios = _scenarios(deck, transactions - len(events) * TARGETS, random)
    event_before = {len(scenarios) * place // len(events): event for place, event in enumerate(events)}
    plan: list[Step] = []
    for place, scenario in enumerate(scenarios):
        if event := event_before.get(place):
            targets = tuple(deal(event) for _ in range(TARGETS))
            plan.append(Strike(event, targets) if isinstance(event, Crash) else Spell(event, targets))
        plan.append(deal(scenario))
    return plan


def _events(setting: Setting, transactions: int, deck_size: int, random: Random) -> list[Crash | Limit]:
    """Spells grow with the run's length, and crashes with its root, since each stops the desk for some seconds."""
    length = max(1, transactions / DEFAULT_TRANSACTIONS)
    # Every process is killed. What must meet an attempt in flight comes twice, since on a busy machine one can miss.
    further = {
        Crash.WEB_SERVER_KILLED: setting.web_servers - 1,
        Crash.SCHEDULER_KILLED: setting.schedulers - 1,
        Crash.WORKER_KILLED: max(1, setting.workers - 1),
        Crash.WORKER_FROZEN: 1,
        Crash.POSTGRES_RESTARTED: 1,
    }
    events: list[Crash | Limit] = [*Limit, *[*Crash, *Counter(further).elements()] * round(sqrt(length))]
    events += [Limit.DAILY_AMOUNT_CAP, Limit.SWITCHED_OFF] * (round(length) - 1)
    del events[max(0, transactions - deck_size) // TARGETS :]
    random.shuffle(events)
    # A cap on the day's count can be set exactly only before anything has been sent.
    return sorted(events, key=lambda each: each is not Limit.DAILY_COUNT_CAP)


def _scenarios(deck: Sequence[Scenario], count: int, random: Random) -> list[Scenario]:
    """Whole decks are dealt, so that every fault comes up equally often."""
    dealt: list[Scenario] = []
    while len(dealt) < count:
        dealt += random.sample(deck, min(len(deck), count - len(dealt)))
    # Near the end the slow ones go first, so that the run does not idle while they play out.
    dealt[-DEFAULT_TRANSACTIONS:] = sorted(dealt[-DEFAULT_TRANSACTIONS:], key=lambda each: each not in SLOW)
    return dealt
