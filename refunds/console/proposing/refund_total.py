"""The live total beside the refund form: the amount, the policy's answers, and who will have to approve."""

from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _

from approvals.decisions import approving
from approvals.models import Member, Proposal, Role
from approvals.policy.answers import Answer
from approvals.proposals import proposing
from approvals.proposals.repeats import AlreadyRefunded
from approvals.proposals.review import Review
from approvals.snapshots import OrderSnapshot
from ledger.errors import Refusal
from refunds.console.proposing.refund_form import RefundForm
from refunds.console.refund.breakdown import Part, breakdown


@dataclass(frozen=True)
class Total:
    """Has a review, or the refund that this repeats, or problems. With none of them, nothing is chosen yet."""

    review: Review | None = None
    parts: list[Part] = field(default_factory=list)
    who_approves: str = ""
    repeated: Proposal | None = None
    problems: list[str] = field(default_factory=list)


def total_of(form: RefundForm, *, member: Member, snapshot: OrderSnapshot, edited: Proposal | None) -> Total:
    if not form.is_valid():
        return Total(problems=form.problems)
    try:
        quote = proposing.quote(
            order=snapshot.order,
            request=form.refund_request(),
            supersedes=edited.id if edited else None,
            actor=member.actor,
            **form.choices_of_staff(),
        )
    except AlreadyRefunded as refusal:
        return Total(repeated=refusal.proposals[0])
    except Refusal as refusal:
        return Total(problems=[refusal.message])
    first = quote.review.legs[0]
    if quote.is_repeat:
        return Total(repeated=first)
    if edited and set(form.changed_data) <= {"request_id", "note", "deduction_reason"}:
        return Total(quote.review, breakdown(first), _("The terms are as they were proposed."))
    return Total(quote.review, breakdown(first), _who_approves(member, snapshot, quote.review))


def _who_approves(member: Member, snapshot: OrderSnapshot, review: Review) -> str:
    assessment = review.assessment
    if assessment.first(Answer.REFUSE):
        return _("The policy refuses this, so it cannot be proposed as it is.")
    # Waiting for the parcel holds up everyone alike, and is listed among the policy's answers.
    once_back = replace(assessment, results=[each for each in assessment.results if each.answer != Answer.WAIT])
    if not approving.why_not(member, snapshot, review.legs, once_back):
        if approving.stands_for_two(member, snapshot, review.legs, assessment):
            return _("In solo mode you can approve this yourself, after confirming your password.")
        if assessment.needs_two:
            return _("You can approve this, together with a second person.")
        return _("You can approve this yourself.")
    if assessment.needs_two:
        return _("Two other people will have to approve this.")
    if assessment.needs_supervisor and member.has_role(Role.SUPERVISOR):
        return _("Another supervisor will have to approve this.")
    if assessment.needs_supervisor:
        return _("A supervisor will have to approve this.")
    return _("Someone else will have to approve this, because you wrote it.")
