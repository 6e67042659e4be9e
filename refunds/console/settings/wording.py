"""The shop's own words around the facts, in each language, and whether the desk sends receipts."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from approvals.language.speaking import LANGUAGES, catalogue
from refunds.console.base.access import ConsoleRequest
from refunds.console.settings.editing import SettingsForm
from refunds.console.settings.pages import done, settings_view, show
from refunds.notices import customer_wording

_PARTS = {"openings": _("Opening"), "closings": _("Closing")}


class WordingForm(SettingsForm):
    sends_receipts = forms.BooleanField(
        label=_("Email a receipt for each refund"),
        required=False,
        help_text=_("Turn this off if your own system writes to customers. Staff can still send one by hand."),
    )

    def __init__(self, request: ConsoleRequest, **options: Any) -> None:
        super().__init__(request, **options)
        for code in LANGUAGES:
            usual = {"openings": catalogue(code).get("Hello,", "Hello,"), "closings": request.shop.name}
            for part, label in _PARTS.items():
                box = forms.Textarea({"rows": 2, "lang": code, "placeholder": usual[part]})
                self.fields[f"{part}_{code}"] = forms.CharField(
                    label=label, required=False, max_length=customer_wording.MAX_LENGTH, widget=box
                )

    @property
    def by_language(self) -> list[tuple[str, str, list[forms.BoundField]]]:
        return [(code, name, [self[f"{part}_{code}"] for part in _PARTS]) for code, name in LANGUAGES.items()]


@settings_view
def wording(request: ConsoleRequest) -> HttpResponse:
    def save(values: dict[str, Any]) -> None:
        texts = {part: {code: values[f"{part}_{code}"].replace("\r\n", "\n") for code in LANGUAGES} for part in _PARTS}
        customer_wording.set_wording(member=request.member, sends_receipts=values["sends_receipts"], **texts)

    own = customer_wording.wording_of(request.shop)
    current = {f"{part}_{code}": getattr(own, part).get(code, "") for part in _PARTS for code in LANGUAGES}
    form = WordingForm(request, current={"sends_receipts": own.sends_receipts, **current})
    if form.saves(save):
        return done(request, _("The wording is saved."), "settings_wording")
    return show(request, "wording", form=form)
