"""The agents' tools, as routes. `run_id` may come in the address or, where there is one, in the body."""

from collections.abc import Callable
from datetime import date
from typing import Any
from uuid import UUID

from django.http import HttpResponse, JsonResponse
from ninja import Router
from pydantic import BaseModel

from refunds.agent import harness
from refunds.agent.presenters.problems import Problem
from refunds.agent.tools import TOOLS, answers, arguments
from refunds.api.rest.auth import AgentKey, KeyedRequest
from refunds.api.rest.failures import response_with

router = Router(auth=AgentKey(), tags=["Agent tools"])

View = Callable[..., HttpResponse]

_NOTHING = arguments.Arguments()
_NO_REASON = arguments.Reasoned()


def call(request: KeyedRequest, name: str, body: BaseModel = _NOTHING, **from_address: Any) -> HttpResponse:
    given = {key: value for key, value in from_address.items() if value is not None}
    given |= body.model_dump(mode="json", exclude_none=True)
    result = harness.call_tool(agent=request.auth, name=name, arguments=given)
    if not result.is_refusal:
        return JsonResponse(result.body, status=result.status)
    return response_with(request, Problem(**result.body))


def _tool(route: Callable[..., Any], path: str, response: Any) -> Callable[[View], View]:
    """The view is named after its tool, and the route takes that tool's description."""
    return lambda view: route(path, response=response, description=TOOLS[view.__name__].description)(view)


@_tool(router.get, "/cases/{case_id}/orders", answers.OrderList)
def list_orders(
    request: KeyedRequest,
    case_id: UUID,
    order: str | None = None,
    item: str | None = None,
    placed_from: date | None = None,
    placed_to: date | None = None,
    full: bool = True,
    offset: int = 0,
    run_id: str | None = None,
) -> HttpResponse:
    filters = {"order": order, "item": item, "placed_from": placed_from, "placed_to": placed_to}
    return call(request, "list_orders", _NOTHING, case_id=case_id, full=full, offset=offset, run_id=run_id, **filters)


@_tool(router.post, "/cases/{case_id}/quotes", answers.QuoteAnswer)
def quote_refund(
    request: KeyedRequest, case_id: UUID, data: arguments.QuoteRequest, run_id: str | None = None
) -> HttpResponse:
    return call(request, "quote_refund", data, case_id=case_id, run_id=run_id)


@_tool(router.post, "/cases/{case_id}/proposals", {200: answers.ProposalAnswer, 201: answers.ProposalAnswer})
def propose_refund(
    request: KeyedRequest, case_id: UUID, data: arguments.ProposalRequest, run_id: str | None = None
) -> HttpResponse:
    return call(request, "propose_refund", data, case_id=case_id, run_id=run_id)


@_tool(router.get, "/cases/{case_id}/proposals/{proposal_id}", answers.ProposalAnswer)
def get_refund_status(
    request: KeyedRequest, case_id: UUID, proposal_id: UUID, run_id: str | None = None
) -> HttpResponse:
    return call(request, "get_refund_status", case_id=case_id, proposal_id=proposal_id, run_id=run_id)


@_tool(router.post, "/cases/{case_id}/proposals/{proposal_id}/withdraw", answers.ProposalAnswer)
def withdraw_proposal(
    request: KeyedRequest,
    case_id: UUID,
    proposal_id: UUID,
    data: arguments.Reasoned = _NO_REASON,
    run_id: str | None = None,
) -> HttpResponse:
    return call(request, "withdraw_proposal", data, case_id=case_id, proposal_id=proposal_id, run_id=run_id)


@_tool(router.post, "/cases/{case_id}/proposals/{proposal_id}/resend-receipt", answers.ProposalAnswer)
def resend_receipt(
    request: KeyedRequest,
    case_id: UUID,
    proposal_id: UUID,
    data: arguments.Reasoned = _NO_REASON,
    run_id: str | None = None,
) -> HttpResponse:
    return call(request, "resend_receipt", data, case_id=case_id, proposal_id=proposal_id, run_id=run_id)


@_tool(router.post, "/cases/{case_id}/replies", answers.Recorded)
def record_reply(
    request: KeyedRequest, case_id: UUID, data: arguments.Reply, run_id: str | None = None
) -> HttpResponse:
    return call(request, "record_reply", data, case_id=case_id, run_id=run_id)


@_tool(router.post, "/cases/{case_id}/hand-over", answers.HandOver)
def hand_over(
    request: KeyedRequest, case_id: UUID, data: arguments.Reasoned = _NO_REASON, run_id: str | None = None
) -> HttpResponse:
    return call(request, "hand_over", data, case_id=case_id, run_id=run_id)
