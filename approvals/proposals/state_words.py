"""What each state of a refund is called, and what staff, the customer and the agent are told of it (G8).

A proposal's status speaks until its money is sent, and its operation's state from then on. Sentences may hold
{amount}, {order}, {destination}, {reference} and {source}.
"""

from dataclasses import dataclass, replace
from typing import Literal

from django.utils.translation import gettext as _

from approvals.language.speaking import phrase
from approvals.models import Proposal, Status
from ledger.core.states import State
from ledger.models import Operation, Source
from ledger.processors.contract import AWAITS_CUSTOMER

# Only "paid" is drawn green, and it needs a confirmed payment.
Look = Literal["paid", "uncertain", "failed", "waiting", "closed"]
Tone = Literal["", "info", "warn", "unsure", "good", "bad"]


@dataclass(frozen=True)
class StateWords:
    tone: Tone
    # For staff: the answer to "did the money move?".
    look: Look
    headline: str
    detail: str
    # In English, to be said in the customer's language. It promises nothing that the ledger doesn't hold.
    customer: str
    # A prompt, so it stays in English whatever the shop's language.
    agent: str
    # By default, the name of the state.
    label: str = ""
    # On an exception's page.
    money: str = ""
    # In a refund's timeline, unless attempts and entries tell of this move.
    step: str = ""


def of_refund(proposal: Proposal) -> StateWords:
    if operation := proposal.sent_operation:
        return of_operation(operation)
    words = of_state(proposal.status)
    if proposal.status == Status.APPROVED and proposal.operation_or_none and proposal.operation_or_none.is_hand_off:
        return replace(words, detail=_("{amount} is approved, and waits for someone to pay it by hand."))
    if proposal.status == Status.APPROVED and proposal.explanation:
        return replace(words, detail=_("{amount} is approved, but is being held."))
    return words


def of_operation(operation: Operation) -> StateWords:
    """It also takes a row of an operation's history."""
    words, by_a_person = of_state(operation.state), operation.state_source == Source.PERSON
    if operation.state == State.RESERVED and operation.is_hand_off:
        return replace(words, label=_("To pay by hand"))
    if operation.state == State.SENDING and operation.is_hand_off:
        detail = _("Someone has claimed this to pay it by hand, and has not recorded the result.")
        return replace(words, label=_("Being paid by hand"), detail=detail)
    if operation.state == State.UNKNOWN and operation.is_hand_off:
        detail = _("It was claimed to be paid by hand, then abandoned. Don’t refund it another way.")
        step = _("Gave up the claim. It may have been paid, so {amount} stays reserved.")
        return replace(words, detail=detail, step=step if by_a_person else words.step)
    if operation.state == State.PENDING and operation.failure_code == AWAITS_CUSTOMER:
        sentence = phrase(
            "Your refund of {amount} for order {order} is waiting for your bank details. Our payment provider asks "
            "for them by email. If you have no such message, tell us."
        )
        return replace(words, customer=sentence)
    if operation.state == State.SUCCEEDED and by_a_person:
        return replace(words, detail=_("The payment to {destination} was recorded by a person."))
    return words


def of_state(state: str) -> StateWords:
    """For a `Status` or a `State`, in the active language."""
    known = Status(state) if state in Status.values else State(state)
    words = _of_status(known) if isinstance(known, Status) else _of_money(known)
    return replace(words, label=words.label or str(known.label))


def _of_status(status: Status) -> StateWords:
    not_yet, no = _("Not yet. Nothing has been sent"), _("No. Nothing was sent")
    match status:
        case Status.AWAITING_RETURN:
            return StateWords(
                "",
                "waiting",
                not_yet,
                detail=_("{amount} can be approved once the parcel is back."),
                customer=phrase(
                    "We will review a refund of {amount} for order {order} once your parcel reaches us. "
                    "No money has been sent yet."
                ),
                agent="Staff will review this when the parcel is back. Your part is done.",
            )
        case Status.AWAITING_APPROVAL:
            return StateWords(
                "warn",
                "waiting",
                not_yet,
                detail=_("{amount} to {destination} is waiting for approval."),
                customer=phrase(
                    "A refund of {amount} for order {order} is waiting for our team’s approval. "
                    "No money has been sent yet."
                ),
                agent="A person must now approve this. Your part is done; do not say it is paid.",
            )
        case Status.APPROVED:
            return StateWords(
                "info",
                "waiting",
                not_yet,
                detail=_("{amount} is approved, and is about to be sent to {destination}."),
                customer=phrase("Your refund of {amount} for order {order} is approved. No money has been sent yet."),
                agent="It is approved and will be sent without you. Do not say that it is paid yet.",
            )
        case Status.REJECTED:
            return StateWords(
                "",
                "closed",
                no,
                detail=_("The proposal to refund {amount} was rejected."),
                customer=phrase("We could not approve the refund of {amount} for order {order}. No money was sent."),
                agent="Staff rejected this. Do not propose it again; if the customer objects, hand_over.",
            )
        case Status.WITHDRAWN:
            return StateWords(
                "",
                "closed",
                no,
                detail=_("The proposal to refund {amount} was withdrawn."),
                customer=phrase("The request to refund {amount} for order {order} was withdrawn. No money was sent."),
                agent="This will not be paid. Propose a new refund only if the customer still wants one.",
            )
        case Status.SUPERSEDED:
            return StateWords(
                "",
                "closed",
                _("Not under this version"),
                detail=_("The proposal to refund {amount} was replaced before anything was sent."),
                customer=phrase("The request to refund {amount} for order {order} was replaced by a newer one."),
                agent="This was replaced. Use the id in superseded_by; money_moved and customer_message are about it.",
            )


def _of_money(state: State) -> StateWords:
    sending = StateWords(
        "info",
        "uncertain",
        _("Not confirmed yet"),
        detail=_("The request is on its way to the processor."),
        customer=phrase("Your refund of {amount} for order {order} is being processed. It is not confirmed yet."),
        agent="The refund is under way but not confirmed. Do not say that it is paid or propose it again.",
        money=_("{amount} may or may not have left. It stays reserved, so it cannot be refunded a second time."),
    )
    failed = StateWords(
        "bad",
        "failed",
        _("No. The refund failed"),
        detail=_("The customer did not get this {amount}."),
        customer=phrase("Your refund of {amount} for order {order} did not go through. Our team has been told."),
        agent="The refund did not reach the customer, and staff have been told. Do not propose it again.",
        money=_("Nothing left the shop. {amount} is no longer reserved."),
        step=_("The refund failed, according to {source}."),
    )
    match state:
        case State.RESERVED:
            money = _("Nothing has left. {amount} is reserved for this refund.")
            return replace(_of_status(Status.APPROVED), money=money)
        case State.CANCELLED:
            return replace(_of_status(Status.WITHDRAWN), money=failed.money)
        case State.SENDING:
            return sending
        case State.UNKNOWN:
            return replace(
                sending,
                tone="unsure",
                headline=_("Not confirmed. It may have been paid"),
                detail=_("The processor has not confirmed this refund. Don’t refund it another way."),
                step=_("Marked the outcome as not confirmed. {amount} stays reserved."),
            )
        case State.PENDING:
            return replace(
                sending,
                detail=_("The processor has this refund, and has not finished paying it."),
                customer=phrase(
                    "Your refund of {amount} for order {order} is with our payment provider, and is not complete yet."
                ),
                money=_("{amount} is with the processor, which has not paid it yet. It stays reserved."),
                step=_("The refund is pending at the processor, according to {source}."),
            )
        case State.IN_REPAIR:
            return replace(
                sending,
                tone="unsure",
                headline=_("Not confirmed. It may still be paid"),
                detail=_(
                    "The refund failed at the bank, but the processor may yet pay it. Don’t refund it another way."
                ),
                customer=phrase(
                    "Your refund of {amount} for order {order} is delayed at the bank. We are following it up."
                ),
                money=_("{amount} is with the processor, which may still pay it. It stays reserved."),
                step=_("The refund failed but may still be paid, according to {source}."),
            )
        case State.SUCCEEDED:
            return StateWords(
                "good",
                "paid",
                _("Yes. {amount} was refunded"),
                detail=_("The processor confirmed the payment to {destination}."),
                customer=phrase(
                    "We have refunded {amount} for order {order} to {destination}. The reference is {reference}."
                ),
                agent="This is paid. Never propose it again. If the customer lacks the receipt, call resend_receipt.",
                money=_("{amount} was refunded, under the reference {reference}."),
                step=_("{amount} was paid, according to {source}."),
            )
        case State.FAILED:
            return failed
        case State.RETURNED:
            return replace(
                failed,
                # "Returned" is also a reason for a refund, and the two stand side by side in lists.
                label=_("Came back unpaid"),
                headline=_("No. The refund came back"),
                detail=_(
                    "The processor accepted it, but it did not reach {destination}. "
                    "The customer did not get this {amount}."
                ),
                money=_("{amount} came back to the shop. The customer does not have it, and it is no longer reserved."),
                step=_("The refund came back unpaid, according to {source}."),
            )
