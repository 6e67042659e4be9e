"""Whether an account's connection works: its key, and its processor's events. Call these with no transaction open."""

import logging
import math
from datetime import datetime, timedelta

from django.core.cache import cache
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from ledger.errors import Conflict
from ledger.models import Account, Mode, PaymentCheck, Webhook
from ledger.processors.contract import Adapter, NotPermitted, ReadFailed, UnreadableRow
from ledger.processors.registry import adapter_for, guarantees_of, unscaled_resend_window
from ledger.processors.setup import Permission
from ledger.processors.shop_books import SHOP_PROBLEMS

_REFUSAL_KEPT_SECONDS = 7 * 24 * 3600
_SKIPPED_ROWS_KEPT = 20
_KNOWN_PAYMENTS_TRIED = 3

log = logging.getLogger(__name__)


def check_key(adapter: Adapter) -> str:
    """Try every permission, without moving money. Raises `Conflict` if refunds could not be sent with this key.

    Returns a sentence if the key lacks only what the sync of orders needs.
    """
    processor = adapter.guarantees.label
    try:
        lacking = adapter.lacking_permissions()
        if not any(each.is_required for each in lacking):
            adapter.check_key()
    except NotPermitted as error:
        lacking = [Permission(error.permission)]
    except ReadFailed as error:
        raise why_not_connected(str(error), processor=processor) from None
    names = "; ".join(each.name for each in lacking)
    if any(each.is_required for each in lacking):
        sentence = _("{processor} knows this key, but it lacks what the desk needs. Grant it: {names}.")
        raise Conflict("not_connected", sentence, processor=processor, names=names)
    if len(lacking) == 1 and lacking[0].purpose:
        return _("Also grant the key {names}, {purpose}.").format(names=names, purpose=lacking[0].purpose)
    return _("To sync orders, also grant the key: {names}.").format(names=names) if names else ""


def check_same_account(account: Account, replacement: Adapter) -> None:
    """Raises `Conflict` unless the new key sees a payment that an earlier one saw.

    Another account's key would find none of the desk's refunds, and so make a paid one look unpaid. A processor that
    cannot be asked is told the account's name with each request, and refuses a key that is not for it.
    """
    processor = replacement.guarantees.label
    if not replacement.guarantees.can_look_up or replacement.mode() != account.mode:
        return  # Saving refuses a key of the other mode.
    confirmed = account.payments.filter(processor_check__in=[PaymentCheck.MATCHES, PaymentCheck.TRANSFERRED])
    refunded = account.operations.filter(is_hand_off=False).exclude(reference="")
    references = list(confirmed.order_by("-id").values_list("reference", flat=True)[:_KNOWN_PAYMENTS_TRIED])
    references += refunded.order_by("-created_at").values_list("payment__reference", flat=True)[:1]
    try:
        if not references or any(map(replacement.payment, references)):
            return
    except ReadFailed as error:
        raise why_not_connected(str(error), processor=processor) from None
    sentence = _(
        "This key is for another account at {processor}: it cannot see payment {reference}. Add a new account for it."
    )
    raise Conflict("other_account", sentence, processor=processor, reference=references[0])


def subscribe(account: Account, url: str) -> str:
    """Returns a sentence if the processor would not send its events to the address, or had stopped."""
    try:
        had_stopped = why_events_stopped(account, url)
        adapter_for(account).subscribe(url)
    except ReadFailed as error:
        sentence = _(
            "{processor} would not send its events to {url} ({reason}). It needs a public https:// address. "
            "Until then the desk learns of changes later."
        )
        return sentence.format(processor=guarantees_of(account).label, url=url, reason=error)
    return f"{had_stopped} {_('It is on again.')}" if had_stopped else ""


def why_events_stopped(account: Account, url: str) -> str:
    """Raises `ReadFailed`."""
    sentence = _(
        "{processor} has turned the desk’s webhook off, as it does when deliveries keep failing. "
        "See that it can reach {url}, which must be public."
    )
    has_stopped = adapter_for(account).has_stopped_events(url)
    return sentence.format(processor=guarantees_of(account).label, url=url) if has_stopped else ""


def usable_adapter(account: Account) -> Adapter:
    try:
        return adapter_for(account)
    except ReadFailed as error:
        raise why_not_connected(str(error), processor=guarantees_of(account).label) from None


def problem_with_events(account: Account) -> str:
    guarantees = guarantees_of(account)
    refused_at, last = cache.get(_refusal_key(account)), last_event_at(account)
    if not account.encrypted_webhook_secrets:
        sentence = _("The webhook is not set up.")
    elif refused_at and (last is None or refused_at > last):
        sentence = _("The last notification was refused, since its signature did not match the saved secret.")
    else:
        return ""
    if guarantees.can_look_up or not guarantees.takes_payments:
        cost = _("The desk still asks {processor}, but learns of changes later.")
    else:
        cost = _("{processor} cannot be asked, so no refund is confirmed until this is put right.")
        if account.mode == Mode.LIVE and not account.encrypted_webhook_secrets:
            cost = _("{processor} cannot be asked about a payment, so no refund is sent until this is put right.")
    return f"{sentence} {cost}".format(processor=guarantees.label)


def note_skipped_rows(account: Account, rows: list[UnreadableRow]) -> None:
    """Each deep pass meets them again, so the note lasts for as long as they are within its reach."""
    if not rows:
        return
    references = [row.reference or "?" for row in rows]
    log.warning("Account %s: skipped %s unreadable rows, first %s.", account.pk, len(rows), references[0])
    kept = list(dict.fromkeys([*references, *cache.get(f"skipped_rows:{account.webhook_id}", [])]))
    cache.set(f"skipped_rows:{account.webhook_id}", kept[:_SKIPPED_ROWS_KEPT], _REFUSAL_KEPT_SECONDS)


def problem_with_rows(account: Account) -> str:
    references = cache.get(f"skipped_rows:{account.webhook_id}")
    sentence = _(
        "The desk could not read these refunds or disputes, and skipped them: {references}. "
        "It sends no refund on their payments."
    )
    return sentence.format(references=", ".join(references)) if references else ""


def what_follows_a_lost_reply(account: Account) -> str:
    guarantees, hours = guarantees_of(account), math.ceil(unscaled_resend_window(account) / timedelta(hours=1))
    if not guarantees.takes_payments:
        return _("The shop is never asked to pay. When its reply is lost, the desk looks before it records again.")
    if guarantees.can_look_up:
        first = _("When a reply is lost, the desk looks for the refund at {processor}.")
    else:
        first = _("When a reply is lost, the desk waits for {processor}’s notification or report.")
    if hours > 48:
        then = _("Until there is news, it may send the same request again for {days} days.")
    elif hours:
        then = ngettext(
            "Until there is news, it may send the same request again for {hours} hour.",
            "Until there is news, it may send the same request again for {hours} hours.",
            hours,
        )
    elif account.deduplication_failed_at:
        then = _("It never sends the request again, since a probe saw one paid twice. A supervisor settles the rest.")
    elif guarantees.proven_resend_window:
        then = _("It never sends the request again until a probe has passed. A supervisor settles the rest.")
    else:
        then = _("It never sends the request again. A supervisor settles the rest.")
    return f"{first} {then}".format(processor=guarantees.label, hours=hours, days=hours // 24)


def last_event_at(account: Account) -> datetime | None:
    return Webhook.objects.filter(account=account).order_by("-id").values_list("created_at", flat=True).first()


def note_refused_event(account: Account) -> None:
    """A wrong secret looks just like no events at all, unless the refusals are shown."""
    cache.set(_refusal_key(account), timezone.now(), _REFUSAL_KEPT_SECONDS)


def why_not_connected(code: str, *, processor: str) -> Conflict:
    sentences = {
        "http_401": _("{processor} does not accept this key. It may be mistyped, revoked, or for the other mode."),
        "http_403": _("{processor} knows this key, but it lacks a permission that the desk needs."),
        "http_429": _("{processor} is turning requests away just now. Try again shortly."),
        "wrong_account": _("{processor} knows this key, but not for the account that is named with it."),
        "no_such_store": _("{processor} has no store at that address. Check it."),
        "app_not_installed": _("The app is not installed on that store, or they belong to different organisations."),
        "store_closed": _("{processor} has frozen or locked this store. Settle that with them, then try again."),
        "connection_failed": _("{processor} could not be reached from this server."),
        "certificate_refused": _("This server does not trust {processor}’s certificate. Check its CA certificates."),
        "proxy_misconfigured": _("HTTPS_PROXY is not an address such as http://proxy.example.com:3128."),
        "no_reply": _("{processor} did not answer in time."),
        "key_unreadable": _("The saved key or signing secret cannot be decrypted on this desk. Enter both again."),
        "account_not_verified": _("The account was changed outside the desk. Have “refund-desk repair” run."),
        "adapter_missing": _("The package that adds {processor} to the desk is not installed."),
    }
    sentence = str(SHOP_PROBLEMS.get(code, "")) or sentences.get(
        code, _("{processor} gave an answer that the desk did not expect ({reason}).")
    )
    return Conflict("not_connected", sentence, processor=processor, reason=code)


def _refusal_key(account: Account) -> str:
    # Saving a secret starts afresh.
    return f"refused_event:{account.webhook_id}:{account.encrypted_webhook_secrets[-32:]}"
