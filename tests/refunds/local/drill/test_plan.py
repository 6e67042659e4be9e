from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.core.timings import PACES
from ledger.processors.registry import ADAPTERS
from refunds.local.desk import KEY_RETENTION_SECONDS
from refunds.local.drill import strikes
from refunds.local.drill.plan import DEFAULT_TRANSACTIONS, Spell, Strike, make_plan
from refunds.local.drill.profiles import PROFILES
from refunds.local.drill.scenarios import (
    CAPPED_CURRENCY,
    HAND_OFFS,
    KEY_LIFE_SECONDS,
    PACE,
    REFUND_CAP_MINOR,
    Crash,
    Limit,
    Race,
    faults_in,
)
from refunds.local.drill.setting import Setting
from refunds.sandbox.client import Fault
from refunds.sandbox.server.woocommerce.troubles import ShopFault

seeds = st.integers(0, 2**32 - 1)
DEFAULT = Setting()
any_setting = st.builds(Setting, st.sampled_from(list(PROFILES)), st.sampled_from(["kind", "harsh"]))


def deal(transactions=DEFAULT_TRANSACTIONS, seed=1, setting=DEFAULT):
    plan = make_plan(setting, transactions=transactions, seed=seed)
    return [each for step in plan for each in (step.targets if isinstance(step, Strike | Spell) else [step])]


@settings(max_examples=40)
@given(st.integers(1, 100) | st.integers(1, 3000), seeds)
def test_a_plan_has_as_many_transactions_as_were_asked_for(transactions, seed):
    assert [each.number for each in deal(transactions, seed)] == list(range(1, transactions + 1))


@settings(max_examples=20)
@given(st.sampled_from([80, DEFAULT_TRANSACTIONS]), seeds, any_setting)
def test_from_80_transactions_every_fault_is_planned_whatever_the_seed(transactions, seed, setting):
    transactions += len(ShopFault) if setting.profile.pays_at else 0
    assert {each.scenario for each in deal(transactions, seed, setting)} >= set(faults_in(setting))


def test_there_is_a_crash_for_every_process():
    plan = make_plan(Setting(web_servers=2, workers=3, schedulers=4), transactions=DEFAULT_TRANSACTIONS, seed=1)
    crashes = Counter(step.crash for step in plan if isinstance(step, Strike))
    assert [crashes[each] for each in (Crash.WEB_SERVER_KILLED, Crash.WORKER_KILLED, Crash.SCHEDULER_KILLED)] == [
        2,
        3,
        4,
    ]


@pytest.mark.parametrize("processor", PROFILES)
def test_the_sandbox_guards_the_balance_only_where_the_desk_could_not(processor):
    guarded = {each.scenario for each in deal(setting=Setting(processor)) if each.is_balance_enforced}
    assert guarded == ({Race.REFUNDED_ELSEWHERE} if processor == "adyen" else set())


@settings(max_examples=10)
@given(seeds, any_setting)
def test_a_cap_meets_only_the_transactions_that_are_meant_for_it(seed, setting):
    dealt = deal(1000, seed, setting)
    assert [each.number for each in dealt if each.scenario is Limit.DAILY_COUNT_CAP] == [1, 2, 3]
    assert {each.scenario for each in dealt if each.currency == CAPPED_CURRENCY} == {Limit.DAILY_AMOUNT_CAP}
    assert {each.scenario for each in dealt if each.captured_minor > REFUND_CAP_MINOR} == set(HAND_OFFS)
    assert all(each.amount_minor > REFUND_CAP_MINOR for each in dealt if each.scenario in HAND_OFFS)


def test_the_seed_decides_the_plan():
    assert deal(seed=1) == deal(seed=1) != deal(seed=2)


@pytest.mark.parametrize("processor", PROFILES)
def test_no_key_expires_inside_an_adapters_window_or_under_a_frozen_worker(processor):
    lives = {
        arm.seconds for each in deal(setting=Setting(processor)) for arm in each.arms if arm.fault is Fault.KEY_EXPIRY
    }
    declared, pace = ADAPTERS[Setting(processor).dialect].guarantees, PROFILES[processor].pace
    window = max(declared.resend_window, declared.proven_resend_window) / PACES[pace].speed_up
    assert lives == {KEY_LIFE_SECONDS} == {KEY_RETENTION_SECONDS[pace]}
    assert 0.8 * KEY_LIFE_SECONDS < window.total_seconds() < KEY_LIFE_SECONDS
    assert PACE.lease_seconds < strikes.FROZEN_SECONDS < KEY_LIFE_SECONDS - strikes.AIM_SECONDS
