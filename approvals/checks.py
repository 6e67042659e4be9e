"""The guard's questions about authority. They change nothing: `execution` acts on the answer."""

from dataclasses import dataclass
from enum import Enum, auto

from django.utils.translation import gettext as _

from approvals import signatures
from approvals.models import Proposal
from approvals.records import Records
from approvals.rules import assess
from ledger import claims
from ledger.models import OutsideRefund


class Fault(Enum):
    # The rows are not what was signed. Someone went round the application, or a signing key is missing.
    TAMPERED = auto()
    # The money has left already, outside this operation.
    PAID = auto()
    # The approval was good, and no longer is. Staff may give another.
    LAPSED = auto()


@dataclass(frozen=True)
class Objection:
    fault: Fault
    sentence: str


def objection_to(records: Records, proposal: Proposal) -> Objection | None:
    """Why this approved proposal may not be sent now. The caller holds the order's lock."""
    approvals, operation = signatures.standing_approvals(proposal), proposal.refund
    if (
        not proposal.is_intact()
        or not all(signatures.verifies(each, proposal) for each in approvals)
        or (operation and operation.terms != proposal.terms().as_json())
    ):
        return Objection(Fault.TAMPERED, _("The records no longer match what was approved."))
    if _is_paid_anyway(records, proposal):
        return Objection(Fault.PAID, _("This has been refunded already, by an earlier try that went through late."))

    assessment = assess(records, [proposal], approved_at=proposal.decided_at)
    lapses = [signatures.why_lapsed(each, proposal) for each in approvals]
    standing = [each for each, lapse in zip(approvals, lapses, strict=True) if not lapse]
    sentences = [assessment.obstacle.sentence] if assessment.obstacle else []
    if lacking := signatures.shortfall(standing, proposal, assessment, records.policy):
        sentences.append(next(filter(None, lapses), _("The approval is no longer enough.") + " " + lacking))
    return Objection(Fault.LAPSED, " ".join(sentences)) if sentences else None


def _is_paid_anyway(records: Records, proposal: Proposal) -> bool:
    if not any(each.elsewhere_minor or each.excess_minor for each in records.order.payments.all()):
        return False
    if OutsideRefund.objects.filter(operation_id=proposal.operation_id, is_live=True).exists():
        return True
    late = {operation.id: operation for operation in claims.paid_anyway(records.order)}
    # Linked refunds share their goods by design, so within the group only the total can tell.
    in_group = sum(each.amount_minor for each in late.values() if each.group == proposal.group)
    live = sum(leg.amount_minor for leg in records.legs(proposal.group) if leg.is_live)
    return (in_group > 0 and in_group + live > proposal.total_minor) or any(
        other.goods.overlaps(proposal.goods)
        or (other.fingerprint == proposal.fingerprint and not proposal.is_deliberate_repeat)
        for other in records.proposals
        if other.operation_id in late and other.group != proposal.group
    )
