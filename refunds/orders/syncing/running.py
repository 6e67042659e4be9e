"""A sync, a step at a time. Each order commits with the run's cursor, so a run resumes exactly where it stopped.

Locks: the feed's row, which covers its runs, and then whatever storing an order takes.
"""

import time
from collections import Counter
from datetime import date, datetime, timedelta
from datetime import time as time_of_day

from django.core.cache import cache
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.accounts import connecting
from ledger.core.actors import WORKER, Actor
from ledger.core.timings import pace, scaled
from ledger.db import history
from ledger.errors import Conflict, Invalid
from ledger.models import Account
from ledger.processors.contract import ReadFailed
from ledger.processors.sales import Sale
from refunds.common.addresses import webhook_url
from refunds.orders.syncing import shop_orders, twins
from refunds.orders.syncing.adopting import fates_of, read_to_adopt
from refunds.orders.syncing.fates import Fate, forget_set_aside
from refunds.orders.syncing.models import Feed, Run
from refunds.orders.syncing.source import Source, keeps_orders, require_sales

EARLIEST = date(2010, 1, 1)
# A step gives its worker back after about this long.
STEP_SECONDS = 20
# Lists can lag, and clocks differ.
OVERLAP = timedelta(minutes=10)
# On a faster clock it shrinks with the time between passes, but not below this.
LEAST_OVERLAP = timedelta(seconds=10)
# A payment is listed under the time it began. Capturing it, or a bank debit clearing, can take weeks more.
LOOK_BACK = timedelta(days=31)


class _Overtaken(Exception):
    """The run was stopped, or another worker has moved it on."""


def start_of(account: Account, since: date) -> datetime:
    if not EARLIEST <= since <= timezone.localdate(timezone=account.shop.zone):
        raise Invalid("invalid_date", _("Choose a day from {year} to today."), year=EARLIEST.year)
    return datetime.combine(since, time_of_day(), account.shop.zone)


@transaction.atomic
def start_backfill(*, account: Account, since: date, keep_up: bool | None, actor: Actor) -> Run:
    """Asking again for a backfill that is under way, or was stopped, resumes it. None leaves `keeps_up` as it is."""
    require_sales(account)
    start = start_of(account, since)
    Account.objects.select_for_update(no_key=True).get(pk=account.pk)  # A new feed has no row to lock yet.
    feed = Feed.objects.select_for_update().filter(account=account).first()
    feed = feed or Feed(account=account, since=start, keeps_up=False)
    keeps_up = feed.keeps_up if keep_up is None else keep_up
    # A feed that is up to date stays so, back to its own first day. Any other starts afresh.
    read_until = feed.read_until if feed.keeps_up else None
    first = min(start, feed.since) if read_until else start
    history.change(feed, actor=actor, reason="Sync started", since=first, keeps_up=keeps_up)
    Feed.objects.filter(pk=feed.pk).update(due_at=timezone.now(), read_until=read_until)

    feed.runs.filter(is_backfill=False, state=Run.State.RUNNING).delete()
    last = feed.runs.filter(is_backfill=True).order_by("id").last()
    if last and last.state != Run.State.DONE and last.since == start:
        last.state = Run.State.RUNNING
        last.save()
        return last
    if last and last.is_running:
        sentence = _("{account} is already syncing from another day. Let it finish, or stop it.")
        raise Conflict("sync_running", sentence, account=account.name)
    return feed.runs.create(is_backfill=True, since=start, until=timezone.now(), **actor.columns())


@transaction.atomic
def stop(*, account: Account, actor: Actor) -> None:
    """End any run, and keeping up to date. The orders that were made stay."""
    if feed := Feed.objects.select_for_update().filter(account=account).first():
        history.change(feed, actor=actor, reason="Sync stopped", keeps_up=False)
        Feed.objects.filter(pk=feed.pk).update(due_at=None)
        feed.runs.filter(state=Run.State.RUNNING).update(state=Run.State.STOPPED, problem="", failures=0)


@transaction.atomic
def run_to_advance(feed_id: int, *, asked: bool = False) -> Run | None:
    """The run that is under way or, for a feed that keeps up, a new one over what has come since the last."""
    feed, now = Feed.objects.select_for_update().get(pk=feed_id), timezone.now()
    if run := feed.runs.filter(state=Run.State.RUNNING).first():
        return run
    if not (feed.keeps_up or asked):
        Feed.objects.filter(pk=feed_id).update(due_at=None)
        return None
    since = (feed.read_until or feed.since) - max(scaled(OVERLAP, mode=feed.account.mode), LEAST_OVERLAP)
    if not feed.looked_back_at or now - feed.looked_back_at >= timedelta(seconds=pace().deep_pass_seconds):
        since -= LOOK_BACK
    feed.runs.filter(is_backfill=False).delete()
    return feed.runs.create(is_backfill=False, since=max(since, feed.since), until=now, **WORKER.columns())


def advance(run: Run) -> bool:
    """Read a page and make its orders. Says whether there is more to do at once."""
    account = Account.objects.select_related("shop").get(feed=run.feed_id)
    try:
        return _step(run, account)
    except _Overtaken:
        return False
    except ReadFailed as error:
        run.problem, run.failures = str(error)[:100], run.failures + 1
        with transaction.atomic():
            feed = Feed.objects.filter(pk=run.feed_id)
            feed.select_for_update().get()
            if _as_we_left_it(run).update(problem=run.problem, failures=run.failures):
                feed.update(due_at=timezone.now() + pace().wait_after_attempts(run.failures))
        return False


def _step(run: Run, account: Account) -> bool:
    source = Source(account)
    # A shop drops a subscription whose deliveries have failed for some hours.
    if keeps_orders(account) and cache.add(f"subscribed:{account.id}", True, pace().deep_pass_seconds):
        connecting.subscribe(account, webhook_url(account))
    page = source.sales.page(since=run.since, until=run.until, after=run.cursor)
    fates = fates_of(account, page.sales)
    new = [sale for sale, fate in zip(page.sales, fates, strict=True) if fate == Fate.NEW]
    detailed = {sale.cursor: sale for sale in source.sales.with_lines(new)}
    changed = shop_orders.changed_among(account, page.sales)
    passed: list[tuple[Sale, Fate]] = []
    ends_at = time.monotonic() + STEP_SECONDS
    for sale, fate in zip(page.sales, fates, strict=True):
        if fate in (Fate.KNOWN, Fate.NOT_CAPTURED) and sale.reference not in changed:
            passed.append((sale, fate))
            continue
        sale = detailed.get(sale.cursor, sale)
        adopt = read_to_adopt(account, source, sale, run.actor)
        with transaction.atomic():
            _claim(run)
            passed.append((sale, adopt()))
            _record(run, account, passed)
        passed = []
        if time.monotonic() >= ends_at:
            return True
    with transaction.atomic():
        feed = _claim(run)
        _record(run, account, passed)
        if not page.has_more:
            _finish(run, feed)
    if not page.has_more:
        twins.merge_twins(account.shop, actor=run.actor)
    return page.has_more


def _claim(run: Run) -> Feed:
    feed = Feed.objects.select_for_update().get(pk=run.feed_id)
    if not _as_we_left_it(run).exists():
        raise _Overtaken
    # While a run moves, the sweep has no need to start another worker on it.
    Feed.objects.filter(pk=feed.pk).update(due_at=timezone.now() + pace().lost_task)
    return feed


def _as_we_left_it(run: Run) -> QuerySet[Run]:
    return Run.objects.filter(pk=run.pk, state=Run.State.RUNNING, cursor=run.cursor)


def _record(run: Run, account: Account, passed: list[tuple[Sale, Fate]]) -> None:
    counts, totals = Counter(run.counts), Counter(run.total_minor)
    for sale, fate in passed:
        counts[fate] += 1
        if fate == Fate.NEW:
            totals[sale.currency] += sale.captured_minor
        run.cursor, run.reached_at = sale.cursor, sale.made_at
    if known := [sale for sale, fate in passed if fate == Fate.KNOWN]:
        forget_set_aside(account, known)
        twins.remember(account, known)
    run.counts, run.total_minor, run.problem, run.failures = dict(counts), dict(totals), "", 0
    run.save()


def _finish(run: Run, feed: Feed) -> None:
    run.state = Run.State.DONE
    run.save()
    next_pass = timezone.now() + timedelta(seconds=pace().account_pass_seconds)
    values: dict[str, datetime | None] = {"due_at": next_pass if feed.keeps_up else None}
    read_until = feed.read_until or feed.since
    # A later backfill that leaves a gap must not hide the gap from the next run.
    if run.since <= read_until:
        values["read_until"] = max(read_until, run.until)
    if run.since <= max(feed.since, read_until - LOOK_BACK):
        values["looked_back_at"] = run.until
    Feed.objects.filter(pk=feed.pk).update(**values)
