"""From an Authorization header to the caller that sent it."""

from django.utils.translation import gettext as _

from ledger.errors import Forbidden
from refunds.access.callers import keys
from refunds.access.callers.models import Caller, Kind


def authenticate(header: str, *kinds: Kind) -> Caller:
    secret = bearer_in(header)
    key = keys.find_key(secret) if secret else None
    if key is None:
        raise Forbidden(
            "unauthenticated", _("Send a key that is not revoked or expired, as “Authorization: Bearer …”.")
        )
    if key.caller.kind not in kinds:
        sentence = _("This is a key of the kind “{kind}”. This request needs “{needed}”.")
        raise Forbidden("wrong_key_kind", sentence, kind=key.caller.kind, needed=kinds[0].value)
    keys.note_use(key)
    key.caller.scopes = key.scopes
    return key.caller


def bearer_in(header: str) -> str:
    scheme, _space, secret = header.strip().partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""
