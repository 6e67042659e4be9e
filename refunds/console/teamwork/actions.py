"""Assigning, snoozing and notes. Each view serves a proposal's address and a case's."""

from dataclasses import dataclass
from uuid import UUID

from django.contrib import messages
from django.forms import Form
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from approvals.models import APPROVERS
from ledger.errors import Conflict
from refunds.console.base import formats
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.refusals import form_status, refusals_shown_on, refuse
from refunds.console.teamwork.forms import AssignForm, NoteForm, SnoozeForm
from refunds.console.teamwork.panel import colleagues_of
from refunds.teamwork import handling


@dataclass(frozen=True)
class Place:
    subject: handling.Subject
    page: str
    listing: str


@console_view(*APPROVERS)
@require_POST
def assign(request: ConsoleRequest, **named: UUID) -> HttpResponse:
    place, form = _find(request, **named), AssignForm(request.POST, colleagues=colleagues_of(request.member))
    if form.is_valid():
        with refusals_shown_on(form, "owner"):
            ids = {"owner_id": form.cleaned_data["owner"], "seen_owner_id": form.cleaned_data["seen"]}
            try:
                owner = handling.assign(subject=place.subject, member=request.member, **ids)
            except Conflict as refusal:
                return refuse(request, refusal, place.page)
            theirs = _("It is assigned to {name}.").format(name=owner.user) if owner else _("It is assigned to nobody.")
            messages.info(request, _("It is yours.") if owner == request.member else theirs)
            return redirect(place.page)
    return _ask_again(request, form, place)


@console_view(*APPROVERS)
@require_POST
def snooze(request: ConsoleRequest, **named: UUID) -> HttpResponse:
    place, form = _find(request, **named), SnoozeForm(request.POST)
    if "wake" in request.POST:
        handling.wake(subject=place.subject, member=request.member)
        messages.info(request, _("It is no longer snoozed."))
        return redirect(place.page)
    if form.is_valid():
        with refusals_shown_on(form, "until"):
            until, seen = form.chosen_time(), form.cleaned_data["seen"]
            try:
                handling.snooze(subject=place.subject, member=request.member, until=until, seen_changes=seen)
            except Conflict as refusal:
                return refuse(request, refusal, place.page)
            sentence = _("Snoozed until {when}, or until the customer writes or something changes.")
            messages.info(request, sentence.format(when=formats.moment(until)))
            return redirect(place.listing)
    return _ask_again(request, form, place)


@console_view(*APPROVERS)
@require_POST
def add_note(request: ConsoleRequest, **named: UUID) -> HttpResponse:
    place, form = _find(request, **named), NoteForm(request.POST)
    if form.is_valid():
        with refusals_shown_on(form, "text"):
            handling.add_note(subject=place.subject, member=request.member, text=form.cleaned_data["text"])
            messages.info(request, _("The note is added."))
            return redirect(place.page)
    return _ask_again(request, form, place)


@console_view()
def subject(request: ConsoleRequest, subject_id: UUID) -> HttpResponse:
    """History has one address for a kind of record, and these records are about a case or a proposal."""
    if request.shop.cases.filter(pk=subject_id).exists():
        return redirect("console:case", subject_id)
    return redirect("console:review", get_object_or_404(request.shop.proposals, pk=subject_id).id)


def _find(request: ConsoleRequest, proposal_id: UUID | None = None, case_id: UUID | None = None) -> Place:
    if case_id:
        case = get_object_or_404(request.shop.cases, pk=case_id)
        return Place(case, reverse("console:case", args=[case_id]), reverse("console:inbox"))
    proposal = get_object_or_404(request.shop.proposals.select_related("order"), pk=proposal_id)
    # The view of the queue that they came from.
    query = f"?{request.GET.urlencode()}" if request.GET else ""
    return Place(proposal, reverse("console:review", args=[proposal_id]) + query, reverse("console:queue") + query)


def _ask_again(request: ConsoleRequest, form: Form, place: Place) -> HttpResponse:
    return render(request, "console/teamwork/again.html", {"form": form, "back": place.page}, status=form_status(form))
