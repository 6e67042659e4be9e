"""Times for people: in their locale and the shop's zone, which is always named."""

from datetime import date, datetime, timedelta

from babel import Locale, UnknownLocaleError
from babel.dates import format_date, format_skeleton, format_time
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.core.money import locale_named, readers_locale
from ledger.models import Customer


def moment(value: datetime) -> str:
    return f"{day(value)}, {clock(value)}"


def day(value: date) -> str:
    local = timezone.localdate(value) if isinstance(value, datetime) else value
    return format_date(local, "medium", locale_named(readers_locale()))


def month(value: date) -> str:
    return format_skeleton("yMMMM", value, locale=locale_named(readers_locale()))


def clock(value: datetime) -> str:
    local = timezone.localtime(value)
    name = local.tzname() or ""
    zone = name if name.isalpha() else f"UTC{name}"
    return f"{format_time(local.time(), 'short', locale=locale_named(readers_locale()))}\u00a0{zone}"


def age(value: datetime | timedelta) -> str:
    """Short enough for a column, and rounded down."""
    span = value if isinstance(value, timedelta) else timezone.now() - value
    minutes = int(span.total_seconds() // 60)
    if minutes < 1:
        return _("<1m")
    if minutes < 60:
        return _("{count}m").format(count=minutes)
    if minutes < 48 * 60:
        return _("{count}h").format(count=minutes // 60)
    return _("{count}d").format(count=span.days)


def customer_name(customer: Customer) -> str:
    return (
        customer.name or customer.email or customer.external_id or (_("Erased") if customer.erased_at else _("Guest"))
    )


def language_of(locale: str) -> str:
    try:
        return Locale.parse(locale.replace("-", "_")).get_display_name(locale_named(readers_locale())) or locale
    except (ValueError, UnknownLocaleError):
        return locale
