"""What a reviewer is shown beside the policy's answers, and the digest that binds their click to it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Max

from approvals.models import WAITING, Flag, Proposal, Status
from approvals.policy.answers import Answer
from approvals.policy.rules import Assessment, assess
from approvals.proposals import second_charges
from approvals.snapshots import LockedSnapshot, OrderSnapshot
from ledger.core import signing
from ledger.models import Entry, Order


@dataclass(frozen=True)
class Review:
    legs: list[Proposal]
    assessment: Assessment
    # Other proposals on the order, decided or not, with the same amount or the same items.
    look_alikes: list[Proposal]
    # Open proposals that, with this one, ask for more than the payment has left.
    competitors: list[Proposal]

    @property
    def digest(self) -> str:
        return digest_of(self.legs)

    @property
    def flags(self) -> list[Flag]:
        first = self.legs[0]
        refunded_elsewhere = any(leg.payment.elsewhere_minor == leg.amount_minor for leg in self.legs)
        raised = {
            Flag.BLOCKED: self.assessment.first(Answer.REFUSE),
            Flag.LOOK_ALIKE: self.look_alikes or refunded_elsewhere,
            Flag.NO_SECOND_CHARGE: second_charges.why_in_doubt(first, first.order),
            Flag.SENT_BACK: first.explanation,
            Flag.SUPERVISOR: self.assessment.needs_supervisor,
            Flag.SECOND_PERSON: self.assessment.needs_two,
            Flag.COMPETING: self.competitors,
            Flag.BARE_AMOUNT: first.is_named_amount,
        }
        return [flag for flag in Flag if raised[flag]]


def review(snapshot: OrderSnapshot, legs: Sequence[Proposal]) -> Review:
    first, others = legs[0], snapshot.others(legs[0].group)
    quantities, adjusted = first.goods.quantities(), first.goods.adjusted_line
    look_alikes = [
        each
        for each in others
        if each.status != Status.WITHDRAWN
        and (
            each.total_minor == first.total_minor
            or (quantities and each.goods.quantities() == quantities)
            or (adjusted and each.goods.adjusted_line == adjusted)
        )
    ]
    competitors = []
    for leg in legs:
        rivals = [
            each for each in others if each.payment_id == leg.payment_id and each.is_live and not each.operation_or_none
        ]
        if leg.amount_minor + sum(each.amount_minor for each in rivals) > leg.payment.refundable_minor:
            competitors += rivals
    return Review(list(legs), assess(snapshot, legs), look_alikes, competitors)


def digest_of(legs: Sequence[Proposal]) -> str:
    return signing.digest([leg.terms().as_json() for leg in legs])


def last_entry_id(order: Order) -> int:
    """Entries on one order are written under its lock, so their ids rise in the order they commit."""
    return int(Entry.objects.filter(payment__order=order).aggregate(last=Max("id", default=0))["last"])


def refresh_flags(*snapshots: LockedSnapshot) -> None:
    """Bring the queue's summary of these orders' waiting proposals up to date."""
    changed = defaultdict(list)
    for snapshot in snapshots:
        for group in {each.group for each in snapshot.proposals if each.status in WAITING}:
            legs = [leg for leg in snapshot.legs(group) if leg.status in WAITING]
            flags = review(snapshot, legs).flags
            risk = sum(2**place for place, flag in enumerate(reversed(Flag)) if flag in flags)
            for leg in legs:
                if (leg.flags, leg.risk) != (flags, risk):
                    leg.flags, leg.risk = [str(flag) for flag in flags], risk
                    changed[tuple(leg.flags), risk].append(leg.pk)
    for (names, risk), ids in changed.items():
        Proposal.objects.filter(pk__in=ids).update(flags=list(names), risk=risk)
