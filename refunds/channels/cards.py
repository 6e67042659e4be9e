"""A chat's messages. Each is drawn whole from how things stand, so it never keeps a button that is out of date."""

from dataclasses import asdict
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.decisions.approving import Place
from approvals.models import WAITING, Approval, Proposal, Status
from approvals.policy.rules import Assessment, assess
from approvals.proposals.review import digest_of, last_entry_id
from approvals.snapshots import load_snapshot
from ledger.core import signing
from ledger.core.money import format_money
from ledger.core.timings import pace
from ledger.models import Order, RefundException
from refunds.cases.lookup import cases_of
from refunds.cases.models import Doubt, Message
from refunds.channels import summary
from refunds.channels.contract import Chat, Down, Drawing, Offer, Unanswered
from refunds.channels.models import Card
from refunds.common.addresses import exception_url, review_url
from refunds.notices.mail import one_line


def draw(chat: Chat, card: Card) -> timedelta | None:
    """Says how soon to come back, if at all."""
    row, marker = Card.objects.filter(pk=card.pk), str(card.subject_id)
    drawing, is_open = _of_exception(card) if card.is_exception else _of_refund(card, chat.place())
    digest = signing.digest(asdict(drawing))
    if card.tried_at and not card.reference:
        card.reference = chat.find_card(marker, card.tried_at)
        # A post that got no answer may still be on its way.
        if not card.reference and (wait := card.tried_at + pace().lease - timezone.now()) > timedelta(0):
            return wait
    if card.reference:
        if digest != card.drawn:
            chat.redraw_card(card.reference, drawing)
    elif is_open:
        row.update(tried_at=timezone.now())
        try:
            card.reference = chat.post_card(drawing, marker)
        except Down as refusal:
            if not isinstance(refusal, Unanswered):
                row.update(tried_at=card.tried_at)
            raise
    row.update(reference=card.reference, drawn=digest)
    return None


def _of_exception(card: Card) -> tuple[Drawing, bool]:
    exception = RefundException.objects.select_related("order").get(pk=card.subject_id)
    headline = _("{what}: {amount}, order {order}").format(
        what=exception.get_kind_display(),
        amount=format_money(exception.amount_minor, exception.currency),
        order=one_line(exception.order.number),
    )
    is_open = exception.resolved_at is None
    stands = (
        _("This exception is open.") if is_open else _("Closed: {how}.").format(how=exception.get_resolution_display())
    )
    return Drawing(headline, [stands], exception_url(exception), _("Open the exception")), is_open


def _of_refund(card: Card, place: Place) -> tuple[Drawing, bool]:
    order = Order.objects.select_related("shop__policy").get(pk=card.order_id)
    # Read before the balances, so that it never stands for an entry which the card does not show.
    seen_entry_id, snapshot = last_entry_id(order), load_snapshot(order)
    legs = snapshot.legs(card.subject_id)
    waiting = [leg for leg in legs if leg.status in WAITING]
    lines = [*summary.details(waiting or legs), *_who_decided(waiting or legs)]
    if not waiting:
        return Drawing(summary.headline(legs), lines, review_url(legs[0]), _("Open the refund")), False
    first, assessment, payments = waiting[0], assess(snapshot, waiting), order.payments.all()
    figures = {
        "left": sum(each.refundable_minor for each in payments),
        "paid": sum(each.ceiling_minor for each in payments),
    }
    lines.append(
        _("Left to refund: {left} of {paid}").format(**{k: format_money(v, order.currency) for k, v in figures.items()})
    )
    doubts = Message.objects.filter(case__in=cases_of(first).values("id")).values_list("doubts", flat=True)
    lines += [str(Doubt(each).label) for each in sorted({doubt for some in doubts for doubt in some})]
    offer = None
    if place.limits_minor:
        amount, why_not = (
            format_money(sum(leg.amount_minor for leg in waiting), first.currency),
            _why_not_here(place, assessment, first),
        )
        lines += filter(None, [why_not])
        offer = Offer(
            token=f"{first.id}:{digest_of(waiting)}:{seen_entry_id}",
            approve="" if why_not else _("Approve {amount} refund").format(amount=amount),
            question=_("Once it is sent, a refund cannot be taken back."),
        )
    return Drawing(summary.headline(waiting), lines, review_url(first), _("Review it in Refund Desk"), offer), True


def _why_not_here(place: Place, assessment: Assessment, proposal: Proposal) -> str:
    if assessment.obstacle:
        return assessment.obstacle.sentence
    if assessment.needs_second_factor or assessment.needs_fresh_sign_in:
        return _("Approving this needs a password or a second factor, so it is done in the console.")
    if not place.admits(assessment, proposal.currency):
        return _("This is above what may be approved in {place}.").format(place=place.name)
    return ""


def _who_decided(legs: list[Proposal]) -> list[str]:
    approvals = Approval.objects.filter(proposal__in=legs, voided_at=None).select_related("member__user")
    names = dict.fromkeys(one_line(each.member.user.name) or _("a colleague") for each in approvals)
    if not names:
        return []
    sentence = _("Approved by {names}") if legs[0].status == Status.APPROVED else _("Approved so far by {names}")
    return [sentence.format(names=", ".join(names))]
