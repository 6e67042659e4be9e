"""A request that repeats a refund may be a claim for further units. Only a proposal, a question or staff end that."""

from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from approvals.proposals.proposing import Proposed
from approvals.proposals.repeats import AlreadyRefunded
from refunds.agent.tools.definition import Context
from refunds.cases import outcomes
from refunds.cases.models import Case, CaseOutcome, ToolResult


def is_open(context: Context) -> bool:
    """Whether one was refused in this stay in the inbox. A refusal with no units left would have ended the stay."""
    case = context.case
    if case.waiting_since is None or case.handed_over_at:
        return False
    in_this_stay = Q(call__message=context.message) | Q(call__message__created_at__gte=case.waiting_since)
    return refusals(case).filter(in_this_stay).exists()


def refusals(case: Case) -> QuerySet[ToolResult]:
    return ToolResult.objects.filter(call__run__case=case, call__tool="propose_refund", code="already_refunded")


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


def conclude_proposed(context: Context, proposed: Proposed) -> bool:
    """Returns whether staff were given the case, because a replay may have passed over what the message claims."""
    case, proposal = context.case, proposed.proposal
    is_new_message = proposal.group not in case.reply_groups
    # Even while it waits: it can be approved in bulk, or in Slack, by someone who reads no message.
    needs_staff = proposed.may_be_further and is_new_message
    if needs_staff:
        _hand_over(context)
    outcomes.conclude_proposed(case=case, message=context.message, proposal=proposal, actor=context.agent)
    return needs_staff


def why_for_staff() -> str:
    return _("The customer seems to want further units, like some that already have a refund.")


def _hand_over(context: Context) -> None:
    outcomes.hand_over(case=context.case, why=why_for_staff(), actor=context.agent)
