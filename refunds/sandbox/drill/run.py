"""Runs the drill: starts a throwaway desk, feeds it the plan as fast as it can take it, waits, and judges."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from refunds.local.desk import LocalDesk
from refunds.local.errors import SetupError
from refunds.sandbox.client import Fault, SandboxClient
from refunds.sandbox.drill import clerk_process, control
from refunds.sandbox.drill.bank import Bank
from refunds.sandbox.drill.evidence import Record
from refunds.sandbox.drill.judge import Harm, judge
from refunds.sandbox.drill.logs import unexplained_errors
from refunds.sandbox.drill.plan import Strike, Transaction, make_plan
from refunds.sandbox.drill.report import Report, tabulate
from refunds.sandbox.drill.scenarios import KEY_LIFE_SECONDS, PACE_NAME
from refunds.sandbox.drill.strikes import Striker

PROCESSORS = ("stripe",)
CLERKS = 3
# New work waits above these, so that a task is taken up well within a lease on a machine of any speed.
MOST_QUEUED_TASKS = 12
MOST_SANDBOX_WORK = 150
# With no change for this long the desk has stopped for good. The longest fault is over well before.
STANDSTILL_SECONDS = 2 * KEY_LIFE_SECONDS
PROGRESS_SECONDS = 10

Say = Callable[[str], None]


def run_drill(*, transactions: int, seed: int, processor: str, say: Say) -> Report:
    began = time.monotonic()
    say(f"Drill of {transactions:,} transactions against the {processor} sandbox, with seed {seed}.")
    with LocalDesk.throwaway(pace=PACE_NAME, workers=2, env={"EMAIL_URL": "dummymail://"}, report=say) as desk:
        clerk_process.add_clerk(desk, processor=processor)
        control.add_control_sandbox(desk)
        desk.start(*desk.children)
        run = _Run(desk, transactions, say)
        run.play(make_plan(transactions=transactions, seed=seed))
        run.wait_until_settled()
        desk.stop(*desk.workers, *desk.schedulers)  # So that nothing moves between the two sets of books.

        standings, naive = run.clerk.standings(), run.control.judgement()
        judgement = judge(run.records, run.sandbox.refunds(), standings)
        rows = tabulate(run.records, standings, run.sandbox.fired(), judgement, naive)
        remarks = [] if run.clerk.is_switched_on() else ["The desk turned its own switch off."]
        remarks += unexplained_errors(desk.folder / "logs")
        return Report(seed, processor, time.monotonic() - began, rows, judgement, naive, remarks)


class _Run:
    def __init__(self, desk: LocalDesk, total: int, say: Say) -> None:
        self.clerk = clerk_process.connect_to_clerk(desk)
        self.sandbox = SandboxClient(desk.sandbox_url, desk.sandbox_api_key)
        self.control = control.NaiveClient.beside(desk)
        self.records: list[Record] = []
        self._desk, self._total, self._say = desk, total, say
        self._bank = Bank(self.sandbox)
        self._striker = Striker(desk, self.clerk, self.sandbox)
        self._playing: list[Future[Record]] = []
        self._striking: Future[list[Record]] | None = None
        self._naive: deque[Future[None]] = deque()
        self._spoke_at = self._had_room_at = time.monotonic()

    def play(self, plan: list[Transaction | Strike]) -> None:
        with _threads(CLERKS) as clerks, _threads(1) as strikes, _threads(8) as naive:
            for step in plan:
                if isinstance(step, Strike):
                    self._wait_until(lambda: self._striking is None)
                    self._say(f"Crash: {step.crash.replace('_', ' ')}.")
                    self._striking = strikes.submit(self._striker.carry_out, step)
                    continue
                self._wait_until(lambda: len(self._playing) < CLERKS and self._has_room())
                self._playing.append(clerks.submit(self.clerk.play, step))
                if isinstance(step.scenario, Fault):
                    self._naive.append(naive.submit(self.control.play, step))
            self._wait_until(lambda: not (self._playing or self._striking or self._naive))

    def wait_until_settled(self) -> None:
        """Until the desk has nothing more to do by itself, or has stopped doing it. Nobody helps it."""
        self._say(f"All {self._total:,} played. Waiting for the desk to settle them.")
        before, changed_at = None, time.monotonic()
        while time.monotonic() - changed_at < STANDSTILL_SECONDS:
            self._keep_up()
            # First, since the books can be taken as final only if nothing was still to come when they were read.
            is_quiet = self._bank.is_done and not self.sandbox.pending_work()
            standings, books = self.clerk.standings(), self.sandbox.refunds()
            behind = judge(self.records, books, standings).payments_with(Harm.LOST, Harm.UNSETTLED)
            under_way = {key for key, standing in standings.items() if standing.is_under_way}
            if is_quiet and not behind and not under_way:
                return
            if (behind, under_way) != before:
                before, changed_at = (behind, under_way), time.monotonic()
            unlisted = sum(not refund.listable for refund in books)
            self._progress(f"{max(len(behind), len(under_way)):,} unsettled, and {unlisted:,} not yet listed.")
            time.sleep(1 + self._total / 2000)  # Each look reads all of both sets of books.

    def _has_room(self) -> bool:
        """A desk that has stopped for good is given the rest regardless, and is judged on what it then loses."""
        queued = self.clerk.queued_tasks()
        if queued is not None and queued <= MOST_QUEUED_TASKS and self.sandbox.pending_work() <= MOST_SANDBOX_WORK:
            self._had_room_at = time.monotonic()
            return True
        time.sleep(0.1)
        return time.monotonic() - self._had_room_at > STANDSTILL_SECONDS

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        while True:
            self._keep_up()
            self._progress(f"{len(self.records):,} of {self._total:,} played.")
            if condition():
                return
            time.sleep(0.03)

    def _keep_up(self) -> None:
        """Take in what has finished, and raise whatever went wrong in the drill itself."""
        for child in self._desk.children.values():
            if child.failure:
                raise SetupError(child.failure)
        for future in [each for each in self._playing if each.done()]:
            self._playing.remove(future)
            self.records.append(future.result())
            self._bank.watch(future.result())
        if self._striking and self._striking.done():
            self.records += self._striking.result()
            self._striking = None
        while self._naive and self._naive[0].done():
            self._naive.popleft().result()
        self._bank.act()

    def _progress(self, text: str) -> None:
        if time.monotonic() - self._spoke_at >= PROGRESS_SECONDS:
            self._spoke_at = time.monotonic()
            self._say(text)


@contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """On Ctrl-C it does not wait for its threads, which end when the desk has stopped."""
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
