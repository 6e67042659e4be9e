"""Pick a fault for a waiting refund, approve it, and watch the desk beside the sandbox's own books."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.decisions import approving
from approvals.models import Flag, Proposal, Status
from approvals.policy.routing import is_hand_off
from approvals.proposals.review import last_entry_id, review
from approvals.snapshots import load_snapshot
from ledger.core import signing
from ledger.core.money import format_money
from ledger.core.states import RELEASED, State
from ledger.errors import Invalid, Refusal
from ledger.models import Caps, Shop
from refunds.console.base.access import ConsoleRequest, console_view, signed_in_at
from refunds.console.base.refusals import form_status, refusals_shown_on, refuse
from refunds.local.demo.faults import GROUPS, SECONDS, TITLES, WITHOUT_WEBHOOKS
from refunds.local.demo.sandbox import books_of, sandbox, sandbox_payments
from refunds.sandbox.client import Fault

MAX_CHOICES = 50


class FaultForm(forms.Form):
    proposal = forms.ChoiceField(
        label=gettext_lazy("A waiting refund"),
        error_messages={"invalid_choice": gettext_lazy("That refund is no longer waiting. Choose another.")},
    )
    fault = forms.TypedChoiceField(label=gettext_lazy("Fault"), choices=list(TITLES.items()), coerce=Fault)

    def __init__(self, data: Any, shop: Shop) -> None:
        super().__init__(data, initial={"fault": Fault.RESET_AFTER_COMMIT})
        self.waiting = {str(each.id): each for each in _ready_to_send(shop)}
        choices = [(key, _describe(each)) for key, each in self.waiting.items()]
        self.fields["proposal"].choices = choices  # type: ignore[attr-defined]


@console_view()
def faults(request: ConsoleRequest) -> HttpResponse:
    form = FaultForm(request.POST if request.method == "POST" else None, request.shop)
    if form.is_valid():
        proposal, fault = form.waiting[form.cleaned_data["proposal"]], form.cleaned_data["fault"]
        with refusals_shown_on(form):
            with sandbox(proposal.payment.account) as client:
                client.clear(proposal.payment.reference)
                client.arm(proposal.payment.reference, fault, seconds=SECONDS.get(fault))
                if fault in WITHOUT_WEBHOOKS:
                    client.arm(proposal.payment.reference, Fault.WEBHOOK_MISSING)
            return redirect(f"{reverse('console:demo_watch', args=[proposal.id])}?{urlencode({'fault': fault})}")
    return render(request, "demo/faults.html", {"form": form, "groups": GROUPS}, status=form_status(form))


@console_view()
def watch(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    proposal = get_object_or_404(_on_the_sandbox(request.shop).select_related("operation"), pk=proposal_id)
    if request.method == "POST":
        try:
            _act(request, proposal)
        except Refusal as refusal:
            return refuse(request, refusal, request.get_full_path())
        return redirect(request.get_full_path())
    fault = next((each for each in TITLES if each == request.GET.get("fault")), None)
    context = {"proposal": proposal, "fault": fault, "title": fault and TITLES[fault], **_both_sides(proposal)}
    context["has_no_webhooks"] = fault in WITHOUT_WEBHOOKS
    if request.htmx and request.GET.get("seen") == context["seen"]:
        return HttpResponse(status=204)
    if proposal.status == Status.AWAITING_APPROVAL:
        context |= _approval(request, proposal)
    return render(request, "demo/watch.html#live" if request.htmx else "demo/watch.html", context)


def _on_the_sandbox(shop: Shop) -> QuerySet[Proposal]:
    return shop.proposals.filter(payment__in=sandbox_payments(shop)).select_related(
        "order__customer", "payment__account"
    )


def _ready_to_send(shop: Shop) -> list[Proposal]:
    """The plainest first. One that would become a hand-off is left out, since no request is sent for it."""
    limits = {each.account_id: each for each in Caps.objects.filter(account__shop=shop)}
    waiting = _on_the_sandbox(shop).filter(status=Status.AWAITING_APPROVAL).exclude(flags__contains=[Flag.BLOCKED])
    return [
        each
        for each in waiting.order_by("risk", "requested_at")[:MAX_CHOICES]
        if not is_hand_off(each, limits.get(each.payment.account_id))
    ]


def _describe(proposal: Proposal) -> str:
    amount = format_money(proposal.amount_minor, proposal.currency)
    order = _("order {number}").format(number=proposal.order.number)
    return " · ".join(filter(None, [amount, order, proposal.order.customer.name]))


def _approval(request: ConsoleRequest, proposal: Proposal) -> dict[str, Any]:
    entry_id, snapshot = last_entry_id(proposal.order), load_snapshot(proposal.order)
    shown = review(snapshot, approving.waiting_legs(snapshot, proposal))
    why_not = approving.why_not(request.member, snapshot, shown.legs, shown.assessment)
    return {"digest": shown.digest, "entry_id": entry_id, "why_not": why_not, "flags": shown.flags}


def _act(request: ConsoleRequest, proposal: Proposal) -> None:
    action, operation, entry_id = (
        request.POST.get("action"),
        proposal.operation_or_none,
        request.POST.get("entry_id", ""),
    )
    if action == "approve":
        approving.approve(
            proposal_id=proposal.id,
            member=request.member,
            shown_digest=request.POST.get("digest", ""),
            signed_in_at=signed_in_at(request),
            seen_entry_id=int(entry_id[:18]) if entry_id.isdecimal() else 0,
        )
    elif action in ("succeeded", "failed") and operation and operation.reference:
        with sandbox(proposal.payment.account) as client:
            client.set_status(operation.reference, action)
    else:
        raise Invalid("unknown_action", _("That cannot be done with this refund."))


def _both_sides(proposal: Proposal) -> dict[str, Any]:
    operation, key = proposal.operation_or_none, str(proposal.operation_id)
    with sandbox(proposal.payment.account) as client:
        books = books_of(client, proposal.payment)
        requests = [each for each in client.requests(proposal.payment.reference) if each.key == key]
    ours = [each for each in books if each.refund.idempotency_key == key]
    steps = list(operation.history.order_by("history_id")) if operation else []
    exceptions = list(proposal.order.exceptions.filter(operation_id=proposal.operation_id, resolved_at=None))
    state = operation.state if operation else ""
    paid_statuses = [each.refund.status for each in ours if each.refund.is_paid]
    # The state too, since it was read before the steps and may be one behind them.
    seen = [proposal.status, proposal.explanation, state, len(steps), repr(requests), repr(books), len(exceptions)]
    return {
        "operation": operation,
        "steps": steps,
        "exceptions": exceptions,
        "books": books,
        "requests": [(datetime.fromtimestamp(each.received_at, UTC), each.status) for each in requests],
        "times_paid": len(paid_statuses),
        # Judged by the sandbox's books, never by the desk's own word.
        "books_agree": paid_statuses == ["succeeded"]
        if state == State.SUCCEEDED
        else state in RELEASED and not paid_statuses,
        "is_left_pending": state == State.PENDING and paid_statuses == ["pending"],
        "seen": signing.digest(seen),
    }
