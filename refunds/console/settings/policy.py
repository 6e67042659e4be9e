"""The shop's policy: its rules, its approval limits in each currency, and solo mode."""

from collections.abc import Container
from typing import Any

from django import forms
from django.http import Http404, HttpResponse
from django.utils.translation import gettext_lazy as _

from approvals.admin import policies
from approvals.models import Limit, Policy, Risk, SecondFactor
from approvals.policy import authority
from ledger.core.money import EXPONENTS
from ledger.models import OrderStatus
from refunds.console.base.access import ConsoleRequest, go, signed_in_at
from refunds.console.base.fields import AmountField
from refunds.console.settings import fields
from refunds.console.settings.editing import SettingsForm
from refunds.console.settings.pages import act, done, settings_view, show, url_of

LIMIT_HINTS = {
    Limit.STAFF: _("Anything larger needs a supervisor."),
    Limit.SUPERVISOR: _("Nobody can approve more."),
    Limit.BARE_AMOUNT: _("For goodwill and other amounts that were asked for, not computed from the order’s items."),
    Limit.SECOND_PERSON: _("Two different people must then approve."),
    Limit.FRESH_SIGN_IN: _("The approver must have typed their password in the last five minutes."),
    Limit.SECOND_FACTOR: _("The approver signs each such refund with a passkey, or confirms it with a code."),
}


def _number(name: str, label: Any, help_text: Any) -> forms.IntegerField:
    least, most = policies.RANGES[name]
    return forms.IntegerField(label=label, help_text=help_text, required=False, min_value=least, max_value=most)


class PolicyForm(SettingsForm):
    return_window_days = forms.IntegerField(
        label=_("Return window, in days"),
        required=False,
        min_value=0,
        max_value=36_500,
        help_text=_(
            "From delivery, or else from shipping. Empty for no window. "
            "Cancelled orders, double charges and goods that never came are exempt."
        ),
    )
    refuse_late_requests = forms.BooleanField(
        label=_("Refuse late requests"), required=False, help_text=_("Otherwise a supervisor can approve them.")
    )
    parcel_first = forms.BooleanField(
        label=_("Parcel must be back first"),
        required=False,
        help_text=_("A refund for a return waits until the parcel is marked as received."),
    )
    allows_store_credit = forms.BooleanField(
        label=_("Allow store credit"),
        required=False,
        help_text=_("It counts against the order like money. A connected shop issues it, or else a person does."),
    )
    refused_order_states = fields.checkboxes(
        OrderStatus.choices, label=_("Order states with no refunds"), required=False
    )
    excluded_skus = fields.ListField(
        label=_("Excluded items"),
        most=5000,
        longest=100,
        help_text=_("SKUs that are never refunded, one on each line."),
    )
    customer_limit_days = _number(
        "customer_limit_days",
        _("Count limits per customer, over this many days"),
        _("Approval limits then include the customer’s refunds on other orders. Empty to count each order alone."),
    )
    refunded_percent = _number(
        "refunded_percent",
        _("Supervisor above this percentage refunded"),
        _("Of a customer’s orders in a year, by count or by amount, before this order’s refunds. Empty for never."),
    )
    not_received_claims = _number(
        "not_received_claims",
        _("Supervisor from this “not received” claim"),
        _("With 2, a customer’s second such order in a year needs one. Rejected claims count. Empty for never."),
    )
    supervised_risk = forms.ChoiceField(
        label=_("Supervisor when the risk of fraud is"),
        choices=[("", _("Not considered")), *Risk.choices],
        required=False,
        help_text=_("As a connected Shopify store rates the purchase."),
    )
    target_hours = _number(
        "target_hours",
        _("Target time to decide, in hours"),
        _("Proposals and cases that wait longer are overdue. They come first, and raise an alert. Empty for none."),
    )
    approval_hours = forms.IntegerField(
        label=_("Hours an approval holds"),
        min_value=1,
        max_value=policies.MAX_APPROVAL_HOURS,
        help_text=_("A refund that has not been sent by then goes back to the queue."),
    )
    second_factor = forms.ChoiceField(
        label=_("Members need a second factor"),
        choices=SecondFactor.choices,
        required=False,
        help_text=_("Until they add a passkey or an authenticator app, they can do nothing else here."),
    )
    passkeys_only = forms.BooleanField(
        label=_("Only a passkey confirms a large refund"),
        required=False,
        help_text=_("Above the amount in Approval limits. A code can be phished, and signs nothing."),
    )

    def clean_allows_store_credit(self) -> bool | None:
        is_allowed: bool = self.cleaned_data["allows_store_credit"]
        # From never set to no is no change, and must not stand in the history as one.
        return is_allowed if is_allowed or self.initial["allows_store_credit"] is not None else None

    def clean_second_factor(self) -> str:
        return str(self.cleaned_data["second_factor"] or self.initial["second_factor"])


class LimitsForm(SettingsForm):
    def __init__(self, request: ConsoleRequest, currency: str) -> None:
        super().__init__(request, current=request.shop.policy.limits.get(currency, {}))
        for limit, hint in LIMIT_HINTS.items():
            self.fields[limit.value] = AmountField(
                label=limit.label, help_text=hint, currency=currency, allow_zero=True, required=False
            )


class CurrencyForm(forms.Form):
    currency = forms.ChoiceField(label=_("Currency"), widget=fields.LongSelect)

    def __init__(self, *, listed: Container[str], usual: str) -> None:
        """Offers the currencies that have no limits yet."""
        super().__init__(initial={"currency": "" if usual in listed else usual})
        others = [(code, name) for code, name in fields.currencies() if code not in listed]
        self.fields["currency"].choices = [("", _("Choose a currency")), *others]  # type: ignore[attr-defined]


@settings_view
def policy(request: ConsoleRequest) -> HttpResponse:
    form = PolicyForm(request, current={name: getattr(request.shop.policy, name) for name in PolicyForm.base_fields})
    if form.saves(lambda values: _set(request, **values)):
        return done(request, _("The policy is saved, and applies to every refund not yet sent."), "settings_policy")
    return show(request, "policy", form=form)


@settings_view
def limits(request: ConsoleRequest) -> HttpResponse:
    if request.GET.get("currency") in EXPONENTS:
        return go(request, url_of("settings_limit", request.GET["currency"]))
    listed = {
        currency: [(limit.label, amounts.get(limit)) for limit in Limit]
        for currency, amounts in sorted(request.shop.policy.limits.items())
    }
    form = CurrencyForm(listed=listed, usual=request.shop.currency)
    return show(request, "limits", listed=listed, form=form)


@settings_view
def limit(request: ConsoleRequest, currency: str) -> HttpResponse:
    if currency not in EXPONENTS:
        raise Http404
    others = {code: amounts for code, amounts in request.shop.policy.limits.items() if code != currency}

    def save(values: dict[str, Any]) -> Policy:
        amounts = {name: amount for name, amount in values.items() if amount is not None}
        return _set(request, limits={**others, currency: amounts})

    form, removal = LimitsForm(request, currency), SettingsForm(request, name="remove")
    if form.saves(save):
        return done(request, _("The limits for {currency} are saved.").format(currency=currency), "settings_limits")
    if removal.saves(lambda values: _set(request, limits=others)):
        return done(request, _("The limits for {currency} are removed.").format(currency=currency), "settings_limits")
    context = {"currency": currency, "is_listed": currency in request.shop.policy.limits, "has_others": bool(others)}
    return show(request, "limit", form=form, removal=removal, **context)


@settings_view
def solo(request: ConsoleRequest) -> HttpResponse:
    if request.method == "POST":
        is_on = request.POST.get("solo_mode") == "on"
        sentence = _("Solo mode is on.") if is_on else _("Solo mode is off.")
        return act(request, lambda: _set(request, solo_mode=is_on), sentence, "settings_solo")
    return show(request, "solo", is_alone=authority.is_one_person_shop(request.shop.id))


def _set(request: ConsoleRequest, **values: Any) -> Policy:
    return policies.set_policy(member=request.member, signed_in_at=signed_in_at(request), **values)
