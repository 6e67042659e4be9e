"""What an alert says, for email and for Slack. It lists only what still waits, and names no customer."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.models import WAITING, Flag, Proposal, Status
from ledger.core.money import format_money
from ledger.models import RefundException, Shop, Switch
from refunds.common.addresses import exception_url, review_url
from refunds.notices.mail import Letter, one_line, write
from refunds.notices.models import Alert, AlertTopic, Receipt, ReceiptState
from refunds.notices.overdue import Overdue, overdue_in
from refunds.notices.receipts import NEEDS_A_PERSON

MAX_LINES_OF_A_TOPIC = 8


@dataclass(frozen=True)
class Line:
    topic: str
    subject_id: str
    text: str
    url: str


def needing_a_supervisor() -> QuerySet[Proposal]:
    over_staff = Q(status=Status.AWAITING_APPROVAL, flags__contains=[Flag.SUPERVISOR])
    return Proposal.objects.filter(over_staff | Q(status__in=WAITING, is_escalated=True))


def lines_for(shop: Shop, alerts: Sequence[Alert]) -> list[Line]:
    """One line for each subject that still needs someone, the most pressing topic first."""
    topics = (*AlertTopic.values, Alert.RECEIPT)
    ids = {topic: {alert.subject_id for alert in alerts if alert.topic == topic} for topic in topics}
    switches = Switch.objects.filter(id__in=ids[AlertTopic.SWITCH], is_on=False).order_by("id")
    exceptions = shop.exceptions.filter(id__in=ids[AlertTopic.EXCEPTION], resolved_at=None).select_related("order")
    proposals = needing_a_supervisor().filter(shop=shop, group__in=ids[AlertTopic.PROPOSAL]).select_related("order")
    first_legs = proposals.order_by("group", "leg").distinct("group")
    receipts = Receipt.objects.filter(operation__in=ids[Alert.RECEIPT], state__in=NEEDS_A_PERSON).order_by("id")
    lines = [_switch_line(switch) for switch in switches]
    lines += [_exception_line(exception, shop) for exception in exceptions.order_by("created_at")]
    lines += [_proposal_line(proposal, shop) for proposal in sorted(first_legs, key=lambda each: each.requested_at)]
    if late := ids[AlertTopic.OVERDUE]:
        lines += [_overdue_line(each) for each in overdue_in(shop) if each.subject_id in late]
    lines += [_receipt_line(each, shop) for each in receipts.select_related("operation__order", "operation__proposal")]
    if any(alert.topic == Alert.TEST for alert in alerts):
        lines.append(Line(Alert.TEST, "", _("This is a test. Alerts will arrive here."), _url("/settings/")))
    return lines


def as_letter(shop: Shop, lines: Sequence[Line]) -> Letter:
    headline, footer = _headline(lines), _("An admin can change who gets these alerts in Refund Desk’s settings.")
    subject = f"{one_line(shop.name)}: {headline}"
    return write("alert", shop=shop, subject=subject, headline=headline, lines=_shortened(lines), footer=footer)


def as_slack(shop: Shop, lines: Sequence[Line]) -> dict[str, Any]:
    # Slack gives &, < and > a meaning. Inside a link's label it also links nothing else and mentions no one.
    rows = [f"<{_url('/')}|{escape(one_line(shop.name), quote=False)}>: *{escape(_headline(lines), quote=False)}*"]
    rows += [f"• <{line.url}|{escape(line.text, quote=False)}>" for line in _shortened(lines)]
    return {"text": "\n".join(rows), "unfurl_links": False, "unfurl_media": False}


def _switch_line(switch: Switch) -> Line:
    text = _("Refunds are switched off.") if switch.shop_id else _("Refunds are switched off for every shop.")
    return Line(AlertTopic.SWITCH, str(switch.id), text, _url("/switch/"))


def _exception_line(exception: RefundException, shop: Shop) -> Line:
    amount = format_money(exception.amount_minor, exception.currency, shop.locale)
    text = _about(exception.get_kind_display(), amount, exception.order.number)
    return Line(AlertTopic.EXCEPTION, str(exception.id), text, exception_url(exception))


def _proposal_line(proposal: Proposal, shop: Shop) -> Line:
    what = _("A colleague asks for your decision") if proposal.is_escalated else _("Needs a supervisor’s approval")
    text = _about(what, format_money(proposal.total_minor, proposal.currency, shop.locale), proposal.order.number)
    return Line(AlertTopic.PROPOSAL, str(proposal.group), text, review_url(proposal))


def _overdue_line(late: Overdue) -> Line:
    text = _about(late.what, late.amount, late.order) if late.amount else late.what
    return Line(AlertTopic.OVERDUE, late.subject_id, text, _url(late.path))


def _receipt_line(receipt: Receipt, shop: Shop) -> Line:
    operation, is_unknown = receipt.operation, receipt.state == ReceiptState.UNKNOWN
    what = _("The customer may not have their receipt") if is_unknown else _("The receipt could not be sent")
    text = _about(what, format_money(operation.paid_minor, operation.currency, shop.locale), operation.order.number)
    return Line(Alert.RECEIPT, str(operation.id), text, _url(f"/refunds/{operation.proposal.id}/"))


def _about(what: str, amount: str, order: str) -> str:
    return _("{what}: {amount}, order {order}").format(what=what, amount=amount, order=one_line(order))


def _headline(lines: Sequence[Line]) -> str:
    topics = [line.topic for line in lines]
    if AlertTopic.SWITCH in topics:
        return _("Refunds are switched off")
    if not (count := len(topics) - topics.count(Alert.TEST)):
        return _("Test alert")
    return ngettext("{count} item needs a supervisor", "{count} items need a supervisor", count).format(count=count)


def _shortened(lines: Sequence[Line]) -> list[Line]:
    shown = []
    for topic in dict.fromkeys(line.topic for line in lines):
        same = [line for line in lines if line.topic == topic]
        shown += same[:MAX_LINES_OF_A_TOPIC]
        if (count := len(same) - MAX_LINES_OF_A_TOPIC) > 0:
            text, path = _and_more(topic, count)
            shown.append(Line(topic, "", text.format(count=count), _url(path)))
    return shown


def _and_more(topic: str, count: int) -> tuple[str, str]:
    if topic == AlertTopic.EXCEPTION:
        return ngettext("And {count} more exception", "And {count} more exceptions", count), "/exceptions/"
    if topic == AlertTopic.OVERDUE:
        return ngettext("And {count} more that is overdue", "And {count} more that are overdue", count), "/"
    if topic == Alert.RECEIPT:
        return ngettext("And {count} more receipt", "And {count} more receipts", count), "/history/"
    return ngettext("And {count} more proposal", "And {count} more proposals", count), "/"


def _url(path: str) -> str:
    return f"{settings.PUBLIC_URL}{path}"
