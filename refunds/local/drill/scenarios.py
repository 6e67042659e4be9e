"""All that can befall one of the drill's transactions."""

from dataclasses import dataclass
from enum import StrEnum, auto

from ledger.core.timings import PACES
from refunds.local.desk import KEY_RETENTION_SECONDS
from refunds.local.drill.profiles import PROFILES
from refunds.local.drill.setting import Setting
from refunds.sandbox.client import Fault
from refunds.sandbox.server.woocommerce.troubles import ShopFault

# The processors' paces differ from this one only in how far they shrink windows and alert ages.
PACE = PACES["drill"]
KEY_LIFE_SECONDS = KEY_RETENTION_SECONDS["drill"]
# On one refund, in each currency. Only a hand-off's amount is above it.
REFUND_CAP_MINOR = 40_000
# No other transaction has it, so its daily cap holds none of them up.
CAPPED_CURRENCY = "GBP"


class Calm(StrEnum):
    NO_FAULT = auto()


class Race(StrEnum):
    """What people, agents and queues do."""

    DOUBLE_APPROVAL = auto()
    TASK_REPEATED = auto()
    COMPETING_PROPOSALS = auto()
    PROPOSAL_REPEATED = auto()
    WITHDRAWN_AT_SEND = auto()
    REFUNDED_ELSEWHERE = auto()
    REFUNDED_IN_ADMIN_MEANWHILE = auto()
    REFUNDED_IN_ADMIN_AFTERWARDS = auto()
    NEVER_APPROVED = auto()
    REJECTED = auto()


class Situation(StrEnum):
    """What a shop meets with nothing broken."""

    HAND_OFF_CLAIMED_TWICE = auto()
    HAND_OFF_WITHDRAWN = auto()
    DISPUTED_BEFORE_APPROVAL = auto()
    DISPUTED_IN_FLIGHT = auto()
    DISPUTE_WON = auto()
    SPLIT_PAYMENT = auto()
    PRICE_ADJUSTMENT = auto()
    SECOND_CLAIM = auto()
    EDITED_AT_APPROVAL = auto()
    REFUNDED_IN_SHOP = auto()
    REFUNDED_ALIKE_MEANWHILE = auto()


class Limit(StrEnum):
    """What holds approved refunds back for a spell."""

    DAILY_COUNT_CAP = auto()
    DAILY_AMOUNT_CAP = auto()
    SWITCHED_OFF = auto()


class Crash(StrEnum):
    """What happens to the desk's own processes."""

    WORKER_KILLED = auto()
    WORKER_FROZEN = auto()
    REDIS_RESTARTED = auto()
    POSTGRES_RESTARTED = auto()
    WEB_SERVER_KILLED = auto()
    SCHEDULER_KILLED = auto()


Scenario = Calm | Fault | ShopFault | Race | Situation | Limit | Crash


@dataclass(frozen=True)
class Arm:
    """One fault to arm in the sandbox."""

    fault: Fault
    seconds: float | None = None
    times: int = 1


SILENCE = Arm(Fault.WEBHOOK_MISSING)
_LOST_REPLY = Arm(Fault.RESET_AFTER_COMMIT)
_PAST_THE_TIMEOUT = PACE.request_timeout_seconds + 2

# Each keeps an attempt in flight for long enough to crash something under it: paid, unpaid, and about to be answered.
HOLDS = (
    (Arm(Fault.TIMEOUT_AFTER_COMMIT, _PAST_THE_TIMEOUT), SILENCE),
    (Arm(Fault.TIMEOUT_BEFORE_COMMIT, _PAST_THE_TIMEOUT),),
    (Arm(Fault.WEBHOOK_EARLY, PACE.request_timeout_seconds - 1),),
)

# Faults that need other timing than the sandbox's own, or that would do no harm without a companion.
_ARMS = {
    Fault.TIMEOUT_BEFORE_COMMIT: (Arm(Fault.TIMEOUT_BEFORE_COMMIT, _PAST_THE_TIMEOUT),),
    Fault.TIMEOUT_AFTER_COMMIT: (Arm(Fault.TIMEOUT_AFTER_COMMIT, _PAST_THE_TIMEOUT),),
    Fault.RATE_LIMITED: (Arm(Fault.RATE_LIMITED, times=2),),
    Fault.OUTAGE: (Arm(Fault.OUTAGE, 5),),
    Fault.READS_FAIL: (Arm(Fault.READS_FAIL, times=2),),
    Fault.LAGGING_LIST: (Arm(Fault.LAGGING_LIST, 10), _LOST_REPLY, SILENCE),
    # Nothing tells the desk of the refund until its key has expired, so a resend past the window would pay twice.
    Fault.KEY_EXPIRY: (
        Arm(Fault.KEY_EXPIRY, KEY_LIFE_SECONDS),
        Arm(Fault.UNAVAILABLE, times=1000),
        Arm(Fault.LAGGING_LIST, KEY_LIFE_SECONDS + 15),
        SILENCE,
    ),
    Fault.WEBHOOK_REORDERED: (Arm(Fault.WEBHOOK_REORDERED), Arm(Fault.PENDING_THEN_FAILED, 2)),
    Fault.WEBHOOK_MISSING: (SILENCE, Arm(Fault.PENDING_THEN_SUCCEEDED)),
}
# Where the order of events is all that the desk has to go by, three of them arrive backwards.
_BACKWARDS = (Arm(Fault.WEBHOOK_REORDERED), Arm(Fault.FAILED_THEN_REPAIRED, 2))

NEED_WEBHOOKS = (Fault.WEBHOOK_EARLY, Fault.WEBHOOK_REPEATED, Fault.WEBHOOK_REORDERED)
_SLOW_IN_THE_SHOP = (ShopFault.PLUGIN_EVENT_LOST, ShopFault.PLUGIN_EVENT_LATE)
HAND_OFFS = (Situation.HAND_OFF_CLAIMED_TWICE, Situation.HAND_OFF_WITHDRAWN)
IN_PARTS = (Situation.SPLIT_PAYMENT, Situation.PRICE_ADJUSTMENT, Situation.SECOND_CLAIM)
# These can take a minute or more to play out. A stored error is resent until the window closes, and a shop's plugin
# can miss one of two refunds.
SLOW = (
    *(Fault.KEY_EXPIRY, Fault.SUCCEEDED_THEN_FAILED, Fault.SUCCEEDED_THEN_REVERSED, Fault.ERROR_BEFORE_COMMIT),
    *(*_SLOW_IN_THE_SHOP, Situation.PRICE_ADJUSTMENT, Situation.SECOND_CLAIM),
)
IN_THE_ADMIN = (Race.REFUNDED_IN_ADMIN_MEANWHILE, Race.REFUNDED_IN_ADMIN_AFTERWARDS)
_NEED_A_RESEND = (Fault.RATE_LIMITED_ON_RETRY, Fault.UNAUTHORIZED_ON_RETRY)


def faults_in(setting: Setting) -> tuple[Scenario, ...]:
    """All that must fire for a run to prove anything."""
    profile = setting.profile
    possible = [each for each in Fault.of(setting.dialect) if setting.desk_resends or each not in _NEED_A_RESEND]
    races = [each for each in Race if profile.keeps_orders or each not in IN_THE_ADMIN]
    # A store that keeps the orders is its own dashboard, and the races in its admin cover both.
    cannot_have = {Situation.REFUNDED_IN_SHOP, Situation.REFUNDED_ALIKE_MEANWHILE} if profile.keeps_orders else set()
    cannot_have |= set() if profile.second_payment_format else {Situation.SPLIT_PAYMENT}
    situations = [each for each in Situation if each not in cannot_have]
    return (*possible, *(ShopFault if profile.pays_at else ()), *races, *situations, *Limit, *Crash)


def arms_for(scenario: Scenario, *, processor: str, occurrence: int) -> tuple[Arm, ...]:
    """Every second time a fault comes up its webhooks are lost too, or they would heal most before any look-up."""
    if isinstance(scenario, Crash):
        return () if scenario in (Crash.REDIS_RESTARTED, Crash.WEB_SERVER_KILLED) else HOLDS[occurrence % len(HOLDS)]
    can_be_asked = PROFILES[processor].can_be_asked
    if isinstance(scenario, Situation):
        return _arms_in(scenario, is_odd=occurrence % 2 == 1, can_be_asked=can_be_asked)
    if scenario is Limit.SWITCHED_OFF and occurrence % len(HOLDS) == 0:
        return (Arm(Fault.RESET_BEFORE_COMMIT, times=2),)  # So that a resend comes due while it is off.
    if scenario is Race.REFUNDED_ELSEWHERE:
        return (SILENCE,) if can_be_asked or occurrence % 2 == 1 else ()
    if scenario is Race.REFUNDED_IN_ADMIN_MEANWHILE:
        return (*_ARMS[Fault.TIMEOUT_BEFORE_COMMIT], SILENCE)
    if scenario is Race.REFUNDED_IN_ADMIN_AFTERWARDS:
        return (_LOST_REPLY, SILENCE) if occurrence % 2 else ()
    if scenario is Race.WITHDRAWN_AT_SEND and occurrence % 2 == 0:
        return _ARMS[Fault.TIMEOUT_BEFORE_COMMIT]  # Or on a fast machine every withdrawal would come too late.
    if not isinstance(scenario, Fault):
        return ()
    if scenario is Fault.WEBHOOK_REORDERED and not can_be_asked:
        return _BACKWARDS
    arms = tuple(arm for arm in _ARMS.get(scenario, (Arm(scenario),)) if arm.fault in Fault.of(processor))
    is_silenced = occurrence % 2 == 1 and scenario not in NEED_WEBHOOKS and SILENCE not in arms
    return (*arms, SILENCE) if is_silenced else arms


def _arms_in(situation: Situation, *, is_odd: bool, can_be_asked: bool) -> tuple[Arm, ...]:
    # Where the desk can ask, it must find these by asking.
    untold = (SILENCE,) if can_be_asked else ()
    if situation is Situation.DISPUTED_BEFORE_APPROVAL:
        return untold
    if situation in (Situation.DISPUTED_IN_FLIGHT, Situation.REFUNDED_ALIKE_MEANWHILE):
        return (*_ARMS[Fault.TIMEOUT_BEFORE_COMMIT], *(() if is_odd else untold))
    if situation is Situation.EDITED_AT_APPROVAL and is_odd:
        return _ARMS[Fault.RATE_LIMITED]  # The edit then meets money that is reserved, between two attempts.
    return (_LOST_REPLY, *untold) if situation in IN_PARTS and is_odd else ()
