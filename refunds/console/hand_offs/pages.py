"""Refunds that a person makes in the processor's own console: claim one, copy its details, record what was paid."""

from itertools import groupby
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Case, Exists, OuterRef, When
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from approvals import execution
from approvals.manual import exception_desk
from approvals.manual import hand_offs as desk
from approvals.models import APPROVERS, Role
from approvals.policy.routing import is_hand_off
from approvals.proposals import wording
from ledger.accounts import switch
from ledger.core.actors import ActorKind
from ledger.core.money import plain_amount
from ledger.core.states import State
from ledger.errors import Invalid, Refusal
from ledger.models import Caps, Confirmation, ExceptionKind, Operation
from ledger.processors.registry import guarantees_for
from refunds.access.callers.models import Kind
from refunds.common.addresses import is_on_the_sandbox
from refunds.console.base import confirmation
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.confirmation import ConfirmationForm
from refunds.console.base.error_pages import status_of
from refunds.console.base.paging import page_of
from refunds.console.base.refusals import add_refusal, refuse
from refunds.console.refund.breakdown import breakdown
from refunds.orders.imports.gateways import gateway_of

MINE, UNCLAIMED, OTHERS = range(3)


@console_view()
def hand_offs(request: ConsoleRequest) -> HttpResponse:
    whose = Case(When(claimed_by=None, then=UNCLAIMED), When(claimed_by=request.user.id, then=MINE), default=OTHERS)
    is_reported = Exists(Confirmation.objects.filter(operation=OuterRef("id")))
    rows = desk.open_hand_offs(request.shop).annotate(whose=whose, is_reported=is_reported)
    page = page_of(request, rows.select_related("order__customer", "account"), ("whose", "created_at", "id"))
    titles = {MINE: _("Claimed by you"), UNCLAIMED: _("Not claimed"), OTHERS: _("Claimed by others")}
    groups = {titles[key]: list(listed) for key, listed in groupby(page.rows, attrgetter("whose"))}
    return render(request, "console/hand_offs/list.html", {"page": page, "groups": groups})


@console_view()
def hand_off(request: ConsoleRequest, operation_id: UUID) -> HttpResponse:
    operation = _load(request, operation_id)
    if request.method != "POST":
        return _show(request, operation, ConfirmationForm())
    if request.POST.get("action") == "confirm":
        return _confirm(request, operation)
    try:
        _act(request, operation, request.POST.get("action"))
    except Refusal as refusal:
        return refuse(request, refusal, request.path)
    return redirect(request.path)


@console_view()
def warnings(request: ConsoleRequest, operation_id: UUID) -> HttpResponse:
    """Polled, since the person pays in another window while this page stays open."""
    context = _reasons_not_to_pay(_load(request, operation_id))
    if request.GET.get("seen") == context["seen"]:
        return HttpResponse(status=204)  # Drawn again, a warning would be read aloud again.
    return render(request, "console/hand_offs/warnings.html", context)


def _load(request: ConsoleRequest, operation_id: UUID) -> Operation:
    rows = request.shop.operations.select_related("order__customer", "account", "payment", "proposal")
    return get_object_or_404(rows, pk=operation_id, is_hand_off=True)


def _reasons_not_to_pay(operation: Operation) -> dict[str, Any]:
    likely, is_off = confirmation.likely_refunds(operation), not switch.is_on(operation.shop_id)
    since_the_claim = {"resolved_at": None, "created_at__gte": operation.state_at}
    appeared = list(operation.order.exceptions.filter(kind=ExceptionKind.MADE_ELSEWHERE, **since_the_claim))
    seen = f"{operation.state}-{is_off}-{operation.payment.has_open_dispute}-{len(likely)}-{len(appeared)}"
    return {"operation": operation, "likely": likely, "appeared": appeared, "is_off": is_off, "seen": seen}


def _act(request: ConsoleRequest, operation: Operation, action: str | None) -> None:
    if action in ("claim", "claim_for_robot"):
        for_robot = action == "claim_for_robot"
        execution.claim_hand_off(proposal_id=operation.proposal.id, member=request.member, for_robot=for_robot)
    elif action == "abandon":
        desk.abandon(operation_id=operation.id, member=request.member)
    elif action == "look":
        exception_desk.check_now(member=request.member, order_id=operation.order_id)
        if not confirmation.likely_refunds(operation):
            messages.info(request, _("The processor shows no new refund on this payment. Its lists can lag."))
    else:
        raise Invalid("unknown_action", _("That cannot be done with a hand-off."))


def _confirm(request: ConsoleRequest, operation: Operation) -> HttpResponse:
    form = ConfirmationForm(request.POST)
    if not form.is_valid():
        return _show(request, operation, form, status=422)
    if confirmation.is_correcting(request):
        return _show(request, operation, form)
    if _may_end(request, operation) and (warning := confirmation.warn_if_it_differs(request, form, operation)):
        return warning
    try:
        desk.confirm(operation_id=operation.id, member=request.member, **form.cleaned_data)
    except Refusal as refusal:
        add_refusal(form, refusal, "reference" if refusal.code in confirmation.REFERENCE_CODES else None)
        return _show(request, _load(request, operation.id), form, status=status_of(refusal))
    return redirect(request.path)


def _may_end(request: ConsoleRequest, operation: Operation) -> bool:
    member = request.member
    is_theirs = operation.claimed_by == member.user_id or operation.for_robot or member.has_role(Role.SUPERVISOR)
    return operation.claimed_by is not None and is_theirs and member.has_role(*APPROVERS)


def _what_and_where(operation: Operation) -> dict[str, Any]:
    proposal, account, order = operation.proposal, operation.account, operation.order
    goods = proposal.goods
    tax_minor = sum(run.tax_minor for run in goods.units)
    if goods.shipping_minor == order.shipping_minor:
        tax_minor += order.shipping_tax_minor or 0
    return {
        "proposal": proposal,
        "parts": breakdown(proposal),
        "tax_minor": tax_minor if proposal.is_computed else 0,
        "gateway": gateway_of(operation.payment, account),
        "is_still_outside_the_caps": is_hand_off(proposal, Caps.objects.filter(account=account).first()),
    }


def _show(request: ConsoleRequest, operation: Operation, form: ConfirmationForm, status: int = 200) -> HttpResponse:
    is_claimed = operation.state == State.SENDING
    may_end = is_claimed and _may_end(request, operation)
    if operation.is_store_credit:
        # A reference stays in the record for good, and is shown to agents.
        form.fields["reference"].help_text = _("The credit’s id in the shop. Never a code that could be spent.")
    confirmations = list(operation.confirmations.select_related("note").order_by("id"))
    context = {
        **_reasons_not_to_pay(operation),
        **_what_and_where(operation),
        "form": form,
        "may_end": may_end,
        # One person pays, so only that person is given what it takes.
        "is_payer": may_end and operation.claimed_by == request.user.id and not operation.for_robot,
        "plain_amount": plain_amount(operation.amount_minor, operation.currency),
        "has_robot": request.shop.callers.filter(kind=Kind.ROBOT, is_paused=False).exists(),
        "can_look_up": guarantees_for(operation).can_look_up,
        "is_on_the_sandbox": is_on_the_sandbox(operation.account),
        "reports": [each for each in confirmations if each.actor_kind != ActorKind.PERSON],
        "confirmed": next((each for each in confirmations if each.actor_kind == ActorKind.PERSON), None),
        "exceptions": list(operation.order.exceptions.filter(operation_id=operation.id, resolved_at=None)),
        "customer_message": wording.customer_message([operation.proposal]),
    }
    return render(request, "console/hand_offs/hand_off.html", context, status=status)
