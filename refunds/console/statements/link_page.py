"""Linking an order's manual payment to the processor's, by hand."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals.linking import LINKERS, link_by_hand
from ledger import linking
from ledger.errors import Refusal
from ledger.models import Payment
from refunds.console.access import ConsoleRequest, console_view, go
from refunds.console.refusals import add_refusal
from refunds.console.statements.forms import LinkForm
from refunds.statements.rematching import match_waiting_rows

_FIELDS = {"invalid_amount": "amount", "unknown_account": "account", "processor_unreachable": None}


@console_view(*LINKERS)
def link(request: ConsoleRequest, payment_id: int) -> HttpResponse:
    ours = Payment.objects.filter(account__shop=request.shop).select_related("order__shop", "account")
    source = get_object_or_404(ours, pk=payment_id)
    form, obstacle = LinkForm(request.POST or None, source=source), linking.obstacle(source)
    if not obstacle and form.is_valid():
        given = form.cleaned_data
        try:
            part = link_by_hand(
                source=source,
                account=given["account"],
                reference=given["reference"],
                captured_minor=given["amount"],
                member=request.member,
            )
        except Refusal as refusal:
            add_refusal(form, refusal, _FIELDS.get(refusal.code, "reference"))
        else:
            match_waiting_rows(request.shop)
            messages.success(request, _("The order is linked to {reference}.").format(reference=part.reference))
            return go(request, reverse("console:order", args=[source.order_id]))
    context = {"source": source, "order": source.order, "form": form, "obstacle": obstacle}
    status = 200 if request.method != "POST" else 409 if obstacle else 400
    return render(request, "console/statements/link.html", context, status=status)
