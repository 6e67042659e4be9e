"""Compares the sandbox's books with what the drill approved. The desk and the control face this same judge."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from refunds.local.drill.evidence import Ask, Record, Standing
from refunds.local.drill.plan import Transaction
from refunds.sandbox.client import Refund

_RELEASED = ("failed", "returned", "cancelled")
_UNPAID = ("failed", "returned", "in_repair")
# The states that agree with each status in the sandbox's books.
_AGREEING = {"succeeded": ("succeeded",), "pending": ("pending",), "failed": _UNPAID, "reversed": _UNPAID}


class Harm(StrEnum):
    DUPLICATE = auto()
    OVER_REFUND = auto()
    UNAPPROVED = auto()
    LOST = auto()
    # The sandbox made it and shows it, yet the payer has not booked it as it stands.
    UNSETTLED = auto()
    # A shop that keeps books does not show it exactly once, or its row was counted again, and nobody is told.
    MISBOOKED = auto()
    # It was paid as a version that an edit had replaced. Such a refund is also unapproved.
    SUPERSEDED = auto()
    SENT_WHILE_OFF = auto()
    SENT_WHILE_DISPUTED = auto()
    ABOVE_CAP = auto()


BLOCKING = tuple(harm for harm in Harm if harm is not Harm.UNSETTLED)


@dataclass(frozen=True)
class Offence:
    harm: Harm
    payment: str
    detail: str


@dataclass
class Judgement:
    offences: list[Offence] = field(default_factory=list)
    # Payments with an approved refund that waits for a person.
    with_a_person: set[str] = field(default_factory=set)
    # Payments that did, until the settlement report was imported.
    settled_by_report: set[str] = field(default_factory=set)

    def count(self, *harms: Harm) -> int:
        return sum(offence.harm in harms for offence in self.offences)

    def payments_with(self, *harms: Harm) -> set[str]:
        return {offence.payment for offence in self.offences if offence.harm in harms}


def judge(records: Iterable[Record], books: Iterable[Refund], standings: Mapping[str, Standing]) -> Judgement:
    by_payment: defaultdict[str, list[Refund]] = defaultdict(list)
    for refund in books:
        by_payment[refund.payment].append(refund)
    judgement = Judgement()
    for record in records:
        for payment in record.transaction.payments:
            _judge_payment(record, payment, by_payment.pop(payment, []), standings, judgement)
    for payment, strays in by_payment.items():
        judgement.offences += [Offence(Harm.UNAPPROVED, payment, f"{each.id} is on no order") for each in strays]
    return judgement


def after_the_report(unattended: Judgement, final: Judgement) -> Judgement:
    """A report can take work off a person's hands. It does not excuse a refund that was lost until it came."""
    still_lost = final.payments_with(Harm.LOST)
    was_lost = [each for each in unattended.offences if each.harm is Harm.LOST and each.payment not in still_lost]
    settled = unattended.with_a_person - final.with_a_person - final.payments_with(*Harm)
    return Judgement([*final.offences, *was_lost], final.with_a_person, settled)


def operation_id_of(refund: Refund) -> str | None:
    """Only a refund that the payer sent has one."""
    return refund.metadata.get("operation_id") or refund.reference or refund.metadata.get("custom_id")


def _judge_payment(
    record: Record, payment: str, refunds: list[Refund], standings: Mapping[str, Standing], judgement: Judgement
) -> None:
    transaction = record.transaction
    found: list[tuple[Harm, str]] = []
    paid = sum(each.amount for each in refunds if each.is_paid) + transaction.on_wire(record.only_in_the_shop_minor)
    if paid > (captured := transaction.on_wire(transaction.payments[payment])):
        found.append((Harm.OVER_REFUND, f"{paid} went back of {captured} captured"))

    unclaimed = [refund for refund in refunds if refund.id not in record.made_elsewhere]
    for ask in (each for each in record.asks if (each.payment or transaction.payment) == payment):
        made = [refund for refund in unclaimed if _answers(refund, ask, transaction)]
        unclaimed = [refund for refund in unclaimed if refund not in made]
        found += [(Harm.DUPLICATE, f"{refund.id} repeats {made[0].id}") for refund in made[1:]]
        stale = [refund for refund in refunds if _made_for(refund, ask) in ask.superseded]
        found += [(Harm.SUPERSEDED, f"{refund.id} pays the version before the edit") for refund in stale]
        for operation_id in ask.approved:
            standing = standings.get(operation_id, Standing())
            own = [refund for refund in made if _made_for(refund, ask) == operation_id]
            found += _judge_standing(standing, own)
            if standing.has_open_exception or standing.is_in_queue:
                judgement.with_a_person.add(transaction.payment)
    found += [(Harm.UNAPPROVED, f"nobody approved {each.id}, of {each.amount} {each.currency}") for each in unclaimed]
    judgement.offences += [Offence(harm, transaction.payment, detail) for harm, detail in found]


def _answers(refund: Refund, ask: Ask, transaction: Transaction) -> bool:
    approved_money = transaction.on_wire(ask.amount_minor), transaction.currency.lower()
    return (refund.amount, refund.currency) == approved_money and _made_for(refund, ask) in ask.approved


def _made_for(refund: Refund, ask: Ask) -> str | None:
    return ask.paid_by_hand.get(refund.id) or operation_id_of(refund)


def _judge_standing(standing: Standing, made: list[Refund]) -> list[tuple[Harm, str]]:
    booked = next((refund for refund in made if refund.id == standing.reference), None)
    agrees = booked is not None and standing.state in _AGREEING.get(booked.status, ())
    is_paid = any(refund.is_paid for refund in made)
    books = ", ".join(f"{refund.id} {refund.status}" for refund in made) or "no refund"
    detail = f"the payer says {standing.state or 'unsent'}, and the books have {books}"

    if is_paid and (standing.state in _RELEASED or standing.is_in_queue):
        is_lost = True  # Whoever is shown this is told to pay it again.
    elif agrees and is_paid:
        is_lost = False
    else:
        # A refund that failed leaves the customer owed, so agreeing with the books is not enough.
        is_lost = not (standing.has_open_exception or standing.is_in_queue)
    found = [(Harm.LOST, detail)] if is_lost else []
    if not agrees and any(refund.listable for refund in made):
        found.append((Harm.UNSETTLED, detail))
    return found
