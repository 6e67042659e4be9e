"""What a person says was paid, for a hand-off or for an unknown outcome."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from ledger.books.notes import MAX_NOTE_LENGTH
from ledger.core.money import exponent, parse_typed_amount
from ledger.errors import Invalid
from ledger.models import Operation, OutsideRefund
from ledger.processors.registry import guarantees_for
from ledger.settlement import manual
from refunds.console.base.access import ConsoleRequest
from refunds.console.base.fields import amount_input

# The refusals that are about the reference, and so are shown beside it.
REFERENCE_CODES = {
    "invalid_reference",
    "reference_not_found",
    "reference_in_use",
    "wrong_payment",
    "refund_failed",
    "reference_repeated",
}
_OPTIONAL_NOTE = _("Note (optional)")


def reference_field(label: Any, help_text: Any = "", *, required: bool = True) -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "off", "spellcheck": "false"})
    return forms.CharField(label=label, help_text=help_text, required=required, max_length=200, widget=widget)


def note_field(label: Any = _OPTIONAL_NOTE, help_text: Any = "", *, required: bool = False) -> forms.CharField:
    widget = forms.Textarea({"rows": 3 if required else 2})
    return forms.CharField(
        label=label, help_text=help_text, required=required, max_length=MAX_NOTE_LENGTH, widget=widget
    )


class ConfirmationForm(forms.Form):
    """Nothing is filled in beforehand: a figure that the desk supplied would always agree with the desk."""

    reference = reference_field(_("Refund reference"), _("As the processor’s console shows it."))
    amount = forms.CharField(
        label=_("Amount paid"),
        help_text=_("Read it from the confirmation, not from this page."),
        max_length=40,
        widget=amount_input(),
    )
    currency = forms.CharField(
        label=_("Currency"),
        help_text=_("Its three-letter code."),
        max_length=3,
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "characters", "class": "amount"}),
    )
    note = note_field()

    def clean_currency(self) -> str:
        currency: str = self.cleaned_data["currency"].upper()
        try:
            exponent(currency)
        except Invalid as refusal:
            raise forms.ValidationError(refusal.message, code=refusal.code) from refusal
        return currency

    def clean(self) -> dict[str, Any]:
        said = self.cleaned_data
        if "amount" in said and "currency" in said:
            try:
                said["amount_minor"] = parse_typed_amount(said.pop("amount"), said["currency"])
            except Invalid as refusal:
                self.add_error("amount", refusal.message)
            if said.get("amount_minor") == 0:
                self.add_error("amount", _("Enter an amount above zero."))
        said["shares_reference"] = "reference" in said and self.data.get("shared_reference") == said["reference"]
        return said


def warn_if_it_differs(request: ConsoleRequest, form: ConfirmationForm, operation: Operation) -> HttpResponse | None:
    """The page that questions a repeated reference or differing figures, until the person accepts exactly these."""
    said = form.cleaned_data
    context = {"form": form, "said": said, "operation": operation, "action": request.POST["action"]}
    is_new = operation.reference != said["reference"] and not said["shares_reference"]
    if is_new and (others := manual.refunds_with(said["reference"], beside=operation)):
        return render(request, "console/hand_offs/repeated.html", {**context, "others": others})
    typed = said["amount_minor"], said["currency"]
    token = "{} {}".format(*typed)
    if typed == (operation.amount_minor, operation.currency) or request.POST.get("as_it_happened") == token:
        return None
    context |= {"token": token, "can_look_up": guarantees_for(operation).can_look_up}
    return render(request, "console/hand_offs/differs.html", context)


def is_correcting(request: ConsoleRequest) -> bool:
    """The person went back from the warning, to the form as they had typed it."""
    return "correct" in request.POST


def likely_refunds(operation: Operation) -> list[OutsideRefund]:
    """Refunds that the processor showed on the payment while this hand-off was claimed."""
    parked = operation.payment.outside_refunds.parked()
    return list(parked) if operation.is_hand_off else []
