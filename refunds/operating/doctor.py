"""Checks of a running installation. Each says how to mend what it finds, and none changes anything."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from datetime import timedelta

from django.conf import settings
from django.db import OperationalError, connection
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from ledger.accounts import restores, switch
from ledger.db import sql
from ledger.models import Switch
from refunds.common.connections import check_given_redis
from refunds.common.errors import SetupError, last_words
from refunds.compliance.audit import watching
from refunds.compliance.audit.snapshot import one_snapshot
from refunds.operating import capacity, doctor_outside, heartbeat, safety
from refunds.operating.findings import Finding, fail, ok, warn
from refunds.operating.models import Heartbeat

# A lease is written by one machine's clock and read by another's.
_MOST_CLOCK_DRIFT = timedelta(seconds=2)


def examine() -> Iterator[tuple[str, Finding]]:
    yield from _run(settings=_settings, redis=_redis, address=doctor_outside.address, mail=doctor_outside.mail)
    if problem := _database_is_unusable():
        yield "database", problem
        return
    yield from _run(
        database=_database,
        capacity=_capacity,
        workers=lambda: _heard(Heartbeat.Role.WORKER),
        scheduler=lambda: _heard(Heartbeat.Role.SCHEDULER),
        clock=_clock,
        switch=_switch,
        authority=_authority,
        keys=doctor_outside.processor_keys,
        webhooks=doctor_outside.webhooks,
        orders=doctor_outside.syncs,
        channels=doctor_outside.channels,
    )


def _run(**checks: Callable[[], Iterator[Finding]]) -> Iterator[tuple[str, Finding]]:
    return ((name, finding) for name, check in checks.items() for finding in check())


def _settings() -> Iterator[Finding]:
    if not settings.PRODUCTION:
        yield warn("This is a demo desk, which is not held to production’s rules.", "See docs/deployment.md.")
    else:
        yield from list(safety.unsafe_settings()) or [ok("They are safe for production.")]


def _redis() -> Iterator[Finding]:
    try:
        check_given_redis(settings.REDIS_URL)
    except SetupError as error:
        yield fail(str(error), "Start Redis, or correct the address. No refund is sent without it.")
    else:
        yield ok("It answers.")


def _database_is_unusable() -> Finding | None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        return fail(f"It cannot be reached: {last_words(str(error))}.", "Start PostgreSQL, or correct DATABASE_URL.")
    if problem := safety.unusable_database():
        return problem
    if any(safety.malformed_keys()):
        return fail("It cannot be checked without the desk’s keys.", "Put back desk.env, and run this again.")
    return None


def _database() -> Iterator[Finding]:
    if settings.PRODUCTION:
        yield from list(safety.unsafe_database()) or [ok("It is up to date, and the desk’s role cannot alter history.")]
        yield from _database_log()
    else:
        yield ok("It is up to date.")


def _database_log() -> Iterator[Finding]:
    logged = sql.run("SELECT current_setting('log_error_verbosity'), current_setting('log_min_error_statement')")
    if logged != [("terse", "panic")]:
        mend = "In the server’s settings, set log_error_verbosity to terse and log_min_error_statement to panic."
        yield warn("PostgreSQL’s own log would show a refused row, with the customer’s details in it.", mend)


def _capacity() -> Iterator[Finding]:
    workers = _recent_beats().filter(role=Heartbeat.Role.WORKER).count() or 1
    allowed, processes = capacity.connections_allowed(), capacity.web_processes()
    needed = capacity.connections_needed(processes, workers=workers)
    sentence = (
        f"PostgreSQL allows the desk {allowed} connections. "
        f"It may open {needed}, with {workers} worker(s) and one web server of {processes} process(es)."
    )
    wanted = capacity.connections_needed(most := capacity.processes_for_the_cpu(), workers=workers)
    mend = f"Raise max_connections, or the role’s or database’s own limit, by {wanted - allowed} or more."
    if needed > allowed:
        yield warn(sentence, mend)
    elif processes < most:
        yield ok(f"{sentence} With {wanted - allowed} more, a web server would run {most}.")
    else:
        yield ok(sentence)


def _recent_beats() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(seen_at__gt=Now() - heartbeat.SILENCE)


def _heard(role: Heartbeat.Role) -> Iterator[Finding]:
    recent = _recent_beats().filter(role=role)
    if beats := recent.annotate(age=Now() - F("seen_at")).order_by("host").values_list("host", "age"):
        # One that stopped within the minute still counts, so the age is shown.
        yield ok(f"Heard from {', '.join(f'{host} {age.total_seconds():.0f} s ago' for host, age in beats)}.")
    else:
        mend = f"Start one with `refund-desk serve {role}`. If one is running, its log says what it cannot reach."
        yield fail(f"No {role} has been heard from in the last minute.", mend)


def _clock() -> Iterator[Finding]:
    before = timezone.now()
    theirs, after = sql.value("SELECT clock_timestamp()"), timezone.now()
    drifts = {"this machine": max(before - theirs, theirs - after)}
    for beat in _recent_beats():
        drifts[beat.host] = abs(beat.host_clock - beat.seen_at)
    mend = "Keep every machine’s time by NTP, as with `timedatectl set-ntp true`."
    findings = [
        fail(f"The clock of {host} is {drift.total_seconds():.0f} s from the database’s.", mend)
        for host, drift in drifts.items()
        if drift > _MOST_CLOCK_DRIFT
    ]
    if _ntp_says() == "no":
        findings.append(warn("This machine’s clock is not kept by NTP, and webhooks expire by it.", mend))
    yield from findings or [ok("The desk’s machines agree with the database.")]


def _ntp_says() -> str:
    if not shutil.which("timedatectl"):
        return ""
    ask = ["timedatectl", "show", "--property=NTPSynchronized", "--value"]
    return subprocess.run(ask, capture_output=True, text=True, check=False).stdout.strip()


def _authority() -> Iterator[Finding]:
    with one_snapshot():
        doubted = [each.record for each in watching.doubts()]
    if doubted:
        sentence = f"Records that are not as the desk last saved them: {len(doubted)}, such as {doubted[0]}."
        yield fail(sentence, "Run `refund-desk repair`, and `after_restore` too if an older copy was put back.")
    else:
        yield ok("Members, keys and settings are as the desk saved them.")


def _switch() -> Iterator[Finding]:
    if switch.awaits_after_restore() or restores.lost_attempt():
        yield fail("An older copy of the database was put back, and it lacks refunds.", restores.WHAT_TO_DO)
    elif until := switch.held_until():
        mend = f"After {until:%Y-%m-%d %H:%M %Z}, run `refund-desk after_restore --finish`."
        yield warn("Refunds are held off after a restore.", mend)
    elif Switch.objects.filter(is_on=False).exists():
        yield warn("Refunds are switched off.", "`refund-desk switch status` says where and why.")
    else:
        yield ok("Refunds are on.")
