"""Turning the switch on counts only for the stop that the page showed, and for roughly its figures.

Staff go on approving while it is off, so on a busy day exact figures would never hold until the click.
"""

from datetime import timedelta

from django.core import signing

from approvals.admin.controls import Backlog
from ledger.models import Switch

_GROWTH_PERCENT = 10
# A tenth of a short backlog is nothing, so a page this fresh also allows for a few more, whatever their amounts.
_FRESH = timedelta(minutes=1)
_A_FEW = 20


def token_for(off: Switch, backlog: Backlog) -> str:
    return _signer(off).sign_object([backlog.count, backlog.total_minor])


def still_holds(token: str, off: Switch, backlog: Backlog) -> bool:
    if (shown := _read(token, off)) is None:
        return False
    totals = [(shown.total_minor.get(currency, 0), total) for currency, total in backlog.total_minor.items()]
    if all(now * 100 <= then * (100 + _GROWTH_PERCENT) for then, now in [(shown.count, backlog.count), *totals]):
        return True
    return backlog.count <= shown.count + _A_FEW and _read(token, off, max_age=_FRESH) is not None


def _read(token: str, off: Switch, max_age: timedelta | None = None) -> Backlog | None:
    try:
        return Backlog(*_signer(off).unsign_object(token, max_age=max_age))
    except signing.BadSignature:
        return None


def _signer(off: Switch) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"switch {off.pk} off at {off.changed_at.isoformat()}")
