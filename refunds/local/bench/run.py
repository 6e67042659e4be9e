"""Starts a throwaway desk, and makes this process part of it."""

import os
from collections.abc import Callable
from typing import Any

import django

from refunds.local.bench.plan import DESK, Plan
from refunds.local.desk import LocalDesk
from refunds.operating.forking import fitting_the_cores


def run_bench(plan: Plan, say: Callable[[str], None]) -> dict[str, Any]:
    """For a process that has not loaded the settings, and will end afterwards."""
    with LocalDesk.throwaway(**DESK, processes=fitting_the_cores(), report=say) as desk:
        # Nothing of the caller's may be left, or the benchmark could write to their own database.
        os.environ.clear()
        os.environ.update(desk.env, DJANGO_SETTINGS_MODULE="refunds.config.settings")
        django.setup()
        from refunds.local.bench.measuring import measure

        return measure(desk, plan, say)
