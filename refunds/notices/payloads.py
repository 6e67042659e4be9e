"""The body of a webhook. It is read from the ledger at each try, so a late delivery never carries stale words."""

from collections import Counter
from typing import Any

from approvals.models import WAITING, Proposal
from approvals.proposals import wording
from approvals.snapshots import load_snapshot
from ledger.models import Operation, Order, RefundException
from refunds.cases.lookup import case_url, cases_of, reply_for_the_sender
from refunds.cases.models import Case
from refunds.cases.standing import standing_of
from refunds.common.addresses import exception_url, review_url
from refunds.notices.models import Delivery, Topic


def payload_of(delivery: Delivery) -> dict[str, Any]:
    shop = delivery.endpoint.shop
    data = _about_the_order(delivery) if delivery.order_id else _about_the_case(delivery) if delivery.case_id else {}
    return {"type": delivery.name, "timestamp": delivery.happened_at.isoformat(), "data": {"shop": shop.slug, **data}}


def _about_the_case(delivery: Delivery) -> dict[str, Any]:
    case = Case.objects.select_related("shop", "customer").get(pk=str(delivery.case_id))
    change, outcome = delivery.name.partition(".")[2], "" if case.is_drafting else case.outcome
    holds = dict.fromkeys(("opened", "message", "attached"), not outcome)
    holds |= {"replied": True, "dealt_with": case.waiting_since is None}
    holds["handed_over"] = outcome == "handed_over" and case.handed_over_at is not None
    return {
        "is_current": holds.get(change, change == outcome),
        "customer_id": case.customer.external_id or None,
        "external_id": case.external_id or None,
        "case": {
            "id": str(case.id),
            "is_unmatched": bool(case.is_unmatched),
            "outcome": outcome or None,
            "standing": standing_of(case).value,
            "in_inbox": case.waiting_since is not None,
            "reply": (outcome and reply_for_the_sender(case)) or None,
            "url": case_url(case),
        },
        "staff_reply": case.remarks.get(pk=delivery.subject_id).text if change == "replied" else None,
    }


def _about_the_order(delivery: Delivery) -> dict[str, Any]:
    snapshot = load_snapshot(Order.objects.select_related("shop__policy", "customer").get(pk=delivery.order_id or 0))
    topic, _, change = delivery.name.partition(".")
    exception = RefundException.objects.get(pk=delivery.subject_id) if topic == Topic.EXCEPTION else None
    # A subject is a proposal or its operation. An exception about a refund made elsewhere has neither.
    subject_id = str(exception.operation_id) if exception else delivery.subject_id
    proposal = next((each for each in snapshot.proposals if subject_id in (str(each.id), str(each.operation_id))), None)
    legs = snapshot.legs(proposal.group) if proposal else []
    cases = list(cases_of(proposal)) if proposal else []
    return {
        "is_current": _still_holds(topic, change, proposal, exception),
        "order": snapshot.order.number,
        "customer_id": snapshot.order.customer.external_id or None,
        "external_id": next((case.external_id for case in cases if case.external_id), None),
        "cases": [{"id": str(case.id), "external_id": case.external_id or None} for case in cases],
        "lines": _lines(snapshot.order, proposal) if proposal else [],
        "customer_message": wording.customer_message(legs) if legs else None,
        "money_moved": wording.money_moved(legs) if legs else None,
        "proposal": _proposal(proposal, legs) if proposal else None,
        "refund": _refund(proposal.operation_or_none) if proposal and proposal.operation_or_none else None,
        "exception": _exception(exception) if exception else None,
    }


def _still_holds(topic: str, change: str, proposal: Proposal | None, exception: RefundException | None) -> bool:
    if exception:
        return (change == "resolved") == (exception.resolved_at is not None)
    assert proposal is not None
    if topic == Topic.PROPOSAL:
        is_unchanged = proposal.status in WAITING if change in ("proposed", "escalated") else proposal.status == change
        return is_unchanged and (proposal.is_unsent or change != "approved")
    assert proposal.operation_or_none is not None
    return proposal.is_unsent if change == "hand_off" else proposal.operation_or_none.state == change


def _lines(order: Order, proposal: Proposal) -> list[dict[str, Any]]:
    lines = {line.ref: line for line in order.lines.all()}
    totals, quantities = Counter[str](), Counter[str]()
    for run in proposal.goods.units:
        quantities[run.line] += run.quantity
        totals[run.line] += run.amount_minor
    return [
        {
            "id": ref,
            # The shop may since have dropped the line of a proposal that was turned down.
            "name": lines[ref].name if ref in lines else None,
            "sku": lines[ref].sku or None if ref in lines else None,
            "quantity": quantity,
            "amount_minor": totals[ref],
        }
        for ref, quantity in quantities.items()
    ]


def _proposal(proposal: Proposal, legs: list[Proposal]) -> dict[str, Any]:
    return {
        "id": str(proposal.id),
        "group": str(proposal.group),
        "status": proposal.status,
        "reason": proposal.reason,
        "amount_minor": proposal.amount_minor,
        "total_minor": proposal.total_minor,
        "shipping_minor": proposal.goods.shipping_minor,
        "deduction_minor": proposal.deduction_minor,
        "currency": proposal.currency,
        "return_ref": proposal.goods.return_ref or None,
        "store_credit": bool(proposal.is_store_credit),
        "linked": [str(leg.id) for leg in legs if leg != proposal] if proposal in legs else [],
        "review_url": review_url(proposal),
        "rejection_reason": wording.rejection_reason(proposal) or None,
    }


def _refund(operation: Operation) -> dict[str, Any]:
    window = wording.arrival(operation)
    return {
        "id": str(operation.id),
        "state": operation.state,
        "amount_minor": operation.paid_minor,
        "currency": operation.currency,
        "mode": operation.account.mode,
        "reference": operation.reference or None,
        "arrival": {"earliest": window.earliest.isoformat(), "latest": window.latest.isoformat()} if window else None,
    }


def _exception(exception: RefundException) -> dict[str, Any]:
    return {
        "id": str(exception.id),
        "kind": exception.kind,
        "amount_minor": exception.amount_minor,
        "currency": exception.currency,
        "resolution": exception.resolution or None,
        "url": exception_url(exception),
    }
