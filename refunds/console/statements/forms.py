"""What the statement pages ask for."""

from typing import Any, cast

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext_lazy as _

from ledger.models import Payment, Shop
from ledger.processors.registry import paying_accounts
from refunds.common.tables.forms import ReadingOptionsForm
from refunds.console.base.fields import AmountField
from refunds.finance.statements.uploads import MAX_BYTES


class AccountField(forms.ModelChoiceField):
    def __init__(self, **options: Any) -> None:
        super().__init__(None, label=_("Account"), empty_label=_("Choose an account"), **options)

    def offer(self, shop: Shop) -> None:
        self.queryset = paying_accounts(shop).order_by("name")

    def label_from_instance(self, obj: Any) -> str:
        return str(obj.name)


def _within_the_limit(file: UploadedFile) -> None:
    if (file.size or 0) > MAX_BYTES:
        sentence = _("The file is larger than {megabytes} MB. Export a shorter period at a time.")
        raise forms.ValidationError(sentence.format(megabytes=MAX_BYTES // 2**20))


class StatementForm(forms.Form):
    account = AccountField(help_text=_("The account that the payments in the file were made to."))
    file = forms.FileField(label=_("File"), help_text=_("CSV or xlsx, up to 50 MB."), validators=[_within_the_limit])

    def __init__(self, *args: Any, shop: Shop) -> None:
        super().__init__(*args)
        cast(AccountField, self.fields["account"]).offer(shop)


class StatementOptionsForm(ReadingOptionsForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        zone = cast(forms.ChoiceField, self.fields["time_zone"])
        zone.choices = [("", _("The processor’s usual zone, or the shop’s")), *list(zone.choices)[1:]]  # type: ignore[arg-type]


class CallLogForm(ReadingOptionsForm):
    file = forms.FileField(
        label=_("File"), help_text=_("CSV, xlsx or JSON lines, up to 50 MB."), validators=[_within_the_limit]
    )


class LinkForm(forms.Form):
    account = AccountField(help_text=_("Where the customer paid."))
    reference = forms.CharField(
        label=_("The processor’s id for the payment"),
        help_text=_("Copy it from the processor’s dashboard, such as pay_… or pi_…"),
        max_length=200,
    )
    amount = AmountField(
        label=_("Captured there"), help_text=_("Lower it if a gift card or another tender paid a part.")
    )

    def __init__(self, data: Any = None, *, source: Payment) -> None:
        super().__init__(data, initial={"amount": source.captured_minor})
        cast(AccountField, self.fields["account"]).offer(source.order.shop)
        cast(AmountField, self.fields["amount"]).currency = source.order.currency
