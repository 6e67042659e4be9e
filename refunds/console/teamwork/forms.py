from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ledger.books.notes import MAX_NOTE_LENGTH
from refunds.common.fields import NameField
from refunds.teamwork import saved_replies

MORNING = time(9)
_HOURS = {"1h": 1, "4h": 4}
_DAYS = {"1d": 1, "3d": 3, "7d": 7}


class NoteForm(forms.Form):
    prefix, button = "note", _("Add the note")

    text = forms.CharField(
        label=_("Internal note"),
        help_text=_("For colleagues. No agent or reply shows it."),
        max_length=MAX_NOTE_LENGTH,
        widget=forms.Textarea({"rows": 2}),
        error_messages={"required": _("Write the note.")},
    )


class AssignForm(forms.Form):
    prefix, button = "assign", _("Assign")

    owner = forms.TypedChoiceField(
        label=_("Assign to"),
        coerce=int,
        empty_value=None,
        required=False,
        error_messages={"invalid_choice": _("Choose one of this shop’s staff or supervisors.")},
    )
    seen = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any = None, *, colleagues: Iterable[dict[str, Any]], **options: Any) -> None:
        super().__init__(data, **options)
        choices = [("", _("Nobody")), *((each["id"], each["name"]) for each in colleagues)]
        self.fields["owner"].choices = choices  # type: ignore[attr-defined]


class SnoozeForm(forms.Form):
    prefix, button = "snooze", _("Snooze")

    period = forms.ChoiceField(
        label=_("Snooze until"),
        initial="1d",
        choices=[
            ("1h", _("An hour from now")),
            ("4h", _("Four hours from now")),
            ("1d", _("Tomorrow morning")),
            ("3d", _("The morning in three days")),
            ("7d", _("The morning in a week")),
        ],
    )
    until = forms.DateTimeField(
        label=_("Or until, in the shop’s time"), required=False, widget=forms.DateTimeInput({"type": "datetime-local"})
    )
    seen = forms.IntegerField(widget=forms.HiddenInput)

    def chosen_time(self) -> datetime:
        typed: datetime | None = self.cleaned_data["until"]
        if typed:
            return typed
        if (period := self.cleaned_data["period"]) in _HOURS:
            return timezone.now() + timedelta(hours=_HOURS[period])
        return datetime.combine(
            timezone.localdate() + timedelta(_DAYS[period]), MORNING, timezone.get_current_timezone()
        )


class SavedReplyForm(forms.Form):
    title = NameField(label=_("Title"), max_length=80, help_text=_("Only the team sees it."))
    text = forms.CharField(
        label=_("Text"),
        max_length=saved_replies.MAX_LENGTH,
        help_text=_("Leave out amounts and any customer’s details. The desk words what happened to the money."),
        widget=forms.Textarea({"rows": 6}),
    )

    def clean_text(self) -> str:
        return str(self.cleaned_data["text"]).replace("\r\n", "\n")
