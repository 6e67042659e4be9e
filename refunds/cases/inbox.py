"""The cases that need a person: handed over, or still without an answer."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from approvals.authority import require
from approvals.models import APPROVERS, Member, Proposal
from ledger import history
from ledger.models import Shop
from refunds.cases.lookup import customers_proposal, find_case, lock_case
from refunds.cases.models import Case, Outcome

_OUT_OF_THE_INBOX = {"waiting_since": None, "handed_over_at": None, "due_at": None}


def inbox(shop: Shop) -> QuerySet[Case]:
    """Longest waiting first. Those with `handed_over_at` were handed over."""
    return shop.cases.filter(waiting_since__isnull=False).order_by("waiting_since", "id")


@transaction.atomic
def mark_dealt_with(*, case_id: UUID, member: Member) -> Case:
    case = _lock(case_id, member)
    outcome = case.outcome or Outcome.ANSWERED
    history.change(case, actor=member.actor, reason="Dealt with", outcome=outcome, **_OUT_OF_THE_INBOX)
    return case


@transaction.atomic
def link_proposal(*, case_id: UUID, proposal: Proposal, member: Member) -> Case:
    """Staff answered the case with a refund of their own. Call it after `propose` has committed."""
    case = _lock(case_id, member)
    case.proposals.add(customers_proposal(case, proposal.id))
    history.change(
        case,
        actor=member.actor,
        reason="Proposal linked",
        outcome=Outcome.PROPOSED,
        question=None,
        reply_groups=list(dict.fromkeys([*case.reply_groups, proposal.group])),
        **_OUT_OF_THE_INBOX,
    )
    return case


def _lock(case_id: UUID, member: Member) -> Case:
    return lock_case(find_case(require(member, *APPROVERS).shop, case_id))
