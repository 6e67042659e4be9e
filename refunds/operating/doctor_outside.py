"""The doctor's checks of what lies beyond the desk: its proxy, the mail server, processors and channels."""

import smtplib
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import get_connection
from django.urls import reverse
from django.utils import timezone

from approvals.admin.restoring import name_of
from ledger.accounts import connecting
from ledger.errors import Refusal
from ledger.models import MANUAL, Account
from ledger.processors import http
from ledger.processors.contract import ReadFailed
from ledger.processors.registry import guarantees_of
from refunds.channels import receiving
from refunds.channels.connecting import connections, connector_for
from refunds.common.addresses import webhook_url
from refunds.operating.findings import Finding, fail, ok, warn
from refunds.orders.syncing import routing
from refunds.orders.syncing.health import health_of
from refunds.orders.syncing.source import keeps_orders

# Processors notify within seconds. This allows for a retry or two.
_WEBHOOK_DELAY = timedelta(minutes=15)


def address() -> Iterator[Finding]:
    url = settings.PUBLIC_URL
    try:
        response = http.request("GET", url + reverse("account_login"), headers={}, timeout_seconds=10)
    except http.NotTrusted:
        yield fail(f"The certificate of {url} is not trusted.", "Give the proxy a current one, with its whole chain.")
        return
    except http.NoReply:
        yield fail(f"{url} does not answer from this machine.", "Start the proxy, and check the name’s DNS record.")
        return
    if response.status == 301:
        mend = "Have it send X-Forwarded-Proto and X-Forwarded-For, and list its address in REFUND_DESK_PROXIES."
        yield fail("The web server does not believe the proxy, so no page can be opened.", mend)
    elif response.status != 200:
        mend = "Start `refund-desk serve web`, and have the proxy pass requests to it with their Host header."
        yield fail(f"{url} answers with status {response.status}.", mend)
    else:
        yield ok(f"{url} serves the sign-in page.")


def mail() -> Iterator[Finding]:
    """It signs in and offers the sender's address, but sends nothing."""
    server, sender = get_connection(), parseaddr(settings.DEFAULT_FROM_EMAIL)[1]
    if not settings.EMAIL_BACKEND.endswith(".smtp.EmailBackend"):
        yield warn("Mail is not sent anywhere.", "Set EMAIL_URL to an SMTP server.")
        return
    try:
        server.open()
        server.connection.ehlo_or_helo_if_needed()
        status, _ = server.connection.mail(sender)
    except smtplib.SMTPAuthenticationError:
        yield fail("The mail server refuses the password.", "Correct EMAIL_URL. Write an @ in it as %40.")
    except (OSError, ValueError) as error:
        where = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
        mend = "Correct EMAIL_URL: smtp+tls:// is usual on port 587, and smtp+ssl:// on 465."
        yield fail(f"The mail server at {where} cannot be used ({type(error).__name__}).", mend)
    else:
        if status != 250 or sender.endswith("@localhost"):
            mend = "Set REFUND_DESK_FROM_EMAIL to an address that the mail server may send from."
            yield fail(f"Mail from {sender} would not be delivered.", mend)
        else:
            yield ok(f"The server takes mail from {sender}.")
    finally:
        with suppress(OSError):
            server.close()


def processor_keys() -> Iterator[Finding]:
    if not (accounts := _connected()):
        yield warn("No processor is connected, so the desk sends nothing itself.", "Run `refund-desk connect`.")
    for account in accounts:
        try:
            advice = connecting.check_key(connecting.usable_adapter(account))
        except Refusal as refusal:
            mend = f"If the key is at fault, run `{_connect(account)} --new-key`."
            yield fail(f"{name_of(account)}: {refusal.message}", mend)
        else:
            yield ok(f"{name_of(account)}: the processor accepts its {account.mode} key. {advice}".strip())
            if not guarantees_of(account).takes_payments:
                yield ok(f"{name_of(account)}: {' '.join(routing.describe(account))}")
        if account.deduplication_failed_at:
            mend = f"Lost replies go to a supervisor until `{_connect(account)} --probe` passes on a test account."
            yield warn(f"{name_of(account)}: a probe saw one request paid twice.", mend)
        if problem := connecting.problem_with_rows(account):
            yield warn(f"{name_of(account)}: {problem}", "Look them up in the processor's console.")


def webhooks() -> Iterator[Finding]:
    for account in _connected():
        name, last = name_of(account), connecting.last_event_at(account)
        mend = f"`{_connect(account)}` shows what to enter at the processor. --new-webhook-secret takes its secret."
        # With no look-up, a webhook is the only word that a refund was paid.
        broken = warn if guarantees_of(account).can_look_up or not guarantees_of(account).takes_payments else fail
        sent = account.operations.filter(is_hand_off=False, admitted_at__lt=timezone.now() - _WEBHOOK_DELAY)
        last_sent = sent.exclude(reference="").order_by("admitted_at").last()
        if problem := _why_stopped(account):
            yield broken(f"{name}: {problem}", f"`{_connect(account)}` turns it on again.")
        elif problem := connecting.problem_with_events(account):
            yield broken(f"{name}: {problem}", mend)
        elif last_sent and (last is None or last < last_sent.admitted_at):
            yield broken(f"{name}: none has come since the refund of {last_sent.admitted_at:%Y-%m-%d %H:%M %Z}.", mend)
        elif last is None:
            yield warn(f"{name}: none has come yet, which is usual before the first refund.", mend)
        else:
            yield ok(f"{name}: the last came at {last:%Y-%m-%d %H:%M %Z}.")


def syncs() -> Iterator[Finding]:
    for account in _connected():
        name, health = name_of(account), health_of(account)
        sync = f"refund-desk sync_orders --account {account.name} --shop {account.shop.slug}"
        if health.problem:
            yield fail(f"{name}: {health.problem}", "Nothing is lost. The desk tries again by itself.")
        elif health.is_running:
            yield ok(f"{name}: its orders are being read.")
        elif health.is_late:
            yield warn(
                f"{name}: its orders have not been read for over an hour.", f"Check the workers, or run `{sync}`."
            )
        elif health.keeps_up:
            yield ok(f"{name}: its orders are kept up to date.")
        elif keeps_orders(account):
            yield warn(f"{name}: its orders are not kept up to date.", f"Run `{sync} --since YYYY-MM-DD --keep-up`.")
        if count := health.set_aside.count():
            yield warn(f"{name}: {count} set aside, and cannot be refunded.", "See why under Books, in Sync orders.")


def channels() -> Iterator[Finding]:
    for connection in connections():
        name = f"{connection.shop.slug}/{connection.name}"
        again = f"refund-desk connect {connection.name} --shop {connection.shop.slug}"
        try:
            yield ok(f"{name}: {connector_for(connection).check()}")
        except Refusal as refusal:
            yield fail(f"{name}: {refusal.message}", f"If a secret is at fault, run `{again} --new-key`.")
            continue
        for problem in filter(None, [*connection.problems, receiving.problem_with_webhooks(connection)]):
            yield warn(f"{name}: {problem}", "Nothing is lost. The desk tries again by itself.")


def _why_stopped(account: Account) -> str:
    try:
        return connecting.why_events_stopped(account, webhook_url(account))
    except ReadFailed:
        return ""  # The check of its key says why.


def _connect(account: Account) -> str:
    return f"refund-desk connect {account.name} --shop {account.shop.slug}"


def _connected() -> list[Account]:
    return list(Account.objects.exclude(processor=MANUAL).select_related("shop").order_by("id"))
