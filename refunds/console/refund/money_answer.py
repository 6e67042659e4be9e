"""“Did the money move?”, answered for staff from the ledger alone, with the source and time of the answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _

from approvals.models import WAITING, Proposal, Status
from approvals.proposals import state_words
from approvals.proposals.state_words import Look
from approvals.proposals.wording import money_moved
from ledger.core.money import format_money
from ledger.core.states import RELEASED, RESERVING, State
from ledger.models import Entry, Operation, Origin, OutsideRefund, Source
from ledger.processors.registry import guarantees_for

_LOOKED_UP = (State.UNKNOWN, State.PENDING, State.IN_REPAIR)
_TONES_AND_ICONS = {
    "paid": ("good", "check"),
    "uncertain": ("unsure", "clock"),
    "failed": ("bad", "alert"),
    "waiting": ("info", "clock"),
    "closed": ("", "x"),
}


@dataclass(frozen=True)
class MoneyAnswer:
    look: Look
    headline: str
    detail: str
    source: str = ""
    as_of: datetime | None = None
    reserved_minor: int = 0
    can_check: bool = False
    checked_at: datetime | None = None
    next_check_at: datetime | None = None

    @property
    def tone(self) -> str:
        return _TONES_AND_ICONS[self.look][0]

    @property
    def icon(self) -> str:
        return _TONES_AND_ICONS[self.look][1]


def answer_for(proposal: Proposal, outside: Sequence[OutsideRefund]) -> MoneyAnswer:
    """`outside` holds the refunds that were booked apart from their operation, though they bear a version's id."""
    operation, values = proposal.operation_or_none, _values(proposal)
    strays, earlier = _strays(proposal, outside)
    if strays and (operation is None or operation.state in RELEASED):
        return _paid_by(strays[0], values)
    if earlier and not proposal.is_paid and money_moved([proposal]) == "yes":
        return _paid_by(earlier[0], values, is_earlier_try=True)
    words = state_words.of_refund(proposal)
    look, headline, detail = words.look, words.headline, words.detail
    if operation is None or not proposal.sent_operation:
        reserved_minor = proposal.amount_minor if operation and operation.state == State.RESERVED else 0
        as_of = proposal.decided_at or proposal.created_at
        return MoneyAnswer(look, headline, detail.format(**values), _("the desk’s own records"), as_of, reserved_minor)
    if any(each.origin == Origin.DUPLICATE for each in strays):
        look, detail = "failed", _("The processor also holds a second refund with this one’s id. It was paid twice.")
    elif earlier and operation.state == State.SUCCEEDED:
        look, detail = "failed", _("The earlier try that this replaced was paid after all. It was paid twice.")
    elif operation.state == State.SUCCEEDED and operation.paid_minor != operation.amount_minor:
        detail += " " + _("That differs from the {approved} that was approved.")
    is_looked_up = operation.state in _LOOKED_UP and guarantees_for(operation).can_look_up
    return MoneyAnswer(
        look,
        headline.format(**values),
        detail.format(**values),
        source=_source(operation),
        as_of=operation.state_at,
        reserved_minor=operation.amount_minor if operation.state in RESERVING else 0,
        can_check=is_looked_up,
        checked_at=operation.checked_at if is_looked_up else None,
        next_check_at=operation.due_at if is_looked_up else None,
    )


def answer_for_linked(legs: Sequence[Proposal], answers: Sequence[MoneyAnswer]) -> MoneyAnswer:
    """For a refund that goes to several payments, each of which has its own answer."""
    paid_minor = sum(
        leg.operation_or_none.paid_minor if leg.operation_or_none else leg.amount_minor
        for leg in legs
        if money_moved([leg]) == "yes"
    )
    currency, looks = legs[0].currency, {answer.look for answer in answers}
    headline = {
        "yes": _("Yes. {paid} was refunded"),
        "partly": _("Partly. {paid} of {total} was refunded"),
        "unknown": _("Not confirmed yet"),
        "no": _("No money has moved"),
    }[money_moved(legs)].format(
        paid=format_money(paid_minor, currency), total=format_money(legs[0].total_minor, currency)
    )
    most_pressing: tuple[Look, ...] = ("failed", "uncertain", "waiting", "closed", "paid")
    look = next(each for each in most_pressing if each in looks)
    if legs[0].is_store_credit:
        return MoneyAnswer(
            look, headline, _("This store credit counts against several payments, so it is given in parts.")
        )
    return MoneyAnswer(look, headline, _("This refund goes back to several payments. Each part is paid separately."))


def can_still_change(proposal: Proposal) -> bool:
    operation = proposal.operation_or_none
    return operation.state in RESERVING if operation else proposal.status in (*WAITING, Status.APPROVED)


def _strays(proposal: Proposal, outside: Sequence[OutsideRefund]) -> tuple[list[OutsideRefund], list[OutsideRefund]]:
    """Those that bear this version's id, and those of the tries that it replaced."""
    # A confirmed hand-off counts through its operation.
    live = [each for each in outside if each.is_live and each.origin != Origin.HAND_OFF]
    own = [each for each in live if each.operation_id == proposal.operation_id]
    earlier = [each for each in live if each not in own and each.payment_id == proposal.payment_id]
    return own, [] if proposal.status == Status.SUPERSEDED else earlier


def _values(proposal: Proposal) -> dict[str, str]:
    operation, payment = proposal.operation_or_none, proposal.payment
    return {
        "amount": format_money(operation.paid_minor if operation else proposal.amount_minor, proposal.currency),
        "approved": format_money(proposal.amount_minor, proposal.currency),
        "destination": _("store credit") if proposal.is_store_credit else payment.label or _("the original payment"),
    }


def learned_from(refund: OutsideRefund) -> Source:
    if refund.origin == Origin.OTHER_MEANS:
        return Source.PERSON
    booked = Entry.objects.filter(payment=refund.payment_id, reference=refund.reference).order_by("id").last()
    return Source(booked.source) if booked else Source.DESK


def _source(operation: Operation) -> str:
    # Often there was no reply at all, which is why the outcome is unknown.
    if operation.state == State.UNKNOWN and operation.state_source == Source.REPLY:
        return _("the last attempt to send it")
    return operation.get_state_source_display()


def _paid_by(stray: OutsideRefund, values: dict[str, str], *, is_earlier_try: bool = False) -> MoneyAnswer:
    if is_earlier_try:
        headline = _("Yes, by an earlier try")
        detail = _("The refund that this was to replace was paid after all, for {paid}. Don’t refund it again.")
    elif stray.origin == Origin.OTHER_MEANS:
        headline = _("Yes, by other means")
        detail = _("This refund failed, and a supervisor recorded that the customer got {paid} another way.")
    else:
        headline = _("Yes, after all")
        detail = _("The desk had this as not paid, but the processor paid {paid} to {destination} as {reference}.")
    detail = detail.format(paid=format_money(stray.amount_minor, stray.currency), reference=stray.reference, **values)
    return MoneyAnswer("paid", headline, detail, str(learned_from(stray).label), stray.made_at)
