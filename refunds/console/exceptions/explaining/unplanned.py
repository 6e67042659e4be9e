"""Exceptions about money that left when, where or as it should not have."""

from django.utils.translation import gettext as _

from approvals.language.speaking import phrase
from ledger.models import Resolution
from ledger.processors.contract import DisputeStatus
from refunds.console.exceptions.explaining.explanation import Explanation, where_the_refund_is
from refunds.console.exceptions.explaining.situation import Situation


def made_elsewhere(at: Situation) -> Explanation:
    known = _("The processor has a refund of {paid} on this payment, {reference}, that the desk did not make.")
    finder = _("Find out who made it: the processor’s console shows that.")
    customer = phrase("We have issued a refund of {paid} for order {order}. The reference is {reference}.")
    if at.facts.get("by_the_shop"):
        known = _("The shop reports a refund of {paid} on this order that matches none that the desk knows of.")
        finder = _("Find it in the shop’s admin. If it is another refund below under a second name, say so there.")
        customer = phrase("We have issued a refund of {paid} for order {order}.")
    if at.exception.resolution == Resolution.EVIDENCE:
        money = _("{paid} no longer counts as a refund of its own.")
    elif at.facts["paid_currency"] == at.exception.currency:
        money = _("{paid} has left. It is booked, and taken off what can still be refunded.")
    else:
        money = _("{paid} has left. It is in another currency than the order, so the balance here leaves it out.")
    steps = [
        finder,
        _("If a waiting proposal asks for the same thing, reject it."),
        _("If the customer has been paid twice, ask them to return one, or write it off, and record which."),
        _("Otherwise acknowledge this."),
    ]
    return _about_the_outside_refund(at, known, money, steps, customer)


def duplicate(at: Situation) -> Explanation:
    known = _("The processor made a second refund, {reference}, for one approval. The desk switched refunds off.")
    money = _("The customer was sent {paid} too much. Both refunds are booked.")
    steps = [
        _("Check both refunds in the processor’s console, and ask its support why it paid twice."),
        *_recovery_steps(),
        _("An admin turns refunds back on once the cause is known."),
    ]
    customer = phrase(
        "Your refund for order {order} was paid twice by mistake, so you were sent {paid} too much. "
        "We are sorry for the confusion, and will be in touch about putting it right."
    )
    return _about_the_outside_refund(at, known, money, steps, customer)


def after_release(at: Situation) -> Explanation:
    known = _(
        "This refund was recorded as not paid, and the processor paid it after all, as {reference}. "
        "The desk switched refunds off."
    )
    money = _("{paid} has left, and is booked. If a replacement was paid too, the customer has it twice.")
    steps = [
        _("Look at the order’s refunds. The desk will not send a replacement that has not gone yet."),
        _("If this is the only one that was paid, record that nothing is owed."),
        _("If it was paid twice, ask the customer to return one, or write it off, and record which."),
        _("An admin then turns refunds back on."),
    ]
    customer = phrase("Your refund of {paid} for order {order} was delayed, and has since been paid.")
    return _about_the_outside_refund(at, known, money, steps, customer)


def mismatch(at: Situation) -> Explanation:
    what, is_short = at.facts["what"], at.facts["paid_minor"] < at.exception.amount_minor
    known = _("{amount} was approved, but the refund {reference} is for {paid}.")
    steps = [_("Check the refund in the processor’s console."), *_recovery_steps()]
    customer = phrase("We meant to refund {amount} for order {order}, and sent {paid} by mistake. We will be in touch.")
    if at.exception.resolution == Resolution.MISTYPED:
        return Explanation(at.say(known), where_the_refund_is(at), [], at.status_for_customer())
    if not at.can_look_up:
        steps[0] += " " + _("If the confirmation was only mistyped, a supervisor who did not type it records that.")
    if what == "amount":
        gap = at.money(abs(at.facts["paid_minor"] - at.exception.amount_minor))
        less, more = _("That is {gap} less than was approved."), _("That is {gap} more than was approved.")
        money = where_the_refund_is(at) + " " + at.say(less if is_short else more, gap=gap)
        if is_short:
            steps[1:] = [
                at.say(_("Start a new refund of {gap} from the order’s page, if the rest is due."), gap=gap),
                _("Then record here that nothing more is owed, and say why."),
            ]
    elif at.operation and at.operation.reference == at.facts["reference"]:
        money = at.say(_("{paid} has left. The desk converts nothing, so it is booked as {amount}."))
    else:
        if what == "destination":
            known = _("The refund {reference}, of {paid}, bears this refund’s id but went to another payment.")
        money = at.say(_("{paid} has left, and does not count as this refund."))
        money += " " + where_the_refund_is(at)
        return Explanation(at.say(known), money, steps, at.status_for_customer())
    # Figures that a person typed may be a slip, which the customer need never hear of.
    told = at.tell(customer) if at.can_look_up else at.status_for_customer()
    return Explanation(at.say(known), money, steps, told)


def failed_payment(at: Situation) -> Explanation:
    steps = [_("Ask the customer to pay again, or stop the order."), _("Then acknowledge this.")]
    return Explanation(
        at.say(_("A statement shows that this payment failed after it was booked, as when a debit bounces.")),
        at.say(_("The shop never received {amount}, so it cannot be refunded. The desk holds it as a lost dispute.")),
        steps,
        at.tell(phrase("Your payment of {amount} for order {order} did not go through.")),
    )


def dispute(at: Situation) -> Explanation:
    if at.dispute and at.dispute.is_failed_payment:
        return failed_payment(at)
    known = at.say(_("The customer’s bank disputed {amount} of this payment, as {reference}."))
    status = at.dispute.status if at.dispute else at.facts["status"]
    steps = [
        _("Answer the dispute in the processor’s console before its deadline. Mention any refund already paid."),
        _("If the shop wins, the amount can be refunded again, with a fresh approval."),
        _("Acknowledge this once someone has it in hand. It comes back if the dispute is lost."),
    ]
    if status == DisputeStatus.OPEN:
        money = _("The bank holds {amount}. The desk sends no refund on this payment while the dispute is open.")
        customer = phrase("Your bank has opened a dispute about order {order}. We cannot refund it while that is open.")
    elif status == DisputeStatus.LOST:
        money = _("The dispute was lost, so the customer has {amount} from their bank. It cannot be refunded again.")
        customer = phrase(
            "Your bank decided the dispute about order {order} in your favour, and returns {amount} itself."
        )
        steps = [_("Tell whoever keeps the books, then acknowledge this.")]
    else:
        money = _("The dispute was won, so the shop keeps {amount}.")
        customer = phrase("Your bank has closed the dispute about order {order}.")
    return Explanation(known, at.say(money), steps, at.tell(customer))


def overpaid(at: Situation) -> Explanation:
    figures = {name: at.money(at.facts[f"{name}_minor"]) for name in ("gone", "captured", "disputed")}
    known = _("{gone} left against a payment of {captured}.")
    steps = [_("Look at the order’s refunds to see which one was too many."), *_recovery_steps()]
    if at.facts["disputed_minor"]:
        known += " " + _("{disputed} of that is a dispute.")
        steps = [
            _("Answer the dispute in the processor’s console, with the refund’s reference as evidence."),
            _("If the shop wins, this closes by itself."),
            _("If it loses, ask the customer to return the difference, or write it off, and record which."),
        ]
    payment = at.payments[0]
    over_minor = payment.gone_minor - payment.ceiling_minor
    if over_minor > 0:
        money = at.say(_("The books show {over} more going back than the customer paid."), over=at.money(over_minor))
        customer = phrase(
            "More has gone back to you for order {order} than you paid. We are checking, and will be in touch."
        )
    else:
        money = _("The payment is back within what the customer paid.")
        customer = phrase("We have checked the payment for order {order}, and there is nothing that you need to do.")
    return Explanation(at.say(known, **figures), money, steps, at.tell(customer))


def wrong_refund(at: Situation) -> Explanation:
    known = at.say(_("A colleague reported that this refund of {amount} should not have been paid."))
    steps = [
        _("Read on the refund’s page what was proposed and approved. If more could follow, switch refunds off."),
        *_recovery_steps(),
    ]
    customer = phrase("We refunded {amount} for order {order} by mistake. We are sorry, and will be in touch about it.")
    return Explanation(known, where_the_refund_is(at), steps, at.tell(customer))


def several_refunds(at: Situation) -> Explanation:
    known = _("The daily check found {count} refunds on this order. That is often fine: two items, returned apart.")
    captured = at.money(sum(each.captured_minor for each in at.payments))
    money = _("When it was checked, {amount} had gone back of the {captured} that the customer paid.")
    steps = [
        _("Look at the order’s refunds. If each is for something different, acknowledge this."),
        _("If one repeats another, ask the customer to return it, or write it off, and record which."),
    ]
    customer = phrase("So far we have refunded {amount} in all for order {order}.")
    return Explanation(
        at.say(known, count=at.facts["count"]), at.say(money, captured=captured), steps, at.tell(customer)
    )


def _recovery_steps() -> list[str]:
    return [
        _("Neither the desk nor the switch can take a refund back. Ask the customer to return it, or write it off."),
        _("Record here what was done. Record money as recovered only once it is back, since that books it."),
    ]


def _about_the_outside_refund(at: Situation, known: str, money: str, steps: list[str], customer: str) -> Explanation:
    if at.outside and not at.outside.is_live:
        money = _("That refund has since failed, so {paid} is back with the shop.")
        customer = phrase("The refund {reference}, of {paid} for order {order}, did not go through.")
    return Explanation(at.say(known), at.say(money), steps, at.tell(customer))
