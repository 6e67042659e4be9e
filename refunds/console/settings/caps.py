"""Caps on what the desk sends by itself from one account."""

import re
from functools import partial
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _

from approvals.admin import controls
from ledger.accounts.caps import PILOT_COUNT_PER_DAY, PILOT_PER_REFUND_MINOR
from ledger.core.money import EXPONENTS
from ledger.models import MANUAL, Account, Caps
from ledger.processors.contract import Guarantees
from ledger.processors.registry import guarantees_of, paying_accounts
from refunds.console.base.access import ConsoleRequest
from refunds.console.base.fields import AmountField
from refunds.console.settings import fields
from refunds.console.settings.editing import SettingsForm
from refunds.console.settings.pages import done, settings_view, show

AMOUNTS = {"per_refund_minor": _("Cap on one refund"), "per_day_minor": _("Cap on a day’s total")}
NEW = "new"


class CapsForm(SettingsForm):
    """Has a pair of amounts for each currency with caps, and one more pair for a currency of the admin's choosing."""

    count_per_day = forms.IntegerField(
        label=_("Refunds a day"),
        required=False,
        min_value=0,
        max_value=10_000_000,
        help_text=_("In all currencies together. Any more wait for the next day."),
    )
    requests_per_second = forms.IntegerField(label=_("Requests a second"), required=False, min_value=1, max_value=1000)
    new_currency = forms.ChoiceField(
        label=_("Currency"),
        required=False,
        choices=lambda: [("", _("Choose…")), *fields.currencies()],
        widget=fields.LongSelect,
    )

    def __init__(self, request: ConsoleRequest, account: Account) -> None:
        caps = _caps_of(account)
        amounts = {f"{cap}_{code}": amount for cap in AMOUNTS for code, amount in getattr(caps, cap).items()}
        counts = {"count_per_day": caps.count_per_day, "requests_per_second": account.requests_per_second}
        super().__init__(request, current=counts | amounts)
        self.fields["requests_per_second"].help_text = _about_the_budget(guarantees_of(account))
        # Those posted too, in case a colleague has dropped a currency since the page was drawn.
        named = {match[1] for name in [*amounts, *self.data] if (match := re.fullmatch(r"per_\w+_([A-Z]{3})", name))}
        self.currencies = sorted({request.shop.currency, *named} & set(EXPONENTS))
        for code in [*self.currencies, NEW]:
            currency = self.data.get("new_currency", "") if code == NEW else code
            for cap, label in AMOUNTS.items():
                options = {"label": label, "required": False}
                self.fields[f"{cap}_{code}"] = (
                    AmountField(currency=currency, allow_zero=True, **options)
                    if currency in EXPONENTS
                    else forms.CharField(widget=AmountField().widget, **options)  # type: ignore[arg-type]
                )

    def pairs(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(code, [self[f"{cap}_{code}"] for cap in AMOUNTS]) for code in self.currencies]

    def new_pair(self) -> list[forms.BoundField]:
        return [self[f"{cap}_{NEW}"] for cap in AMOUNTS]

    def adds_a_currency(self) -> bool:
        return any(each.data for each in [self["new_currency"], *self.new_pair()])

    def clean(self) -> None:
        currency = self.cleaned_data.get("new_currency")
        has_amount = any((each.data or "").strip() for each in self.new_pair())
        if has_amount and currency == "":
            self.add_error("new_currency", _("Choose the currency of these amounts."))
        elif currency in self.currencies:
            self.add_error("new_currency", _("{currency} has its own fields above.").format(currency=currency))
        elif currency and not has_amount:
            self.add_error("new_currency", _("Give {currency} at least one cap.").format(currency=currency))

    def caps(self) -> dict[str, Any]:
        values = self.cleaned_data
        codes = {code: code for code in self.currencies} | ({NEW: new} if (new := values["new_currency"]) else {})
        amounts = {
            cap: {code: values[f"{cap}_{row}"] for row, code in codes.items() if values[f"{cap}_{row}"] is not None}
            for cap in AMOUNTS
        }
        return {"count_per_day": values["count_per_day"], **amounts}


@settings_view
def caps(request: ConsoleRequest, account_id: int) -> HttpResponse:
    account = get_object_or_404(paying_accounts(request.shop).exclude(processor=MANUAL), pk=account_id)
    currency = request.shop.currency
    pilot: dict[str, Any] = {
        "count_per_day": PILOT_COUNT_PER_DAY,
        "per_refund_minor": {currency: PILOT_PER_REFUND_MINOR},
        "per_day_minor": {},
    }
    set_caps = partial(controls.set_caps, member=request.member, account=account)
    form = CapsForm(request, account)

    def save(values: dict[str, Any]) -> None:
        set_caps(**form.caps())
        if rate := values["requests_per_second"]:
            controls.set_budget(member=request.member, account=account, requests_per_second=rate)

    if form.saves(save):
        return done(request, _("The caps are saved."), "settings_account", account.id)
    if SettingsForm(request, name="pilot").saves(lambda values: set_caps(**pilot)):
        return done(request, _("The pilot caps are set."), "settings_account", account.id)
    context = {"pilot_minor": PILOT_PER_REFUND_MINOR, "pilot_count": PILOT_COUNT_PER_DAY}
    return show(request, "caps", account=account, form=form, **context)


def caps_by_currency(account: Account) -> list[tuple[str, int | None, int | None]]:
    """Each currency, with its caps on one refund and on a day."""
    found = _caps_of(account)
    codes = sorted({*found.per_refund_minor, *found.per_day_minor})
    return [(code, found.per_refund_minor.get(code), found.per_day_minor.get(code)) for code in codes]


def _caps_of(account: Account) -> Caps:
    return getattr(account, "caps", None) or Caps()


def _about_the_budget(guarantees: Guarantees) -> str:
    if not guarantees.limits:
        return str(_("How often the desk may call {processor}. Your other systems share its limit.")).format(
            processor=guarantees.label
        )
    sentence = _("For each kind of request. {processor} allows {limit}, which your checkout and other systems share.")
    return str(sentence).format(processor=guarantees.label, limit=guarantees.limits.per_endpoint)
