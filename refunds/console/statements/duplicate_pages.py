"""Orders that were debited more than once, explained by our records or by another agent's log."""

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from refunds.common.tables.writing import download
from refunds.common.uploads import on_disk
from refunds.console.base.access import ConsoleRequest, console_view, go
from refunds.console.base.books_tabs import KEEPERS, READERS
from refunds.console.base.paging import numbered_page
from refunds.console.base.refusals import refusals_shown_on
from refunds.console.statements.forms import CallLogForm
from refunds.finance.statements.call_logs import import_log
from refunds.finance.statements.duplicates import at_stake, find
from refunds.finance.statements.exporting import duplicates_table
from refunds.finance.statements.models import CallLog

_NO_LOG = "none"


@console_view(*READERS)
def duplicates(request: ConsoleRequest) -> HttpResponseBase:
    logs = {str(each.id): each for each in request.shop.calllogs.order_by("-id")}
    log = _chosen_log(request, logs)
    found = find(request.shop, log=log)
    if file_format := request.GET.get("download"):
        return download(request, "duplicates", file_format, duplicates_table(found))
    context = {
        "page": numbered_page(request, found, 25),
        "count": len(found),
        "at_stake": at_stake(found),
        "logs": logs.values(),
        "log": log,
        "has_statements": request.shop.statements.exists(),
        "may_import": request.member.has_role(*KEEPERS),
    }
    return render(request, "console/statements/duplicates.html", context)


@console_view(*KEEPERS)
def add_log(request: ConsoleRequest) -> HttpResponse:
    form = CallLogForm(request.POST, request.FILES) if request.method == "POST" else CallLogForm()
    if form.is_valid():
        file, options = form.cleaned_data["file"], form.options(time_zone=request.shop.time_zone)
        with refusals_shown_on(form, "file"):
            with on_disk(file.chunks()) as path:
                read = import_log(
                    shop=request.shop, path=path, name=file.name, actor=request.member.actor, options=options
                )
            sentence = _("Calls that asked for a refund: {calls}.").format(calls=read.log.calls.count())
            messages.success(request, " ".join([sentence, *read.notes]))
            return go(request, f"{reverse('console:duplicates')}?log={read.log.id}")
    return render(request, "console/statements/add_log.html", {"form": form}, status=400 if form.errors else 200)


@console_view(*KEEPERS)
@require_POST
def remove_log(request: ConsoleRequest, log_id: int) -> HttpResponse:
    get_object_or_404(request.shop.calllogs, pk=log_id).delete()
    messages.success(request, _("The log was removed."))
    return go(request, reverse("console:duplicates"))


def _chosen_log(request: ConsoleRequest, logs: dict[str, CallLog]) -> CallLog | None:
    """The one that this person last chose, or else the newest."""
    remembered, choices = f"call_log:{request.shop.id}", [*logs, _NO_LOG]
    if asked := request.GET.get("log"):
        if asked not in choices:
            raise Http404
        request.session[remembered] = asked
    chosen = request.session.get(remembered)
    return logs.get(chosen if chosen in choices else choices[0])
