"""The tools that change something. None can approve, and none moves money."""

from django.utils.translation import gettext as _

from approvals.decisions import deciding
from approvals.language.speaking import say
from approvals.proposals import proposing, wording
from ledger.core.states import State
from ledger.errors import Conflict
from ledger.orders.storing import find_order
from refunds.agent.presenters.presenting import show_proposal
from refunds.agent.tools import answers, arguments, further_claims, next_steps, unmet_requests
from refunds.agent.tools.definition import Context
from refunds.agent.tools.looking import proposal_answer, thanks
from refunds.cases import lookup, outcomes, replies
from refunds.cases.models import Case, CaseOutcome
from refunds.notices import receipts


def read_processor(case: Case, given: arguments.ProposalRequest) -> None:
    order = find_order(case.shop, given.order, customer=case.customer)
    proposing.read_payments(order)
    proposing.ask_for_a_quote(order, given, request_id=given.replay_id(case.id))


def propose_refund(context: Context, given: arguments.ProposalRequest) -> answers.ProposalAnswer:
    case = context.case
    proposed = proposing.propose_as_read(
        order=find_order(case.shop, given.order, customer=case.customer),
        request=given,
        actor=context.agent,
        justification=context.redact(given.justification),
        supersedes=given.supersedes,
        request_id=given.replay_id(case.id),
    )
    is_with_staff = further_claims.conclude_proposed(context, proposed)
    answer = proposal_answer(show_proposal(proposed.proposal, replayed=proposed.replayed))
    case.refresh_from_db()
    answer.customer_message = f"{case.where_the_money_goes()} {answer.customer_message}".lstrip()
    if is_with_staff:
        answer.next_step += f" {next_steps.REPLAYED_FOR_STAFF}"
    elif proposed.may_be_further and given.lines and not given.another:
        answer.next_step += f" {next_steps.REPLAYED}"
    return answer


def withdraw_proposal(context: Context, given: arguments.ReasonedAboutProposal) -> answers.ProposalAnswer:
    case, reason = context.case, context.redact(given.reason or "")
    proposal = lookup.customers_proposal(case, given.proposal_id)
    deciding.withdraw(shop=case.shop, proposal_id=proposal.id, actor=context.agent, reason=reason)
    further_claims.conclude_answered(context, proposal.id)
    return proposal_answer(show_proposal(proposal))


def resend_receipt(context: Context, given: arguments.ReasonedAboutProposal) -> answers.ProposalAnswer:
    case = context.case
    proposal = lookup.customers_proposal(case, given.proposal_id)
    [legs] = replies.present_versions([proposal.group])
    operations = [leg.operation_or_none for leg in legs]
    paid = [each for each in operations if each and each.state == State.SUCCEEDED]
    if not paid:
        raise Conflict("not_refunded", _("This refund is not confirmed as paid, so it has no receipt to send."))
    for operation in paid:
        receipts.resend_receipt(operation=operation, actor=context.agent)
    if unmet_requests.asks_for_a_new_refund(case):
        outcomes.hand_over(case=case, why=unmet_requests.why_for_staff(), actor=context.agent)
    further_claims.conclude_answered(context, proposal.id)
    shown = show_proposal(proposal)
    promise = say("We are sending the receipt again, to the address on record.")
    return answers.ProposalAnswer(
        **dict(shown.model_copy(update={"customer_message": f"{shown.customer_message} {promise}"})),
        next_step="The receipt is queued, and no new refund was made. Give the customer the customer_message.",
    )


def record_reply(context: Context, given: arguments.Reply) -> answers.Recorded:
    case, outcome = context.case, CaseOutcome(given.outcome)
    if outcome == CaseOutcome.ANSWERED and further_claims.is_open(context):
        raise Conflict("needs_a_person", _("This may be a further claim, so only staff can close it with no refund."))
    if outcome == CaseOutcome.ANSWERED and unmet_requests.may_ask_for_money(case):
        sentence = _("The customer seems to ask for money, so only a proposal or staff can close this.")
        raise Conflict("asks_for_money", sentence)
    case = outcomes.record_reply(case=case, message=context.message, outcome=outcome, actor=context.agent)
    return answers.Recorded(
        outcome=CaseOutcome(case.outcome) if case.outcome else None,
        money_moved="no",
        next_step="It is recorded, and nothing was sent. Stop until the customer writes again."
        if case.outcome
        else "The customer has written since you read the case. Call get_case.",
        customer_message=case.reply or thanks(),
    )


def hand_over(context: Context, given: arguments.Reasoned) -> answers.HandOver:
    case = outcomes.hand_over(case=context.case, why=context.redact(given.reason or ""), actor=context.agent)
    legs = lookup.refunds_in_question(case)
    assert case.handed_over_at is not None
    return answers.HandOver(
        outcome="handed_over",
        handed_over_at=case.handed_over_at,
        money_moved=wording.money_moved(legs) if legs else "no",
        next_step="Staff have the case. Give the customer the customer_message, and stop.",
        customer_message=case.reply,
    )
