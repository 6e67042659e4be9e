"""The form behind “New refund” and “Edit”. It turns what was typed into a request; the server prices it."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from ledger.books.claims import Taken
from ledger.books.notes import MAX_NOTE_LENGTH
from ledger.core.inputs import RefundRequest
from ledger.core.money import format_money, plain_amount
from ledger.core.terms import Reason
from ledger.errors import Refusal
from ledger.models import Line, Order, Payment, Return
from refunds.console.base.fields import AmountField

ITEMS, AMOUNT = "items", "amount"
NOTHING_YET = "nothing_yet"

# The field beside which a refusal is repeated. The rest are about the refund as a whole.
_FIELD_OF_REFUSAL = {
    "unknown_return": "return_ref",
    "not_in_return": "return_ref",
    "return_already_claimed": "return_ref",
    "shipping_already_claimed": "shipping",
    "unknown_payment": "payment",
    "item_not_kept": "reason",
}


@dataclass(frozen=True)
class LineRow:
    line: Line
    free_quantity: int
    field: forms.BoundField


_RESTOCK = [("", gettext_lazy("If they were returned")), (True, gettext_lazy("Yes")), (False, gettext_lazy("No"))]


class RefundForm(forms.Form):
    # Made when the form is shown, so that sending it twice is one request.
    request_id = forms.UUIDField(
        widget=forms.HiddenInput,
        initial=uuid4,
        error_messages=dict.fromkeys(
            ("required", "invalid"), gettext_lazy("The form arrived incomplete. Open it again.")
        ),
    )
    # How many of the order's refunds were paid. The template writes it afresh each time that it draws the form.
    seen_paid = forms.IntegerField(widget=forms.HiddenInput, required=False)
    basis = forms.ChoiceField(
        label=gettext_lazy("What to refund"),
        choices=[(ITEMS, gettext_lazy("Items and shipping")), (AMOUNT, gettext_lazy("An amount"))],
        widget=forms.RadioSelect,
    )
    shipping = forms.BooleanField(label=gettext_lazy("Shipping"), required=False)
    restock = forms.NullBooleanField(
        label=gettext_lazy("Put shipped items back in stock"), widget=forms.Select(choices=_RESTOCK)
    )
    deduction = AmountField(label=gettext_lazy("Deduction"), required=False, allow_zero=True)
    deduction_reason = forms.CharField(label=gettext_lazy("Reason for the deduction"), required=False, max_length=500)
    amount = AmountField(
        label=gettext_lazy("Amount"),
        help_text=gettext_lazy("With a decimal point or a comma. Check it under “Total”."),
        required=False,
    )
    adjusted_line = forms.ChoiceField(
        label=gettext_lazy("As a price adjustment on"),
        help_text=gettext_lazy(
            "For an item that the customer keeps. It can be refunded later for the rest of its price."
        ),
        required=False,
    )
    reason = forms.ChoiceField(
        label=gettext_lazy("Reason"),
        choices=[("", gettext_lazy("Choose a reason")), *Reason.choices],
        error_messages={"required": gettext_lazy("Choose a reason for the refund.")},
    )
    return_ref = forms.ChoiceField(label=gettext_lazy("Recorded return"), required=False)
    payment = forms.TypedChoiceField(label=gettext_lazy("Refund to"), required=False, coerce=int, empty_value=None)
    store_credit = forms.BooleanField(
        label=gettext_lazy("Give store credit"),
        help_text=gettext_lazy("In place of money. Only if the customer agrees."),
        required=False,
    )
    note = forms.CharField(
        label=gettext_lazy("Note for the approver"),
        required=False,
        max_length=MAX_NOTE_LENGTH,
        widget=forms.Textarea(attrs={"rows": 3}),
    )
    another = forms.BooleanField(
        label=gettext_lazy("These are further units"),
        help_text=gettext_lazy("Not the ones whose refund is still waiting or on its way."),
        required=False,
    )
    deliberate_repeat = forms.BooleanField(
        label=gettext_lazy("This repeats an earlier refund on purpose"),
        help_text=gettext_lazy("Only for a second refund that is really owed. A supervisor must approve it."),
        required=False,
    )

    def __init__(
        self, data: Any, *, order: Order, initial: dict[str, Any], taken: Taken, is_preview: bool = False
    ) -> None:
        """A preview can be priced before a reason has been chosen."""
        self.order, self.lines, self.taken = order, list(order.lines.all()), taken
        super().__init__(data, initial=initial)
        self.fields["reason"].required = not is_preview
        for line in self.lines:
            self.fields[quantity_name(line)] = _quantity_field(line)
        self.order_fields(["basis", *map(quantity_name, self.lines)])
        for field in self.fields.values():
            if isinstance(field, AmountField):
                field.currency = order.currency
        self._offer("adjusted_line", _("No item"), [(line.ref, self._describe_line(line)) for line in self.lines])
        self._offer("return_ref", _("None"), [(each.ref, self._describe_return(each)) for each in order.returns.all()])
        payments = [(each.id, self._describe_payment(each)) for each in order.payments.all()]
        self._offer("payment", _("Let the desk choose"), payments if len(payments) > 1 else [])

    @property
    def line_rows(self) -> list[LineRow]:
        return [LineRow(line, self.taken.free_quantity(line), self[quantity_name(line)]) for line in self.lines]

    def clean(self) -> None:
        data, quantities = self.cleaned_data, [quantity_name(line) for line in self.lines]
        # Whatever was left in the half that is not chosen is out of sight, and counts for nothing.
        for name in (
            [*quantities, "deduction", "deduction_reason"]
            if data.get("basis") == AMOUNT
            else ["amount", "adjusted_line"]
        ):
            self.errors.pop(name, None)
        if data.get("basis") == AMOUNT and data.get("amount", "refused") is None:
            self.add_error("amount", forms.ValidationError(_("Type the amount to refund."), code=NOTHING_YET))
        if data.get("basis") == AMOUNT and data.get("adjusted_line") and data.get("return_ref"):
            self.add_error("return_ref", _("A price adjustment is for an item that is kept, so it has no return."))
        if data.get("basis") == ITEMS:
            if data.get("deduction") and data.get("deduction_reason") == "":
                self.add_error("deduction_reason", _("Say what the deduction is for."))
            if not (self._quantities() or data.get("shipping") or any(name in self.errors for name in quantities)):
                sentence = _("Choose at least one item, or the shipping.")
                self.add_error("basis", forms.ValidationError(sentence, code=NOTHING_YET))

    @property
    def problems(self) -> list[str]:
        """What is wrong with what has been typed so far. Not having started is no problem."""
        errors = (error for each in self.errors.as_data().values() for error in each)
        return [message for error in errors if error.code != NOTHING_YET for message in error.messages]

    def refund_request(self) -> RefundRequest:
        data, currency = self.cleaned_data, self.order.currency
        asked = {"order": self.order.number, "reason": data["reason"] or Reason.OTHER.value}
        asked |= {"return_ref": data.get("return_ref") or None, "store_credit": data["store_credit"]}
        if data["basis"] == AMOUNT and data.get("adjusted_line"):
            asked["adjustment"] = {"line": data["adjusted_line"], "amount": plain_amount(data["amount"], currency)}
        elif data["basis"] == AMOUNT:
            asked |= {"amount": plain_amount(data["amount"], currency), "currency": currency}
        else:
            asked |= {"lines": self._quantities(), "shipping": data["shipping"], "restock": data["restock"]}
            asked["another"] = data["another"] and bool(asked["lines"])
            if data["deduction"]:
                amount = plain_amount(data["deduction"], currency)
                asked["deduction"] = {"amount": amount, "reason": data["deduction_reason"]}
        return RefundRequest.model_validate(asked)

    def choices_of_staff(self) -> dict[str, Any]:
        data = self.cleaned_data
        return {"payment_id": data.get("payment"), "deliberate_repeat": data["deliberate_repeat"]}

    def add_refusal(self, refusal: Refusal) -> None:
        by_line = {line.ref: quantity_name(line) for line in self.lines}
        name = _FIELD_OF_REFUSAL.get(refusal.code) or by_line.get(refusal.details.get("line", ""))
        if (
            refusal.code in ("exceeds_refundable", "exceeds_line", "nothing_to_refund")
            and self.cleaned_data["basis"] == AMOUNT
        ):
            name = "amount"
        self.add_error(name if name in self.fields else None, refusal.message)

    def _quantities(self) -> list[dict[str, Any]]:
        chosen = ((line.ref, self.cleaned_data.get(quantity_name(line))) for line in self.lines)
        return [{"id": ref, "quantity": quantity} for ref, quantity in chosen if quantity]

    def _offer(self, name: str, none: str, choices: list[tuple[Any, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [("", none), *choices]
        if not choices:
            del self.fields[name]

    def _describe_line(self, line: Line) -> str:
        left = format_money(self.taken.rest_of(line).amount_minor, self.order.currency)
        return _("{name}, {left} left").format(name=line.name, left=left)

    def _describe_return(self, parcel: Return) -> str:
        names = {line.ref: line.name for line in self.lines}
        items = ", ".join(f"{quantity} × {names.get(ref, ref)}" for ref, quantity in parcel.quantities.items())
        sentence = _("{ref}: {items} (received)") if parcel.received_at else _("{ref}: {items} (not back yet)")
        return sentence.format(ref=parcel.ref, items=items)

    def _describe_payment(self, payment: Payment) -> str:
        return _("{label} ({reference}), {left} left").format(
            label=payment.label or payment.account.name,
            reference=payment.reference,
            left=format_money(payment.refundable_minor, self.order.currency),
        )


def quantity_name(line: Line) -> str:
    return f"quantity_{line.pk}"


def _quantity_field(line: Line) -> forms.IntegerField:
    # The limit is what was bought, not what is free, so that a repeat is recognised and leads to its refund.
    sentence = _("{name}: type a whole number from 0 to {bought}.").format(name=line.name, bought=line.quantity)
    # Django fills in these messages with %, which a product's name may contain.
    templated = sentence.replace("%", "%%")
    return forms.IntegerField(
        label=_("Quantity of {name}").format(name=line.name),
        required=False,
        min_value=0,
        max_value=line.quantity,
        widget=forms.NumberInput(attrs={"placeholder": "0"}),
        error_messages={"invalid": sentence, "min_value": templated, "max_value": templated},
    )
