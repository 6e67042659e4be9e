"""A request that repeats a refund may be a claim for further units. Only a proposal, a question or staff end that."""

from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _

from approvals.models import WAITING
from approvals.proposals.proposing import Proposed
from approvals.proposals.repeats import AlreadyRefunded
from refunds.agent.tools.definition import Context
from refunds.cases import outcomes
from refunds.cases.models import CaseOutcome, ToolResult


def is_open(context: Context) -> bool:
    """Whether one was refused in this stay in the inbox. A refusal with no units left would have ended the stay."""
    case = context.case
    if case.waiting_since is None or case.handed_over_at:
        return False
    refusals = ToolResult.objects.filter(call__run__case=case, call__tool="propose_refund", code="already_refunded")
    return refusals.filter(
        Q(call__message=context.message) | Q(call__message__created_at__gte=case.waiting_since)
    ).exists()


def conclude_answered(context: Context, proposal_id: UUID) -> None:
    """Answering about one refund does not answer a claim for another."""
    if is_open(context):
        _hand_over(context)
    outcomes.conclude_answered(
        case=context.case, message=context.message, proposal_ids=[proposal_id], actor=context.agent
    )


def after_refusal(context: Context, refusal: AlreadyRefunded) -> None:
    if not refusal.units_remain:
        conclude_answered(context, refusal.proposals[0].id)
    elif context.case.outcome == CaseOutcome.ANSWERED:
        _hand_over(context)  # An earlier call took the message out of the inbox.


def conclude_proposed(context: Context, proposed: Proposed, *, asks_for_another: bool) -> bool:
    """Returns whether staff were given the case, because a replay may have passed over what the message claims."""
    case, proposal = context.case, proposed.proposal
    is_new_message = proposal.group not in case.reply_groups
    # Whoever reviews a waiting proposal reads the message. One that is approved has no reader left.
    needs_staff = proposed.may_be_further and is_new_message and (asks_for_another or proposal.status not in WAITING)
    if needs_staff:
        _hand_over(context)
    outcomes.conclude_proposed(case=case, message=context.message, proposal=proposal, actor=context.agent)
    return needs_staff


def _hand_over(context: Context) -> None:
    why = _("The customer seems to want further units, like some that already have a refund.")
    outcomes.hand_over(case=context.case, why=why, actor=context.agent)
