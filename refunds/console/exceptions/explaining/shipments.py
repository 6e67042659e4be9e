"""Exceptions about goods that were refunded before they shipped."""

from dataclasses import replace

from django.utils.translation import gettext as _

from approvals.language.speaking import phrase
from approvals.proposals.shipments import Stop
from refunds.console.exceptions.explaining.explanation import Explanation, where_the_refund_is
from refunds.console.exceptions.explaining.situation import Situation


def stop_shipment(at: Situation) -> Explanation:
    known = at.say(_("A refund of {amount} was approved while the shop showed this order as not shipped."))
    steps = [
        _("Stop it in the shop, without refunding it there, or tell whoever packs it. The desk cannot."),
        _("Record here that it is stopped. This also closes when the shop says that the order is cancelled."),
        _("If it has already left, say so. Then, or if the shop says that it shipped, a supervisor is told."),
    ]
    return Explanation(f"{known} {_what(at)}", _money(at), steps, at.status_for_customer())


def shipped_anyway(at: Situation) -> Explanation:
    known = at.say(_("A refund of {amount} was approved before this order shipped. It has shipped since."))
    steps = [
        _("If the refund has not been sent yet, withdraw it on the refund’s page."),
        _("If the refunded goods were left out, or the carrier brings them back, acknowledge this."),
        _("Otherwise ask the customer to return them or to pay again, or write it off, and record which."),
    ]
    customer = at.tell(phrase("Order {order} had already left when we came to stop it. We will be in touch about it."))
    asked = _("The task was: {what}").format(what=_what(at))
    return Explanation(f"{known} {asked}", _money(at), steps, customer)


def _what(at: Situation) -> str:
    return Stop.of(at.exception).sentence(at.exception.order)


def _money(at: Situation) -> str:
    """Of the refund's present version, in all its parts."""
    return " ".join(dict.fromkeys(where_the_refund_is(replace(at, proposal=leg)) for leg in at.legs))
