"""Exceptions about a refund that the customer may not have yet."""

from django.utils.translation import gettext as _

from ledger.books.counting.matching import count
from ledger.books.counting.rulings import replacements_for
from ledger.core.states import State
from ledger.processors.contract import AWAITS_CUSTOMER
from refunds.console.exceptions.explaining.explanation import Explanation, processors_reason, where_the_refund_is
from refunds.console.exceptions.explaining.situation import Situation


def unknown_outcome(at: Situation) -> Explanation:
    first = _("Look at payment {payment} in the console of “{gateway}”.")
    if at.facts["why"] == "abandoned":
        known = _("Someone claimed this hand-off of {amount}, saw its details, and gave it up with no confirmation.")
        first = _("Ask them what they did, and look at payment {payment} in the console of “{gateway}”.")
    elif at.facts["why"] == "restored":
        known = _("The desk was restored from a backup, and cannot tell whether this refund of {amount} left since.")
    elif at.facts["why"] == "awaits_approval":
        known = _("The processor holds this refund of {amount} for approval, and pays it by itself if it is approved.")
        first = _("Ask a reviewer to approve or deny it in the console of “{gateway}”, under {payment}.")
    else:
        known = _("The desk asked for a refund of {amount} and has no clear answer.") + " " + _why_unknown(at)
    steps = [
        at.say(first),
        _("If the refund is there, settle it as paid with its reference."),
        _("If it is not, two supervisors settle it as not paid after the quiet period. It can then be replaced."),
        _("Don’t refund it by hand meanwhile. It could still go through, and would then be paid twice."),
    ]
    if at.can_look_up and at.facts["why"] != "abandoned":
        steps.insert(0, _("The desk keeps asking the processor, and closes this by itself if it finds the refund."))
    elif at.relies_on_events and at.facts["why"] != "abandoned":
        steps.insert(0, _settle_from_a_report())
    return _about_the_refund(at, at.say(known), steps)


def still_pending(at: Situation) -> Explanation:
    if (
        at.operation
        and at.operation.is_hand_off
        and (at.operation.state == State.SENDING or at.payments[0].account.is_manual)
    ):
        known = at.say(_("This hand-off of {amount} was claimed, and a day later nobody had confirmed it."))
        steps = [
            _("Ask whoever claimed it. They or a supervisor can record the confirmation on the hand-off’s page."),
            _("If nobody knows whether it was paid, abandon it there. It can then be settled as paid or not paid."),
        ]
        return _about_the_refund(at, known, steps)
    if at.relies_on_events:
        known = at.say(_("The processor received this refund of {amount}, and no word of its result reached the desk."))
        steps = [
            at.say(_("An admin checks in Settings that notifications for the account “{account}” are arriving.")),
            _settle_from_a_report(),
            at.say(_("Or look at payment {payment} in its console. If the refund was paid, settle it as paid.")),
            _("If it was refused, two supervisors settle it as not paid after the quiet period."),
        ]
        return _about_the_refund(at, known + processors_reason(at), steps)
    if at.operation and at.operation.failure_code == AWAITS_CUSTOMER:
        known = at.say(_("The processor cannot pay this refund of {amount} until the customer gives bank details."))
        steps = [
            _("Ask the customer to answer the processor’s email. Its console shows which address it wrote to."),
            _("The desk keeps asking, and closes this by itself when the refund is paid or fails."),
        ]
        return _about_the_refund(at, known, steps)
    known = at.say(_("The processor accepted this refund of {amount}, and took unusually long to complete it."))
    steps = [
        _("The desk keeps asking, and closes this by itself when the refund is paid or fails."),
        at.say(_("A low balance is a common cause. Check the balance of the account “{account}”, and top it up.")),
        _("If the balance is enough, ask the processor’s support and record their ticket number here."),
    ]
    return _about_the_refund(at, known + processors_reason(at), steps)


def in_repair(at: Situation) -> Explanation:
    known = at.say(_("This refund of {amount} failed, but the processor may repair and pay it without being asked."))
    steps = [
        _("If the processor pays it, this closes by itself. Don’t refund it another way meanwhile."),
        _("Ask the processor whether the failure is final, and record their ticket number here."),
        _("If it is final, two supervisors settle it as not paid after the quiet period. It can then be replaced."),
    ]
    if at.relies_on_events:
        steps[:1] = [
            _("Don’t refund it another way meanwhile."),
            _("The processor may not announce a repair. If its console shows the refund as paid, settle it as paid."),
        ]
    return _about_the_refund(at, known + processors_reason(at), steps)


def cannot_send(at: Situation) -> Explanation:
    code = at.facts["code"]
    permission = at.facts.get("permission", "")
    if permission:
        cause = _("The account’s key may not read {permission}, so the desk cannot check the payment.")
        fix = _("An admin gives the key of the account “{account}” that permission, at the processor.")
    elif code == "internal_error":
        cause = _("The desk met an error of its own each time that it tried.")
        fix = _("Whoever runs the desk looks for this refund’s operation id in the worker’s log.")
    elif code in ("record_not_verified", "account_not_verified"):
        cause = _("A member or a setting that this refund rests on was changed outside the desk, and is not believed.")
        fix = _("Whoever runs the desk finds out who changed it, and runs “refund-desk repair”.")
    elif code == "wrong_mode":
        cause = _("The account’s key is for the wrong mode: test where it should be live, or the reverse.")
        fix = _("An admin enters the right key for the account “{account}” in Settings.")
    elif code == "wrong_account":
        cause = _("The processor knows the key, but not for the account that is named with it.")
        fix = _("An admin corrects the details or the key of the account “{account}” in Settings.")
    elif code == "unreadable_row":
        cause = _("The processor has a refund or dispute on this payment that the desk cannot read.")
        fix = _("Look at payment {payment} in the console of “{gateway}”, to see what is left of it.")
    elif code == "no_webhook":
        cause = _("This processor tells of disputes and other refunds only by webhook, and the account has none.")
        fix = _("An admin sets up the webhook of the account “{account}” in Settings.")
    elif code == "adapter_missing":
        cause = _("The package that adds this processor to the desk is no longer installed.")
        fix = _("Whoever runs the desk installs it again, and restarts the desk.")
    elif code in ("http_401", "http_403") or "key" in code:
        cause = _("The processor does not accept the account’s key. It may have been revoked, or lack a permission.")
        fix = _("An admin makes a new key at the processor, and enters it for the account “{account}” in Settings.")
    elif code == "resource_missing":
        cause = _("The processor does not know the payment {payment}.")
        fix = _("An admin checks in Settings that the account “{account}” is the one that took this payment.")
    else:
        cause = _("The processor could not be reached, or kept turning the desk away ({code}).")
        fix = _("Look at the processor’s status page. If all is well, an admin checks “{account}” in Settings.")
    known = _("This refund of {amount} was approved, but the desk could not send it.") + " " + cause
    steps = [
        at.say(fix),
        _("The desk keeps trying while the approval holds, and closes this by itself once the refund goes."),
        _("To stop it instead, withdraw it on the refund’s page. Do that before refunding it any other way."),
    ]
    return _about_the_refund(at, at.say(known, code=code, permission=permission), steps)


def still_owed(at: Situation) -> Explanation:
    if at.operation and at.operation.state == State.RETURNED:
        known = _("The processor accepted this refund of {amount}, and it failed afterwards.")
    else:
        known = _("This refund of {amount} did not go through.")
    steps = [
        _("The desk never sends it again by itself."),
        _("To try the same payment again, draft the replacement. Someone else must approve it."),
        _("If the card is closed, pay the customer another way and record that here, so it is not refunded again."),
    ]
    said = _about_the_refund(at, at.say(known) + processors_reason(at), steps)
    if at.operation is None or at.exception.resolved_at:
        return said
    counted = count(at.exception.order)
    if since := replacements_for(counted, at.operation):
        money = _("This refund of {amount} did not reach the customer, but {since} has been refunded elsewhere since.")
        steps = [
            _("Find out whether that was meant to make this one good. If so, use it below, and send nothing more."),
            _("If it was for something else, say so below. You can then draft the replacement."),
        ]
        return Explanation(
            said.known, at.say(money, since=at.money(sum(each.amount_minor for each in since))), steps, ""
        )
    return said


def not_arrived(at: Situation) -> Explanation:
    known = at.say(
        _("This refund of {amount} was confirmed as paid, but a colleague reported that it has not arrived.")
    )
    steps = [
        _("Ask the customer to look beside the original purchase too: a refund can show as that charge disappearing."),
        _("Ask the processor to trace it, and record their ticket number here."),
        _("Acknowledge this once the customer has the money."),
        _("If it comes back to the shop, the processor says so, and it is listed as still owed.")
        if at.can_look_up
        else _("If it came back to the shop, two supervisors settle it as not paid. It can then be replaced."),
    ]
    return _about_the_refund(at, known, steps)


def tampered(at: Situation) -> Explanation:
    known = _(
        "The desk refused to send this refund of {amount}, because its records do not match what was approved. "
        "Either they were changed outside the desk, or the key that signed the approval was removed."
    )
    if at.operation and at.operation.state == State.UNKNOWN:
        last = _("An earlier attempt may have paid it. Settle that under its own exception, then acknowledge this.")
    else:
        last = _("If the refund is still due, start a new one from the order’s page. Then acknowledge this.")
    steps = [
        _("Tell an admin today. Unless they know of a change of signing keys, switch refunds off."),
        _("Compare the order with the shop’s own records, and ask the approver what they approved."),
        last,
    ]
    return _about_the_refund(at, at.say(known), steps)


def _settle_from_a_report() -> str:
    return _(
        "This processor cannot be asked. This closes by itself on its notification, or when finance imports a "
        "settlement report that lists the refund."
    )


def _why_unknown(at: Situation) -> str:
    sentences = {
        "slow": _("Asking again has not settled it so far."),
        "window_closed": _("The time in which it could safely be sent again has passed."),
        "not_resendable": _("It cannot safely be sent again."),
        "stored_error": _("The processor repeats the same error for every resend, so the desk has stopped sending."),
        "resend_barred": _("After the processor’s last answer, sending it again could pay it twice."),
        "already_made": _("The processor says that it has this refund already, so it was very likely paid."),
        "guard_refused": _("Its approval no longer holds, so the desk will not send it again."),
        "switched_off": _("Refunds were switched off, which stops the desk from sending it again."),
        "wrong_mode": _("The account’s key is for the wrong mode, which an admin can correct in Settings."),
    }
    return sentences.get(at.facts["why"], _("It could not be followed up with the processor."))


def _about_the_refund(at: Situation, known: str, steps: list[str]) -> Explanation:
    return Explanation(known, where_the_refund_is(at), steps, at.status_for_customer())
