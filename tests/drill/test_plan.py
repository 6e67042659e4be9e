from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.processors.registry import ADAPTERS
from refunds.sandbox.client import Fault
from refunds.sandbox.drill import strikes
from refunds.sandbox.drill.plan import DEFAULT_TRANSACTIONS, Strike, make_plan
from refunds.sandbox.drill.run import PROCESSORS
from refunds.sandbox.drill.scenarios import FAULTS, KEY_LIFE_SECONDS, PACE

seeds = st.integers(0, 2**32 - 1)


def deal(transactions=DEFAULT_TRANSACTIONS, seed=1):
    plan = make_plan(transactions=transactions, seed=seed)
    return [each for step in plan for each in (step.targets if isinstance(step, Strike) else [step])]


@settings(max_examples=40)
@given(st.integers(1, 70) | st.integers(1, 3000), seeds)
def test_a_plan_has_as_many_transactions_as_were_asked_for(transactions, seed):
    assert [each.number for each in deal(transactions, seed)] == list(range(1, transactions + 1))


@settings(max_examples=20)
@given(st.sampled_from([51, DEFAULT_TRANSACTIONS]), seeds)
def test_from_51_transactions_every_fault_is_planned_whatever_the_seed(transactions, seed):
    assert {each.scenario for each in deal(transactions, seed)} >= set(FAULTS)


def test_the_seed_decides_the_plan():
    assert deal(seed=1) == deal(seed=1) != deal(seed=2)


def test_no_key_expires_inside_an_adapters_window_or_under_a_frozen_worker():
    lives = {arm.seconds for each in deal() for arm in each.arms if arm.fault is Fault.KEY_EXPIRY}
    windows = [ADAPTERS[name].guarantees.resend_window.total_seconds() / PACE.speed_up for name in PROCESSORS]
    assert lives == {KEY_LIFE_SECONDS}
    assert max(windows) < KEY_LIFE_SECONDS
    assert PACE.lease_seconds < strikes.FROZEN_SECONDS < KEY_LIFE_SECONDS - strikes.AIM_SECONDS
