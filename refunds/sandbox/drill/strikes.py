"""Crashes the desk's processes at the moment that hurts."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import TYPE_CHECKING

from refunds.local.desk import LocalDesk
from refunds.sandbox.client import SandboxClient
from refunds.sandbox.drill.evidence import Record
from refunds.sandbox.drill.plan import Strike
from refunds.sandbox.drill.scenarios import PACE, Crash

if TYPE_CHECKING:
    from refunds.sandbox.drill.clerk import Clerk

# Longer than a lease, so that others move on without the worker. With the aim, it stays well inside a key's life.
FROZEN_SECONDS = PACE.lease_seconds + 4
AIM_SECONDS = 20
DOWN_SECONDS = 2


class Striker:
    """One strike at a time. Each returns once what it crashed is running again."""

    def __init__(self, desk: LocalDesk, clerk: "Clerk", sandbox: SandboxClient) -> None:
        self._desk, self._clerk, self._sandbox = desk, clerk, sandbox
        self._workers = cycle(desk.workers)

    def carry_out(self, strike: Strike) -> list[Record]:
        for target in strike.targets:
            self._clerk.play(target)
        match strike.crash:
            case Crash.WORKER_KILLED:
                with self._one_worker() as worker:
                    records = self._put_in_flight(strike)
                    self._desk.stop(worker, crash=True)
                self._desk.start(worker)
            case Crash.WORKER_FROZEN:
                with self._one_worker() as worker:
                    records = self._put_in_flight(strike)
                    self._desk.signal(worker, signal.SIGSTOP)
                time.sleep(FROZEN_SECONDS)
                self._desk.signal(worker, signal.SIGCONT)
            case Crash.POSTGRES_RESTARTED:
                records = self._put_in_flight(strike)
                self._desk.stop("postgres", crash=True)
                self._bring_back("postgres")
            case Crash.REDIS_RESTARTED:
                self._desk.stop("redis", crash=True)
                records = [self._clerk.approve_target(target) for target in strike.targets]
                for record in records:
                    record.was_staged = self._clerk.queued_tasks() is None
                self._bring_back("redis")
        return records

    @contextmanager
    def _one_worker(self) -> Iterator[str]:
        """Nothing records which worker has an attempt, so the others are paused while the targets are taken up."""
        chosen = next(self._workers)
        others = [worker for worker in self._desk.workers if worker != chosen]
        for worker in others:
            self._desk.signal(worker, signal.SIGSTOP)
        try:
            yield chosen
        finally:
            for worker in others:
                self._desk.signal(worker, signal.SIGCONT)

    def _put_in_flight(self, strike: Strike) -> list[Record]:
        """Approve the targets, and return while the sandbox is holding the request of at least one."""
        records = [self._clerk.approve_target(target) for target in strike.targets]
        arrivals: dict[str, float] = {}
        deadline = time.time() + AIM_SECONDS
        while len(arrivals) < len(records) and time.time() < deadline:
            for record in records:
                payment = record.transaction.payment
                if payment not in arrivals and (requests := self._sandbox.requests(payment)):
                    arrivals[payment] = requests[0].received_at
            if any(0.5 < time.time() - at < PACE.request_timeout_seconds - 1 for at in arrivals.values()):
                break  # Waiting for the rest would let this one end.
            time.sleep(0.05)
        for record in records:
            record.was_staged = record.transaction.payment in arrivals
        return records

    def _bring_back(self, service: str) -> None:
        time.sleep(DOWN_SECONDS)
        self._desk.start(service)
