"""What a recall refunds on one order, or why it leaves the order out. The preview and the release both ask here."""

from collections.abc import Iterator
from dataclasses import dataclass
from uuid import UUID, uuid5

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import WAITING, Cause, Proposal, Recall, Status
from approvals.policy.answers import Answer
from approvals.policy.rules import Assessment, assess
from approvals.proposals import placing, proposing, repeats
from approvals.snapshots import OrderSnapshot
from ledger.books.quotes import Wanted
from ledger.core.inputs import RefundRequest
from ledger.core.money import format_money
from ledger.core.states import State
from ledger.errors import Refusal
from ledger.models import Line, Order

# A supervisor can answer these for a whole list. Any other doubt is about one order, which nobody here has read.
_ANSWERED_IN_BULK = ("limit", "return_window")


class LeftOut(Exception):
    def __init__(self, cause: Cause, explanation: str = "") -> None:
        self.cause, self.explanation = cause, explanation


@dataclass(frozen=True)
class Plan:
    # Unsaved, with their digests.
    legs: list[Proposal]
    assessment: Assessment


def plan(recall: Recall, snapshot: OrderSnapshot, operation_ids: Iterator[UUID]) -> Plan:
    """Raises `LeftOut`. On an order that has never had a proposal, and under most policies, it makes no query."""
    order = snapshot.order
    wanted = _what_is_left(recall, snapshot)
    fingerprint = repeats.fingerprint(order.id, wanted)
    is_further = any(repeats.answers(each, fingerprint) for each in snapshot.proposals if each.is_live or each.is_paid)
    found = placing.Found(uuid5(recall.id, str(order.id)), is_further=is_further)
    request = RefundRequest.model_construct(order=order.number, reason=recall.reason)
    try:
        legs = proposing.draft(snapshot, request, wanted, [], found, operation_ids=operation_ids)
    except Refusal as refusal:
        raise LeftOut(Cause.CANNOT_REFUND, refusal.message) from None
    payments = {payment.id: payment for payment in order.payments.all()}
    for leg in legs:
        leg.payment, leg.recall, leg.requested_at = payments[leg.payment_id], recall, recall.created_at
        leg.author_kind, leg.author_id = recall.author.actor.kind, recall.author.actor.id
        leg.writers, leg.justification_id = [recall.author.user_id], recall.title_id
        leg.terms_digest = leg.terms().digest()
    assessment = assess(snapshot, legs)
    if obstacle := assessment.obstacle:
        raise LeftOut(Cause.POLICY, obstacle.sentence)
    for result in assessment.results:
        if result.answer == Answer.SUPERVISOR and result.rule not in _ANSWERED_IN_BULK:
            raise LeftOut(Cause.NEEDS_A_LOOK, result.sentence)
    return Plan(legs, assessment)


def _what_is_left(recall: Recall, snapshot: OrderSnapshot) -> Wanted:
    order = snapshot.order
    lines, payments = _lines_to_refund(recall, order), order.payments.all()
    if order.merged_into_id:
        raise merged()
    if any(each.has_open_dispute or each.disputed_minor for each in payments):
        raise LeftOut(Cause.DISPUTED)
    refs = {line.ref for line in lines}
    # A bare amount names nothing, so it may be for the very same items.
    related = [
        each
        for each in snapshot.proposals
        if recall.is_whole_order or each.goods.line_refs & refs or not (each.goods.units or each.is_computed)
    ]
    if any(each.status in WAITING for each in related):
        raise LeftOut(Cause.OPEN_PROPOSAL, _("Staff decide it in the queue."))
    taken = proposing.taken_on(snapshot)
    quantities = {line.ref: free for line in lines if (free := taken.free_quantity(line))}
    shipping = recall.is_whole_order and bool(order.shipping_minor) and not taken.shipping
    is_all_back = any(each.ceiling_minor for each in payments) and not any(each.refundable_minor for each in payments)
    if is_all_back or not (quantities or shipping):
        is_unpaid = any(each.is_live and not each.is_paid for each in related)
        raise LeftOut(
            Cause.ALREADY_REFUNDED, _("Its refund was approved, and still unpaid at the time.") if is_unpaid else ""
        )
    if doubt := _doubt(order, related):
        raise LeftOut(Cause.NEEDS_A_LOOK, doubt)
    return Wanted(quantities, shipping, "", None, 0)


def merged() -> LeftOut:
    return LeftOut(Cause.CANNOT_REFUND, _("This order was merged into another. Refund it there."))


def _lines_to_refund(recall: Recall, order: Order) -> list[Line]:
    day = timezone.localdate(order.placed_at, recall.shop.zone)
    if not (recall.placed_from or day) <= day <= (recall.placed_until or day):
        raise LeftOut(Cause.NOT_CHOSEN, _("It was placed on {day}.").format(day=day.isoformat()))
    lines, items = list(order.lines.all()), {item.casefold() for item in recall.items}
    chosen = [line for line in lines if not items or items & {line.sku.casefold(), line.name.casefold()}]
    if not chosen:
        raise LeftOut(Cause.NOT_CHOSEN, _("It has none of the items."))
    return lines if recall.is_whole_order else chosen


def _doubt(order: Order, related: list[Proposal]) -> str:
    """Money that went back for nothing in particular may have been for these items."""
    operations = [each.operation_or_none for each in related if each.status == Status.APPROVED]
    if any(each and each.state in (State.FAILED, State.RETURNED) for each in operations):
        return _("An earlier refund failed. Its exception is the place to try again.")
    unnamed_minor = sum(
        each.amount_minor for each in related if each.is_live and not each.is_computed and not each.goods.units
    )
    outside_minor = sum(each.elsewhere_minor + each.excess_minor for each in order.payments.all())
    # Rounded up, since the shop may have given a unit the odd cent.
    named_minor = sum(
        -(-line.total_minor // line.quantity) * line.opening_quantity
        for line in order.lines.all()
        if line.opening_quantity
    )
    if unnamed_minor := unnamed_minor + max(0, outside_minor - named_minor):
        sentence = _("{amount} was refunded with no items named, and may have been for these.")
        return sentence.format(amount=format_money(unnamed_minor, order.currency))
    return ""
