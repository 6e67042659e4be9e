"""A helpdesk's or a chat's webhook: whose it is, and whether it is theirs."""

from datetime import datetime, timedelta
from typing import Any

from django.core.cache import cache
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.core.money import formats_of
from ledger.errors import Invalid, NotFound, Refusal
from refunds.channels.connecting import connections, connector_for
from refunds.channels.contract import Down
from refunds.channels.models import Connection

# A signed time that is further off than this may be a replay.
TOLERANCE = timedelta(minutes=5)
_KEPT_SECONDS = 7 * 24 * 3600


def receive(request: HttpRequest, *, shop_slug: str, kind: str) -> dict[str, Any] | None:
    candidates = list(connections().filter(shop__slug=shop_slug, kind=kind))
    if not candidates:
        raise NotFound("not_found", _("Nothing takes notifications at this address."))
    for connection in candidates:
        try:
            connector = connector_for(connection)
        except Down:
            raise Refusal("account_unavailable", _("The desk cannot check these notifications now.")) from None
        if connector.is_signed(request):
            cache.set(_key(connection, "heard"), timezone.now(), _KEPT_SECONDS)
            with formats_of(connection.shop.locale):
                answer: dict[str, Any] | None = connector.receive(request)
            return answer
    for connection in candidates:
        cache.set(_key(connection, "refused"), timezone.now(), _KEPT_SECONDS)
    raise Invalid("invalid_signature", _("The signature does not match, or is over five minutes old."))


def is_recent(signed_at: datetime) -> bool:
    return abs(timezone.now() - signed_at) <= TOLERANCE


def last_heard(connection: Connection) -> datetime | None:
    heard: datetime | None = cache.get(_key(connection, "heard"))
    return heard


def problem_with_webhooks(connection: Connection) -> str:
    """A wrong secret looks just like no webhooks at all, unless the refusals are shown."""
    refused, heard = cache.get(_key(connection, "refused")), last_heard(connection)
    if refused and (heard is None or refused > heard):
        return _("The last webhook was refused: its signature did not match the saved secret, or was too old.")
    return ""


def _key(connection: Connection, what: str) -> str:
    # Saving a secret starts afresh.
    return f"channel_{what}:{connection.id}:{connection.encrypted_secrets[-32:]}"
