"""A ticket's round trip: the sandbox's Zendesk and Slack, as a customer and the team would see them."""

import re
from contextlib import closing
from typing import Any

from django import forms
from django.conf import settings
from django.db.models import Case, When
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from ledger.core import signing
from ledger.errors import Conflict
from ledger.models import Customer, Shop
from refunds.channels.connecting import connections
from refunds.common.addresses import sandbox_url_of
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.refusals import form_status
from refunds.local.demo.customer_pages import refuse_if_live
from refunds.local.seeding.channels import SLACK_LIMIT_MINOR, slack_user_of
from refunds.sandbox.channel_clients import SlackClient, ZendeskClient
from refunds.sandbox.client import SandboxError

_SHOWN = 3
_ORDERS_SEARCHED = 30


class TicketForm(forms.Form):
    customer = forms.ModelChoiceField(Customer.objects.none(), label=gettext_lazy("From"), empty_label=None)
    message = forms.CharField(label=gettext_lazy("Message"), max_length=2000, widget=forms.Textarea({"rows": 3}))

    def __init__(self, request: ConsoleRequest) -> None:
        super().__init__(request.POST if request.method == "POST" else None)
        field: Any = self.fields["customer"]
        field.queryset = request.shop.customers.exclude(email="").order_by("name")
        field.label_from_instance = lambda each: f"{each.name or each.email} {f'({each.locale})' * bool(each.locale)}"
        self.initial = _complaint(request.shop)


def _complaint(shop: Shop) -> dict[str, Any]:
    """About an item that has had no proposal and that Slack may approve, from a reader of another language if any."""
    orders = shop.orders.filter(currency="USD").exclude(customer__email="").select_related("customer")
    abroad_first = orders.order_by(
        Case(When(customer__locale="de", then=0), When(customer__locale="fr", then=1)), "-id"
    )
    for order in abroad_first.prefetch_related("lines", "proposals")[:_ORDERS_SEARCHED]:
        proposals = order.proposals.all()
        asked_for = {ref for each in proposals for ref in each.goods.quantities()}
        room_minor = SLACK_LIMIT_MINOR - sum(each.amount_minor for each in proposals if each.is_live)
        for line in order.lines.all():
            if line.ref not in asked_for and line.total_minor <= room_minor * line.quantity:
                message = f"One {line.name.lower()} from order {order.number} arrived broken. Please refund it."
                return {"customer": order.customer, "message": message}
    return {}


@console_view()
def channels(request: ConsoleRequest) -> HttpResponse:
    refuse_if_live(request.shop)
    connected = connections().filter(shop=request.shop, base_url__in=map(sandbox_url_of, ("zendesk", "slack")))
    if len(connected) < 2:
        return render(request, "demo/channels.html")
    with closing(_zendesk()) as zendesk, closing(_slack()) as slack:
        if not request.htmx and (form := TicketForm(request)).is_valid():
            customer = form.cleaned_data["customer"]
            author = {"email": customer.email, "name": customer.name}
            zendesk.open_ticket(author, "", form.cleaned_data["message"], tags=["refund"])
            return redirect("console:demo_channels")
        me, channel = slack_user_of(request.user.id), slack.channel()
        context: dict[str, Any] = {
            "tickets": zendesk.tickets()[::-1][:_SHOWN],
            "cards": [_as_seen(each) for each in channel["messages"][::-1][:_SHOWN]],
            "whispers": [each for each in channel["ephemeral"] if each["user"] == me][-1:],
            "dialogue": next((each for each in channel["dialogues"] if each["user"] == me), None),
        }
    context["seen"] = signing.digest(repr(context))
    if request.htmx and request.GET.get("seen") == context["seen"]:
        return HttpResponse(status=204)
    if request.htmx:
        return render(request, "demo/channels.html#live", context)
    return render(request, "demo/channels.html", {**context, "form": form}, status=form_status(form))


@console_view()
@require_POST
def click(request: ConsoleRequest) -> HttpResponse:
    """As the member's own account in Slack. The sandbox signs it, and sends it to the desk."""
    refuse_if_live(request.shop)
    me, given = slack_user_of(request.user.id), request.POST
    try:
        with closing(_slack()) as slack:
            if "close" in given:
                slack.close_dialogues(me)
            elif "reason" in given:
                slack.submit(me, reason=given.get("reason", ""), for_customer=given.get("for_customer", ""))
            elif "action" in given:
                slack.click(me, given.get("action", ""), given.get("value", ""))
    except SandboxError as error:
        raise Conflict("sandbox_refused", _("The sandbox did not do that: {why}"), why=str(error)) from None
    return redirect("console:demo_channels")


def _as_seen(message: dict[str, Any]) -> dict[str, Any]:
    texts = [each["text"] for each in message["blocks"] if "text" in each]
    return {
        "headline": message["text"],
        "lines": [each["text"] for each in texts[1:] if each["type"] == "plain_text"],
        "links": [
            link
            for each in texts
            if each["type"] == "mrkdwn"
            for link in re.findall("<(http.*?)\\|(.*?)>", each["text"])
        ],
        "buttons": [button for each in message["blocks"] for button in each.get("elements", ())],
    }


def _zendesk() -> ZendeskClient:
    return ZendeskClient(settings.SANDBOX_URL, settings.SANDBOX_API_KEY)


def _slack() -> SlackClient:
    return SlackClient(settings.SANDBOX_URL, settings.SANDBOX_API_KEY)
