"""The records behind one exception, as they stand now."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from approvals.language import speaking
from approvals.models import Proposal
from approvals.proposals import wording
from approvals.snapshots import load_snapshot
from ledger.core.money import format_money
from ledger.models import Dispute, ExceptionKind, Operation, OutsideRefund, Payment, RefundException, Resolution, Source
from ledger.processors.contract import Guarantees
from ledger.processors.registry import guarantees_for, guarantees_of
from refunds.console.refund.money_answer import learned_from
from refunds.orders.imports.gateways import gateway_of

_ON_A_PERSONS_WORD = (
    Resolution.RECOVERED,
    Resolution.WRITTEN_OFF,
    Resolution.PAID_OTHERWISE,
    Resolution.MISTYPED,
    Resolution.NOT_OWED,
)


@dataclass(frozen=True)
class Situation:
    exception: RefundException
    # The proposal that the exception is about, and its present version, which may be a replacement.
    proposal: Proposal | None
    legs: list[Proposal]
    outside: OutsideRefund | None
    dispute: Dispute | None
    # The one payment concerned or, for an exception about the whole order, all of them.
    payments: list[Payment]

    @property
    def operation(self) -> Operation | None:
        return self.proposal.operation_or_none if self.proposal else None

    @property
    def facts(self) -> dict[str, Any]:
        return self.exception.facts

    @property
    def latest_word(self) -> tuple[Source, datetime] | None:
        """Who last said where the money is, and when."""
        exception = self.exception
        if exception.resolved_at and exception.resolution in _ON_A_PERSONS_WORD:
            return Source.PERSON, exception.resolved_at
        if self.operation and self.outside:
            return learned_from(self.outside), exception.created_at
        return (Source(self.operation.state_source), self.operation.state_at) if self.operation else None

    @property
    def can_look_up(self) -> bool:
        return self._guarantees.can_look_up

    @property
    def relies_on_events(self) -> bool:
        """The desk sends to this processor, but learns only what its notifications and reports say."""
        return self._guarantees.can_send and not self.can_look_up

    @property
    def _guarantees(self) -> Guarantees:
        return guarantees_for(self.operation) if self.operation else guarantees_of(self.payments[0].account)

    @property
    def paid(self) -> str:
        """What the exception says really left, which may be in another currency than the order's."""
        amount_minor = self.facts.get("paid_minor", self.exception.amount_minor)
        return format_money(amount_minor, self.facts.get("paid_currency", self.exception.currency))

    def money(self, amount_minor: int) -> str:
        return format_money(amount_minor, self.exception.currency)

    def say(self, sentence: str, **values: object) -> str:
        """Fill in a sentence for staff."""
        payment = self.payments[0]
        known = {
            "amount": self.money(self.exception.amount_minor),
            "paid": self.paid,
            "order": self.exception.order.number,
            "account": payment.account.name,
            "gateway": gateway_of(payment, payment.account) or payment.account.name,
            "payment": payment.reference,
            "reference": self.facts.get("reference", ""),
        }
        return sentence.format(**known | values)

    def tell(self, sentence: str) -> str:
        """Fill in a `phrase` for the customer, in their language."""
        exception, order = self.exception, self.exception.order
        paid_minor = self.facts.get("paid_minor", exception.amount_minor)
        with speaking.speaking_to(order.customer, order.shop):
            return speaking.say(
                sentence,
                amount=speaking.money(exception.amount_minor, exception.currency),
                paid=speaking.money(paid_minor, self.facts.get("paid_currency", exception.currency)),
                order=order.number,
                reference=self.facts.get("reference", ""),
            )

    def status_for_customer(self) -> str:
        return wording.customer_message(self.legs)


def situation_of(exception: RefundException) -> Situation:
    snapshot, reference = load_snapshot(exception.order), exception.facts.get("reference")
    proposal = next((each for each in snapshot.proposals if each.operation_id == exception.operation_id), None)
    on_the_order = {"payment__order": exception.order, "reference": reference}
    outside = dispute = None
    if reference and exception.kind == ExceptionKind.DISPUTE:
        dispute = Dispute.objects.filter(**on_the_order).first()
    elif reference and not exception.facts.get("by_the_shop"):
        outside = OutsideRefund.objects.filter(**on_the_order).first()
    payments = list((exception.order.merged_into or exception.order).payments.all())
    if exception.kind == ExceptionKind.OVERPAID:
        payments = [each for each in payments if str(each.id) == exception.subject]
    elif about := proposal or outside or dispute:
        payments = [each for each in payments if each.id == about.payment_id]
    legs = snapshot.legs(proposal.group) if proposal else []
    return Situation(exception, proposal, legs, outside, dispute, payments)
