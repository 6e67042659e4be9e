import os

from hypothesis import HealthCheck, settings

pytest_plugins = [
    "tests.support.garbage",
    "tests.support.lengthy",
    "tests.support.services",
    "tests.support.browser",
    "tests.support.world",
    "tests.support.clock",
    "tests.support.processors",
    "tests.support.api",
    "tests.support.console",
]

# The same examples on every run, with no time limits. HYPOTHESIS_PROFILE=explore looks for new ones.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("explore", settings.get_profile("seeded"), derandomize=False, max_examples=2000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))
