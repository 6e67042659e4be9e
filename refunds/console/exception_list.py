"""The supervisors' desk: open exceptions with the most urgent first, and closed ones with the latest first."""

from django.db.models import Case, When
from django.http import HttpResponse
from django.shortcuts import render

from ledger.models import RefundException
from refunds.console.access import ConsoleRequest, console_view
from refunds.console.explaining.kinds import EXPLAINERS, urgency_of
from refunds.console.paging import page_of

_RANK = Case(*(When(kind=kind, then=rank) for rank, kind in enumerate(EXPLAINERS)), default=0)


@console_view()
def exceptions(request: ConsoleRequest) -> HttpResponse:
    closed = request.GET.get("show") == "closed"
    rows = RefundException.objects.filter(shop=request.shop, resolved_at__isnull=not closed)
    order = ("-resolved_at", "-id") if closed else ("rank", "created_at", "id")
    page = page_of(request, rows.select_related("order__customer").annotate(rank=_RANK), order)
    listed = [(each, urgency_of(each.kind)) for each in page.rows]
    return render(request, "console/exceptions/list.html", {"page": page, "rows": listed, "closed": closed})
