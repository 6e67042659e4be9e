"""The four answers that every exception gives, and the sentences that several kinds share."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from approvals.proposals import state_words
from refunds.console.exceptions.explaining.situation import Situation


@dataclass(frozen=True)
class Explanation:
    known: str
    money: str
    # Each step is something that the desk does, or that a person can do without an engineer.
    steps: list[str]
    customer: str
    # For steps that are taken in the shop: where, and what they say to type there.
    shop_url: str = ""
    to_type: str = ""


def where_the_refund_is(at: Situation) -> str:
    """From the operation as it stands now, so that it stays true after the exception has closed."""
    operation = at.operation
    if operation is None:
        return _("The desk has sent nothing for this refund, and has reserved nothing.")
    if operation.was_paid_anyway:
        return at.say(_("This try was released, but {amount} has since been paid. Nothing is reserved for it."))
    return at.say(
        state_words.of_operation(operation).money, amount=at.money(operation.paid_minor), reference=operation.reference
    )


def processors_reason(at: Situation) -> str:
    code = at.facts.get("code")
    return " " + _("The processor’s reason is “{code}”.").format(code=code.replace("_", " ")) if code else ""
