"""A refund that was booked at another amount, or in another currency, than was approved.

It may only have been mistyped. So nobody outside the desk hears its amount until a supervisor has settled that.
"""

from dataclasses import dataclass

from ledger.books.outbox import announce
from ledger.core.actors import ActorKind
from ledger.core.states import State
from ledger.models import ExceptionKind, Operation, RefundException, Resolution, Source
from ledger.processors.registry import guarantees_for


@dataclass(frozen=True)
class Paid:
    """What the customer has from one refund."""

    amount_minor: int
    currency: str
    # Sent on top of that amount, and since paid back by the customer.
    recovered_minor: int = 0


def settled_amount(operation: Operation) -> Paid | None:
    """None while the amount is in question."""
    booked = Paid(operation.paid_minor, operation.currency)
    differs = operation.paid_minor != operation.amount_minor
    # Only a person can record another currency, which is booked as the approved amount.
    if not differs and operation.state_source != Source.PERSON:
        return booked
    about = RefundException.objects.filter(kind=ExceptionKind.MISMATCH, operation_id=operation.id)
    mismatch = about.filter(subject=operation.reference).order_by("created_at").last()
    if mismatch is None:
        # Its exception follows in the same transaction.
        return None if differs or _was_recorded_in_another_currency(operation) else booked
    if mismatch.resolved_at is None:
        return None
    facts = mismatch.facts
    if facts["paid_currency"] != operation.currency and mismatch.resolution != Resolution.MISTYPED:
        return Paid(facts["paid_minor"], facts["paid_currency"])
    recovered_minor = facts.get("recovered_minor", 0)
    return Paid(operation.paid_minor - recovered_minor, operation.currency, recovered_minor)


def announce_once_settled(mismatch: RefundException) -> None:
    """The success that was kept back, from which the receipt and the webhooks follow."""
    its_own = Operation.objects.filter(pk__in=[mismatch.operation_id], reference=mismatch.subject)
    if its_own.filter(state=State.SUCCEEDED).exists():
        announce("refund.succeeded", shop_id=mismatch.shop_id, subject_id=mismatch.operation_id)


def _was_recorded_in_another_currency(operation: Operation) -> bool:
    """Where the processor can be asked, its figures count and what was typed does not."""
    typed = operation.confirmations.filter(actor_kind=ActorKind.PERSON, reference=operation.reference)
    return not guarantees_for(operation).can_look_up and typed.exclude(currency=operation.currency).exists()
