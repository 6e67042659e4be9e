"""Taking an order from the shop, and what that does to the proposals on it."""

from functools import partial
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.models import WAITING, Status
from approvals.policy import in_shop, signatures
from approvals.proposals import lifecycle, shipments
from approvals.proposals.repeats import return_taken_up_by
from approvals.proposals.review import refresh_flags
from approvals.snapshots import LockedSnapshot, lock_snapshot
from ledger.books.locking import LockedOrder
from ledger.core.actors import Actor
from ledger.core.inputs import OrderData
from ledger.models import Account, Order, Shop
from ledger.orders import corrections, storing


@transaction.atomic
def put_order(
    *, shop: Shop, number: str, data: OrderData, actor: Actor, from_file: bool = False, source: Account | None = None
) -> tuple[Order, bool]:
    """Create or update an order, voiding any unsent proposal whose terms that alters. Says whether it is new."""
    void = partial(void_unsent, actor=actor)
    if from_file and (stored := shop.orders.filter(number=number).first()):
        _correct(lock_snapshot(stored.id), data, actor)
    order, is_new = storing.store_order(
        shop=shop, number=number, data=data, actor=actor, void=void, from_file=from_file, source=source
    )
    if not is_new:
        shipments.follow_the_shop(order, actor=actor)
    if not is_new and order.proposals.filter(status__in=WAITING).exists():
        snapshot = lock_snapshot(order.id)
        _pass_on_received_parcels(snapshot, actor)
        refresh_flags(snapshot)
    return order, is_new


def follow_shop_facts(order: LockedOrder, *, actor: Actor) -> None:
    """Terms never change, so a refund that would now do something else in the shop is proposed again."""
    snapshot = lock_snapshot(order.id)
    # One that was tampered with is left for the guard to report, and not signed anew.
    for proposal in [each for each in snapshot.proposals if each.is_unsent and each.is_intact()]:
        # Linked refunds of a recall are withdrawn together, so this one may have gone with the last.
        if proposal.is_unsent and (explanation := in_shop.what_changed(snapshot.order, proposal)):
            lifecycle.send_back(snapshot, proposal, explanation=explanation, actor=actor)
    refresh_flags(snapshot)


def void_unsent(order: LockedOrder, group: UUID, *, actor: Actor) -> None:
    _withdraw(lock_snapshot(order.id), group, actor)


def _withdraw(snapshot: LockedSnapshot, group: UUID, actor: Actor) -> None:
    explanation = _("The shop changed the order, so these terms no longer hold.")
    for leg in snapshot.legs(group):
        if leg.is_unsent:
            lifecycle.void(snapshot.order, leg, explanation, actor=actor)


def _correct(snapshot: LockedSnapshot, data: OrderData, actor: Actor) -> None:
    """Whoever approved a refund saw the old address or payment, so no unsent approval survives a correction."""
    order, replaced = snapshot.order, corrections.replaced_payments(snapshot.order, data)
    has_new_address = corrections.has_new_address(order, data.customer)
    if has_new_address:
        # A proposal's terms name the customer, and its notes are erased with them.
        corrections.correct_address(order, data.customer, may_move=not snapshot.proposals, actor=actor)
    for payment in replaced:
        for group in {each.group for each in snapshot.proposals if each.payment_id == payment.id}:
            _withdraw(snapshot, group, actor)
        corrections.retire(order, payment.id, actor=actor)
    if not (has_new_address or replaced):
        return
    explanation = _("The shop corrected the order’s address or payment after this was approved.")
    for proposal in [each for each in snapshot.proposals if each.is_unsent]:
        if proposal.status == Status.APPROVED:
            lifecycle.send_back(snapshot, proposal, explanation=explanation, actor=actor)
        else:
            signatures.void(signatures.standing_approvals(proposal), actor=actor, reason=corrections.REASON)


def _pass_on_received_parcels(snapshot: LockedSnapshot, actor: Actor) -> None:
    returns = {each.ref: each for each in snapshot.order.returns.all()}
    for proposal in snapshot.proposals:
        if proposal.status in WAITING and not proposal.parcel_received_at:
            parcel = returns.get(proposal.goods.return_ref) or return_taken_up_by(snapshot, proposal)
            if parcel and parcel.received_at:
                lifecycle.receive_parcel(snapshot.order, proposal, received_at=parcel.received_at, actor=actor)
