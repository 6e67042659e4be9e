"""The reports, over a period that the reader chooses."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_safe

from ledger.models import Shop
from ledger.processors.registry import guarantees_of, paying_accounts
from refunds.console.base import formats
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.books_tabs import READERS
from refunds.console.base.fields import DayField
from refunds.console.reports.charts import column_chart
from refunds.console.reports.decisions import decisions
from refunds.console.reports.period import MAX_DAYS, Period
from refunds.console.reports.pilot import pilot
from refunds.console.reports.scorecards import scorecards
from refunds.console.reports.unresolved import unresolved
from refunds.console.reports.volume import volume

PRESET_DAYS = (7, 30, 90, 365)
DEFAULT_DAYS = 30
EARLIEST, LATEST = date(2000, 1, 1), date(2999, 12, 31)


class PeriodForm(forms.Form):
    first = DayField(label=gettext_lazy("From"))
    last = DayField(label=gettext_lazy("To"))

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if not (first and last):
            return
        if last < first:
            self.add_error("last", _("The last day cannot be before the first."))
        elif first < EARLIEST or last > LATEST:
            self.add_error(None, _("Choose days between the years 2000 and 2999."))
        elif last - first >= timedelta(days=MAX_DAYS):
            self.add_error("last", _("Choose at most three years at a time."))


@console_view(*READERS)
@require_safe
def overview(request: ConsoleRequest) -> HttpResponse:
    return _report(request, "overview", _overview)


@console_view(*READERS)
@require_safe
def agents(request: ConsoleRequest) -> HttpResponse:
    return _report(request, "agents", lambda shop, period: {"cards": scorecards(shop, period)})


@console_view(*READERS)
@require_safe
def pilot_report(request: ConsoleRequest) -> HttpResponse:
    return _report(request, "pilot", _pilot)


def _report(request: ConsoleRequest, report: str, figures: Callable[[Shop, Period], dict[str, Any]]) -> HttpResponse:
    shop = request.shop
    period = Period.ending_today(DEFAULT_DAYS, shop.zone)
    is_chosen = "first" in request.GET or "last" in request.GET
    form = PeriodForm(request.GET if is_chosen else None, initial={"first": period.first, "last": period.last})
    if form.is_valid():
        period = Period(form.cleaned_data["first"], form.cleaned_data["last"], shop.zone)
    presets = [Period.ending_today(days, shop.zone) for days in PRESET_DAYS]
    context = {"form": form, "period": period, "presets": presets, "report": report}
    if form.errors:
        return render(request, "console/reports/frame.html", context, status=422)
    return render(request, f"console/reports/{report}.html", context | figures(shop, period))


def _overview(shop: Shop, period: Period) -> dict[str, Any]:
    counted = volume(shop, period)
    return {
        "volume": counted,
        "chart": column_chart([(formats.day(each.starts_on), each.paid) for each in counted.buckets]),
        "decisions": decisions(shop, period),
        "unresolved": unresolved(shop, period),
    }


def _pilot(shop: Shop, period: Period) -> dict[str, Any]:
    accounts = paying_accounts(shop).select_related("caps").order_by("name")
    return {"routes": pilot(shop, period), "accounts": [(each, guarantees_of(each).can_send) for each in accounts]}
