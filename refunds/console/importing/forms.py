"""Choosing a file, and saying how to read it."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from ledger.processors.registry import paying_accounts
from refunds.common.tables.forms import ReadingOptionsForm
from refunds.common.tables.layouts import fold
from refunds.console.settings import fields
from refunds.orders.imports.layouts import statuses
from refunds.orders.imports.layouts.plain import FIELDS, Mapping
from refunds.orders.imports.models import OrderImport

# Headings that leave no doubt. The person still sees each choice, and a preview, before anything is imported.
_ALSO_CALLED = {
    "order": ("ordernumber", "orderno", "orderid"),
    "placed_at": ("orderdate", "date", "createdat"),
    "customer_email": ("email", "emailaddress"),
    "item": ("product", "productname", "itemname"),
    "quantity": ("qty",),
    "payment_reference": ("transactionid", "paymentid"),
}


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("File of orders"),
        help_text=_("CSV or xlsx, up to 200 MB. You will see a preview before anything is imported."),
        widget=forms.FileInput(attrs={"accept": ".csv,.tsv,.txt,.xlsx"}),
    )


class ReadingForm(ReadingOptionsForm):
    """Has the column mapper too, where the file is not one of the two exports."""

    def __init__(self, job: OrderImport, data: Any = None) -> None:
        problem, mapping = job.problem or {}, Mapping(**job.mapping)
        columns = problem.get("columns", [])
        self.needs_mapping = bool(mapping.columns) or problem.get("code") == "unknown_layout"
        zone = "" if job.options["time_zone"] == job.shop.time_zone else job.options["time_zone"]
        chosen = mapping.columns or (_suggested([name for name, _value in columns]) if self.needs_mapping else {})
        initial = {**job.options, "time_zone": zone, **{f"column_{key}": name for key, name in chosen.items()}}
        super().__init__(data, initial=initial | {"currency": mapping.currency, "account": mapping.account})
        self.option_names = list(self.fields)
        self.fields["time_zone"].widget = fields.LongSelect(choices=self.fields["time_zone"].choices)  # type: ignore[attr-defined]
        is_export = not problem.get("code") and (job.summary or {}).get("layout") in ("shopify", "woocommerce")
        if columns and not is_export:
            self._add_mapper(job, columns)
        self._chosen_statuses = mapping.statuses
        self._words = {f"status_{place}": word for place, word in enumerate(problem.get("statuses", []))}
        for name, word in self._words.items():
            self._add_choice(name, f"“{word}”", _("Choose…"), statuses.MEANINGS.items())
            self.initial[name] = statuses.meaning(word, mapping.statuses)
        self.has_unknown_status = not all(self.initial[name] for name in self._words)

    def option_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.option_names]

    def mapper_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name not in self.option_names and name not in self._words]

    def status_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._words]

    def mapping(self) -> Mapping:
        values = self.cleaned_data
        columns = {key: heading for key in FIELDS if (heading := values.get(f"column_{key}"))}
        meanings = self._chosen_statuses | {word: values[name] for name, word in self._words.items() if values[name]}
        return Mapping(columns, values["currency"], values["account"], meanings) if columns else Mapping()

    def _add_mapper(self, job: OrderImport, columns: list[list[str]]) -> None:
        choices = [(name, f"{name} ({value})" if value else name) for name, value in columns]
        for key, (_kind, label) in FIELDS.items():
            self._add_choice(f"column_{key}", label, _("Not in the file"), choices)
        accounts = [(name, name) for name in paying_accounts(job.shop).order_by("name").values_list("name", flat=True)]
        self._add_choice("currency", _("Currency, if no column has it"), _("Choose…"), fields.currencies())
        self._add_choice("account", _("Account, if no column has it"), _("Paid by hand"), accounts)

    def _add_choice(self, name: str, label: Any, blank: Any, choices: Any) -> None:
        self.fields[name] = forms.ChoiceField(label=label, required=False, choices=[("", blank), *choices])


def _suggested(headings: list[str]) -> dict[str, str]:
    folded = {fold(heading): heading for heading in headings}
    names = ((key, name) for key in FIELDS for name in reversed((fold(key), *_ALSO_CALLED.get(key, ()))))
    return {key: folded[name] for key, name in names if name in folded}
