"""Bringing stored rows and the ledger together: place each row, link, book, and record what it came to.

The caller holds a transaction, and the account's statement lock.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from django.db import connection
from django.db.models import Q, QuerySet

from approvals.linking import link
from ledger import locks
from ledger.actors import Actor
from ledger.errors import Refusal
from ledger.models import Account, Payment
from refunds.statements import booking, judging
from refunds.statements.locating import Locator
from refunds.statements.models import KINDS_OF_NO_ORDER, REFUND_KINDS, Finding, Kind, Result, Row

BATCH = 500
_CAPTURES = (Kind.PAYMENT, Kind.CAPTURE_REVERSAL)
_BOOKED = (*REFUND_KINDS, Kind.DISPUTE, Kind.DISPUTE_REVERSAL)

Progress = Callable[[float], None]


def lock_statements_of(account: Account) -> None:
    """Two imports at once would each take the same rows for new."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"statements:{account.id}"])


def match(account: Account, rows: QuerySet[Row], *, actor: Actor, progress: Progress = lambda done: None) -> None:
    linked_ids = _follow_links_made_by_hand(account)
    rows = rows.exclude(kind__in=KINDS_OF_NO_ORDER).order_by("id")
    unplaced = rows.filter(payment=None)
    # Payments first, since their rows tell which other ids a payment has.
    for part in (unplaced.filter(kind=Kind.PAYMENT), unplaced.exclude(kind=Kind.PAYMENT)):
        for ids in _batches(list(part.values_list("id", flat=True))):
            _place(account, list(Row.objects.filter(pk__in=ids)))
    payment_ids = sorted({*linked_ids, *rows.exclude(payment=None).values_list("payment_id", flat=True)})
    for number, ids in enumerate(_batches(payment_ids)):
        progress(number * BATCH / len(payment_ids))
        _reconcile(account, ids, actor)


def _follow_links_made_by_hand(account: Account) -> set[int]:
    """A link takes a manual payment's refunds with it. Left behind, their rows would book them there again."""
    left_behind = Row.objects.filter(account=account, payment__parts__isnull=False).distinct()
    linked_ids = set()
    for row in left_behind:
        is_about = Q(reference__in=row.payment_references) | Q(outside_refunds__reference=row.reference)
        if part := Payment.objects.filter(is_about, order=row.order, carved_from=row.payment_id).first():
            Row.objects.filter(pk=row.pk).update(payment=part)
            linked_ids.add(part.id)
    return linked_ids


def _place(account: Account, rows: list[Row]) -> None:
    locator, before = Locator(account, rows), _outcomes(rows)
    for row in rows:
        place = locator.locate(row)
        row.payment, row.order = place.payment, place.payment.order if place.payment else place.order
        if not place.payment:
            row.result = Result.UNMATCHED if place.finding == Finding.NO_ORDER else Result.MISMATCHED
            row.finding = place.finding
    _save(rows, before)


def _reconcile(account: Account, payment_ids: Sequence[int], actor: Actor) -> None:
    rows = list(Row.objects.filter(account=account, payment_id__in=payment_ids).order_by("id"))
    before, by_payment = _outcomes(rows), defaultdict(list)
    for row in rows:
        by_payment[row.payment_id].append(row)
    for payment in Payment.objects.filter(pk__in=payment_ids).select_related("account", "order").order_by("order_id"):
        own = by_payment[payment.id]
        payment = _linked(account, payment, own, actor)
        if any(row.kind in _BOOKED for row in own):
            locks.lock_order(payment.order_id)
            for story in booking.stories(own):
                booking.book_refund(payment, story, actor=actor)
            booking.book_disputes(payment, own, actor=actor)
            payment = Payment.objects.select_related("account", "order").get(pk=payment.pk)
        judging.judge(payment, own)
    _save(rows, before)


def _linked(account: Account, payment: Payment, rows: list[Row], actor: Actor) -> Payment:
    """The payment that the rows are on, once a manual one has given up the part that they show at the processor."""
    charges = [row for row in rows if row.kind == Kind.PAYMENT]
    if not payment.account.is_manual or payment.carved_from_id or len({row.reference for row in charges}) != 1:
        return payment
    charge = charges[0]
    # Razorpay's ids would mean nothing to Stripe, so a file that is not this account's own makes nothing automatic.
    target = account if account.is_manual or charge.source in (account.processor, "plain") else payment.account
    if payment.reference in charge.payment_references:
        reference = payment.reference
        if target.is_manual:
            return payment
    elif payment.reference == charge.order_reference:
        reference = charge.payment_references[0]
    else:
        return payment  # An order number alone may be another shop's.
    if all(row.currency == payment.order.currency for row in rows if row.kind in _CAPTURES):
        with suppress(Refusal):
            captured_minor = judging.captured_in(rows)
            payment = link(
                source=payment, account=target, reference=reference, captured_minor=captured_minor, actor=actor
            )
            for row in rows:
                row.payment = payment
    return payment


def _outcomes(rows: list[Row]) -> list[tuple[object, ...]]:
    return [(row.order_id, row.payment_id, row.operation_id, str(row.result), str(row.finding)) for row in rows]


def _save(rows: list[Row], before: list[tuple[object, ...]]) -> None:
    changed = [(row.id, *now) for row, now, then in zip(rows, _outcomes(rows), before, strict=True) if now != then]
    if not changed:
        return
    # `bulk_update` builds a CASE for each row and column, which takes longer than all the matching.
    with connection.cursor() as cursor:
        cursor.execute(
            """
            UPDATE statements_row SET (order_id, payment_id, operation_id, result, finding)
                = (new.order_id, new.payment_id, new.operation_id, new.result, new.finding)
            FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[], %s::uuid[], %s::text[], %s::text[])
                AS new (id, order_id, payment_id, operation_id, result, finding)
            WHERE statements_row.id = new.id
            """,
            [list(column) for column in zip(*changed, strict=True)],
        )


def _batches(ids: list[int]) -> Iterator[list[int]]:
    for start in range(0, len(ids), BATCH):
        yield ids[start : start + BATCH]
