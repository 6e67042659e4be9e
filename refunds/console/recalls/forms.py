"""Choosing the orders of a recall."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from approvals.recalls import drafting
from approvals.recalls.drafting import Choice
from refunds.common.tables.forms import ReadingOptionsForm
from refunds.common.tables.limits import MEGABYTE
from refunds.console.base.fields import DayField
from refunds.recalls import uploads

# The field beside which each of the draft's refusals is shown.
FIELD_BY_CODE = {
    "invalid_title": "title",
    "invalid_dates": "placed_from",
    **dict.fromkeys(("nothing_chosen", "no_items", "invalid_items"), "items"),
    **dict.fromkeys(("empty_list", "several_columns", "too_many_orders"), "numbers"),
}


class RecallForm(ReadingOptionsForm):
    # A list has no amounts and no dates.
    decimal_mark = date_order = time_zone = None  # type: ignore[assignment]

    title = forms.CharField(
        label=_("Name"),
        help_text=_("Such as “Night light, batch 14”. It is shown with each refund."),
        max_length=drafting.MAX_TITLE_LENGTH,
    )
    items = forms.CharField(
        label=_("Items"),
        help_text=_("The SKU or the exact name of each, one to a line."),
        required=False,
        widget=forms.Textarea({"rows": 2, "spellcheck": "false"}),
    )
    placed_from = DayField(label=_("Placed from"), required=False)
    placed_until = DayField(label=_("Placed until"), required=False)
    numbers = forms.CharField(
        label=_("Paste order numbers"),
        help_text=_("One to a line, or all on one line with commas between them."),
        required=False,
        max_length=2_000_000,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
    )
    file = forms.FileField(
        label=_("Or upload them"),
        help_text=_("CSV or xlsx, up to 50 MB, with one column, or with one that is headed “Order number”."),
        required=False,
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"}),
    )
    extent = forms.ChoiceField(
        label=_("What to refund"),
        initial="items",
        choices=[
            ("items", _("Every unit of those items, and no shipping")),
            ("order", _("The whole order, with its shipping")),
        ],
        widget=forms.RadioSelect,
    )
    reason = forms.ChoiceField(
        label=_("Reason"),
        help_text=_("For a faulty product, “Damaged”. For an event that is called off, “Cancelled”."),
        choices=[(each.value, each.label) for each in drafting.REASONS],
    )

    @classmethod
    def filled_with(cls, choice: Choice, options: dict[str, str]) -> "RecallForm":
        values = {name: value or "" for name, value in (options | asdict(choice)).items()}
        return cls(values | {"items": "\n".join(choice.items), "extent": "order" if choice.is_whole_order else "items"})

    def clean_file(self) -> Any:
        file = self.cleaned_data["file"]
        if file and self.data.get("numbers", "").strip():
            raise forms.ValidationError(_("Paste the numbers or upload them, not both."))
        if file and file.size > uploads.MAX_BYTES:
            sentence = _("The file is larger than {megabytes} MB. Keep only its column of order numbers.")
            raise forms.ValidationError(sentence.format(megabytes=uploads.MAX_BYTES // MEGABYTE))
        return file

    def choice(self) -> Choice:
        said = self.cleaned_data
        items = [item for line in said["items"].splitlines() if (item := line.strip())]
        days = said["placed_from"], said["placed_until"]
        return Choice(said["title"], items, *days, is_whole_order=said["extent"] == "order", reason=said["reason"])
