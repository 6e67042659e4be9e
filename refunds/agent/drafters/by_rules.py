"""The drafter that needs no model: it reads the case and the orders through the tools, and acts on its reading."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from django.db.models import Max
from django.utils.translation import gettext as _

from ledger.books.notes import MAX_NOTE_LENGTH
from ledger.core.terms import Reason
from refunds.agent.drafters.draft import Draft
from refunds.agent.reading import Ask, HandOver, Order, Propose, Request, ResendReceipt, Status, Thanks, read_message
from refunds.agent.reading.shown import to_order
from refunds.cases.models import CaseOutcome


def draft_by_rules(draft: Draft) -> None:
    earlier, text = _conversation(draft)
    draft.read_every_order()
    orders = [to_order(shown) for shown in draft.orders.values()]
    match read_message(text, orders, earlier):
        case Propose(requests, notes):
            by_number = {order.number: order for order in orders}
            for request in requests:
                draft.call("propose_refund", _proposal(request, by_number[request.order], notes))
        case Status(proposal_ids):
            for proposal_id in proposal_ids:
                draft.call("get_refund_status", {"proposal_id": proposal_id})
        case ResendReceipt(proposal_ids):
            for proposal_id in proposal_ids:
                reason = _("The customer asks again about a refund that is already paid.")
                if draft.call("resend_receipt", {"proposal_id": proposal_id, "reason": reason}).is_refusal:
                    draft.call("get_refund_status", {"proposal_id": proposal_id})
        case Thanks() if not (draft.message.attachments or draft.message.photos.exists()):
            draft.call("record_reply", {"outcome": "answered", "summary": _("The customer only says thanks.")})
        case Thanks():
            draft.call("hand_over", {"reason": _("The customer says thanks, and has attached something.")})
        case Ask(question):
            draft.ask(question)
        case HandOver(why):
            draft.call("hand_over", {"reason": why})


def _conversation(draft: Draft) -> tuple[list[str], str]:
    """The messages that led up to our open question, if any, and the text to answer: all that came since, as one."""
    case, latest = draft.case, draft.message
    last_seen = case.runs.exclude(message=latest).aggregate(id=Max("message_id", default=0))["id"]
    unanswered = case.messages.filter(id__gt=last_seen, created_at__gte=case.waiting_since or latest.created_at)
    first_id = min([latest.id, *unanswered.values_list("id", flat=True)])
    shown = draft.call("get_case").body["messages"]
    # A "yes" agrees to nothing unless the desk did ask, and staff or another agent may have answered in its place.
    states = case.history.order_by("history_id").values_list("last_message_at", "outcome", "question_id")
    has_our_question = {at: outcome == CaseOutcome.ASKED and question is not None for at, outcome, question in states}
    before = case.messages.filter(id__lt=first_id).order_by("-id").values_list("id", "created_at")
    asked_about = {each for each, _at in takewhile(lambda row: has_our_question.get(row[1]), before)}
    earlier = [each["message"] for each in shown if each["id"] in asked_about]
    return earlier, "\n\n".join(each["message"] for each in shown if first_id <= each["id"] <= latest.id)


def _proposal(request: Request, order: Order, notes: Sequence[str]) -> dict[str, Any]:
    return {
        "order": request.order,
        "reason": request.reason,
        "lines": [{"id": units.id, "quantity": units.quantity} for units in request.lines] or None,
        "shipping": request.shipping,
        "return_ref": request.return_ref,
        "another": request.another or None,
        "justification": _justification(request, order, notes),
    }


def _justification(request: Request, order: Order, notes: Sequence[str]) -> str:
    names = {line.id: line.name for line in order.lines}
    wanted = [f"{units.quantity} × {names[units.id]}" for units in request.lines]
    wanted += [_("the shipping")] if request.shipping else []
    sentences = [
        _("The message matches {wanted} on order {order}.").format(
            wanted=", ".join(wanted)[: MAX_NOTE_LENGTH // 2], order=order.number
        ),
        _("That is the recorded return {ref}.").format(ref=request.return_ref) if request.return_ref else "",
        _("Reason: {reason}.").format(reason=str(Reason(request.reason).label).lower()),
        *notes,
    ]
    return " ".join(filter(None, sentences))[:MAX_NOTE_LENGTH]
