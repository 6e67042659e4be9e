"""A claimed hand-off, until someone records what was paid. Claiming is in `execution`, since it passes the guard."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.guard import recall_holds
from approvals.guard.checks import objection_to
from approvals.models import APPROVERS, Member, Role
from approvals.policy.authority import require
from approvals.snapshots import lock_snapshot
from ledger.accounts import restores, switch
from ledger.books import locking
from ledger.books.transitions import move
from ledger.core.actors import Actor
from ledger.core.states import State
from ledger.db import history, locks
from ledger.errors import Conflict, Forbidden, NotFound
from ledger.models import Confirmation, Operation, Shop, Source
from ledger.settlement import escalation, manual


def open_hand_offs(shop: Shop) -> QuerySet[Operation]:
    return shop.operations.filter(is_hand_off=True, state__in=[State.RESERVED, State.SENDING]).order_by("created_at")


def confirm(
    *,
    operation_id: UUID,
    member: Member,
    reference: str,
    amount_minor: int,
    currency: str,
    note: str = "",
    shares_reference: bool = False,
) -> Operation:
    """Record what the processor's console showed. One that differs from the terms is booked, with an exception."""
    operation = _own(operation_id, member)
    if operation.state == State.UNKNOWN:
        require(member, Role.SUPERVISOR)  # It was abandoned, and is now an exception.
    return manual.record_as_paid(
        operation,
        reference=reference,
        amount_minor=amount_minor,
        currency=currency,
        actor=member.actor,
        note=note,
        shares_reference=shares_reference,
    )


@transaction.atomic
def abandon(*, operation_id: UUID, member: Member) -> Operation:
    """Someone had the details, so it may have been paid. It stays reserved until a supervisor settles it."""
    order, operation = locking.lock_operation(_own(operation_id, member))
    if operation.state != State.SENDING:
        raise _not_claimed()
    move(order, operation, State.UNKNOWN, actor=member.actor, source=Source.PERSON, reason="Abandoned")
    escalation.report_unknown(order, operation, why="abandoned")
    return operation


def for_robot(shop: Shop) -> QuerySet[Operation]:
    """The hand-offs that people have claimed for the shop's robot, and that it has not reported on."""
    return open_hand_offs(shop).filter(state=State.SENDING, for_robot=True, confirmations=None)


@locks.waiting_briefly()
def take_for_robot(*, shop: Shop, operation_id: UUID, actor: Actor) -> Operation:
    """Succeeds once, so that a robot which restarts or runs twice cannot pay twice."""
    restores.notice_lost_attempts()
    return _take(shop, operation_id, actor)


@transaction.atomic(durable=True)
def _take(shop: Shop, operation_id: UUID, actor: Actor) -> Operation:
    operation = _lock_robots(shop, operation_id)
    if not switch.stays_on(shop.id):
        raise Conflict("switched_off", _("Refunds are switched off. Don’t pay this now."))
    if operation.state != State.SENDING:
        raise _not_claimed()
    if operation.robot_took_at:
        raise Conflict("already_taken", _("This hand-off was taken before, and may have been paid. Don’t pay it."))
    # The claim may be old by now, and nobody is watching when the robot acts on it.
    snapshot = lock_snapshot(operation.order_id)
    proposal = snapshot.get(operation.proposal.id)
    objection = objection_to(snapshot, proposal)
    if why := objection.sentence if objection else recall_holds.why_not_for_the_robot(proposal):
        raise Conflict("not_claimed", _("Don’t pay this. {why}"), why=why)
    history.change(operation, actor=actor, reason="Taken by the robot", robot_took_at=timezone.now())
    restores.note_take(operation)
    return operation


@transaction.atomic
def report_from_robot(
    *, shop: Shop, operation_id: UUID, reference: str, amount_minor: int, currency: str, actor: Actor
) -> Confirmation:
    """Keep the robot's word, in whatever state it finds the refund, for a person to verify. It settles nothing."""
    operation = _lock_robots(shop, operation_id)
    said = manual.new_confirmation(
        operation, reference=reference, amount_minor=amount_minor, currency=currency, actor=actor
    )
    same = {"reference": said.reference, "amount_minor": amount_minor, "currency": currency, **actor.columns()}
    if earlier := operation.confirmations.filter(**same).first():
        return earlier
    said.save()
    return said


def _own(operation_id: UUID, member: Member) -> Operation:
    member = require(member, *APPROVERS)
    operation = _find(member.shop, operation_id)
    if operation.claimed_by is None:
        raise _not_claimed()
    if operation.claimed_by != member.user_id and not operation.for_robot and not member.has_role(Role.SUPERVISOR):
        raise Forbidden("claimed_by_another", _("A colleague has claimed this. Only they or a supervisor can end it."))
    return operation


def _lock_robots(shop: Shop, operation_id: UUID) -> Operation:
    _order, operation = locking.lock_operation(_find(shop, operation_id))
    if not operation.for_robot:
        raise Conflict("not_for_robot", _("Nobody has claimed this hand-off for the robot."))
    return operation


def _find(shop: Shop, operation_id: UUID) -> Operation:
    operation = shop.operations.filter(pk=operation_id, is_hand_off=True).first()
    if operation is None:
        raise NotFound("hand_off_not_found", _("There is no such hand-off here."))
    return operation


def _not_claimed() -> Conflict:
    return Conflict("not_claimed", _("This hand-off is not claimed, or is finished."))
