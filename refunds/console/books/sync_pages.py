"""Orders from a processor: choose a day, see a preview, confirm, and watch it run."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from ledger.db.due_work import enqueue
from ledger.errors import Refusal
from ledger.models import Account
from ledger.processors.registry import guarantees_of
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.books_tabs import KEEPERS
from refunds.console.base.fields import DayField
from refunds.console.base.refusals import form_status, refusals_shown_on
from refunds.orders.syncing import running
from refunds.orders.syncing.adopting import fetch_payment
from refunds.orders.syncing.health import health_of
from refunds.orders.syncing.models import Run
from refunds.orders.syncing.previewing import preview
from refunds.orders.syncing.source import accounts_that_sync, keeps_orders

DEFAULT_DAYS = 90
# A preview is read while the person waits.
PREVIEW_PAGES = 3
SHOWN_SET_ASIDE = 50


class SyncForm(forms.Form):
    since = DayField(
        label=gettext_lazy("Payments since"),
        help_text=gettext_lazy("Go back at least as far as customers can still ask for a refund."),
    )
    keep_up = forms.BooleanField(label=gettext_lazy("Keep up to date afterwards"), required=False, initial=True)


@console_view(*KEEPERS)
@require_safe
def syncs(request: ConsoleRequest) -> HttpResponse:
    cards = [_standing(account) for account in accounts_that_sync(request.shop)]
    return render(request, "console/books/syncs.html", {"cards": cards})


@console_view(*KEEPERS)
@require_safe
def progress(request: ConsoleRequest, account_id: int) -> HttpResponse:
    card = _standing(get_object_or_404(request.shop.accounts, pk=account_id))
    response = render(request, "console/books/syncs.html#progress", {"card": card})
    if not card["is_running"]:
        response["HX-Refresh"] = "true"
    return response


@console_view(*KEEPERS)
@require_http_methods(["GET", "HEAD", "POST"])
def start(request: ConsoleRequest, account_id: int) -> HttpResponse:
    account = get_object_or_404(request.shop.accounts, pk=account_id)
    form = SyncForm(request.POST if request.method == "POST" else None, initial=_initial(account))
    context: dict[str, Any] = {"account": account, "processor": guarantees_of(account).label, "form": form}
    context["keeps_orders"] = keeps_orders(account)
    if form.is_valid():
        with refusals_shown_on(form, invalid_date="since"):
            if "confirm" in request.POST:
                run = running.start_backfill(account=account, actor=request.member.actor, **form.cleaned_data)
                enqueue("syncing.sync", run.feed_id)
                return redirect("console:syncs")
            found = preview(account, form.cleaned_data["since"], pages=PREVIEW_PAGES)
            context |= {"preview": found, "counts": dict(found.counts), "totals": sorted(found.total_minor.items())}
            return render(request, "console/books/sync_preview.html", context)
    return render(request, "console/books/sync_start.html", context, status=form_status(form))


@console_view(*KEEPERS)
@require_POST
def stop(request: ConsoleRequest, account_id: int) -> HttpResponse:
    running.stop(account=get_object_or_404(request.shop.accounts, pk=account_id), actor=request.member.actor)
    messages.info(request, _("The sync has stopped. The orders that it made stay."))
    return redirect("console:syncs")


@console_view()
@require_POST
def fetch(request: ConsoleRequest) -> HttpResponse:
    """It takes nothing from the person but an id, so any member may."""
    payment_id = "".join(filter(str.isprintable, request.POST.get("payment", "")[:254])).strip()
    try:
        order, is_new = fetch_payment(shop=request.shop, payment_id=payment_id, actor=request.member.actor)
    except Refusal as refusal:
        messages.error(request, refusal.message)
        if request.POST.get("from") == "syncs":
            return redirect("console:syncs")
        return redirect(f"{reverse('console:search')}?{urlencode({'q': payment_id})}")
    messages.info(request, _("This order was made from the payment.") if is_new else _("This order has that payment."))
    return redirect("console:order", order.id)


def _initial(account: Account) -> dict[str, Any]:
    stopped = Run.objects.filter(feed__account=account, is_backfill=True).order_by("id").last()
    if stopped and stopped.state == Run.State.STOPPED:
        return {"since": timezone.localdate(stopped.since)}
    return {"since": timezone.localdate() - timedelta(days=DEFAULT_DAYS)}


def _standing(account: Account) -> dict[str, Any]:
    health = health_of(account)
    return vars(health) | {
        "account": account,
        "processor": guarantees_of(account).label,
        "is_running": health.is_running,
        "set_aside": health.set_aside.order_by("-made_at")[:SHOWN_SET_ASIDE],
        "set_aside_count": health.set_aside.count(),
    }
