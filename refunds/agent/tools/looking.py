"""The tools that change nothing."""

import json
from contextlib import suppress

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import TruncDate

from approvals.language.speaking import money, phrase, say
from approvals.policy.answers import Answer
from approvals.proposals import proposing, wording
from ledger.models import Line, Order
from ledger.orders.storing import find_order
from refunds.agent.presenters import outputs, presenting
from refunds.agent.presenters.orders import show_briefs, show_summaries
from refunds.agent.tools import answers, arguments, next_steps
from refunds.agent.tools.definition import Context
from refunds.cases import lookup
from refunds.cases.models import Case, ToolCall
from refunds.cases.replies import render_dealt_with
from refunds.cases.standing import Standing

ORDERS_PER_PAGE = 50
ORDERS_SHOWN_IN_FULL = 3
REPLIES_SHOWN = 5


def get_case(context: Context, given: arguments.Arguments) -> answers.CaseAnswer:
    case = presenting.show_case(context.case)
    legs = lookup.refunds_in_question(context.case)
    return answers.CaseAnswer(
        **dict(case),
        recorded_replies=_recorded_replies(context.case),
        money_moved=wording.money_moved(legs) if legs else "no",
        next_step=next_steps.after_case(case),
        customer_message=case.reply or wording.customer_message(legs) or _with_no_reply(case),
    )


def list_orders(context: Context, given: arguments.OrderSearch) -> answers.OrderList:
    found, end = _search(context.case, given), given.offset + ORDERS_PER_PAGE
    page = found[given.offset : end]
    orders: list[outputs.OrderSummary] | list[outputs.OrderBrief]
    if given.full or page.count() <= ORDERS_SHOWN_IN_FULL:
        orders = show_summaries(page, lists_refunds_once=not given.full)
        next_step = next_steps.AFTER_ORDERS if orders else next_steps.AFTER_NO_ORDERS
    else:
        orders, next_step = show_briefs(page), next_steps.AFTER_BRIEFS
    return answers.OrderList(
        orders=orders,
        next_offset=end if found[end:].exists() else None,
        money_moved="no",
        next_step=next_step,
        customer_message=still_looking(),
    )


def quote_refund(context: Context, given: arguments.QuoteRequest) -> answers.QuoteAnswer:
    case = context.case
    order = find_order(case.shop, given.order, customer=case.customer)
    quote = presenting.show_quote(
        proposing.quote(order=order, request=given, supersedes=given.supersedes, request_id=given.replay_id(case.id))
    )
    return answers.QuoteAnswer(
        **dict(quote),
        money_moved=quote.repeats.money_moved if quote.repeats else "no",
        next_step=next_steps.after_quote(quote),
        customer_message=_about_quote(quote),
    )


def get_refund_status(context: Context, given: arguments.AboutProposal) -> answers.ProposalAnswer:
    return proposal_answer(presenting.show_proposal(lookup.customers_proposal(context.case, given.proposal_id)))


def proposal_answer(proposal: outputs.Proposal) -> answers.ProposalAnswer:
    return answers.ProposalAnswer(**dict(proposal), next_step=next_steps.after_proposal(proposal))


def still_looking() -> str:
    return say("Thank you for your message. We are looking into it.")


def thanks() -> str:
    return say("Thank you for your message.")


def _with_no_reply(case: outputs.Case) -> str:
    if case.standing == Standing.DEALT_WITH:
        return render_dealt_with(groups=[])
    return thanks() if case.outcome and not case.in_inbox else still_looking()


def _recorded_replies(case: Case) -> list[answers.RecordedReply]:
    calls = ToolCall.objects.filter(run__case=case, tool="record_reply", result__code="", result__is_repeat=False)
    replies = []
    for message_id, logged in calls.order_by("-id").values_list("message_id", "arguments__text")[:REPLIES_SHOWN]:
        with suppress(ValueError):  # Its words have been erased, or were cut short in the log.
            replies.append(answers.RecordedReply(message_id=message_id, **json.loads(logged or "")))
    return replies[::-1]


def _search(case: Case, given: arguments.OrderSearch) -> QuerySet[Order]:
    found = case.customer.orders.filter(merged_into=None).order_by("-placed_at", "-id")
    if given.order:
        found = found.filter(pk=find_order(case.shop, given.order, customer=case.customer).pk)
    if given.item:
        named = Line.objects.filter(Q(name__icontains=given.item) | Q(sku__icontains=given.item), order=OuterRef("pk"))
        found = found.filter(Exists(named))
    found = found.alias(day=TruncDate("placed_at", tzinfo=case.shop.zone))
    if given.placed_from:
        found = found.filter(day__gte=given.placed_from)
    if given.placed_to:
        found = found.filter(day__lte=given.placed_to)
    return found


def _about_quote(quote: outputs.Quote) -> str:
    if quote.repeats:
        return quote.repeats.customer_message
    if any(result.answer == Answer.REFUSE for result in quote.policy):
        return say("I cannot request that refund for order {order}.", order=quote.order)
    sentence = phrase(
        "That refund for order {order} would come to {amount}. It has not been requested or approved yet."
    )
    return say(sentence, order=quote.order, amount=money(quote.amount_minor, quote.currency))
