"""What a reviewer can do with a proposal. Each view calls one function of `approvals` and presents its answer."""

from collections.abc import Callable
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from approvals.decisions import approving, deciding, step_up
from approvals.models import APPROVERS, Member, Proposal, Status
from ledger.core.money import format_money
from ledger.errors import Invalid, Refusal
from ledger.models import RefundException
from refunds.console.base.access import ConsoleRequest, confirm_password, console_view, signed_in_at
from refunds.console.base.error_pages import status_of
from refunds.console.base.refusals import add_refusal, needs_password
from refunds.console.queue import second_factor
from refunds.console.queue.dossier import Dossier, open_dossier
from refunds.console.queue.forms import ApproveForm, AskForm, RejectForm, WithdrawForm, WordsForm
from refunds.console.queue.listing import Listing
from refunds.console.queue.pages import show_beside_the_queue, show_review

# A GET changes nothing. It shows the form, or leads back to the review.
get_or_post = require_http_methods(["GET", "HEAD", "POST"])


@console_view(*APPROVERS)
@get_or_post
def approve(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    if request.method != "POST":
        return HttpResponseRedirect(_review_url(request, proposal_id))
    onward, shown = _onward_url(request, proposal_id), ApproveForm(request.POST)
    try:
        approved = approve_as_shown(request, proposal_id, shown, second_factor.posted_proof(request))
    except Refusal as refusal:
        if needs_password(refusal):
            return confirm_password(request, _review_url(request, proposal_id))
        dossier = open_dossier(request, proposal_id)
        if refusal.code in second_factor.CODES and dossier.is_waiting and shown.is_valid():
            return _ask_for_a_second_factor(request, dossier, shown, refusal)
        return show_review(request, dossier, refusal)
    sentence = (
        _("Your approval of {amount} for order {order} is recorded.")
        if approved.shortfall
        else _("Approved {amount} for order {order}.")
    )
    _report(request, sentence, approved.legs, then=approved.shortfall)
    if task := approved.shipment_to_stop:
        _ask_to_stop(request, task)
    return HttpResponseRedirect(onward)


@console_view(*APPROVERS)
@get_or_post
def reject(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    def decide(member: Member, words: str, for_customer: str) -> list[Proposal]:
        return deciding.reject(proposal_id=proposal_id, member=member, reason=words, for_customer=for_customer)

    return _with_words(request, proposal_id, RejectForm, decide, _("Rejected {amount} for order {order}."))


@console_view(*APPROVERS)
@get_or_post
def ask_a_supervisor(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    def decide(member: Member, words: str) -> list[Proposal]:
        return deciding.ask_a_supervisor(proposal_id=proposal_id, member=member, question=words)

    return _with_words(request, proposal_id, AskForm, decide, _("Asked a supervisor about {amount} for order {order}."))


@console_view(*APPROVERS)
@get_or_post
def withdraw(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    def decide(member: Member, words: str) -> list[Proposal]:
        legs = deciding.withdraw(shop=member.shop, proposal_id=proposal_id, actor=member.actor, reason=words)
        return [leg for leg in legs if leg.status == Status.WITHDRAWN]

    return _with_words(request, proposal_id, WithdrawForm, decide, _("Withdrew {amount} for order {order}."))


@console_view(*APPROVERS)
@get_or_post
def parcel_received(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    if request.method == "POST":
        try:
            deciding.mark_parcel_received(proposal_id=proposal_id, member=request.member)
        except Refusal as refusal:
            return show_review(request, open_dossier(request, proposal_id), refusal)
        messages.info(request, _("The parcel is marked as received."))
    return HttpResponseRedirect(_review_url(request, proposal_id))


def approve_as_shown(
    request: ConsoleRequest, proposal_id: UUID, shown: ApproveForm, proof: step_up.Proof | None
) -> approving.Approved:
    if not shown.is_valid():
        raise Invalid("incomplete_form", _("The form arrived incomplete, so nothing was approved. Look again."))
    return approving.approve(
        proposal_id=proposal_id,
        member=request.member,
        shown_digest=shown.cleaned_data["digest"],
        seen_entry_id=shown.cleaned_data["seen_entry_id"],
        signed_in_at=signed_in_at(request),
        proof=proof,
    )


def _ask_for_a_second_factor(
    request: ConsoleRequest, dossier: Dossier, shown: ApproveForm, refusal: Refusal
) -> HttpResponse:
    """What the review showed is passed on, so that a change since then still stops the approval."""
    context = {"prompt": second_factor.prompt_for(request, dossier.review.legs), "shown": shown.cleaned_data}
    if refusal.code == "second_factor_needed":
        return show_beside_the_queue(request, dossier, "sign", context)
    return show_beside_the_queue(request, dossier, "sign", {**context, "refusal": refusal}, status_of(refusal))


def _with_words(
    request: ConsoleRequest,
    proposal_id: UUID,
    form_class: type[WordsForm],
    decide: Callable[..., list[Proposal]],
    sentence: str,
) -> HttpResponse:
    form = form_class(request.POST if request.method == "POST" else None)
    status = 422 if form.is_bound else 200
    if form.is_valid():
        onward = _onward_url(request, proposal_id)
        try:
            legs = decide(request.member, **form.cleaned_data)
        except Refusal as refusal:
            add_refusal(form, refusal, "words" if isinstance(refusal, Invalid) else None)
            status = status_of(refusal)
        else:
            _report(request, sentence, legs)
            return HttpResponseRedirect(onward)
    dossier = open_dossier(request, proposal_id)
    is_possible = dossier.proposal.is_unsent if form_class is WithdrawForm else dossier.is_waiting
    if not is_possible and not form.is_bound:
        return redirect("console:review", proposal_id)
    return show_beside_the_queue(request, dossier, "words", {"form": form, "is_possible": is_possible}, status)


def _onward_url(request: ConsoleRequest, proposal_id: UUID) -> str:
    """Where a decision leads. Ask before deciding, while the proposal still has its place in the queue."""
    if not request.htmx:
        # With no script to stop a second click from landing on the next proposal, this one stays in view.
        return _review_url(request, proposal_id)
    listing = Listing(request, get_object_or_404(request.shop.proposals, pk=proposal_id).group)
    following = listing.next_to_decide()
    return _review_url(request, following.id) if following else reverse("console:queue") + listing.query


def _review_url(request: ConsoleRequest, proposal_id: UUID) -> str:
    return reverse("console:review", args=[proposal_id]) + Listing(request).query


def _report(request: ConsoleRequest, sentence: str, legs: list[Proposal], then: str = "") -> None:
    amount = format_money(sum(leg.amount_minor for leg in legs), legs[0].currency)
    text = f"{sentence.format(amount=amount, order=legs[0].order.number)} {then}".strip()
    if request.htmx:
        url = reverse("console:refund", args=[legs[0].id])
        text = format_html('{} <a href="{}">{}</a>', text, url, _("Open the refund"))
    messages.info(request, text)


def _ask_to_stop(request: ConsoleRequest, task: RefundException) -> None:
    text = _("Now stop the shipment of order {order}. It stays under Exceptions until then.")
    text = text.format(order=task.order.number)
    if request.htmx:
        url = reverse("console:exception", args=[task.id])
        text = format_html('{} <a href="{}">{}</a>', text, url, _("Open the task"))
    messages.warning(request, text)
