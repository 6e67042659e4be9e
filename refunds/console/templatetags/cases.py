"""How cases stand, on their own pages and in lists."""

from collections.abc import Iterable

from django import template
from django.utils.html import format_html

from refunds.cases.models import Case
from refunds.cases.standing import Standing, standing_of, standings_of

register = template.Library()

_TONES = {
    Standing.NO_CUSTOMER: "warn",
    Standing.HANDED_OVER: "warn",
    Standing.DRAFTING: "info",
    Standing.NEEDS_ANSWER: "info",
    Standing.NEEDS_REPLY: "info",
    Standing.REFUND_FAILED: "bad",
    Standing.REFUNDED: "good",
}


@register.filter
def with_standings(cases: Iterable[Case]) -> list[tuple[Case, Standing]]:
    listed = list(cases)
    return list(zip(listed, standings_of(listed), strict=True))


@register.simple_tag
def standing_tag(case: Case, standing: Standing | None = None) -> str:
    standing = standing or standing_of(case)
    tone = _TONES.get(standing, "warn" if case.waiting_since else "")
    return format_html('<span class="tag {}">{}</span>', tone, standing.label)
