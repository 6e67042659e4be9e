"""One recall: its preview until it is approved, and its progress from then on."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from approvals.models import Limit, Recall, RecallState
from approvals.policy import authority
from approvals.recalls import approving, drafting, forecast, progress
from approvals.recalls.progress import Progress, Standing
from refunds.console.base.access import ConsoleRequest, console_view, go, signed_in_at
from refunds.console.queue import second_factor
from refunds.console.recalls.in_doubt import orders_in_doubt

# In the order that the page has them, each with the colour of its part of the bar.
_PARTS = {
    Standing.PAID: "refunded",
    Standing.ON_ITS_WAY: "this",
    Standing.WAITING: "",
    Standing.BEFORE_A_PERSON: "disputed",
}
_BAR_WIDTH = 1000


@console_view()
@require_safe
def recall(request: ConsoleRequest, recall_id: UUID) -> HttpResponse:
    found = find_recall(request, recall_id)
    is_poll = bool(request.htmx) and "state" in request.GET
    if is_poll and request.GET["state"] != found.state:
        return go(request, request.path)
    made = progress.progress_of(found)
    context: dict[str, Any] = {"recall": found, "progress": made, **_figures(found, made)}
    if found.state == RecallState.READY:
        context |= _approval(request, found)
    elif found.state in (RecallState.RUNNING, RecallState.PAUSED):
        context["forecast"] = forecast.forecast_of(found)
    if found.approved_at and not is_poll:
        context["approvals"] = found.approvals.filter(expires_at__gt=found.approved_at).order_by("id")
    return render(request, "console/recalls/recall.html" + ("#live" if is_poll else ""), context)


def find_recall(request: ConsoleRequest, recall_id: UUID) -> Recall:
    return get_object_or_404(request.shop.recalls.select_related("title", "author"), pk=recall_id)


def _figures(recall: Recall, made: Progress) -> dict[str, Any]:
    parts, start, whole = [], 0, max(1, recall.count)
    for standing, colour in _PARTS.items():
        width = made.counts[standing] * _BAR_WIDTH // whole if colour else 0
        part = {"name": standing.name.lower(), "label": standing.label, "count": made.counts[standing]}
        parts.append(part | {"colour": colour, "x": start, "width": width})
        start += width
    has_a_rest = made.withdrawn or any(cause not in progress.FOR_GOOD for cause in made.causes)
    return {
        "parts": parts,
        "left_out": made.counts[Standing.LEFT_OUT],
        "checked": made.total - made.unchecked,
        "causes": made.causes.most_common(),
        "totals": [(code, total, made.paid_minor.get(code, 0)) for code, total in sorted(recall.totals_minor.items())],
        "can_draft_the_rest": has_a_rest and recall.list_digest and recall.state != RecallState.READY,
        "is_live": recall.state == RecallState.DRAFTING
        or (recall.approved_at and (recall.is_open or not made.is_settled)),
    }


def _approval(request: ConsoleRequest, recall: Recall) -> dict[str, Any]:
    approvals, policy = approving.standing_approvals(recall), request.shop.policy
    why_not, is_solo = approving.why_not(recall, request.member, approvals), authority.seems_solo(policy)
    needs_factor = approving.is_above(recall, Limit.SECOND_FACTOR)
    needs_fresh = not needs_factor and (is_solo or approving.is_above(recall, Limit.FRESH_SIGN_IN))
    offer = approving.make_offer(recall, request.member) if needs_factor and not why_not else None
    expected = forecast.forecast_of(recall, first_expiry=min((each.expires_at for each in approvals), default=None))
    return {
        "approvals": approvals,
        "why_not": why_not,
        "is_last": bool(approvals) or is_solo,
        "is_solo": is_solo,
        "needs_password": needs_fresh and not authority.is_fresh(signed_in_at(request)),
        "prompt": second_factor.prompt_of(request, offer) if offer else None,
        "forecast": expected,
        "in_doubt": orders_in_doubt(recall).count(),
        "unknown_items": drafting.items_on_no_order(recall),
    }
