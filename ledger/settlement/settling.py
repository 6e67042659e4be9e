"""The one function that books what a processor says of a refund, be it in a reply, a look-up or a person's record."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any
from uuid import UUID

from django.db import transaction

from ledger.accounts import restores, switch
from ledger.books import locking, outside
from ledger.books.locking import LockedOrder
from ledger.books.transitions import move
from ledger.core.actors import Actor
from ledger.core.states import NEXT_STATES, RELEASED, State
from ledger.db import history, sql
from ledger.db.observations import next_observation
from ledger.models import Account, ExceptionKind, Operation, Origin, OutsideRefund, Payment, Source
from ledger.processors.contract import AWAITS_CUSTOMER, RefundReport, Status

# What a report can be about. Every refund passes here, and as querysets these took longer to compile than to run.
# A manual reference, such as "cash", names no one payment, so there only the operation's id can tell.
_PAYMENTS = """
    FROM ledger_payment WHERE account_id = %(account)s
    AND (id = %(on)s OR %(on)s IS NULL AND reference = ANY(%(names)s) AND reference_is_unique)
"""
_OPERATIONS = f"""
    FROM ledger_operation WHERE shop_id = %(shop)s AND (
        id = %(id)s
        OR account_id = %(account)s AND reference = %(reference)s AND payment_id = ANY(ARRAY(SELECT id {_PAYMENTS}))
    )
"""
_ORDERS_CONCERNED = f"SELECT order_id {_PAYMENTS} UNION SELECT order_id {_OPERATIONS}"


class Settled(Enum):
    APPLIED = auto()
    # Another observation was applied after this was asked for, so it may be the older of the two.
    STALE = auto()
    UNMATCHED = auto()


@transaction.atomic(savepoint=False)
def settle(
    account: Account,
    report: RefundReport,
    *,
    source: Source,
    actor: Actor,
    asked_at: int | None = None,
    answering: UUID | None = None,
    on: Payment | None = None,
) -> Settled:
    """Applying the same report again changes nothing.

    `asked_at` is the `next_observation` taken before a look-up. `answering` names the operation whose send, or whose
    person, this report answers, whatever id the refund itself bears. `on` is the payment, where a statement names it.
    """
    about: dict[str, Any] = {"shop": account.shop_id, "account": account.id, "reference": report.reference}
    about |= {"names": list(report.payment_references), "on": on and on.pk, "id": answering or report.operation_id}
    orders = locking.lock_orders(order_id for (order_id,) in sql.run(_ORDERS_CONCERNED, about))
    if report.operation_id and report.operation_id != answering:
        restores.notice_refund(report.operation_id)
    if not orders:
        return Settled.UNMATCHED

    about["orders"] = list(orders)
    found = Operation.objects.raw(f"SELECT * {_OPERATIONS} AND order_id = ANY(%(orders)s)", about)
    operation = max(found, key=lambda each: each.reference == report.reference, default=None)
    if operation and operation.account_id == account.id:
        operation.account = account
    seen = _Observation(report, source, actor, asked_at)
    if operation and _is_on_its_payment(report, operation, account):
        return _settle_ours(orders[operation.order_id], operation, seen)
    if operation and operation.account_id != account.id and operation.reference == report.reference:
        return Settled.UNMATCHED  # One processor account, connected twice.
    named_ids = [payment_id for (payment_id,) in sql.run(f"SELECT id {_PAYMENTS}", about)]
    named = Payment.objects.filter(pk__in=named_ids, order__in=list(orders))
    payment = outside.payment_for_credit(report, named) if report.is_store_credit else named.first()
    if operation:
        _note_mismatch(orders[operation.order_id], operation, seen)
    if payment is None:
        return Settled.APPLIED if operation else Settled.UNMATCHED
    origin, borne_id = (Origin.MISMATCH, operation.id) if operation else (Origin.ELSEWHERE, report.operation_id)
    return _settle_outside(orders[payment.order_id], payment, origin, borne_id, seen)


def would_change(operation: Operation, report: RefundReport) -> bool:
    """Whether a report on the operation's own refund would change it. Lets a long list be checked without locks."""
    if operation.state in RELEASED:
        return report.status != Status.FAILED
    new_bank_reference = report.bank_reference not in ("", operation.bank_reference)
    return new_bank_reference or _has_new_wait(operation, report) or _next_state(operation, report) is not None


def _has_new_wait(operation: Operation, report: RefundReport) -> bool:
    """Still pending, but it has begun or ceased to wait for the customer, who is told which."""
    is_still_pending = operation.state == State.PENDING and report.status == Status.PENDING
    return is_still_pending and (report.code == AWAITS_CUSTOMER) != (operation.failure_code == AWAITS_CUSTOMER)


@dataclass(frozen=True)
class _Observation:
    """One report, with who brought it and when it was asked for."""

    report: RefundReport
    source: Source
    actor: Actor
    asked_at: int | None

    def is_older_than(self, row: Operation | OutsideRefund) -> bool:
        # A reply has no place in time: it may be a replay of yesterday's. It counts only as the first word.
        if self.source == Source.REPLY:
            return bool(row.reference)
        return self.asked_at is not None and row.news_tick > self.asked_at


def _is_on_its_payment(report: RefundReport, operation: Operation, account: Account) -> bool:
    destination = operation.terms["destination"]
    return (
        account.id == destination["account_id"]
        and report.mode == destination["mode"]
        and destination["payment_reference"] in report.payment_references
        and report.currency == operation.currency
        and report.is_of_the_kind(
            store_credit=operation.is_store_credit, payment_reference=destination["payment_reference"]
        )
    )


def _settle_ours(order: LockedOrder, operation: Operation, seen: _Observation) -> Settled:
    report = seen.report
    if operation.state in RELEASED:
        if report.reference == operation.reference:
            if seen.is_older_than(operation):
                return Settled.STALE
            if report.status == Status.IN_REPAIR:
                return Settled.APPLIED  # Two people have already ruled on that.
        return _settle_outside(order, operation.payment, Origin.AFTER_RELEASE, operation.id, seen)
    if operation.reference not in ("", report.reference):
        return _settle_outside(order, operation.payment, Origin.DUPLICATE, operation.id, seen)
    if not would_change(operation, report):
        return Settled.APPLIED
    if seen.is_older_than(operation):
        return Settled.STALE

    is_first_word = not operation.reference
    values: dict[str, Any] = {
        "news_tick": next_observation(),
        "bank_reference": report.bank_reference or operation.bank_reference,
    }
    if is_first_word:
        outside.hand_over_to(order, operation, report.reference, actor=seen.actor, source=seen.source)
        values |= {"reference": report.reference, "paid_minor": report.amount_minor}
    if state := _next_state(operation, report):
        values |= {"reason": f"Reported as {report.status}", "failure_code": report.code}
        move(order, operation, state, actor=seen.actor, source=seen.source, **values)
    elif _has_new_wait(operation, report):
        values["failure_code"] = report.code
        history.change(operation, actor=seen.actor, reason="Pending for another reason", **values)
    else:
        history.change(operation, actor=seen.actor, reason="Bank reference received", **values)
    if is_first_word and operation.is_hand_off:
        outside.unpark(order, operation.payment, actor=seen.actor)
    if is_first_word and report.amount_minor != operation.amount_minor and report.status != Status.FAILED:
        _report_mismatch(order, operation, seen, "amount")
    return Settled.APPLIED


def _next_state(operation: Operation, report: RefundReport) -> State | None:
    state = State(report.status)
    if state == State.FAILED and operation.state == State.SUCCEEDED:
        state = State.RETURNED
    # From `in_repair` only a success moves on by itself; the table has no move for the rest.
    return state if state in NEXT_STATES[operation.state] else None


def _note_mismatch(order: LockedOrder, operation: Operation, seen: _Observation) -> None:
    """A refund bears our id but went somewhere else. It proves nothing about ours, which must not be sent again."""
    if seen.report.status != Status.FAILED:
        history.change(operation, actor=seen.actor, reason="Its id is on another refund", may_resend=False)
        if not order.exceptions.filter(kind=ExceptionKind.MISMATCH, subject=seen.report.reference).exists():
            what = "currency" if seen.report.currency != operation.currency else "destination"
            _report_mismatch(order, operation, seen, what)


def _report_mismatch(order: LockedOrder, operation: Operation, seen: _Observation, what: str) -> None:
    outside.report_mismatch(
        order,
        operation,
        what=what,
        reference=seen.report.reference,
        paid_minor=seen.report.amount_minor,
        paid_currency=seen.report.currency,
        actor=seen.actor,
    )


def _settle_outside(
    order: LockedOrder, payment: Payment, origin: Origin, operation_id: UUID | None, seen: _Observation
) -> Settled:
    known = payment.outside_refunds.filter(reference=seen.report.reference).first()
    is_live = seen.report.status != Status.FAILED
    if known and known.origin == Origin.HAND_OFF:
        known.is_live = False  # It has counted through its operation so far.
    # One that failed before the desk saw it is kept too: the shop may be counting it, and its customer is owed.
    is_unseen = known is None and origin == Origin.ELSEWHERE
    is_older = known is not None and known.origin == Origin.ELSEWHERE and seen.report.made_at < known.made_at
    if is_live == bool(known and known.is_live) and not (is_unseen or (is_older and not is_live)):
        return Settled.APPLIED
    if known and seen.is_older_than(known):
        return Settled.STALE
    refund = outside.book(
        order,
        payment,
        seen.report,
        known=known,
        origin=origin,
        operation_id=operation_id,
        actor=seen.actor,
        source=seen.source,
    )
    if is_live and refund.origin in (Origin.DUPLICATE, Origin.AFTER_RELEASE):
        what = "was paid twice" if refund.origin == Origin.DUPLICATE else "was paid after it had been released"
        reason = f"A refund on order {payment.order.number} {what} ({refund.reference})."
        switch.trip(shop_id=order.shop_id, actor=seen.actor, reason=reason)
    return Settled.APPLIED
