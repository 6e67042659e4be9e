"""The guard's questions about authority. They change nothing: `execution` acts on the answer."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from django.utils.translation import gettext as _

from approvals.models import Proposal, Status
from approvals.policy import in_shop, signatures
from approvals.policy.rules import assess
from approvals.snapshots import OrderSnapshot
from ledger.core.states import State
from ledger.db.revisions import Unverified, believe
from ledger.models import OutsideRefund
from ledger.settlement import escalation

# Questions from the apps above this one. Each says why a refund that has not left must go back to staff, or "".
BEFORE_MONEY_LEAVES: list[Callable[[Proposal], str]] = []


class Fault(Enum):
    # The rows are not what was signed. Someone went round the application, or a signing key is missing.
    TAMPERED = auto()
    # A row of authority is not as the desk saved it. The approval stands, and waits until that is repaired.
    UNVERIFIED = auto()
    # The money has left already, outside this operation.
    PAID = auto()
    # The approval was good, and no longer is. Staff may give another.
    LAPSED = auto()


@dataclass(frozen=True)
class Objection:
    fault: Fault
    sentence: str


def why_not_now(proposal: Proposal, expected: State) -> str:
    """Why there is nothing to admit, or "". Most repeated tasks end here."""
    operation = proposal.operation_or_none
    if proposal.status != Status.APPROVED:
        return _("It is no longer approved.")
    if operation and operation.state != expected:
        return _("Someone else has it, or it is finished.")
    if operation and operation.state == State.UNKNOWN and escalation.why_no_resend(operation):
        return _("It can no longer be sent again safely.")
    return ""


def objection_to(snapshot: OrderSnapshot, proposal: Proposal) -> Objection | None:
    """Why this approved proposal may not be sent now. Only under the order's lock is the answer final."""
    try:
        return _objection_to(snapshot, proposal)
    except Unverified as refusal:
        return Objection(Fault.UNVERIFIED, refusal.message)


def _objection_to(snapshot: OrderSnapshot, proposal: Proposal) -> Objection | None:
    approvals, operation = signatures.standing_approvals(proposal), proposal.operation_or_none
    if (
        not proposal.is_intact()
        or not all(signatures.verifies(each, proposal) and not signatures.was_voided(each) for each in approvals)
        or (operation and operation.terms != proposal.terms().as_json())
        or (operation and not (operation.terms_digest == proposal.terms_digest and operation.request_is_signed()))
    ):
        return Objection(Fault.TAMPERED, _("The records no longer match what was approved."))
    approvers = [row for each in approvals for row in (each.member, each.member.user, each.credential)]
    believe(snapshot.order.shop, snapshot.policy, proposal.payment.account, *approvers)
    assessment = assess(snapshot, [proposal], approved_at=proposal.decided_at)
    paid_anyway = any(result.rule == "paid_anyway" for result in assessment.results)
    # After a restore, the id can be at the processor though there is no operation.
    if paid_anyway or OutsideRefund.objects.bearing(proposal.terms().operation_id).exists():
        return Objection(Fault.PAID, _("This has been refunded already, by an earlier try that went through."))

    lapses = [signatures.why_lapsed(each, proposal) for each in approvals]
    standing = [each for each, lapse in zip(approvals, lapses, strict=True) if not lapse]
    sentences = [assessment.obstacle.sentence] if assessment.obstacle else []
    if operation is None or operation.state == State.RESERVED:
        sentences += [sentence for ask in BEFORE_MONEY_LEAVES if (sentence := ask(proposal))]
        sentences += filter(None, [in_shop.what_changed(snapshot.order, proposal)])
    if lacking := signatures.shortfall(standing, proposal, assessment, snapshot.policy):
        sentences.append(next(filter(None, lapses), _("The approval is no longer enough.") + " " + lacking))
    elif proposal.is_batched and any(lapses):
        # A recall needs both of its people, even for a refund that one could approve by itself.
        sentences.append(next(filter(None, lapses)))
    return Objection(Fault.LAPSED, " ".join(sentences)) if sentences else None
