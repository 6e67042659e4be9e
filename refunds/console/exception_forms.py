"""A form for each thing that a supervisor can do about an exception."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from approvals.exception_desk import REMEDIES, Action
from ledger.models import Resolution
from refunds.console.confirmation import ConfirmationForm, note_field, reference_field
from refunds.console.explaining.situation import Situation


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
    note = note_field(_("How, and by whom"), required=True)

    def __init__(self, *args: Any, remedies: tuple[Resolution, ...], **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["remedy"].choices = [(each.value, each.label) for each in remedies]  # type: ignore[attr-defined]
        if Resolution.PAID_OTHERWISE not in remedies:
            del self.fields["reference"]


class AcknowledgeForm(forms.Form):
    note = note_field()


def form_for(action: Action, situation: Situation, data: Any = None) -> forms.Form:
    """Its fields are named after the arguments of the desk's function for that action."""
    options: dict[str, Any] = {"data": data, "auto_id": f"{action}_%s"}
    if action == Action.RECORD_REMEDY:
        remedies = REMEDIES.get(situation.exception.kind, ())
        # The processor's own figures cannot have been mistyped.
        fitting = tuple(each for each in remedies if each != Resolution.MISTYPED or not situation.can_look_up)
        return RemedyForm(remedies=fitting, **options)
    classes: dict[Action, type[forms.Form]] = {
        Action.SETTLE_AS_PAID: VerifiedPaidForm if situation.can_look_up else ConfirmationForm,
        Action.SETTLE_AS_NOT_PAID: NotPaidForm,
        Action.RECORD_TRACE: TraceForm,
        Action.ACKNOWLEDGE: AcknowledgeForm,
    }
    return classes.get(action, forms.Form)(**options)
