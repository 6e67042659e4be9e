"""The close of a day or a month, its sign-off and its export."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from ledger.errors import Invalid
from refunds.access.actor_names import names_for
from refunds.common.tables.writing import download
from refunds.common.time_limit import without_time_limit
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.books_tabs import KEEPERS, READERS
from refunds.console.base.confirmation import note_field
from refunds.console.base.refusals import form_status, refusals_shown_on
from refunds.console.books import close_exports
from refunds.finance.closing import signing_off
from refunds.finance.closing.coverage import covered_days
from refunds.finance.closing.differences import explained, gaps
from refunds.finance.closing.figures import digest_of, in_flight_at_the_end, postings_in, sheets_of
from refunds.finance.closing.models import Figure
from refunds.finance.closing.periods import Period
from refunds.finance.closing.posting import first_open_day, post_what_is_new

LATEST_SIGN_OFFS = 12


class SignOffForm(forms.Form):
    digest = forms.CharField(widget=forms.HiddenInput, required=False, max_length=64)
    note = note_field(gettext_lazy("Note"))


@console_view(*READERS)
@require_safe
def close(request: ConsoleRequest) -> HttpResponse:
    try:
        return _page(request, period_in(request), SignOffForm())
    except Invalid as refusal:
        messages.error(request, refusal.message)
        return redirect("console:close")


@console_view(*KEEPERS)
@require_POST
def sign_off(request: ConsoleRequest) -> HttpResponse:
    period, form = period_in(request), SignOffForm(request.POST)
    if form.is_valid():
        said = form.cleaned_data
        with refusals_shown_on(form, note_required="note", too_long="note"):
            signing_off.sign_off(member=request.member, period=period, shown_digest=said["digest"], note=said["note"])
            return redirect(f"{reverse('console:close')}?period={period.name}")
    return _page(request, period, form, status=form_status(form))


@console_view(*READERS)
@require_safe
@without_time_limit()
def export(request: ConsoleRequest) -> HttpResponseBase:
    shop, period, names = request.shop, period_in(request), names_for(request)
    post_what_is_new(shop)
    signed = signing_off.signature_on(shop, period)
    zone = signed.time_zone if signed else shop.time_zone
    sheets = sheets_of(shop, period)
    summary = close_exports.summary_table(period, sheets, signed, zone, names)
    postings, covered = postings_in(shop, period), covered_days(shop, period)
    booked = postings.exclude(figure__in=[Figure.IN_FLIGHT, Figure.PROCESSOR])
    refunds = close_exports.postings_table(_("Refunds"), booked, names)
    name, file_format = f"close-{shop.slug}-{period.name}", request.GET.get("format", "xlsx")
    if request.GET.get("part") == "summary":
        return download(request, f"{name}-summary", file_format, summary)
    if file_format == "csv":
        return download(request, name, file_format, refunds)
    compared = {sheet.account.id for sheet in sheets if sheet.is_compared}
    differing = gaps(shop, period).filter(account__in=compared).exclude(left_minor=0).order_by("first_day", "reference")
    differences = explained(shop, period, differing.iterator(), covered)
    return download(
        request,
        name,
        file_format,
        summary,
        refunds,
        close_exports.postings_table(_("In flight"), in_flight_at_the_end(shop, period), names),
        close_exports.postings_table(_("Statement rows"), postings.filter(figure=Figure.PROCESSOR), names),
        close_exports.differences_table(_("Differences"), differences, shop.accounts.in_bulk()),
    )


def period_in(request: ConsoleRequest) -> Period:
    text = request.GET.get("period")
    return Period.parse(text) if text else Period.month_of(timezone.localdate())


def _page(request: ConsoleRequest, period: Period, form: SignOffForm, status: int = 200) -> HttpResponse:
    shop, today = request.shop, timezone.localdate()
    post_what_is_new(shop)
    sheets, first_open = sheets_of(shop, period), first_open_day(shop)
    signed = signing_off.signature_on(shop, period)
    context = {
        "period": period,
        "month": Period.month_of(period.first),
        "day": Period.day_of(min(period.last, max(today, period.first))),
        "today": Period.day_of(today),
        "zone": signed.time_zone if signed else shop.time_zone,
        "sheets": sheets,
        "signed": signed,
        "digest": digest_of(sheets),
        "form": form,
        "sign_offs": shop.sign_offs.order_by("-last_day")[:LATEST_SIGN_OFFS],
    }
    if not signed:
        earlier = signing_off.first_day_with_postings(shop, first_open, before=period.first)
        context |= {
            "objection": signing_off.objection(shop, period),
            "earlier": earlier and period.of_its_length(earlier),
            "first_open": first_open if first_open > period.first else None,
            "needs_a_note": signing_off.needs_a_note(sheets),
        }
    return render(request, "console/books/close.html", context, status=status)
