"""Approving several at once. Each is its own approval, bound to its own digest, and one refusal stops no other."""

from collections import Counter
from copy import copy
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from approvals.decisions import approving
from approvals.decisions.step_up import Proof
from approvals.models import APPROVERS, Proposal, Status
from ledger.errors import Invalid, Refusal
from refunds.console.base.access import ConsoleRequest, console_view
from refunds.console.base.error_pages import status_of
from refunds.console.queue import second_factor
from refunds.console.queue.decisions import approve_as_shown
from refunds.console.queue.dossier import Dossier, open_dossiers
from refunds.console.queue.foreseen import ForeseenRecord
from refunds.console.queue.forms import ApproveForm
from refunds.console.queue.listing import PAGE_SIZE

MOST_AT_ONCE = PAGE_SIZE


@dataclass(frozen=True)
class Row:
    dossier: Dossier
    amount_minor: int
    # Why it is left out, was refused, or still waits. Empty if nothing stands in its way.
    remark: str = ""
    is_refused: bool = False
    # The preview without this row.
    without_url: str = ""


@console_view(*APPROVERS)
@require_http_methods(["GET", "HEAD", "POST"])
def bulk_approve(request: ConsoleRequest) -> HttpResponse:
    is_post = request.method == "POST"
    wanted = _ids((request.POST if is_post else request.GET).getlist("proposal"))
    dossiers = open_dossiers(request, wanted)
    missing = len(wanted) - len(dossiers)
    if not is_post:
        return _show_preview(request, dossiers, missing)
    try:
        proof = second_factor.posted_proof(request)
    except Refusal as refusal:
        return _show_preview(request, dossiers, missing, refusal)
    return render(
        request, "console/queue/bulk_results.html", _summary(_approve_each(request, dossiers, proof), missing)
    )


def _show_preview(
    request: ConsoleRequest, dossiers: list[Dossier], missing: int, refusal: Refusal | None = None
) -> HttpResponse:
    """One signature or code covers every refund on the page that needs one, and no other."""
    rows = _preview(dossiers)
    large = [row for row in rows if not row.remark and row.dossier.needs_second_factor]
    legs = [leg for row in large for leg in row.dossier.review.legs]
    prompt = second_factor.prompt_for(request, legs) if legs else None
    if prompt and not prompt.can_be_answered:
        remark = _("It needs a second factor that you don’t have yet. Add one under Security.")
        rows, prompt = [replace(row, remark=remark) if row in large else row for row in rows], None
    context = _summary(rows, missing)
    context |= {"prompt": prompt, "large": len(large), "refusal": refusal}
    context["left_out"] = [row for row in rows if row.remark]
    context["flagged"] = sum(bool(row.dossier.review.flags) for row in context["going"])
    context["needs_password"] = any(row.dossier.needs_password for row in context["going"])
    return render(request, "console/queue/bulk_preview.html", context, status=status_of(refusal) if refusal else 200)


def _summary(rows: list[Row], missing: int) -> dict[str, Any]:
    going = [row for row in rows if not row.remark]
    totals: Counter[str] = Counter()
    for row in going:
        totals[row.dossier.order.currency] += row.amount_minor
    return {"rows": rows, "going": going, "totals": sorted(totals.items()), "missing": missing}


def _ids(texts: list[str]) -> list[UUID]:
    if len(texts) > MOST_AT_ONCE:
        raise Invalid("too_many", _("Approve at most {limit} refunds at once."), limit=MOST_AT_ONCE)
    try:
        return list(dict.fromkeys(UUID(text) for text in texts))
    except ValueError:
        raise Invalid("invalid_id", _("That selection can’t be read. Choose the refunds again.")) from None


def _preview(dossiers: list[Dossier]) -> list[Row]:
    # Linked proposals are approved as one, so each group has one row: a waiting one, if it has any.
    by_group = {each.proposal.group: each for each in sorted(dossiers, key=lambda each: each.is_waiting)}
    chosen = [each for each in dossiers if by_group[each.proposal.group] is each]
    rows: list[Row] = []
    approved: list[Proposal] = []
    for alone in chosen:
        others = urlencode([("proposal", each.proposal.id) for each in chosen if each is not alone])
        dossier = _after(approved, alone)
        remark = _obstacle(dossier) or _too_little_left(dossier, approved)
        if remark and not _obstacle(alone):
            remark = f"{_('It does not fit beside the others that you chose for this customer.')} {remark}"
        rows.append(Row(dossier, dossier.amount_minor, remark, without_url=f"?{others}"))
        if not remark and _is_the_last_approval(dossier):
            approved += dossier.review.legs
    return rows


def _after(approved: list[Proposal], dossier: Dossier) -> Dossier:
    """As it will stand once the rows above it are approved, since limits count over the order or its customer."""
    proposals = [copy(each) if each in approved else each for each in dossier.snapshot.proposals]
    earlier = [each for each in proposals if each in approved]
    for each in earlier:
        each.status = Status.APPROVED
    theirs = [each for each in approved if each.order.customer_id == dossier.order.customer_id]
    if not theirs:
        return dossier
    snapshot = replace(dossier.snapshot, proposals=proposals)
    on_other_orders = [each for each in theirs if each not in earlier]
    snapshot.customer_record = ForeseenRecord(dossier.snapshot.customer_record.rows, on_other_orders)
    return replace(dossier, snapshot=snapshot)


def _too_little_left(dossier: Dossier, approved: list[Proposal]) -> str:
    for leg in dossier.review.legs:
        unreserved = [each for each in [*approved, leg] if each.payment == leg.payment and not each.operation_or_none]
        if sum(each.amount_minor for each in unreserved) > leg.payment.refundable_minor:
            return _("Too little would be left of the payment.")
    return ""


def _is_the_last_approval(dossier: Dossier) -> bool:
    member, review = dossier.member, dossier.review
    if not review.assessment.needs_two or any(each != member.actor for each in dossier.approvers):
        return True
    return approving.stands_for_two(member, dossier.snapshot, review.legs, review.assessment)


def _obstacle(dossier: Dossier) -> str:
    if dossier.proposal.status == Status.SUPERSEDED:
        return _("It has been changed. Review the new version.")
    if not dossier.is_waiting:
        return _("It has been decided already.")
    return dossier.why_not.message if dossier.why_not else ""


def _approve_each(request: ConsoleRequest, dossiers: list[Dossier], proof: Proof | None) -> list[Row]:
    rows = []
    for dossier in dossiers:
        proposal_id = dossier.proposal.id
        try:
            approved = approve_as_shown(request, proposal_id, ApproveForm(request.POST, prefix=str(proposal_id)), proof)
        except Refusal as refusal:
            rows.append(Row(dossier, dossier.amount_minor, refusal.message, is_refused=True))
        else:
            rows.append(Row(dossier, sum(leg.amount_minor for leg in approved.legs), approved.shortfall))
    return rows
