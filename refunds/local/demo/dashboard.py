"""Act as someone in the processor's own dashboard, or as the customer's bank."""

from django import forms
from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_safe

from approvals.manual.hand_offs import open_hand_offs
from ledger.errors import NotFound
from ledger.models import Payment
from refunds.common.addresses import is_on_the_sandbox
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.attachments import CSV, attachment
from refunds.console.base.fields import AmountField
from refunds.console.base.refusals import form_status, refusals_shown_on
from refunds.local.demo.sandbox import books_of, on_the_wire, sandbox, sandbox_payments

MAX_CHOICES = 50


class AmountForm(forms.Form):
    amount = AmountField(label=gettext_lazy("Amount"))


@console_view()
def dashboard(request: ConsoleRequest) -> HttpResponse:
    hand_offs = open_hand_offs(request.shop)
    payments = sandbox_payments(request.shop).annotate(by_hand=Exists(hand_offs.filter(payment=OuterRef("id"))))
    choices = list(payments.order_by("-by_hand", "-id")[:MAX_CHOICES])
    wanted = request.GET.get("payment", "")[:18]
    payment = payments.filter(pk=wanted).first() if wanted.isdecimal() else next(iter(choices), None)
    if payment is None:
        if wanted or request.method == "POST":
            raise NotFound("payment_not_found", _("There is no such payment on the sandbox."))
        return render(request, "demo/dashboard.html")

    form = AmountForm(request.POST if request.method == "POST" else None)
    form.fields["amount"].currency = payment.order.currency  # type: ignore[attr-defined]
    if form.is_valid():
        with refusals_shown_on(form):
            messages.info(request, _act(payment, form.cleaned_data["amount"], request.POST.get("action") == "dispute"))
            return redirect(f"{request.path}?payment={payment.id}")
    with sandbox(payment.account) as client:
        books = books_of(client, payment)
    context = {"form": form, "payment": payment, "books": books, "hand_off": hand_offs.filter(payment=payment).first()}
    context["choices"] = choices if payment in choices else [payment, *choices]
    return render(request, "demo/dashboard.html", context, status=form_status(form))


@console_view()
@require_safe
def statement(request: ConsoleRequest) -> HttpResponse:
    accounts = filter(is_on_the_sandbox, request.shop.accounts.order_by("id"))
    account = next((each for each in accounts if request.GET.get("account", each.name) == each.name), None)
    if account is None:
        raise NotFound("account_not_found", _("This shop has no such account on the sandbox."))
    with sandbox(account) as client:
        return attachment(client.settlement_report(), "sandbox-balance-report.csv", CSV)


def _act(payment: Payment, amount_minor: int, is_dispute: bool) -> str:
    amount, currency = on_the_wire(payment, amount_minor), payment.order.currency.lower()
    with sandbox(payment.account) as client:
        if is_dispute:
            reference = client.open_dispute(payment.reference, amount, currency)
            return _("The bank opened dispute {reference}. It will show under Exceptions.").format(reference=reference)
        reference = client.refund_elsewhere(payment.reference, amount, currency=currency).id
    return _("The sandbox made refund {reference}, without the desk.").format(reference=reference)
