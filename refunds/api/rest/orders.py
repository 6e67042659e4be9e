"""Orders, as the shop's own systems send and read them."""

from ninja import Router, Status

from approvals.proposals import order_updates
from ledger.core.inputs import OrderData
from ledger.orders.storing import find_order
from refunds.agent.presenters import outputs
from refunds.agent.presenters.orders import show_order
from refunds.api.rest.auth import IntegrationKey, KeyedRequest
from refunds.orders.syncing.twins import merge_twins

router = Router(auth=IntegrationKey(), tags=["Orders"])


@router.put("/orders/{path:number}", response={200: outputs.Order, 201: outputs.Order})
def put_order(request: KeyedRequest, number: str, data: OrderData) -> Status[outputs.Order]:
    """Create an order (201) or update it (200). An update that alters an open proposal's terms voids the proposal."""
    caller = request.auth
    order, is_new = order_updates.put_order(shop=caller.shop, number=number, data=data, actor=caller.actor)
    if any(each.account.is_manual for each in order.payments.select_related("account")):
        merge_twins(caller.shop, of=order, actor=caller.actor)
        order = caller.shop.orders.get(pk=order.pk)
    return Status(201 if is_new else 200, show_order(order))


@router.get("/orders/{path:number}", response=outputs.Order)
def get_order(request: KeyedRequest, number: str) -> outputs.Order:
    """The order, with what is refundable, reserved and refunded."""
    return show_order(find_order(request.auth.shop, number))
