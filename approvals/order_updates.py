"""Taking an order from the shop, and what that does to the proposals on it."""

from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from approvals import lifecycle
from approvals.models import WAITING, Status
from approvals.records import Records, lock_records
from approvals.repeats import return_taken_up_by
from approvals.review import refresh_flags
from ledger import orders
from ledger.actors import Actor
from ledger.inputs import OrderData
from ledger.models import Order, Shop


@transaction.atomic
def put_order(*, shop: Shop, number: str, data: OrderData, actor: Actor) -> tuple[Order, bool]:
    """Create or update an order, voiding any unsent proposal whose terms that alters. Says whether it is new."""

    def void(order: Order, group: UUID) -> None:
        explanation = _("The shop changed the order, so these terms no longer hold.")
        for leg in lock_records(order.id).legs(group):
            if leg.is_unsent:
                lifecycle.end(leg, Status.WITHDRAWN, actor=actor, reason="Voided", explanation=explanation)

    order, is_new = orders.store_order(shop=shop, number=number, data=data, actor=actor, void=void)
    if not is_new and order.proposals.filter(status__in=WAITING).exists():
        records = lock_records(order.id)
        _pass_on_received_parcels(records, actor)
        refresh_flags(records)
    return order, is_new


def _pass_on_received_parcels(records: Records, actor: Actor) -> None:
    returns = {each.ref: each for each in records.order.returns.all()}
    for proposal in records.proposals:
        if proposal.status in WAITING and not proposal.parcel_received_at:
            parcel = returns.get(proposal.goods.return_ref) or return_taken_up_by(records, proposal)
            if parcel and parcel.received_at:
                lifecycle.receive_parcel(proposal, received_at=parcel.received_at, actor=actor)
