"""Tags and filters for every console template. They are built in, so no template loads them."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.forms import BaseForm, BoundField
from django.template import Context
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext as _

from approvals.models import Flag, Member, Proposal, Role, Status
from approvals.proposals import state_words
from ledger.core.actors import Actor
from ledger.core.money import format_money
from ledger.core.states import State
from ledger.errors import Refusal
from ledger.models import Operation, Payment
from refunds.access.actor_names import names_for
from refunds.cases.models import Photo
from refunds.console.base import formats
from refunds.console.base.paging import Page
from refunds.console.shell.navigation import Navigation, navigation_for

register = template.Library()

_FLAG_TONES: dict[str, str] = {
    Flag.BLOCKED: "bad",
    Flag.LOOK_ALIKE: "warn",
    Flag.NO_SECOND_CHARGE: "warn",
    Flag.SENT_BACK: "warn",
    Flag.COMPETING: "warn",
}

# Strokes on a 16 by 16 grid.
_RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z"
_ICONS = {
    "alert": "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
    "arrow-left": "M13 8H3M7 4L3 8l4 4",
    "arrow-right": "M3 8h10M9 4l4 4-4 4",
    "check": "M3 8.5l3.25 3.25L13 4.75",
    "clock": f"{_RING}M8 4.75V8l2.25 1.5",
    "copy": "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
    "external": "M9.5 2.5h4v4M13.5 2.5l-6 6M11.5 9.5v4h-9v-9h4",
    "eye": "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8zM8 6.25a1.75 1.75 0 1 0 .01 0z",
    "inbox": "M2 9l1.75-5.5h8.5L14 9v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
    "info": f"{_RING}M8 7.5V11M8 5v.01",
    "search": "M7 2.5a4.5 4.5 0 1 0 .01 0zM10.5 10.5l3 3",
    "x": "M4 4l8 8M12 4l-8 8",
}


def _blank_if_missing(write: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: "" if value in (None, "") else write(value)


for _write in (formats.moment, formats.day, formats.clock, formats.age, formats.customer_name, formats.language_of):
    register.filter(_write.__name__, _blank_if_missing(_write))


@register.filter
def money(amount_minor: int | str | None, currency: str) -> str:
    if amount_minor is None or amount_minor == "":
        return ""
    return format_money(int(amount_minor), currency).replace("-", "−")


@register.filter
def has_role(member: Member, roles: str) -> bool:
    return member.has_role(*roles.split())


@register.filter
def photo_problem(problem: str) -> str:
    return str(Photo.Problem(problem).label) if problem else _("It is being fetched")


@register.filter
def role_labels(roles: list[str]) -> str:
    return ", ".join(str(role.label) for role in Role if role in roles)


@register.simple_tag
def time(value: datetime | None) -> str:
    return format_html('<time datetime="{}">{}</time>', value.isoformat(), formats.moment(value)) if value else ""


@register.simple_tag
def ago(value: datetime | None) -> str:
    if not value:
        return ""
    is_recent = timezone.now() - value < timedelta(minutes=1)
    text = _("just now") if is_recent else _("{age} ago").format(age=formats.age(value))
    return format_html('<time datetime="{}" title="{}">{}</time>', value.isoformat(), formats.moment(value), text)


@register.simple_tag
def status_tag(record: Proposal | Operation) -> str:
    """An approved proposal shows the state of its money, once it has any."""
    if isinstance(record, Proposal) and record.status == Status.APPROVED:
        record = record.operation_or_none or record
    if isinstance(record, Proposal):
        words = state_words.of_state(record.status)
    elif record.was_paid_anyway:
        words = replace(state_words.of_state(State.SUCCEEDED), label=_("Paid after all"))
    else:
        words = state_words.of_operation(record)
    return format_html('<span class="tag {}">{}</span>', words.tone, words.label)


@register.simple_tag
def flag_tags(flags: list[str]) -> str:
    tags = ((_FLAG_TONES.get(flag, ""), Flag(flag).label) for flag in flags)
    return format_html_join(" ", '<span class="tag {}">{}</span>', tags)


@register.simple_tag(takes_context=True)
def actor_name(context: Context, actor: Actor | str, actor_id: object = "") -> str:
    return names_for(context["request"]).of(actor if isinstance(actor, Actor) else Actor(actor, str(actor_id)))


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="{}"/></svg>', _ICONS[name])


@register.simple_tag(takes_context=True)
def navigation(context: Context) -> Navigation:
    return navigation_for(context["request"])


@register.inclusion_tag("partials/field.html")
def field(bound: BoundField) -> dict[str, Any]:
    return {"field": bound, "currency": getattr(bound.field, "currency", "")}


@register.inclusion_tag("partials/fields.html")
def fields(form: BaseForm) -> dict[str, Any]:
    return {"form": form}


@register.inclusion_tag("partials/error_summary.html")
def error_summary(form: BaseForm) -> dict[str, Any]:
    return {"form": form}


@register.inclusion_tag("partials/refusal.html")
def refusal_callout(refusal: Refusal | None) -> dict[str, Any]:
    return {"refusal": refusal}


@register.inclusion_tag("partials/pager.html")
def pager(page: Page[Any]) -> dict[str, Any]:
    return {"page": page}


@register.inclusion_tag("partials/copy_field.html")
def copy_field(value: str, label: str, multiline: bool = False) -> dict[str, Any]:
    return {"value": value, "label": label, "multiline": multiline}


@register.inclusion_tag("partials/balance_bar.html")
def balance_bar(payment: Payment, this_minor: int = 0) -> dict[str, Any]:
    """What has become of a payment, and with `this_minor` what a proposed refund would take from it."""
    refunded = _("Refunded, less recovered") if payment.recovered_minor else _("Refunded")
    parts = [
        ("refunded", refunded, max(0, payment.paid_back_minor - payment.recovered_minor)),
        ("reserved", _("Reserved"), payment.reserved_minor),
        ("disputed", _("Disputed"), payment.disputed_minor),
        ("this", _("This refund"), this_minor),
    ]
    whole = max(payment.ceiling_minor, sum(amount for *_names, amount in parts), 1)
    segments, start = [], 0
    for kind, label, amount in parts:
        if amount:
            width = max(4, amount * 1000 // whole)
            segments.append({"kind": kind, "label": label, "amount": amount, "x": start, "width": width})
            start += width
    left = payment.refundable_minor - this_minor
    return {"segments": segments, "left": abs(left), "is_over": left < 0, "after": this_minor, "payment": payment}
