"""Bringing stored rows and the ledger together: place each row, link, book, and record what it came to.

Each order is booked in a transaction of its own, so its lock is held for a moment. A row is pending from when it is
stored or placed until that transaction commits, so whatever is cut off is finished by the next run.

Every transaction takes the account's statement lock first, and so never waits for it while it holds an order's.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from django.db import transaction
from django.db.models import Q, QuerySet

from approvals.manual.linking import link
from ledger.books import locking
from ledger.core.actors import Actor
from ledger.db import locks, sql
from ledger.errors import Refusal
from ledger.models import Account, Payment
from refunds.common.uploads import Progress
from refunds.finance.statements import booking, judging, naming, unbooking
from refunds.finance.statements.books import Books, books_of
from refunds.finance.statements.locating import place
from refunds.finance.statements.models import DISPUTE_KINDS, KINDS_OF_NO_ORDER, REFUND_KINDS, Finding, Kind, Result, Row

BATCH = 500
_CAPTURES = (Kind.PAYMENT, Kind.CAPTURE_REVERSAL)
_BOOKED = (*REFUND_KINDS, *DISPUTE_KINDS, Kind.PAYMENT_FAILURE)
_OUTCOME = ("order_id", "payment_id", "operation_id", "result", "finding", "kind", "reference")

Item = TypeVar("Item")


@dataclass(frozen=True)
class Link:
    account: Account
    reference: str
    captured_minor: int


@contextmanager
def statements_locked(account: Account) -> Iterator[None]:
    """A transaction in which nothing else changes the account's rows."""
    with transaction.atomic():
        locks.lock_name(f"statements:{account.id}")
        yield


def match(account: Account, rows: QuerySet[Row], *, actor: Actor, progress: Progress = lambda done: None) -> None:
    """Call it with no transaction open, or the orders stay locked until that ends."""
    with statements_locked(account):
        linked_ids = follow_links_made_by_hand(rows)
    rows = rows.exclude(kind__in=KINDS_OF_NO_ORDER).order_by("id")
    unplaced = rows.filter(payment=None, is_reversed=False)
    # Payments first, since their rows tell which other ids a payment has.
    for part in (unplaced.filter(kind=Kind.PAYMENT), unplaced.exclude(kind=Kind.PAYMENT)):
        for ids in batches(list(part.values_list("id", flat=True))):
            progress(0)
            with statements_locked(account):
                batch = list(Row.objects.filter(pk__in=ids, payment=None, is_reversed=False))
                with _saving(batch):
                    place(account, batch)
    payment_ids = sorted({*linked_ids, *rows.exclude(payment=None).values_list("payment_id", flat=True)})
    for number, ids in enumerate(batches(payment_ids)):
        for done, payment in enumerate(_judge_those_with_nothing_to_book(account, ids)):
            progress((number * BATCH + done) / len(payment_ids))
            with statements_locked(account):
                reconcile(account, payment, actor=actor)
        progress(min(1, (number + 1) * BATCH / len(payment_ids)))


def reconcile(account: Account, payment: Payment, *, actor: Actor) -> None:
    """Book and judge all of the account's rows on one payment. The caller holds the statement lock."""
    order = locking.lock_order(payment.order_id)
    payment.refresh_from_db(fields=["order"])
    order = locking.also_lock(order, payment.order_id)  # Another, if a merge has just moved the payment.
    on_it = Row.objects.filter(account=account, payment=payment)
    for part in Payment.objects.filter(pk__in=follow_links_made_by_hand(on_it)):
        reconcile(account, part, actor=actor)
    if reversed_rows := list(on_it.filter(is_reversed=True)):
        unbooking.unbook(order, _books(payment), reversed_rows, actor=actor)
        unplaced = {"order": None, "payment": None, "operation": None, "result": Result.NOT_NEEDED, "finding": ""}
        on_it.filter(is_reversed=True).update(**unplaced)
    rows = list(on_it.order_by("id"))
    with _saving(rows):
        books = _books(payment)
        if shown := link_shown_by(account, books.payment, rows):
            with suppress(Refusal):
                books = _books(link(source=books.payment, **vars(shown), actor=actor))
        naming.name_rows(books, rows)
        for row in rows:
            row.payment, row.order = books.payment, books.payment.order
        judging.judge(booking.book(order, books, rows, actor=actor), rows)


def link_shown_by(account: Account, payment: Payment, rows: Sequence[Row]) -> Link | None:
    """The part of a manual payment that these rows show at the processor."""
    charges = [row for row in rows if row.kind == Kind.PAYMENT]
    if not payment.account.is_manual or payment.carved_from_id or len({row.reference for row in charges}) != 1:
        return None
    charge = charges[0]
    # Razorpay's ids would mean nothing to Stripe, so a file that is not this account's own makes nothing automatic.
    target = account if account.is_manual or charge.source in (account.processor, "plain") else payment.account
    if payment.reference in charge.payment_references and not target.is_manual:
        reference = payment.reference
    elif charge.payment_references and payment.reference == charge.order_reference not in charge.payment_references:
        reference = charge.payment_references[0]
    else:
        return None  # An order number alone may be another shop's.
    is_in_its_currency = all(row.currency == payment.order.currency for row in rows if row.kind in _CAPTURES)
    return Link(target, reference, judging.captured_in(rows)) if is_in_its_currency else None


def batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    for start in range(0, len(items), BATCH):
        yield items[start : start + BATCH]


def _judge_those_with_nothing_to_book(account: Account, payment_ids: Sequence[int]) -> list[Payment]:
    """Most payments have only their own row, which needs no order's lock. Returns the others."""
    others = []
    with statements_locked(account):
        rows, by_payment = list(Row.objects.filter(account=account, payment__in=payment_ids)), defaultdict(list)
        for row in rows:
            by_payment[row.payment_id].append(row)
        with _saving(rows):
            for payment in Payment.objects.filter(pk__in=payment_ids).select_related("account", "order").order_by("id"):
                own = by_payment[payment.id]
                has_news = any(row.kind in _BOOKED or row.is_unnamed or row.is_reversed for row in own)
                if has_news or link_shown_by(account, payment, own):
                    others.append(payment)
                else:
                    judging.judge(Books(payment, [], [], []), own)
    return others


def _books(payment: Payment) -> Books:
    return books_of(Payment.objects.filter(pk=payment.pk))[0]


def follow_links_made_by_hand(rows: QuerySet[Row]) -> set[int]:
    """A link takes a manual payment's refunds with it. Left behind, their rows would book them there again."""
    linked_ids = set()
    for row in rows.filter(payment__parts__isnull=False).distinct():
        is_about = Q(reference__in=row.payment_references) | Q(outside_refunds__reference=row.reference)
        if part := Payment.objects.filter(is_about, order=row.order, carved_from=row.payment_id).first():
            Row.objects.filter(pk=row.pk).update(payment=part, result=Result.UNMATCHED, finding=Finding.PENDING)
            linked_ids.add(part.id)
    return linked_ids


@contextmanager
def _saving(rows: list[Row]) -> Iterator[None]:
    """Afterwards, saves what the rows have come to."""
    before = [_outcome(row) for row in rows]
    yield
    changed = [(row.id, *now) for row, then in zip(rows, before, strict=True) if (now := _outcome(row)) != then]
    if not changed:
        return
    # `bulk_update` builds a CASE for each row and column, which takes longer than all the matching.
    sql.run(
        f"""
        UPDATE statements_row SET ({", ".join(_OUTCOME)}) = ({", ".join(f"new.{each}" for each in _OUTCOME)})
        FROM unnest(
            %s::bigint[], %s::bigint[], %s::bigint[], %s::uuid[], %s::text[], %s::text[], %s::text[], %s::text[]
        ) AS new (id, {", ".join(_OUTCOME)})
        WHERE statements_row.id = new.id
        """,
        [list(column) for column in zip(*changed, strict=True)],
    )


def _outcome(row: Row) -> tuple[object, ...]:
    values = (getattr(row, name) for name in _OUTCOME)
    return tuple(str(value) if isinstance(value, str) else value for value in values)
