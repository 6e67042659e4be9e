"""Bringing an order's balances in line with its count."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from ledger.books import entries, exceptions
from ledger.books.counting import questions
from ledger.books.counting.matching import Count, count
from ledger.books.counting.refunds import Maker, key_of
from ledger.books.locking import LockedOrder, also_lock
from ledger.core.actors import Actor
from ledger.core.states import SENT, State
from ledger.db import history
from ledger.models import EntryKind, Line, Operation, Origin, OutsideRefund, Payment, Source
from ledger.processors.registry import is_credit_by_hand


@dataclass(frozen=True)
class _Change:
    payment: Payment
    amount_minor: int
    # None for the refunds that only the shop knows of.
    outside: OutsideRefund | None = None


def recount(
    order: LockedOrder, *, actor: Actor, source: Source, new: Collection[str] = (), held: Payment | None = None
) -> Count:
    """`new` are the keys of the reports that have just come. `held` is a payment that the caller will go on using."""
    counted = count(order)
    adds = _what_each_adds(counted)
    changes = [_Change(row.payment, adds[row.id] - row.counted_minor, row) for row in counted.evidence.outside]
    shops_own = _spread_shops_own(counted, adds)
    changes += [_Change(each, shops_own[each.id] - each.opening_minor) for each in counted.evidence.payments]
    # Falls first, so that no payment looks overpaid on the way.
    for change in sorted(changes, key=lambda change: change.amount_minor):
        if change.amount_minor:
            _post(order, change, counted, actor, source)
    if held and (fresh := next((each.payment for each in changes if each.payment.id == held.id), None)):
        held.elsewhere_minor, held.opening_minor = fresh.elsewhere_minor, fresh.opening_minor
    for line in Line.objects.filter(order=order):
        history.change(line, actor=actor, reason="Refunds counted", opening_quantity=counted.units.get(line.ref, 0))
    _follow_other_means(order, counted, actor)
    questions.follow(order, counted, new=new, actor=actor)
    return counted


def recount_after_move(order: LockedOrder, operation: Operation, *, actor: Actor) -> None:
    """A refund of ours that is confirmed can explain what another source reported, and one that fails may not."""
    if operation.state in (State.RESERVED, State.SENDING, State.CANCELLED):
        return
    order = also_lock(order, operation.payment.order_id)
    if operation.payment.elsewhere_minor or order.shop_reports.exists():
        recount(order, actor=actor, source=Source.DESK, held=operation.payment)


def follow_strays(order: LockedOrder, operation: Operation, *, actor: Actor) -> None:
    """Mark whether a refund that is booked outside this operation has paid its customer."""
    is_borne = OutsideRefund.objects.bearing(operation.id).exists()
    reason = "Another refund bears its id" if is_borne else "No other refund bears its id"
    if history.change(operation, actor=actor, reason=reason, has_stray_refund=is_borne):
        exceptions.follow_what_is_owed(order, operation, actor=actor)


def awaits_its_refund(operation: Operation) -> bool:
    """A claimed hand-off, which any refund that now appears on its payment may turn out to be."""
    is_claimed = operation.is_hand_off and operation.state in (State.SENDING, State.UNKNOWN)
    return is_claimed and not is_credit_by_hand(operation)


def _what_each_adds(counted: Count) -> Counter[int]:
    """By outside refund, what it adds to "refunded elsewhere". Those that bear our id are booked as excess instead."""
    adds = Counter[int]()
    # What a claimed hand-off has reserved already covers a parked refund.
    cover = Counter[int]()
    for operation in counted.evidence.operations:
        if awaits_its_refund(operation):
            cover[operation.payment_id] += operation.amount_minor
    for row in (refund.outside for refund in counted.standing):
        if row is None or row.currency != counted.evidence.order.currency:
            continue
        if row.origin == Origin.PARKED:
            covered = min(cover[row.payment_id], row.amount_minor)
            cover[row.payment_id] -= covered
            adds[row.id] = row.amount_minor - covered
        elif row.origin in (Origin.ELSEWHERE, Origin.OTHER_MEANS):
            adds[row.id] = row.amount_minor
    return adds


def _spread_shops_own(counted: Count, adds: Counter[int]) -> Counter[int]:
    """By payment. The shop does not say which part of a linked payment it refunded, so the processor's go first."""
    left, shares = Counter[int](), Counter[int]()
    for refund in counted.standing:
        left[refund.payment_id] += refund.amount_minor if refund.maker == Maker.SHOP else 0
    evidence, last = counted.evidence, {}
    for payment in sorted(evidence.payments, key=lambda each: not each.carved_from_id):
        root = evidence.roots[payment.id]
        taken_minor = sum(adds[row.id] for row in evidence.outside if row.payment_id == payment.id)
        taken_minor += sum(each.paid_minor for each in evidence.operations if _holds_money(each, payment))
        shares[payment.id] = min(left[root], max(0, payment.ceiling_minor - taken_minor))
        left[root] -= shares[payment.id]
        if payment.captured_minor or root not in last:
            last[root] = payment.id
    for root, payment_id in last.items():
        shares[payment_id] += left[root]
    return shares


def _holds_money(operation: Operation, payment: Payment) -> bool:
    """One that is only reserved leaves the shop's refund its place, and so meets it in the guard."""
    return operation.payment_id == payment.id and operation.state in SENT


def _post(order: LockedOrder, change: _Change, counted: Count, actor: Actor, source: Source) -> None:
    payment, row, moved = change.payment, change.outside, {"elsewhere_minor": change.amount_minor}
    if row is None:
        payment.opening_minor += change.amount_minor
        entries.post(order, payment, EntryKind.OPENING, moved, actor=actor, source=source)
        return
    # The close dates money that left or came back. Any other change only corrects how it was counted.
    has_moved = change.amount_minor == (row.amount_minor if row.is_live else -row.amount_minor)
    has_moved &= not counted.evidence.rulings.strike_out(key_of(row))
    has_moved &= source != Source.PERSON or row.origin == Origin.OTHER_MEANS
    row.counted_minor += change.amount_minor
    OutsideRefund.objects.filter(pk=row.pk).update(counted_minor=row.counted_minor)
    kind = EntryKind.OUTSIDE if has_moved else EntryKind.CORRECTION
    entries.post(order, payment, kind, moved, actor=actor, source=source, reference=row.reference)


def _follow_other_means(order: LockedOrder, counted: Count, actor: Actor) -> None:
    """If the refund that was to make good a failed one fails too, or is struck out, the customer is owed again."""
    operations = {each.id: each for each in counted.evidence.operations}
    for row in counted.evidence.outside:
        if row.origin != Origin.OTHER_MEANS or not row.is_live or row.operation_id not in operations:
            continue
        refund = next(each for each in counted.refunds if key_of(row) in each.keys)
        if not refund.counts:
            history.change(row, actor=actor, reason="The refund that it named no longer counts", is_live=False)
            follow_strays(order, operations[row.operation_id], actor=actor)
