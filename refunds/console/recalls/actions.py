"""What people do to a recall. Each view calls one function of `approvals.recalls`, and leads back to its page."""

from collections.abc import Callable
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from approvals.models import APPROVERS, Role
from approvals.recalls import approving, controls, drafting
from ledger.errors import Refusal
from refunds.console.base.access import ConsoleRequest, console_view, go, signed_in_at
from refunds.console.base.refusals import refuse
from refunds.console.queue import second_factor
from refunds.console.recalls.recall_page import find_recall

get_or_post = require_http_methods(["GET", "HEAD", "POST"])


@console_view(*APPROVERS)
@get_or_post
def approve(request: ConsoleRequest, recall_id: UUID) -> HttpResponse:
    def act() -> str:
        lacking = approving.approve(
            recall_id=recall_id,
            member=request.member,
            shown_digest=request.POST.get("digest", ""),
            signed_in_at=signed_in_at(request),
            proof=second_factor.posted_proof(request),
        )
        return f"{_('Your approval is recorded.')} {lacking}" if lacking else _("Approved. The refunds now go out.")

    return _do(request, recall_id, act)


@console_view(*APPROVERS)
@get_or_post
def pause(request: ConsoleRequest, recall_id: UUID) -> HttpResponse:
    def act() -> str:
        controls.pause(recall_id=recall_id, member=request.member)
        return _("Paused. Refunds that the processor already has will still be paid.")

    return _do(request, recall_id, act)


@console_view(Role.SUPERVISOR)
@get_or_post
def resume(request: ConsoleRequest, recall_id: UUID) -> HttpResponse:
    def act() -> str:
        controls.resume(recall_id=recall_id, member=request.member)
        return _("Resumed.")

    return _do(request, recall_id, act)


@console_view(Role.SUPERVISOR)
@get_or_post
def withdraw(request: ConsoleRequest, recall_id: UUID) -> HttpResponse:
    def act() -> str:
        controls.withdraw(recall_id=recall_id, member=request.member)
        return _("Withdrawn. Nothing more of it will be sent.")

    if request.method != "POST" and (recall := find_recall(request, recall_id)).is_open:
        return render(request, "console/recalls/withdraw.html", {"recall": recall})
    return _do(request, recall_id, act)


@console_view(Role.SUPERVISOR)
@get_or_post
def draft_the_rest(request: ConsoleRequest, recall_id: UUID) -> HttpResponse:
    onward = _page(find_recall(request, recall_id).id)
    if request.method == "POST":
        try:
            onward = _page(drafting.draft_the_rest(recall_id=recall_id, member=request.member).id)
        except Refusal as refusal:
            return refuse(request, refusal, onward)
    return go(request, onward)


def _do(request: ConsoleRequest, recall_id: UUID, act: Callable[[], str]) -> HttpResponse:
    """A GET changes nothing."""
    back = _page(find_recall(request, recall_id).id)
    if request.method == "POST":
        try:
            messages.info(request, act())
        except Refusal as refusal:
            return refuse(request, refusal, back)
    return go(request, back)


def _page(recall_id: UUID) -> str:
    return reverse("console:recall", args=[recall_id])
