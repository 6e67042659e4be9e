"""A refund's permanent page, and what can be done from it. Nothing here can send money."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_GET, require_POST

from approvals.manual import exception_desk
from approvals.models import APPROVERS, WAITING, Proposal, Role, Status
from approvals.proposals import wording
from approvals.snapshots import load_snapshot
from ledger.books.notes import MAX_NOTE_LENGTH
from ledger.core.states import State
from ledger.errors import Refusal
from ledger.models import ExceptionKind, Operation, OutsideRefund
from refunds.cases.lookup import cases_of
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.refusals import form_status, refusals_shown_on, refuse
from refunds.console.refund.breakdown import breakdown
from refunds.console.refund.money_answer import MoneyAnswer, answer_for, answer_for_linked, can_still_change
from refunds.console.refund.regions import changed_since, draw_regions, stamps_of
from refunds.console.refund.timeline import timeline
from refunds.console.teamwork.panel import notes_on
from refunds.notices import receipts
from refunds.notices.models import ReceiptState
from refunds.orders.write_back.wording import in_the_shop

_REGIONS = {
    name: f"console/refund/{name}.html"
    for name in ("head", "answer", "in_the_shop", "receipt", "wording", "timeline", "facts", "headline")
}
_REPORTS = {"not-arrived": ExceptionKind.NOT_ARRIVED, "wrong": ExceptionKind.WRONG_REFUND}


@dataclass(frozen=True)
class Leg:
    proposal: Proposal
    answer: MoneyAnswer


class ReportForm(forms.Form):
    note = forms.CharField(
        label=gettext_lazy("What should the supervisor know?"),
        max_length=MAX_NOTE_LENGTH,
        widget=forms.Textarea(attrs={"rows": 4}),
        error_messages={"required": gettext_lazy("Say what happened.")},
    )


@console_view()
@require_GET
def refund(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    context = _context(request, proposal_id)
    regions = draw_regions(request, _REGIONS, context)
    context |= {"regions": regions, "stamps": stamps_of(regions)}
    if not (request.htmx and "seen" in request.GET):
        return render(request, "console/refund/page.html", {**context, "notes": notes_on(context["proposal"])})
    changed = changed_since(regions, request.GET["seen"])
    if not changed and context["poll_seconds"]:
        return HttpResponse(status=204)
    return render(request, "console/refund/changes.html", {**context, "changed": changed})


@console_view()
@require_POST
def check_status(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    proposal, page = _find(request, proposal_id), reverse("console:refund", args=[proposal_id])
    try:
        exception_desk.check_now(member=request.member, order_id=proposal.order_id)
    except Refusal as refusal:
        return refuse(request, refusal, page)
    messages.info(request, _("The processor was asked just now. This is where the refund stands."))
    return redirect(page)


@console_view(*APPROVERS)
@require_POST
def resend_receipt(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    page = reverse("console:refund", args=[proposal_id])
    try:
        receipts.resend_receipt(operation=_operation(_find(request, proposal_id)), actor=request.member.actor)
    except Refusal as refusal:
        return refuse(request, refusal, page)
    messages.info(request, _("The receipt will be sent to the address on record. No money moves."))
    return redirect(page)


@console_view(*APPROVERS, Role.FINANCE)
def report(request: ConsoleRequest, proposal_id: UUID, problem: str) -> HttpResponse:
    if problem not in _REPORTS:
        raise Http404
    proposal, kind = _find(request, proposal_id), _REPORTS[problem]
    operation = _operation(proposal)
    form = ReportForm(request.POST if request.method == "POST" else None)
    form.fields["note"].required = kind == ExceptionKind.WRONG_REFUND
    if form.is_valid():
        with refusals_shown_on(form):
            note = form.cleaned_data["note"]
            exception_desk.report_refund(operation_id=operation.id, member=request.member, kind=kind, note=note)
            messages.info(request, _("It is now with the supervisors, as an exception."))
            return redirect("console:refund", proposal_id)
    context = {"form": form, "proposal": proposal, "is_trace": kind == ExceptionKind.NOT_ARRIVED}
    return render(request, "console/refund/report.html", context, status=form_status(form))


def _context(request: ConsoleRequest, proposal_id: UUID) -> dict[str, Any]:
    order = _find(request, proposal_id).order
    order.shop = request.shop
    snapshot = load_snapshot(order)
    proposal = snapshot.get(proposal_id)
    operation, present = proposal.operation_or_none, snapshot.legs(proposal.group)
    if operation:
        operation.shop = request.shop
    versions = [each for each in snapshot.proposals if each.group == proposal.group]
    operation_ids = [each.operation_id for each in versions]
    outside = list(OutsideRefund.objects.filter(payment__order=order, operation_id__in=operation_ids))
    is_present = proposal.status != Status.SUPERSEDED
    legs = [Leg(each, answer_for(each, outside)) for each in (present if is_present else [proposal])]
    receipt = receipts.receipt_status(operation) if operation else None
    in_shop = in_the_shop(operation, order) if operation else None
    exceptions = list(order.exceptions.filter(operation_id__in=operation_ids).order_by("created_at"))
    return {
        "proposal": proposal,
        "operation": operation,
        "order": order,
        "legs": legs,
        "overall": answer_for_linked(present, [leg.answer for leg in legs]) if len(legs) > 1 else None,
        "newer": [] if is_present else present,
        "earlier": [each for each in versions if each.status == Status.SUPERSEDED and each != proposal],
        "is_waiting": proposal.status in WAITING,
        "can_edit": proposal.is_unsent and all(each.is_unsent or not each.is_live for each in present),
        "parts": breakdown(proposal),
        "arrival": wording.arrival(operation) if operation else None,
        "receipt": receipt,
        "in_the_shop": in_shop,
        "customer_text": wording.customer_message(present),
        "exceptions": exceptions,
        "open_kinds": {
            each.kind for each in exceptions if not each.resolved_at and each.operation_id == proposal.operation_id
        },
        "cases": list(cases_of(proposal)),
        "steps": timeline(versions),
        "poll_seconds": _poll_seconds(present, receipt) or (5 if in_shop and in_shop.is_under_way else None),
    }


def _poll_seconds(legs: list[Proposal], receipt: receipts.ReceiptStatus | None) -> int | None:
    """Quick while a worker is about to act, slower while a person or a bank is, and not at all once it is over."""
    open_legs = [leg for leg in legs if can_still_change(leg)]
    if any(
        leg.operation_or_none.state == State.SENDING if leg.operation_or_none else leg.status == Status.APPROVED
        for leg in open_legs
    ):
        return 2
    if receipt and receipt.state == ReceiptState.WAITING:
        return 5 if receipt.next_try_at else 2
    return 5 if open_legs else None


def _find(request: ConsoleRequest, proposal_id: UUID) -> Proposal:
    return get_object_or_404(request.shop.proposals.select_related("order__customer"), pk=proposal_id)


def _operation(proposal: Proposal) -> Operation:
    if proposal.operation_or_none is None:
        raise Http404
    return proposal.operation_or_none
