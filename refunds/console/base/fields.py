"""Form fields that the console's pages share."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _

from ledger.core.money import parse_typed_amount, plain_amount
from ledger.errors import Invalid


class AmountField(forms.Field):
    """Cleans what a person typed to minor units of `currency`, which a form may set after it is built."""

    def __init__(self, *, currency: str = "", allow_zero: bool = False, **options: Any) -> None:
        self.currency, self.allow_zero = currency, allow_zero
        options.setdefault("widget", amount_input())
        super().__init__(**options)

    def prepare_value(self, value: Any) -> Any:
        return plain_amount(value, self.currency) if isinstance(value, int) else value

    def to_python(self, value: Any) -> int | None:
        if value is None or not str(value).strip():
            return None
        try:
            amount_minor = parse_typed_amount(str(value), self.currency)
        except Invalid as refusal:
            raise forms.ValidationError(refusal.message, code=refusal.code) from refusal
        if not amount_minor and not self.allow_zero:
            raise forms.ValidationError(_("Enter an amount above zero."), code="invalid_amount")
        return amount_minor


class DayField(forms.DateField):
    """A browser's date picker, which reads and writes ISO dates whatever the person's locale."""

    def __init__(self, **options: Any) -> None:
        super().__init__(input_formats=["%Y-%m-%d"], widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), **options)


def amount_input() -> forms.TextInput:
    # A number input would let the browser reinterpret separators before we see them.
    return forms.TextInput({"inputmode": "decimal", "autocomplete": "off", "maxlength": 40, "class": "amount"})


def id_in(text: str) -> int:
    """The row's id that a link or a button sent, or 0, which no row has."""
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 19 else 0
