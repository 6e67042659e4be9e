"""Write as one of the demo's customers, and watch the built-in drafter answer."""

from typing import Any
from uuid import UUID, uuid4

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.models import WAITING
from ledger.errors import Forbidden
from ledger.models import MANUAL, Customer, Mode, Shop
from refunds.agent.presenters.orders import show_summaries
from refunds.cases import intake, lookup, replies
from refunds.cases.inputs import MAX_MESSAGE_LENGTH, NewCase, NewMessage
from refunds.cases.models import Case
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.refusals import form_status, refusals_shown_on
from refunds.local.demo.example_messages import examples_for

MAX_CUSTOMERS = 100
ORDERS_SHOWN = 5


class MessageForm(forms.Form):
    message = forms.CharField(
        label=gettext_lazy("Your message, as the customer"),
        max_length=MAX_MESSAGE_LENGTH,
        widget=forms.Textarea(attrs={"rows": 3}),
        error_messages={"required": gettext_lazy("Write a message, or pick an example.")},
    )


@console_view()
def write(request: ConsoleRequest) -> HttpResponse:
    refuse_if_live(request.shop)
    known = request.shop.customers.exclude(external_id="")
    customers = list(known.order_by("-id")[:MAX_CUSTOMERS])
    if chosen := request.GET.get("customer"):
        if not (chosen.isascii() and chosen.isdecimal() and len(chosen) < 19):
            raise Http404
        customer = get_object_or_404(known, pk=chosen)
    elif customers:
        customer = customers[0]
    else:
        return render(request, "demo/customer.html")
    choices = sorted({customer, *customers}, key=lambda each: (each.name, each.id))
    return _page(request, customer, None, {"customers": choices})


@console_view()
def conversation(request: ConsoleRequest, case_id: UUID) -> HttpResponse:
    refuse_if_live(request.shop)
    case = get_object_or_404(request.shop.cases.select_related("customer", "hand_over_note"), pk=case_id)
    if request.htmx and request.method == "GET":
        return render(request, "demo/customer.html#live", _progress(case))
    return _page(request, case.customer, case, _progress(case))


def refuse_if_live(shop: Shop) -> None:
    """A made-up message would let someone approve a refund that they had in truth written themselves."""
    if shop.accounts.filter(mode=Mode.LIVE).exclude(processor=MANUAL).exists():
        raise Forbidden("live_shop", _("This shop has a live processor account, so nobody can write as a customer."))


def _page(request: ConsoleRequest, customer: Customer, case: Case | None, context: dict[str, Any]) -> HttpResponse:
    message = request.POST.get("example") or request.POST.get("message")
    form = MessageForm({"message": message} if request.method == "POST" else None)
    if form.is_valid():
        with refusals_shown_on(form, "message"):
            return redirect("console:demo_case", _send(request, customer, case, **form.cleaned_data).id)
    orders = show_summaries(customer.orders.order_by("-placed_at", "-id")[:ORDERS_SHOWN])
    context |= {"customer": customer, "orders": orders, "examples": examples_for(orders), "form": form}
    return render(request, "demo/customer.html", context, status=form_status(form))


def _send(request: ConsoleRequest, customer: Customer, case: Case | None, *, message: str) -> Case:
    actor, external_id = request.member.actor, f"demo-{uuid4().hex[:12]}"
    if case:
        data = NewMessage(message=message, external_id=external_id, draft=True)
        return intake.add_message(case=case, data=data, actor=actor)[0]
    first = NewCase(customer_id=customer.external_id, message=message, external_id=external_id, draft=True)
    return intake.open_case(shop=request.shop, data=first, actor=actor)[0]


def _progress(case: Case) -> dict[str, Any]:
    messages = list(case.messages.all())
    groups = dict.fromkeys([*case.proposals.values_list("group", flat=True), *case.reply_groups])
    refunds = [legs[0] for legs in replies.present_versions(list(groups))]
    return {
        "case": case,
        "conversation": messages,
        "reply": "" if case.is_drafting else case.reply,
        "calls": lookup.tool_calls_of(case).filter(message=messages[-1]),
        "refunds": [(proposal, proposal.status in WAITING) for proposal in refunds],
    }
