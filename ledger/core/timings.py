"""Every duration of the execution rules. The demo and the drill run the same rules on a faster clock."""

from dataclasses import dataclass, replace
from datetime import timedelta

from django.conf import settings


@dataclass(frozen=True)
class Pace:
    request_timeout_seconds: float
    lease_seconds: float
    sweep_seconds: float
    # How long a task may sit in the queue before the sweep takes it for lost.
    lost_task_seconds: float
    shortest_wait_seconds: float
    longest_wait_seconds: float
    # A look-up waits this share of the refund's age, so the waits grow with it.
    wait_share_of_age: float
    account_pass_seconds: float
    deep_pass_seconds: float
    # Resend windows, quiet periods and alert ages all shrink by this one factor, which keeps their order.
    speed_up: int

    @property
    def lease(self) -> timedelta:
        return timedelta(seconds=self.lease_seconds)

    @property
    def lost_task(self) -> timedelta:
        return timedelta(seconds=self.lost_task_seconds)

    @property
    def longest_wait(self) -> timedelta:
        return timedelta(seconds=self.longest_wait_seconds)

    def wait_at_age(self, age: timedelta) -> timedelta:
        return self._bounded(age.total_seconds() * self.wait_share_of_age)

    def wait_after_attempts(self, attempts: int) -> timedelta:
        return self._bounded(self.shortest_wait_seconds * 2 ** min(attempts - 1, 20))

    def _bounded(self, seconds: float) -> timedelta:
        return timedelta(seconds=min(max(seconds, self.shortest_wait_seconds), self.longest_wait_seconds))


PACES = {
    "production": Pace(
        request_timeout_seconds=30,
        lease_seconds=90,
        sweep_seconds=2,
        lost_task_seconds=60,
        shortest_wait_seconds=10,
        longest_wait_seconds=3600,
        wait_share_of_age=1 / 4,
        account_pass_seconds=15 * 60,
        deep_pass_seconds=6 * 3600,
        speed_up=1,
    ),
    "demo": Pace(
        request_timeout_seconds=5,
        lease_seconds=15,
        sweep_seconds=1,
        lost_task_seconds=8,
        shortest_wait_seconds=2,
        longest_wait_seconds=60,
        wait_share_of_age=1 / 20,
        account_pass_seconds=10,
        deep_pass_seconds=30,
        speed_up=60,
    ),
    "drill": Pace(
        request_timeout_seconds=3,
        lease_seconds=8,
        sweep_seconds=1,
        lost_task_seconds=10,
        shortest_wait_seconds=1,
        # Were it short, all that a long drill has left to people would be looked up again that often.
        longest_wait_seconds=3600,
        wait_share_of_age=1 / 8,
        account_pass_seconds=15,
        deep_pass_seconds=60,
        speed_up=1440,
    ),
}
# In the drill a day takes a minute. These fit a resend window of an hour, a week or a month into that minute.
PACES["drill-hour"] = replace(PACES["drill"], speed_up=64)
PACES["drill-week"] = replace(PACES["drill"], speed_up=7 * 1440)
PACES["drill-month"] = replace(PACES["drill"], speed_up=30 * 1440)

# When a refund that has not settled by itself is put before a person.
UNKNOWN_ALERT_AGE = timedelta(hours=1)
UNSENT_ALERT_AGE = timedelta(hours=1)
PENDING_ALERT_AGE = timedelta(days=3)
CLAIM_ALERT_AGE = timedelta(hours=24)
UNKNOWN_BURST_WINDOW = timedelta(minutes=10)


def pace() -> Pace:
    return PACES[settings.PACE]


def scaled(period: timedelta, *, mode: str) -> timedelta:
    """Live money always gets the real period, so no setting can shorten a quiet period that protects it."""
    return period if mode == "live" else period / pace().speed_up
