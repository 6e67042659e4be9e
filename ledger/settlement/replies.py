"""What the end of an attempt means for its operation, judged under the lock and from all of its attempts."""

from functools import partial

from django.db import transaction
from django.utils import timezone

from ledger.accounts import switch
from ledger.books import exceptions, locking
from ledger.books.locking import LockedOrder
from ledger.books.transitions import move
from ledger.core.actors import WORKER, Actor
from ledger.core.states import State
from ledger.core.timings import pace
from ledger.db import history, sql
from ledger.models import Attempt, ExceptionKind, Operation, Reply, Source
from ledger.processors.contract import AWAITS_APPROVAL, UNEXPLAINED_REFUSAL, Outcome, Verdict
from ledger.processors.registry import guarantees_of
from ledger.settlement import signed_events
from ledger.settlement.settling import settle


def record_reply(attempt: Attempt, outcome: Outcome) -> None:
    operation, refund = attempt.operation, outcome.refund
    with transaction.atomic():
        if refund:
            # First, since a refund that is not on our payment needs two orders locked in their own order.
            settle(operation.account, refund, source=Source.REPLY, actor=WORKER, answering=operation.id)
            if not outcome.replayed and guarantees_of(operation.account).can_look_up and _is_answered(operation):
                _save_reply(attempt, outcome)  # The usual case, with nothing left to judge. `settle` holds the lock.
                return
        order, operation = locking.lock_operation(operation)
        _save_reply(attempt, outcome)
        if refund and not guarantees_of(operation.account).can_look_up:
            signed_events.look_again(operation)
        if operation.state in (State.SENDING, State.UNKNOWN):
            _judge(order, operation, attempt, outcome)
        elif refund and outcome.replayed:
            # A replayed body shows the refund as it first was.
            Operation.objects.filter(pk=operation.pk).update(due_at=timezone.now())


@transaction.atomic
def end_lapsed_lease(operation: Operation) -> Operation:
    """The worker died or stalled, at a point that nobody can know."""
    order, operation = locking.lock_operation(operation)
    if operation.lease_ends_at and operation.lease_ends_at <= timezone.now():
        _become_unknown(order, operation, source=Source.DESK, reason="The lease lapsed with no reply", actor=WORKER)
    return operation


def _is_answered(seen: Operation) -> bool:
    state = sql.value("SELECT state FROM ledger_operation WHERE id = %s", [seen.id])
    return state not in (State.SENDING, State.UNKNOWN)


def _save_reply(attempt: Attempt, outcome: Outcome) -> None:
    Reply(
        attempt=attempt,
        verdict=outcome.verdict,
        http_status=outcome.http_status,
        code=outcome.code,
        request_id=outcome.request_id,
        replayed=outcome.replayed,
        reference=outcome.refund.reference if outcome.refund else "",
        **WORKER.columns(),
    ).save()


def _judge(order: LockedOrder, operation: Operation, attempt: Attempt, outcome: Outcome) -> None:
    harmless = [Verdict.NOT_EXECUTED, Verdict.REJECTED]
    nothing_happened = not operation.attempts.exclude(reply__verdict__in=harmless).exists()
    move_to = partial(move, order, operation, actor=WORKER, source=Source.REPLY)
    # A replayed rejection is the stored answer to whichever attempt came first, so it speaks for them all.
    if outcome.verdict == Verdict.REJECTED and (nothing_happened or outcome.replayed):
        move_to(State.FAILED, reason="Rejected by the processor", failure_code=outcome.code)
        return
    if outcome.code == UNEXPLAINED_REFUSAL and _is_the_only_doubt(operation, attempt):
        # No cause for alarm: the next look-up settles it either way.
        move_to(State.UNKNOWN, reason="Refused with no reason", may_resend=False, failure_code=outcome.code)
        return
    if why := _why_no_more_sends(outcome):
        history.change(operation, actor=WORKER, reason="This answer rules out a resend", may_resend=False)
        exceptions.open_for_operation(order, ExceptionKind.UNKNOWN_OUTCOME, operation, actor=WORKER, why=why)
    if operation.state != State.SENDING or attempt.number != operation.attempt_count:
        return  # The lease lapsed, and what happens next no longer rests on this attempt.
    if nothing_happened and not operation.unknown_since:
        due_at = timezone.now() + pace().wait_after_attempts(operation.attempt_count)
        move_to(State.RESERVED, reason="The processor did not take the request", due_at=due_at)
    else:
        _become_unknown(order, operation, source=Source.REPLY, reason="No clear answer", actor=WORKER)


def _is_the_only_doubt(operation: Operation, attempt: Attempt) -> bool:
    others = operation.attempts.exclude(pk=attempt.pk).exclude(reply__verdict=Verdict.NOT_EXECUTED)
    is_first_doubt = operation.state == State.SENDING and not operation.unknown_since and not others.exists()
    return is_first_doubt and guarantees_of(operation.account).can_look_up


def _why_no_more_sends(outcome: Outcome) -> str:
    if outcome.code == AWAITS_APPROVAL:
        return "awaits_approval"
    if outcome.already_made:
        return "already_made"
    if outcome.verdict == Verdict.UNKNOWN and outcome.replayed:
        return "stored_error"
    return "resend_barred" if outcome.bars_resend else ""


def _become_unknown(order: LockedOrder, operation: Operation, *, source: Source, reason: str, actor: Actor) -> None:
    move(order, operation, State.UNKNOWN, actor=actor, source=source, reason=reason)
    switch.trip_on_a_burst_of_unknowns(operation, actor=actor)
