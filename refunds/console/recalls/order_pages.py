"""A recall's orders and how each stands, as pages and as a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from approvals.models import Cause, Recall, RecallOrder
from approvals.recalls import progress
from approvals.recalls.progress import Standing
from refunds.common.tables import writing
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.paging import page_of
from refunds.console.recalls.in_doubt import orders_in_doubt
from refunds.console.recalls.recall_page import find_recall

_TONES = {Standing.PAID: "good", Standing.ON_ITS_WAY: "info", Standing.BEFORE_A_PERSON: "warn"}
_TABS = (Standing.PAID, Standing.ON_ITS_WAY, Standing.WAITING, Standing.BEFORE_A_PERSON, Standing.LEFT_OUT)


@dataclass(frozen=True)
class Shown:
    row: Any
    label: str
    tone: str
    why: str
    detail: str


@console_view()
@require_safe
def orders(request: ConsoleRequest, recall_id: UUID) -> HttpResponse:
    recall = find_recall(request, recall_id)
    page = page_of(request, _rows(recall, request), ("id",))
    tabs = _TABS if recall.approved_at else (Standing.WAITING, Standing.LEFT_OUT)
    context = {
        "recall": recall,
        "page": page,
        "shown": [_show(recall, row) for row in page.rows],
        "tabs": [("", _("All")), *((each.name.lower(), _label(recall, each)) for each in tabs)],
        "show": standing.name.lower() if (standing := _standing_asked_for(request)) else "",
        "cause": dict(Cause.choices).get(request.GET.get("cause", "")),
        "only_in_doubt": "in_doubt" in request.GET,
    }
    return render(request, "console/recalls/orders.html", context)


@console_view()
@require_safe
def export(request: ConsoleRequest, recall_id: UUID) -> StreamingHttpResponse:
    recall = find_recall(request, recall_id)

    def lines() -> Iterator[list[writing.Cell]]:
        for row in _rows(recall, request).order_by("id").iterator(2000):
            each, amount = _show(recall, row), writing.Amount(row.amount_minor, row.currency) if row.currency else None
            yield [row.number, each.label, amount, row.currency, each.why, each.detail]

    columns = [_("Order number"), _("Status"), _("Amount as previewed"), _("Currency"), _("Why"), _("Detail")]
    table = writing.Table(_("Recall"), columns, lines())
    return writing.download(request, f"recall-{recall.title.text}", request.GET.get("format", "csv"), table)


def _rows(recall: Recall, request: ConsoleRequest) -> QuerySet[Any]:
    standing = _standing_asked_for(request)
    rows = progress.orders_that_are(recall, standing) if standing else recall.orders.all()
    if (cause := request.GET.get("cause")) in Cause.values:
        rows = rows.filter(cause=cause)
    if "in_doubt" in request.GET:
        rows &= orders_in_doubt(recall)
    return progress.with_their_refunds(
        recall, rows.only("recall", "number", "order", "state", "cause", "explanation", "currency", "amount_minor")
    )


def _standing_asked_for(request: ConsoleRequest) -> Standing | None:
    return Standing.__members__.get(request.GET.get("show", "").upper())


def _show(recall: Recall, row: Any) -> Shown:
    standing = progress.standing_of(row)
    label = _("Not checked yet") if row.state == RecallOrder.State.UNCHECKED else _label(recall, standing)
    why = str(Cause(row.cause).label) if row.cause else ""
    if standing == Standing.LEFT_OUT and row.proposal_id:
        why = _("Withdrawn or rejected")
    elif standing == Standing.BEFORE_A_PERSON:
        why = _("A hand-off, an exception or a decision is open")
    return Shown(row, label, _TONES.get(standing, ""), why, row.remark or row.explanation)


def _label(recall: Recall, standing: Standing) -> str:
    return _("To refund") if standing == Standing.WAITING and not recall.approved_at else str(standing.label)
