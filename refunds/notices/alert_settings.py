"""What an admin can set about a shop's alerts."""

from collections.abc import Iterable
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Member, Role
from approvals.policy.authority import require
from ledger.core.encryption import encrypt
from ledger.db import history, locks
from ledger.db.due_work import enqueue
from ledger.db.rate_limits import take_slot
from ledger.errors import Conflict, Invalid
from ledger.models import Shop
from refunds.common.outbound.destinations import check_url
from refunds.notices.models import Alert, AlertSettings, AlertTopic, Channel

MAX_OTHER_EMAILS = 20
MAX_EMAIL_LENGTH = 254


def settings_of(shop: Shop) -> AlertSettings:
    return AlertSettings.objects.filter(shop=shop).first() or AlertSettings(shop=shop)


def channels_of(settings: AlertSettings) -> list[Channel]:
    in_use = {Channel.EMAIL: settings.email_supervisors or settings.other_emails, Channel.SLACK: settings.has_slack}
    return [channel for channel in Channel if in_use[channel]]


def recent_alerts(shop: Shop) -> QuerySet[Alert]:
    return shop.alerts.order_by("-id")


@transaction.atomic
def set_alerts(
    *, member: Member, topics: Iterable[str], email_supervisors: bool, other_emails: Iterable[str] = ()
) -> AlertSettings:
    settings, chosen, emails = _locked(member), set(topics), _checked_emails(other_emails)
    if not chosen <= set(AlertTopic.values):
        raise Invalid("invalid_topics", _("Choose among the switch, exceptions, proposals and what is overdue."))
    history.change(
        settings,
        actor=member.actor,
        # The addresses stay out of history, so the reason has to say that they changed.
        reason="Changed" if emails == settings.other_emails else "Changed, with the other recipients",
        topics=[topic for topic in AlertTopic.values if topic in chosen],
        email_supervisors=email_supervisors,
        other_emails=emails,
    )
    return settings


@transaction.atomic
def set_slack_url(*, member: Member, url: str) -> AlertSettings:
    """An incoming-webhook address, which is a secret and is never shown again. An empty one disconnects Slack."""
    settings, url = _locked(member), url.strip()
    reason = f"Slack connected through {check_url(url).host}" if url else "Slack disconnected"
    history.change(settings, actor=member.actor, reason=reason, encrypted_slack_url=encrypt(url))
    return settings


@transaction.atomic
def send_test_alert(*, member: Member) -> list[Alert]:
    """Queue a test on each channel in use. Its result appears in `recent_alerts`."""
    settings = _locked(member)
    if not (channels := channels_of(settings)):
        raise Conflict("no_channel", _("Alerts have nowhere to go. Turn on email or connect Slack first."))
    if take_slot(f"test_alert:{settings.shop_id}", interval=timedelta(minutes=1), depth=5) is None:
        raise Conflict("too_many_tries", _("That is a lot of tests. Wait a minute, then try again."))
    history.save(settings, actor=member.actor, reason="Test sent")
    enqueue("notices.send_alerts")
    return Alert.objects.bulk_create(
        Alert(shop_id=settings.shop_id, channel=channel, topic=Alert.TEST, due_at=timezone.now())
        for channel in channels
    )


def _locked(member: Member) -> AlertSettings:
    shop = require(member, Role.ADMIN).shop
    locks.lock_name(f"alert_settings:{shop.id}")
    return settings_of(shop)


def _checked_emails(typed: Iterable[str]) -> list[str]:
    emails = list(dict.fromkeys(filter(None, (each.strip() for each in typed))))
    if len(emails) > MAX_OTHER_EMAILS:
        raise Invalid("too_many_emails", _("List at most {limit} addresses."), limit=MAX_OTHER_EMAILS)
    for email in emails:
        if not _is_email(email):
            raise Invalid("invalid_email", _("“{email}” is not an email address."), email=email[:80])
    return emails


def _is_email(text: str) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    return len(text) <= MAX_EMAIL_LENGTH and text.isprintable()
