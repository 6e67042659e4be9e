"""Read, claim, post, read. Any call may be repeated, run beside itself or be cut off at any line.

The shop has no idempotency key. So a post is claimed in a transaction of its own, on a read that shows no row, and
is repeated only on a read that began after the last one must have ended.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from ledger.accounts import bulkhead
from ledger.books import exceptions, locking
from ledger.books.locking import LockedOrder
from ledger.core.actors import WORKER
from ledger.core.states import State, Verdict
from ledger.core.terms import Goods, ShopTerms
from ledger.core.timings import pace, scaled
from ledger.db import locks
from ledger.db.due_work import put_off
from ledger.models import ExceptionKind, Order
from ledger.orders.sources import facts_of
from ledger.processors.contract import ReadFailed
from ledger.processors.registry import adapter_for
from ledger.processors.shop_books import FAILED_HALFWAY, PaidRefund, ShopWithBooks
from ledger.settlement import lookups
from refunds.orders.write_back import judging, wording
from refunds.orders.write_back.models import NEEDS_A_PERSON, Standing, WriteBack

_AT_REST = (Standing.RECORDED, Standing.ABSENT)


def advance(write_back_id: int) -> None:
    """It waits in the shop's own few places, so a shop that hangs holds up no refund."""
    seen = WriteBack.objects.select_related("operation__payment__order__source").get(pk=write_back_id)
    order = seen.operation.payment.order
    assert order.source is not None
    with bulkhead.place_at(order.source) as has_place:
        if not has_place:
            put_off(seen)
            return
        try:
            try:
                _tell_the_shop(seen, order)
            except lookups.RateLimited:
                put_off(seen)
            except ReadFailed as error:
                _conclude(seen, problem=str(error))
            else:
                _conclude(seen)
        except locks.Busy:
            put_off(seen)


def _tell_the_shop(seen: WriteBack, order: Order) -> None:
    assert order.source is not None
    shop = adapter_for(order.source)
    assert isinstance(shop, ShopWithBooks)
    judgement = judging.judge(seen, order)
    # The read that woke it will do, unless a post would rest on it.
    too_old = max(seen.checked_at or seen.operation.state_at, timezone.now() - pace().wait_after_attempts(1))
    if judgement.standing == Standing.TO_RECORD or judgement.as_of <= too_old:
        lookups.read_order(order)
        order.refresh_from_db(fields=["source_facts"])
        judgement = judging.judge(seen, order)
    if judgement.standing == Standing.TO_RECORD:
        _post_row(shop, seen, order)
    elif _wants_a_note(seen, order):
        _post_note(shop, seen, order)


def _post_row(shop: ShopWithBooks, seen: WriteBack, order: Order) -> None:
    row = shop.build_row(order.source_reference, _as_paid(seen, order))
    with _locked(seen) as (locked, write_back):
        judgement = judging.judge(write_back, locked)
        is_free = judging.may_post_again(write_back.row_posted_at, as_of=judgement.as_of)
        if judgement.standing != Standing.TO_RECORD or not is_free or write_back.row_posts != seen.row_posts:
            return
        write_back.row_posted_at, write_back.row_posts = timezone.now(), write_back.row_posts + 1
        write_back.save()
    # A worker that was frozen here must not post into a time that another takes for quiet.
    if timezone.now() > write_back.row_posted_at + pace().lease:
        return
    outcome, ours = shop.post_row(order.source_reference, row), WriteBack.objects.filter(pk=seen.pk)
    if outcome.verdict == Verdict.NOT_EXECUTED:
        ours.filter(row_posts=write_back.row_posts).update(row_posted_at=None, row_posts=seen.row_posts)
        raise ReadFailed(outcome.code)
    if outcome.verdict == Verdict.ACCEPTED:
        ours.update(recorded_at=timezone.now())
    elif outcome.code == FAILED_HALFWAY:
        ours.update(may_have_restocked=True)
    lookups.read_order(order)


def _post_note(shop: ShopWithBooks, seen: WriteBack, order: Order) -> None:
    asked_at, ours = timezone.now(), WriteBack.objects.filter(pk=seen.pk)
    if not shop.has_note(order.source_reference, seen.operation_id):
        if not judging.may_post_again(seen.note_posted_at, as_of=asked_at):
            return
        if not ours.filter(note_posted_at=seen.note_posted_at).update(note_posted_at=timezone.now()):
            return
        outcome = shop.post_note(order.source_reference, wording.note(seen.operation, order))
        if outcome.verdict != Verdict.ACCEPTED:
            raise ReadFailed(outcome.code)
    ours.update(has_note=True)


def _conclude(seen: WriteBack, *, problem: str = "") -> None:
    with _locked(seen) as (order, write_back):
        assert order.source is not None
        now, judgement = timezone.now(), judging.judge(write_back, order)
        standing, age = judgement.standing, now - write_back.created_at
        if problem and standing in (Standing.TO_RECORD, Standing.AWAITED):
            standing = Standing.BLOCKED if age > scaled(judging.PATIENCE, mode=order.source.mode) else standing
        if standing == Standing.RECORDED:
            write_back.recorded_at = write_back.recorded_at or judgement.as_of
        write_back.standing, write_back.rows, write_back.checked_at = standing, judgement.rows, judgement.as_of
        write_back.problem = problem[:100]
        has_task = _follow_task(order, write_back)
        is_over = standing in _AT_REST or (standing in NEEDS_A_PERSON and not has_task)
        is_done = is_over and not problem and not _wants_a_note(write_back, order)
        # A deleted order may never come back, and a person has been told or has nothing to do.
        write_back.due_at = (
            None if is_done or (is_over and problem == "order_deleted") else _next_look(write_back, order)
        )
        write_back.save()


def _follow_task(order: LockedOrder, write_back: WriteBack) -> bool:
    """Says whether one is open."""
    operation, kind = write_back.operation, ExceptionKind.SHOP_DIFFERS
    is_open = order.exceptions.filter(kind=kind, subject=str(operation.id), resolved_at=None).exists()
    if write_back.standing not in NEEDS_A_PERSON:
        exceptions.resolve_open(order, [kind], subject=operation.id, actor=WORKER)
        write_back.asked_about = ""
        return False
    if not is_open and write_back.asked_about == write_back.standing:
        return False
    facts = {"standing": str(write_back.standing), "rows": write_back.rows, "problem": write_back.problem}
    exceptions.open_for_operation(order, kind, operation, actor=WORKER, **facts)
    write_back.asked_about = write_back.standing
    return True


def _next_look(write_back: WriteBack, order: Order) -> datetime:
    """The waits double. A webhook or the sync brings it forward if the shop's rows change."""
    now = timezone.now()
    wait = min(max(now - write_back.created_at, 5 * pace().wait_after_attempts(1)), pace().longest_wait)
    times = [now + wait, judging.awaited_until(write_back, order)]
    times += [judging.quiet_until(write_back.row_posted_at)] if write_back.row_posted_at else []
    return min(each for each in times if each > now)


def _wants_a_note(write_back: WriteBack, order: Order) -> bool:
    """A plugin's row has no items, and until it comes nothing in the shop says that the customer has been paid."""
    operation, facts = write_back.operation, facts_of(order)
    assert facts is not None and facts.books is not None
    is_the_plugins = not (judging.is_the_desks(operation, facts.books) or operation.account.is_manual)
    return is_the_plugins and operation.state == State.SUCCEEDED and not write_back.has_note


def _as_paid(write_back: WriteBack, order: Order) -> PaidRefund:
    operation, facts = write_back.operation, facts_of(order)
    assert facts is not None
    terms = ShopTerms.from_json(operation.terms["in_shop"])
    goods = operation.goods if terms.carries_goods else Goods()
    units = tuple(replace(run, line=facts.lines[run.line].id) for run in goods.units if run.line in facts.lines)
    restocks = terms.restocks and not write_back.may_have_restocked
    return PaidRefund(operation.id, operation.paid_minor, operation.currency, units, goods.shipping_minor, restocks)


@contextmanager
def _locked(seen: WriteBack) -> Iterator[tuple[LockedOrder, WriteBack]]:
    """The order first. Under its lock neither the refund nor the stored rows can change."""
    with locks.waiting_briefly(), transaction.atomic(durable=True):
        order = locking.lock_order(seen.operation.payment.order_id)
        rows = WriteBack.objects.select_related("operation__account").select_for_update(of=["self"], no_key=True)
        yield order, rows.get(pk=seen.pk)
