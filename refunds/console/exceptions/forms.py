"""A form for each thing that a supervisor can do about an exception."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from approvals.manual.exception_desk import Action, refunds_since, remedies_for
from approvals.manual.recovering import Surplus, surplus_of
from ledger.books.counting.refunds import Refund
from ledger.core.money import format_money, parse_typed_amount
from ledger.errors import Invalid
from ledger.models import ExceptionKind, Resolution
from refunds.console.base.confirmation import ConfirmationForm, note_field, reference_field
from refunds.console.base.fields import amount_input
from refunds.console.exceptions.explaining.situation import Situation
from refunds.console.orders.counted import name_of


class VerifiedPaidForm(forms.Form):
    reference = reference_field(
        _("Refund reference"), _("The desk checks it with the processor, and books its figures.")
    )
    note = note_field()


class NotPaidForm(forms.Form):
    evidence = note_field(
        _("Your evidence"),
        _("Where you looked, when, and what you saw. Look for yourself, even if a colleague has signed."),
        required=True,
    )


class TraceForm(forms.Form):
    reference = reference_field(_("Ticket or trace number"), _("From the processor or the bank."))
    note = note_field()


class RemedyForm(forms.Form):
    remedy = forms.ChoiceField(label=_("What was done"), widget=forms.RadioSelect)
    reference = reference_field(_("Payment reference"), _("If the customer was paid by other means."), required=False)
    recovered_minor = forms.CharField(
        label=_("Amount recovered"),
        required=False,
        max_length=40,
        widget=amount_input(),
    )
    note = note_field(_("How, and by whom"), required=True)

    def __init__(self, *args: Any, remedies: tuple[Resolution, ...], surplus: Surplus | None, **options: Any) -> None:
        super().__init__(*args, **options)
        self.surplus = surplus
        self.fields["remedy"].choices = [(each.value, each.label) for each in remedies]  # type: ignore[attr-defined]
        if Resolution.PAID_OTHERWISE not in remedies:
            del self.fields["reference"]
        if Resolution.RECOVERED in remedies and surplus and surplus.payment:
            whole = _("Once the money is back with the shop. Leave it empty for all {most}. Any rest is written off.")
            hint = whole if surplus.is_exact else _("Once the money is back with the shop. At most {most}.")
            most = format_money(surplus.amount_minor, surplus.currency)
            self.fields["recovered_minor"].help_text = str(hint).format(most=most)
        else:
            del self.fields["recovered_minor"]

    def clean_recovered_minor(self) -> int | None:
        typed = self.cleaned_data["recovered_minor"]
        if not (typed and self.surplus):
            return None
        if self.cleaned_data.get("remedy") != Resolution.RECOVERED:
            raise forms.ValidationError(_("Choose “Money recovered”, or leave this empty."))
        try:
            return parse_typed_amount(typed, self.surplus.currency)
        except Invalid as refusal:
            raise forms.ValidationError(refusal.message, code=refusal.code) from refusal


class UseRefundForm(forms.Form):
    refund = forms.ChoiceField(label=_("The refund that paid the customer"), widget=forms.RadioSelect)
    note = note_field()

    def __init__(self, *args: Any, refunds: list[Refund], **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["refund"].initial = refunds[0].key if len(refunds) == 1 else None
        self.fields["refund"].choices = [(each.key, name_of(each)) for each in refunds]  # type: ignore[attr-defined]


class AcknowledgeForm(forms.Form):
    note = note_field()


def form_for(action: Action, situation: Situation, data: Any = None) -> forms.Form:
    """Its fields are named after the arguments of the desk's function for that action."""
    options: dict[str, Any] = {"data": data, "auto_id": f"{action}_%s"}
    if action == Action.RECORD_REMEDY:
        remedies = remedies_for(situation.exception)
        # The processor's own figures cannot have been mistyped.
        fitting = tuple(each for each in remedies if each != Resolution.MISTYPED or not situation.can_look_up)
        return RemedyForm(remedies=fitting, surplus=surplus_of(situation.exception), **options)
    if action == Action.USE_REFUND:
        is_owed = situation.exception.kind == ExceptionKind.STILL_OWED
        return UseRefundForm(refunds=refunds_since(situation.exception) if is_owed else [], **options)
    classes: dict[Action, type[forms.Form]] = {
        Action.SETTLE_AS_PAID: VerifiedPaidForm if situation.can_look_up else ConfirmationForm,
        Action.SETTLE_AS_NOT_PAID: NotPaidForm,
        Action.RECORD_TRACE: TraceForm,
        Action.ACKNOWLEDGE: AcknowledgeForm,
        Action.MARK_STOPPED: AcknowledgeForm,
        Action.MARK_SHIPPED: AcknowledgeForm,
    }
    return classes.get(action, forms.Form)(**options)
