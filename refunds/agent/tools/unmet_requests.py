"""An agent's word does not close a message that asks for money. The rule drafter's reader gives a second opinion."""

from django.db.models import Max, Q
from django.utils.translation import gettext as _

from ledger.core.actors import ActorKind
from refunds.agent.presenters.orders import show_summaries
from refunds.agent.reading import Order, Propose, ResendReceipt, Status, Thanks, read_message
from refunds.agent.reading.money_words import only_asks_after_a_refund, speaks_of_money
from refunds.agent.reading.shown import to_order
from refunds.agent.tools import further_claims
from refunds.cases.models import Case, CaseOutcome

# These bound the reading, which is done under the case's lock.
MESSAGES_READ = 5
ORDERS_READ = 50


def may_ask_for_money(case: Case) -> bool:
    """Unless it only thanks for a refund, or asks after one that is on record."""
    texts = _unanswered(case)
    if len(texts) > MESSAGES_READ:
        return True  # It may be one of those that are not read.
    if not (texts := list(filter(speaks_of_money, texts))):
        return False
    orders, has_outside_refund = _orders(case)
    return not all(
        isinstance(read_message(text, orders), Thanks | Status | ResendReceipt)
        or (has_outside_refund and only_asks_after_a_refund(text))
        for text in texts
    )


def asks_for_a_new_refund(case: Case) -> bool:
    """So plainly that the rules would draft it. A word about some earlier refund is then no answer."""
    if not (texts := list(filter(speaks_of_money, _unanswered(case)))):
        return False
    orders, _has_outside_refund = _orders(case)
    return any(isinstance(read_message(text, orders), Propose) for text in texts)


def why_for_staff() -> str:
    return _("The customer seems to ask for a refund that nobody has proposed.")


def _unanswered(case: Case) -> list[str]:
    """Latest first. A question put to the customer leaves their message unanswered."""
    if case.handed_over_at:
        return []
    closings = case.history.filter(waiting_since=None).exclude(outcome="")
    closings = closings.filter(~Q(outcome=CaseOutcome.ASKED) | Q(actor_kind=ActorKind.PERSON))
    # One that met `already_refunded` was put to the ledger, and `further_claims` keeps that open.
    messages = case.messages.exclude(id__in=further_claims.refusals(case).values("call__message"))
    if closed_at := closings.aggregate(at=Max("last_message_at"))["at"]:
        messages = messages.filter(created_at__gt=closed_at)
    return list(messages.order_by("-id").values_list("text", flat=True)[: MESSAGES_READ + 1])


def _orders(case: Case) -> tuple[list[Order], bool]:
    shown = show_summaries(case.customer.orders.filter(merged_into=None).order_by("-placed_at", "-id")[:ORDERS_READ])
    has_outside_refund = any(refund.made_by == "elsewhere" for order in shown for refund in order.refunds)
    return [to_order(order.model_dump(mode="json")) for order in shown], has_outside_refund
