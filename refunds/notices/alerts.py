"""Telling supervisors what waits on them. A burst is gathered into one message for each shop and channel."""

import json
import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from approvals.models import Proposal, Role
from ledger.core import signing
from ledger.core.encryption import decrypt
from ledger.core.timings import pace
from ledger.db import locks
from ledger.db.due_work import begin_try, retry_at
from ledger.db.revisions import is_believed
from ledger.models import Event, Shop
from refunds.notices import mail
from refunds.notices.alert_message import Line, as_letter, as_slack, lines_for, needing_a_supervisor
from refunds.notices.alert_settings import channels_of, settings_of
from refunds.notices.models import Alert, AlertSettings, AlertState, AlertTopic, Channel, Problem
from refunds.notices.overdue import overdue_in
from refunds.notices.posting import post_json
from refunds.notices.trying import SendResult, try_each_due

log = logging.getLogger(__name__)

# The first alert waits this long for others, and a shop's messages then come at least the gap apart.
GATHER = timedelta(seconds=30)
GAP = timedelta(minutes=5)
_URGENT = (AlertTopic.SWITCH, Alert.TEST)
_CHOSEN_WITH: dict[str, str] = {Alert.RECEIPT: AlertTopic.EXCEPTION}
# These put a proposal before a supervisor afresh, even one who has been told of it.
_ASKS_AGAIN = ("proposal.escalated", "proposal.awaiting_approval")


def queue_alerts(events: Sequence[Event]) -> None:
    """Inside the transaction that marks the events as read."""
    _queue(_subjects(events))


def queue_alerts_for_order(order_id: int) -> None:
    """Its flags have changed with no event of its own."""
    _queue(_untold_proposals([order_id]))


def queue_overdue_alerts() -> None:
    """No event says that time has passed, so this looks. Each subject is reported once while its alert is kept."""
    for shop in Shop.objects.select_related("policy"):
        settings = settings_of(shop)
        if AlertTopic.OVERDUE not in settings.topics or not channels_of(settings):
            continue
        with transaction.atomic():
            if not locks.try_lock_name(f"overdue alerts:{shop.id}"):
                continue
            late = {each.subject_id for each in overdue_in(shop)}
            earlier = shop.alerts.filter(topic=AlertTopic.OVERDUE, subject_id__in=late)
            told = set(earlier.exclude(state=AlertState.NOT_NEEDED).values_list("subject_id", flat=True))
            _queue([(shop.id, AlertTopic.OVERDUE, subject_id) for subject_id in late - told])


def send_due_alerts() -> None:
    try_each_due("alerts", Alert, _send_all_waiting)


def _queue(subjects: Sequence[tuple[int, str, str]]) -> None:
    alerts = []
    for shop in Shop.objects.filter(id__in={shop_id for shop_id, _, _ in subjects}):
        settings = settings_of(shop)
        for channel in channels_of(settings):
            gathered_at = _next_message_at(shop, channel)
            alerts += [
                Alert(
                    shop=shop,
                    channel=channel,
                    topic=topic,
                    subject_id=subject_id,
                    due_at=timezone.now() if topic in _URGENT else gathered_at,
                )
                for shop_id, topic, subject_id in subjects
                if shop_id == shop.id and _CHOSEN_WITH.get(topic, topic) in settings.topics
            ]
    Alert.objects.bulk_create(alerts)


def _subjects(events: Sequence[Event]) -> list[tuple[int, str, str]]:
    """Each is a shop's id, a topic and a subject's id."""
    subjects: list[tuple[int, str, str]] = []
    for event in events:
        if event.name == "exception.opened" and event.shop_id:
            subjects.append((event.shop_id, AlertTopic.EXCEPTION, event.subject_id))
        elif event.name.startswith("receipt.") and event.shop_id:
            subjects.append((event.shop_id, Alert.RECEIPT, event.subject_id))
        elif event.name == "switch.off":
            shop_ids = [event.shop_id] if event.shop_id else list(Shop.objects.values_list("id", flat=True))
            subjects += [(shop_id, AlertTopic.SWITCH, event.subject_id) for shop_id in shop_ids]
    return subjects + _proposal_subjects([event for event in events if event.name.startswith("proposal.")])


def _proposal_subjects(events: Sequence[Event]) -> list[tuple[int, str, str]]:
    # Limits are counted over the order, so approving one proposal can put another beyond staff.
    orders = Proposal.objects.filter(id__in=[event.subject_id for event in events]).values("order_id")
    return _untold_proposals(orders, {event.subject_id for event in events if event.name in _ASKS_AGAIN})


def _untold_proposals(orders: Iterable[Any], asked_again: Collection[str] = ()) -> list[tuple[int, str, str]]:
    waiting = list(needing_a_supervisor().filter(order__in=orders).values_list("id", "shop_id", "group"))
    earlier = Alert.objects.filter(topic=AlertTopic.PROPOSAL, subject_id__in=[str(group) for _, _, group in waiting])
    told = set(earlier.exclude(state=AlertState.NOT_NEEDED).values_list("subject_id", flat=True))
    untold = {
        (shop_id, str(group)) for pk, shop_id, group in waiting if str(group) not in told or str(pk) in asked_again
    }
    return [(shop_id, AlertTopic.PROPOSAL, group) for shop_id, group in untold]


def _next_message_at(shop: Shop, channel: str) -> datetime:
    gathered_at = timezone.now() + GATHER / pace().speed_up
    last = shop.alerts.filter(channel=channel).aggregate(last=Max("sent_at"))["last"]
    return max(gathered_at, last + GAP / pace().speed_up) if last else gathered_at


def _send_all_waiting(due: Alert) -> None:
    shop, channel = due.shop, due.channel
    alerts = list(shop.alerts.filter(channel=channel, due_at__isnull=False))
    rows = Alert.objects.filter(id__in=[alert.id for alert in alerts])
    attempts = min(alert.attempt_count for alert in alerts) + 1
    begin_try(rows, number=attempts)
    lines = lines_for(shop, alerts)
    outcome = _send(settings_of(shop), channel, lines, alerts) if lines else None
    listed = rows.filter(subject_id__in=[line.subject_id for line in lines] if outcome else [])
    with transaction.atomic():
        rows.exclude(id__in=listed.values("id")).update(state=AlertState.NOT_NEEDED, due_at=None)
        if outcome:
            _record(listed, outcome, attempts)
    if outcome and not outcome.is_accepted:
        log.warning("An alert to shop %s by %s was not sent (%s).", shop.id, channel, outcome.problem)


def _record(alerts: QuerySet[Alert], outcome: SendResult, attempts: int) -> None:
    if outcome.is_accepted:
        alerts.update(state=AlertState.SENT, due_at=None, sent_at=timezone.now(), **asdict(outcome))
    else:
        alerts.update(due_at=retry_at(attempts), **asdict(outcome))
        alerts.filter(topic=Alert.TEST).update(state=AlertState.FAILED, due_at=None)


def _send(settings: AlertSettings, channel: str, lines: Sequence[Line], alerts: Sequence[Alert]) -> SendResult | None:
    """None if the channel no longer leads to anyone."""
    if not is_believed(settings):
        return SendResult(Problem.NOT_ALLOWED)
    shop = settings.shop
    if channel == Channel.SLACK:
        body = json.dumps(as_slack(shop, lines)).encode()
        return post_json(decrypt(settings.encrypted_slack_url), body, {}) if settings.has_slack else None
    if not (recipients := _recipients(settings, lines)):
        return None
    key = signing.digest([[alert.id, alert.queued_at.isoformat()] for alert in sorted(alerts, key=lambda a: a.id)])
    return mail.send(as_letter(shop, lines), shop=shop, to=recipients, key=f"alert.{key[:32]}")


def _recipients(settings: AlertSettings, lines: Sequence[Line]) -> list[str]:
    # Only admins can turn the switch on again, and it is an admin who asks for a test.
    roles = [Role.SUPERVISOR, Role.ADMIN] if any(line.topic in _URGENT for line in lines) else [Role.SUPERVISOR]
    members = settings.shop.members.filter(roles__overlap=roles, user__is_active=True)
    asked = members.select_related("user") if settings.email_supervisors else members.none()
    emails = [each.user.email for each in asked if is_believed(each, each.user)]
    return mail.each_once([*settings.other_emails, *emails])
