"""A first order and its proposal, made on a page by someone who has no terminal."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.models import APPROVERS, Proposal, Role
from approvals.proposals import proposing
from approvals.proposals.order_updates import put_order
from ledger.core.inputs import OrderData, RefundRequest
from ledger.errors import Conflict, Invalid
from ledger.models import Account, Payment, PaymentCheck
from ledger.processors.contract import NO_CURRENCY, ReadFailed
from ledger.processors.registry import guarantees_of
from ledger.settlement import lookups
from refunds.access.callers.managing import built_in_agent
from refunds.console.base.access import ConsoleRequest, console_view, go
from refunds.console.base.refusals import refusals_shown_on
from refunds.console.settings import first_run
from refunds.console.settings.editing import SettingsForm
from refunds.console.settings.pages import done, show, url_of


class TrialForm(SettingsForm):
    payment = forms.RegexField(
        r"^[!-~]+\Z",
        label=gettext_lazy("The payment’s id at the processor"),
        max_length=200,
        strip=True,
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
        error_messages={"invalid": gettext_lazy("Copy the id alone. It has no spaces.")},
    )


@console_view(Role.ADMIN)
def trial(request: ConsoleRequest) -> HttpResponse:
    """Holds no lock, since proposing asks the processor."""
    checklist = first_run.checklist(request.shop)
    if not (checklist and (account := checklist.account)):
        messages.warning(request, _("A trial order is for a shop that has an account, and no proposal yet."))
        return go(request, url_of("settings"))
    form = TrialForm(request)
    if account.is_manual:
        del form.fields["payment"]
    if form.is_posted and form.is_valid():
        with refusals_shown_on(form, "payment"):
            proposal = _propose(request, account, form.cleaned_data.get("payment", first_run.TRIAL_ORDER))
            sentence = _("The trial refund is in the queue. Nothing is sent until it is approved.")
            return done(request, sentence, "review", proposal.id)
    return show(request, "trial", form=form, account=account, amount_minor=checklist.amount_minor)


def _propose(request: ConsoleRequest, account: Account, reference: str) -> Proposal:
    shop, actor = request.shop, request.member.actor
    if guarantees_of(account).can_look_up:
        _check_payment(account, reference, shop.currency)
    data = OrderData.model_validate(first_run.trial_order(shop, account, reference))
    order, _is_new = put_order(shop=shop, number=first_run.TRIAL_ORDER, data=data, actor=actor)
    # An admin who could approve it must be its author, or a trial would get round the rule against that.
    author = actor if request.member.has_role(*APPROVERS) else built_in_agent(shop, "Trial order").actor
    asked = RefundRequest.model_validate(first_run.TRIAL_REQUEST)
    return proposing.propose(order=order, request=asked, actor=author, justification=_("A trial refund.")).proposal


def _check_payment(account: Account, reference: str, currency: str) -> None:
    """Before anything is stored, since a payment can never be taken off its order."""
    try:
        report = lookups.fetch_payment(Payment(account=account, reference=reference))
    except ReadFailed:
        sentence = _("The processor could not be asked. Check the account’s key, then try again.")
        raise Conflict("processor_unreachable", sentence) from None
    if report is None:
        raise Invalid("payment_missing", str(PaymentCheck.MISSING.label))
    if report.currency not in (currency, NO_CURRENCY):
        raise Invalid("payment_other_currency", str(PaymentCheck.OTHER_CURRENCY.label))
