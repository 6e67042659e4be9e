"""The forms of a processor account, drawn from what its adapter declares."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from ledger.processors.setup import MAX_LENGTH, Field
from refunds.console.base.access import ConsoleRequest
from refunds.console.settings.editing import SettingsForm
from refunds.console.settings.fields import SecretField


class DeclaredForm(SettingsForm):
    def __init__(self, request: ConsoleRequest, declared: Iterable[Field], **options: Any) -> None:
        super().__init__(request, **options)
        for each in declared:
            self.fields[each.name] = _form_field(each)
            self.fields[each.name].disabled = each.is_fixed and bool(self.current)


class NewAccountForm(DeclaredForm):
    name = forms.CharField(
        label=_("Name"),
        max_length=50,
        help_text=_("Your orders name the account by this. Lower-case letters, digits and hyphens. It cannot change."),
    )

    refusal_fields = {"invalid_account_name": "name", "account_exists": "name"}


class ProbeForm(SettingsForm):
    payment = forms.CharField(
        label=_("Test payment"),
        max_length=200,
        help_text=_(
            "The reference of a new, captured test payment that no order here has. At Shopify, a new test order’s "
            "name, such as #1042: give it two items, and your own email address."
        ),
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
    )
    currency = forms.CharField(label=_("Its currency"), max_length=3, widget=forms.TextInput({"size": 3}))

    refusal_fields = {"probe_payment": "payment", "invalid_reference": "payment", "unknown_currency": "currency"}


def _form_field(declared: Field) -> forms.CharField:
    def has_its_form(value: str) -> None:
        if not declared.accepts(value):
            raise forms.ValidationError(declared.problem, code="invalid")

    options: dict[str, Any] = {
        "label": declared.label,
        "help_text": declared.hint,
        "required": declared.is_required,
        "validators": [has_its_form],
    }
    if declared.is_secret:
        return SecretField(**options)
    typed = forms.TextInput({"autocomplete": "off", "spellcheck": "false"})
    widget = forms.Select(choices=declared.choices) if declared.choices else typed
    return forms.CharField(max_length=MAX_LENGTH, widget=widget, **options)
