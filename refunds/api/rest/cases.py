"""Cases, as a helpdesk opens and reads them."""

from uuid import UUID

from django.http import HttpResponse
from ninja import Router, Status

from refunds.access.callers.models import Kind
from refunds.agent.presenters import outputs
from refunds.agent.presenters.presenting import show_case
from refunds.api.rest.auth import IntegrationKey, IntegrationOrAgentKey, KeyedRequest
from refunds.api.rest.tools import call
from refunds.cases import intake
from refunds.cases.inputs import NewCase, NewMessage
from refunds.cases.lookup import find_case
from refunds.orders.syncing.customer_orders import read_orders_of

router = Router(auth=IntegrationKey(), tags=["Cases"])


@router.post("/cases", response={200: outputs.Case, 201: outputs.Case})
def open_case(request: KeyedRequest, data: NewCase) -> Status[outputs.Case]:
    """Open a case for one customer (201). A known `external_id` gives the same case (200)."""
    read_orders_of(request.auth.shop, customer_id=data.customer_id, email=data.customer_email)
    case, is_new = intake.open_case(shop=request.auth.shop, data=data, actor=request.auth.actor)
    return Status(201 if is_new else 200, show_case(case))


@router.post("/cases/{case_id}/messages", response={200: outputs.Case, 201: outputs.Case})
def add_message(request: KeyedRequest, case_id: UUID, data: NewMessage) -> Status[outputs.Case]:
    """Add the customer's next message (201). A known `external_id` adds nothing (200)."""
    case = find_case(request.auth.shop, case_id)
    case, is_new = intake.add_message(case=case, data=data, actor=request.auth.actor)
    return Status(201 if is_new else 200, show_case(case))


@router.get("/cases/{case_id}", response=outputs.Case, auth=IntegrationOrAgentKey())
def get_case(request: KeyedRequest, case_id: UUID, run_id: str | None = None) -> outputs.Case | HttpResponse:
    """The messages, the proposals and what to tell the customer. An agent also gets a tool result's guidance."""
    if request.auth.kind == Kind.AGENT:
        return call(request, "get_case", case_id=case_id, run_id=run_id)
    return show_case(find_case(request.auth.shop, case_id))
