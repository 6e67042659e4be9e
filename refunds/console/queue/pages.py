"""The queue, and one proposal's review beside it. htmx swaps the workspace that holds both."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from approvals.models import WAITING, Role
from ledger.errors import Refusal
from refunds.console.base.access import ConsoleRequest, console_view, go
from refunds.console.base.error_pages import status_of
from refunds.console.exceptions.explaining.kinds import RANK
from refunds.console.queue.conversation import conversation_about
from refunds.console.queue.dossier import Dossier, open_dossier
from refunds.console.queue.forms import AskForm, RejectForm, WithdrawForm
from refunds.console.queue.listing import Listing
from refunds.console.queue.presence import note_open, others_looking

EXCEPTIONS_SHOWN = 3


@console_view()
@require_safe
def queue(request: ConsoleRequest) -> HttpResponse:
    context: dict[str, Any] = {"listing": Listing(request), "address": request.path}
    if request.member.has_role(Role.SUPERVISOR):
        unresolved = request.shop.exceptions.filter(resolved_at=None).select_related("order")
        context["exceptions"] = unresolved.order_by(RANK, "created_at")[:EXCEPTIONS_SHOWN]
    return _workspace(request, "queue", context)


@console_view()
@require_safe
def queue_rows(request: ConsoleRequest) -> HttpResponse:
    return render(request, "console/queue/refreshed.html", {"listing": Listing(request)})


@console_view()
@require_safe
def review(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    dossier = open_dossier(request, proposal_id)
    if dossier.is_waiting:
        return show_review(request, dossier)
    present = dossier.present_version
    if present != dossier.proposal:
        messages.warning(request, _("The proposal that you opened was replaced. This is its present version."))
    if present.status in WAITING:
        return HttpResponseRedirect(reverse("console:review", args=[present.id]) + Listing(request).query)
    return go(request, reverse("console:refund", args=[present.id]))


@console_view()
@require_POST
def pulse(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    """An open review says that it is still open, and hears what has changed. Its forms are never redrawn."""
    proposals = request.shop.proposals.annotate(lookers=others_looking(request.user.id))
    proposal = get_object_or_404(proposals, pk=proposal_id)
    if is_waiting := proposal.status in WAITING:
        note_open(proposal.id, request.member)
    context = {"listing": Listing(request, proposal.group), "proposal": proposal, "is_waiting": is_waiting}
    return render(request, "console/queue/pulse.html", context)


def show_review(request: ConsoleRequest, dossier: Dossier, refusal: Refusal | None = None) -> HttpResponse:
    """The review or, if it is too late for one, what became of the proposal."""
    status = status_of(refusal) if refusal else 200
    if not dossier.is_waiting:
        return show_beside_the_queue(request, dossier, "decided", {"refusal": refusal}, status)
    note_open(dossier.proposal.id, request.member)
    context = {
        "refusal": refusal,
        "review": dossier.review,
        "conversation": conversation_about(dossier.asked),
        "forms": [RejectForm(), AskForm(), WithdrawForm()],
    }
    return show_beside_the_queue(request, dossier, "review", context, status)


def show_beside_the_queue(
    request: ConsoleRequest, dossier: Dossier, name: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    shared = {
        "dossier": dossier,
        "proposal": dossier.asked,
        "order": dossier.order,
        "currency": dossier.order.currency,
        "listing": Listing(request, dossier.proposal.group),
        "address": reverse("console:review", args=[dossier.proposal.id]),
    }
    return _workspace(request, name, {**shared, **context}, status)


def _workspace(request: ConsoleRequest, name: str, context: dict[str, Any], status: int = 200) -> HttpResponse:
    frame = "console/queue/swapped.html" if request.htmx else "console/queue/whole.html"
    return render(request, f"console/queue/{name}.html", {**context, "frame": frame}, status=status)
