"""“New refund” and “Edit”: one form, priced by the server as it is filled in."""

from dataclasses import dataclass
from functools import partial
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from approvals.models import APPROVERS, Proposal, Status
from approvals.proposals import proposing
from approvals.proposals.repeats import AlreadyRefunded
from approvals.snapshots import OrderSnapshot, load_snapshot
from ledger.books import claims
from ledger.errors import Refusal
from ledger.models import Order
from refunds.cases import inbox
from refunds.cases.models import Case
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.error_pages import status_of
from refunds.console.inbox.pages import case_in_address, seen_in
from refunds.console.proposing.presets import as_asked, as_proposed
from refunds.console.proposing.refund_form import RefundForm
from refunds.console.proposing.refund_total import Total, total_of


@dataclass(frozen=True)
class Subject:
    snapshot: OrderSnapshot
    edited: Proposal | None = None
    # The case that a new refund answers.
    case: Case | None = None

    @property
    def order(self) -> Order:
        return self.snapshot.order

    @property
    def legs(self) -> list[Proposal]:
        return self.snapshot.legs(self.edited.group) if self.edited else []


@console_view(*APPROVERS)
def new_refund(request: ConsoleRequest, order_id: int) -> HttpResponse:
    order = get_object_or_404(request.shop.orders.select_related("customer"), pk=order_id)
    return _respond(request, Subject(load_snapshot(order), case=case_in_address(request, order.customer_id)))


@console_view(*APPROVERS)
def edit(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    found = get_object_or_404(request.shop.proposals.select_related("order__customer"), pk=proposal_id)
    snapshot = load_snapshot(found.order)
    subject = Subject(snapshot, edited=snapshot.get(proposal_id))
    # A form that was already filled in is answered on the form, which keeps what was typed.
    if request.method != "POST" and (why := _why_not_editable(subject)):
        messages.info(request, why)
        return redirect("console:refund", proposal_id)
    return _respond(request, subject)


def _respond(request: ConsoleRequest, subject: Subject) -> HttpResponse:
    order, edited = subject.order, subject.edited
    taken = claims.taken_on(order, ignoring_group=edited.group if edited else None)
    initial = as_proposed(order, subject.legs) if edited else as_asked(order, taken, request.GET)
    form_with = partial(RefundForm, order=order, initial=initial, taken=taken)
    posted = request.POST if request.method == "POST" else None
    is_preview = bool(request.htmx) or "preview" in request.POST
    form = form_with(posted, is_preview=is_preview)
    status = 422 if form.errors and not is_preview else 200
    if form.is_valid() and not is_preview:
        try:
            return _save_edit(request, subject, form) if edited else _save_new(request, subject, form)
        except Refusal as refusal:
            form.add_refusal(refusal)
            status = status_of(refusal)

    if why := _why_not_editable(subject):
        total = Total(problems=[why])
    else:
        as_it_stands = form_with(posted or {field.name: field.value() for field in form}, is_preview=True)
        total = total_of(as_it_stands, member=request.member, snapshot=subject.snapshot, edited=edited)
    others = [each for each in subject.snapshot.proposals if each.is_live and each not in subject.legs]
    under_way = {ref for each in others if not each.is_paid for ref in each.goods.quantities()}
    context = {"subject": subject, "order": order, "form": form, "total": total, "may_repeat": bool(others)}
    context["may_be_further"] = any(row.free_quantity and row.line.ref in under_way for row in form.line_rows)
    context["points_to_further"] = _could_mean_other_units(form, total.repeated)
    context["seen"], context["paid"] = seen_in(request.GET), proposing.count_paid(subject.snapshot)
    template = "console/proposing/total.html" if request.htmx else "console/proposing/form.html"
    return render(request, template, context, status=status)


def _could_mean_other_units(form: RefundForm, repeated: Proposal | None) -> bool:
    if repeated is None or repeated.is_paid or not repeated.is_computed:
        return False
    return any(row.free_quantity and row.line.ref in repeated.goods.quantities() for row in form.line_rows)


def _save_new(request: ConsoleRequest, subject: Subject, form: RefundForm) -> HttpResponse:
    try:
        proposed = _propose(request, subject, form)
    except AlreadyRefunded as refusal:
        # The case stays in the inbox, since its customer has been given nothing.
        messages.warning(request, _("This was already refunded, so nothing new was proposed. Here is that refund."))
        return redirect("console:refund", refusal.proposals[0].id)
    proposal = proposed.proposal
    if not proposed.replayed:
        messages.info(request, _("Your refund is proposed. Nothing is sent until it is approved."))
    elif proposal.author == request.member.actor:
        messages.info(request, _("You had proposed this refund already. It was made only once."))
    else:
        messages.warning(request, _("This refund was already proposed, so nothing new was made. Here it is."))
    if proposed.may_be_further and form.refund_request().lines:
        messages.info(request, _("If you mean other units, start a new refund and tick “These are further units”."))
    if subject.case:
        seen = seen_in(request.GET)
        inbox.link_proposal(case_id=subject.case.id, proposal=proposal, member=request.member, seen_message_id=seen)
    return redirect("console:refund", proposal.id)


def _save_edit(request: ConsoleRequest, subject: Subject, form: RefundForm) -> HttpResponse:
    proposed = _propose(request, subject, form)
    if proposed.replayed and subject.edited in proposed.legs:
        messages.info(request, _("The terms are the same, so nothing was changed."))
    else:
        messages.info(request, _("Your changes are saved as a new version."))
    return redirect("console:review", proposed.proposal.id)


def _propose(request: ConsoleRequest, subject: Subject, form: RefundForm) -> proposing.Proposed:
    return proposing.propose(
        order=subject.order,
        request=form.refund_request(),
        actor=request.member.actor,
        justification=form.cleaned_data["note"],
        supersedes=subject.edited.id if subject.edited else None,
        request_id=form.cleaned_data["request_id"],
        seen_paid=form.cleaned_data["seen_paid"] or 0,
        **form.choices_of_staff(),
    )


def _why_not_editable(subject: Subject) -> str:
    if subject.edited is None:
        return ""
    if subject.edited.status == Status.SUPERSEDED:
        return _("This proposal has been replaced. Edit the newer one.")
    if any(leg.is_live and not leg.is_unsent for leg in subject.legs):
        return _("This refund has been sent, so it can no longer be changed.")
    return "" if subject.edited.is_live else _("This proposal is closed. Propose a new refund instead.")
