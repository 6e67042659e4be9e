"""Runs the drill: starts a throwaway desk, feeds it the plan as fast as it can take it, waits, and judges."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from refunds.local.desk import LocalDesk
from refunds.local.drill import clerk_process, control, shop_books
from refunds.local.drill.balancer import Balancer
from refunds.local.drill.bank import Bank
from refunds.local.drill.bans import broken_bans
from refunds.local.drill.evidence import Record, Standing
from refunds.local.drill.judge import Harm, Judgement, after_the_report, judge
from refunds.local.drill.logs import unexplained_errors
from refunds.local.drill.plan import Spell, Step, Strike, make_plan
from refunds.local.drill.report import Process, Report, tabulate
from refunds.local.drill.scenarios import KEY_LIFE_SECONDS, Limit
from refunds.local.drill.setting import Setting
from refunds.local.drill.strikes import Striker
from refunds.sandbox.client import Fault, Refund, SandboxClient
from refunds.sandbox.shop_client import ShopClient

CLERKS = 4
# New work waits above these, so that a task is taken up well within a lease on a machine of any speed.
MOST_QUEUED_TASKS = 12
MOST_SANDBOX_WORK = 150
# With no change for this long the desk has stopped for good. The longest fault is over well before.
STANDSTILL_SECONDS = 2 * KEY_LIFE_SECONDS
PROGRESS_SECONDS = 10

Say = Callable[[str], None]


def run_drill(setting: Setting, *, transactions: int, seed: int, say: Say) -> Report:
    began = time.monotonic()
    say(f"Drill of {transactions:,} transactions against the {setting.processor} sandbox, with seed {seed}.")
    throwaway = LocalDesk.throwaway(
        pace=setting.profile.pace,
        web_servers=setting.web_servers,
        workers=setting.workers,
        schedulers=setting.schedulers,
        env={"EMAIL_URL": "dummymail://"},
        report=say,
    )
    with throwaway as desk, Balancer(dict(zip(desk.web_servers, desk.web_urls, strict=True))).serving() as balancer:
        clerk_process.add_clerk(desk, setting, url=balancer.url)
        control.add_control_sandbox(desk)
        desk.start(*desk.children)
        run = _Run(desk, balancer, setting, transactions, say)
        run.play(make_plan(setting, transactions=transactions, seed=seed))
        say(f"All {transactions:,} played. Waiting for the desk to settle them.")
        run.wait_until_settled()
        unattended = None
        if not setting.profile.can_be_asked:
            unattended = run.judgement(run.clerk.standings(), run.sandbox.refunds())
            run.import_report()
            run.wait_until_settled()
        desk.stop(*desk.workers, *desk.schedulers)  # So that nothing moves between the two sets of books.

        standings, naive = run.clerk.standings(), run.control.judgement()
        books = run.sandbox.refunds()
        final = run.judgement(standings, books)
        final.offences += broken_bans(run.records, books, run.sandbox.requests(), standings)
        judgement = after_the_report(unattended, final) if unattended else final
        rows = tabulate(setting, run.records, standings, run.sandbox.fired(), judgement, naive)
        remarks = [] if run.clerk.is_switched_on() else ["The desk turned its own switch off."]
        remarks += unexplained_errors(desk.folder / "logs")
        return Report(seed, setting, time.monotonic() - began, rows, judgement, naive, remarks, run.processes())


class _Run:
    def __init__(self, desk: LocalDesk, balancer: Balancer, setting: Setting, total: int, say: Say) -> None:
        self.clerk = clerk_process.connect_to_clerk(desk)
        self.sandbox = SandboxClient(desk.sandbox_url, desk.sandbox_api_key, setting.dialect)
        self._site = ShopClient(desk.sandbox_url, desk.sandbox_api_key) if setting.profile.pays_at else None
        self.control = control.NaiveClient(desk, setting)
        self.records: list[Record] = []
        self._desk, self._total, self._say = desk, total, say
        self._balancer, self._profile = balancer, setting.profile
        self._is_report_imported = False
        self._bank = Bank(self.sandbox)
        self._striker = Striker(desk, self.clerk, self.sandbox, balancer)
        self._playing: list[Future[list[Record]]] = []
        self._striking: list[Future[list[Record]]] = []
        self._naive: deque[Future[None]] = deque()
        self._spoke_at = self._had_room_at = time.monotonic()

    def play(self, plan: list[Step]) -> None:
        with _threads(CLERKS) as clerks, _threads(1) as strikes, _threads(8) as naive:
            for step in plan:
                if isinstance(step, Strike) or (isinstance(step, Spell) and step.limit is Limit.SWITCHED_OFF):
                    # One may wait its turn while the rest go on. The switch is among them, or it would spoil their aim.
                    self._wait_until(lambda: len(self._striking) < 2)
                    self._striking.append(strikes.submit(self._strike, step))
                    continue
                self._wait_until(lambda: len(self._playing) < CLERKS and self._has_room())
                if isinstance(step, Spell):
                    self._playing.append(clerks.submit(self.clerk.play_spell, step))
                    if step.limit is Limit.DAILY_COUNT_CAP:  # It would hold every other refund too.
                        self._wait_until(lambda: not self._playing)
                    continue
                self._playing.append(clerks.submit(self.clerk.play, step))
                if isinstance(step.scenario, Fault):
                    self._naive.append(naive.submit(self.control.play, step))
            self._wait_until(lambda: not (self._playing or self._striking or self._naive))

    def wait_until_settled(self) -> None:
        """Until the desk has nothing more to do by itself, or has stopped doing it. Nobody helps it."""
        before, changed_at = None, time.monotonic()
        # The desk waits three days for a plugin's row, which is three minutes here.
        while time.monotonic() - changed_at < STANDSTILL_SECONDS * (2 if self._site else 1):
            self._keep_up()
            # First, since the books can be taken as final only if nothing was still to come when they were read.
            is_quiet = self._bank.is_done and not self.sandbox.pending_work()
            is_quiet = is_quiet and (self._profile.can_be_asked or not self.clerk.has_unread_webhooks())
            is_quiet = is_quiet and not (self._site and self._site.pending_work())
            standings, books = self.clerk.standings(), self.sandbox.refunds()
            behind = self.judgement(standings, books).payments_with(Harm.LOST, Harm.UNSETTLED, Harm.MISBOOKED)
            under_way = {key for key, standing in standings.items() if standing.is_under_way}
            if is_quiet and not behind and not under_way:
                return
            if (behind, under_way) != before:
                before, changed_at = (behind, under_way), time.monotonic()
            unlisted = sum(not refund.listable for refund in books)
            self._progress(f"{max(len(behind), len(under_way)):,} unsettled, and {unlisted:,} not yet listed.")
            time.sleep(1 + self._total / 2000)  # Each look reads all of both sets of books.

    def import_report(self) -> None:
        self._say("Importing the settlement report, as finance would.")
        path = self._desk.folder / "settlement-report.csv"
        path.write_bytes(self.sandbox.settlement_report())
        self._desk.manage("import_statement", str(path), "--account", self.sandbox.dialect)
        self._is_report_imported = True

    def processes(self) -> list[Process]:
        desk, struck, balancer = self._desk, self._striker.struck, self._balancer
        web = [
            Process(name, struck[name], balancer.requests[name], balancer.webhooks[name]) for name in desk.web_servers
        ]
        return web + [Process(name, struck[name]) for name in (*desk.workers, *desk.schedulers)]

    def judgement(self, standings: dict[str, Standing], books: list[Refund]) -> Judgement:
        books = [each for each in books if each.payment != self._profile.probe_payment]
        if not self._profile.can_be_asked:
            # No list shows a refund here. Its report does if it settled, and its webhooks do unless they were lost.
            heard_of = {standing.reference for standing in standings.values() if standing.had_webhook}
            shown = {each.id for each in books if each.status in ("succeeded", "reversed") or each.id in heard_of}
            books = [replace(each, listable=self._is_report_imported and each.id in shown) for each in books]
        judgement = judge(self.records, books, standings)
        if self._site:
            shop_books.judge_the_shop(judgement, self.records, books, self._site.records(), standings)
            fired = self._site.fired()
            for record in self.records:
                record.was_staged |= (record.transaction.number, record.transaction.scenario) in fired
        return judgement

    def _strike(self, step: Strike | Spell) -> list[Record]:
        if isinstance(step, Spell):
            self._say("The switch goes off, and on again.")
            return self.clerk.play_spell(step)
        self._say(f"Crash: {step.crash.replace('_', ' ')}.")
        return self._striker.carry_out(step)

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
        self._desk.check()
        for under_way in (self._playing, self._striking):
            for future in [each for each in under_way if each.done()]:
                under_way.remove(future)
                for record in future.result():
                    self.records.append(record)
                    self._bank.watch(record)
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
