"""Answering a customer who asks for their data, or to be forgotten."""

from urllib.parse import urlencode

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from approvals.models import Role
from approvals.policy import authority
from ledger.errors import Refusal
from ledger.models import Customer
from refunds.common.time_limit import without_time_limit
from refunds.compliance.privacy import erasing
from refunds.compliance.privacy.exporting import export_customers
from refunds.console.base.access import ConsoleRequest, console_view, go, signed_in_at
from refunds.console.base.attachments import attachment
from refunds.console.base.books_tabs import KEEPERS
from refunds.console.base.refusals import refuse


@console_view(*KEEPERS)
@require_POST
@without_time_limit()
def export(request: ConsoleRequest, customer_id: int) -> HttpResponse:
    customer = get_object_or_404(request.shop.customers, pk=customer_id)
    return attachment(export_customers([customer], actor=request.member.actor), f"customer-{customer.id}.json")


@console_view(Role.ADMIN)
@require_http_methods(["GET", "POST"])
def erase(request: ConsoleRequest, customer_id: int) -> HttpResponse:
    customer = get_object_or_404(request.shop.customers, pk=customer_id)
    namesakes = _namesakes(customer)
    if request.method == "GET":
        context = {"customer": customer, "namesakes": namesakes, "obstacles": erasing.why_not_yet(customer)}
        context["spared"] = [each for each in namesakes if str(each.id) in request.GET.getlist("spare")]
        return render(request, "console/auditing/erase.html", context)
    ticked = [each for each in namesakes if str(each.id) in request.POST.getlist("also")]
    try:
        authority.require_fresh(signed_in_at(request))
        with transaction.atomic():
            for each in sorted([customer, *ticked], key=lambda each: each.id):
                erasing.erase_customer(each, actor=request.member.actor)
    except Refusal as refusal:
        # Whoever was unticked stays so after the password is asked for, or the second press would erase them.
        spared = urlencode([("spare", each.id) for each in namesakes if each not in ticked])
        return refuse(request, refusal, f"{request.path}?{spared}" if spared else request.path)
    messages.success(request, _("The customer is erased. Their orders and refunds stay in the books."))
    return go(request, reverse("console:customer", args=[customer.id]))


def _namesakes(customer: Customer) -> list[Customer]:
    same_address = customer.shop.customers.filter(email__iexact=customer.email).exclude(email="")
    return list(same_address.exclude(pk=customer.pk).order_by("id")[:20])
