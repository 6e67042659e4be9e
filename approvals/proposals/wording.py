"""What anyone is told about a refund's money. It is rendered from the ledger, never from what an agent said (G8)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.language.speaking import day, money, phrase, say, speaking_to
from approvals.models import Proposal, Status
from approvals.proposals import state_words
from ledger.books import claims, mismatches
from ledger.core.states import SENT, State
from ledger.core.terms import Restock, ShopTerms
from ledger.models import Operation
from ledger.processors.registry import arrives_at_once, guarantees_of

MoneyMoved = Literal["yes", "no", "unknown", "partly"]


@dataclass(frozen=True)
class Arrival:
    earliest: date
    latest: date
    # Past the window, staff are offered a trace.
    is_overdue: bool


def money_moved(legs: Sequence[Proposal]) -> MoneyMoved:
    answers = {_moved(leg) for leg in legs}
    if len(answers) == 1:
        return answers.pop()
    return "partly" if "yes" in answers else "unknown"


def customer_message(legs: Sequence[Proposal]) -> str:
    """Safe to quote to the customer, in their language. It promises nothing that the ledger doesn't hold."""
    if not legs:
        return ""
    with speaking_to(legs[0].order.customer, legs[0].order.shop):
        if len({leg.group for leg in legs}) == 1 and len({leg.payment_id for leg in legs}) == len(legs) > 1:
            said = [_for_customer_in_parts(legs)]
        else:
            said = [_for_customer(leg) for leg in legs]
        # Only the sentence for a paid refund names its destination.
        if any(leg.is_store_credit and leg.is_live and not leg.is_paid for leg in legs):
            said.append(say("It will be store credit, and not money."))
    return " ".join([*said, *dict.fromkeys(filter(None, map(rejection_reason, legs)))])


def rejection_reason(proposal: Proposal) -> str:
    """What staff wrote for the customer. Their note for colleagues is another."""
    return proposal.customer_reason.text if proposal.status == Status.REJECTED and proposal.customer_reason else ""


def arrival(operation: Operation) -> Arrival | None:
    """Counted in weekdays from the processor's confirmation. Public holidays may add to it."""
    if operation.state != State.SUCCEEDED or operation.succeeded_at is None or arrives_at_once(operation):
        return None
    zone = operation.shop.zone
    paid_on = operation.succeeded_at.astimezone(zone).date()
    earliest, latest = (
        _weekdays_after(paid_on, days) for days in guarantees_of(operation.account).arrival_business_days
    )
    return Arrival(earliest, latest, is_overdue=timezone.now().astimezone(zone).date() > latest)


def in_the_shop(terms: ShopTerms) -> str:
    """For staff: what a refund does there besides paying."""
    sentences = {
        Restock.CANCEL: _("Units taken out of fulfilment and put back in stock: {count}."),
        Restock.RETURN: _("Shipped units put back in stock: {count}."),
        Restock.NONE: _("Units refunded and not put back in stock: {count}."),
    }
    said = [each.format(count=terms.units(restock)) for restock, each in sentences.items() if terms.units(restock)]
    return " ".join([*said, _("The shop emails the customer.")] if terms.notifies else said)


def destination(proposal: Proposal) -> str:
    if proposal.is_store_credit:
        return say("your store credit")
    label = proposal.payment.label
    # These two are stored in English. Any other is a name, such as "Visa ···4242".
    if card := re.fullmatch(r"Card ending (\d+)", label):
        return say("Card ending {digits}", digits=card[1])
    return say("Gift card") if label.lower() == "gift card" else label or say("your original payment method")


def _moved(proposal: Proposal) -> MoneyMoved:
    operation = proposal.operation_or_none
    if proposal.is_paid or _paid_by_an_earlier_try(proposal):
        return "yes"
    return "unknown" if operation and operation.state in SENT else "no"


def _paid_by_an_earlier_try(proposal: Proposal) -> bool:
    if not proposal.supersedes_id or (proposal.operation_or_none and proposal.operation_or_none.state in SENT):
        return False
    return claims.paid_anyway(proposal.order).filter(group=proposal.group, payment_id=proposal.payment_id).exists()


def _for_customer_in_parts(legs: Sequence[Proposal]) -> str:
    """A sentence for each part alone would read as several refunds, and "no money was sent" as true of them all."""
    first = legs[0]
    amounts = {leg: money(leg.amount_minor, leg.currency) for leg in legs}
    parts = [
        amount if leg.is_store_credit else say("{amount} to {destination}", amount=amount, destination=destination(leg))
        for leg, amount in amounts.items()
    ]
    sentences = [say("This is one refund in parts: {parts}.", parts=", ".join(parts))]
    unsent = [leg for leg in legs if not leg.sent_operation and _moved(leg) == "no"]
    if len(unsent) == len(legs) and len({leg.status for leg in legs}) == 1:
        total = money(sum(leg.amount_minor for leg in legs), first.currency)
        stands = say(state_words.of_refund(first).customer, amount=total, order=first.order.number)
        # Where nothing will be sent, the parts would read as a promise.
        return " ".join([stands, *sentences]) if first.is_live else stands
    for leg, amount in amounts.items():
        if leg not in unsent:
            sentences.append(_for_customer(leg))
        elif leg.is_live:
            sentences.append(say("The part of {amount} has not been sent yet.", amount=amount))
        else:
            sentences.append(say("The part of {amount} will not be sent.", amount=amount))
    return " ".join(sentences)


def _for_customer(proposal: Proposal) -> str:
    operation, order = proposal.operation_or_none, proposal.order.number
    paid = mismatches.settled_amount(operation) if operation else None
    if operation and operation.state == State.SUCCEEDED and paid is None:
        return say(
            "We are checking the amount of your refund for order {order}, and will confirm it shortly.", order=order
        )
    paid = paid or mismatches.Paid(proposal.amount_minor, proposal.currency)
    values = {
        "amount": money(paid.amount_minor, paid.currency),
        "order": order,
        "destination": destination(proposal),
        "reference": operation.reference if operation else "",
    }
    if operation and (window := arrival(operation)):
        values |= {"earliest": day(window.earliest), "latest": day(window.latest)}
        sentences = [
            state_words.of_operation(operation).customer,
            phrase("It should have arrived by {latest}. If it has not, tell us and we will trace it.")
            if window.is_overdue
            else phrase("It should arrive between {earliest} and {latest}."),
            phrase("Your bank can find it under {bank_reference}.") if operation.bank_reference else "",
        ]
        return " ".join(say(each, bank_reference=operation.bank_reference, **values) for each in sentences if each)
    if proposal.was_paid_anyway or _paid_by_an_earlier_try(proposal):
        return say("Your refund of {amount} for order {order} was delayed, and has since been paid.", **values)
    return say(state_words.of_refund(proposal).customer, **values)


def _weekdays_after(day: date, count: int) -> date:
    while count:
        day += timedelta(days=1)
        count -= day.weekday() < 5
    return day
