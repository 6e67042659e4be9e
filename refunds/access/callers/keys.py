"""Issuing, checking and revoking keys. Whoever calls these has checked that the actor is an admin."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.core.actors import Actor
from ledger.db import history, revisions
from ledger.db.unique import one_or_none
from ledger.errors import Conflict, Invalid
from refunds.access.callers.models import Caller, Key, Kind
from refunds.access.callers.scopes import OF_KIND

# Recording every use would make each request a write to one row.
_LAST_USED_PRECISION = timedelta(minutes=1)


@dataclass(frozen=True)
class IssuedKey:
    key: Key
    # Not stored, so this is the only chance to show it.
    secret: str = field(repr=False)


def issue_key(
    *, caller: Caller, actor: Actor, scopes: Sequence[str] = (), lifetime: timedelta | None = None
) -> IssuedKey:
    """Earlier keys keep working until they are revoked, so a key can be replaced with no gap."""
    if caller.is_built_in:
        raise Conflict("built_in", _("A built-in drafter runs inside the desk, and needs no key."))
    if foreign := set(scopes) - set(OF_KIND[Kind(caller.kind)]):
        raise Invalid("unknown_scope", _("A key of this kind cannot have the scope {scope}."), scope=min(foreign))
    prefix, random = prefix_of(caller.kind), secrets.token_hex(32)
    key = Key(caller=caller, secret_hash=_hash(prefix + random), hint=f"{prefix}…{random[-4:]}")
    key.scopes, key.expires_at = sorted(map(str, scopes)), key.created_at + lifetime if lifetime else None
    return IssuedKey(history.save(key, actor=actor, reason="Key issued"), prefix + random)


@transaction.atomic
def rotate_key(*, key: Key, overlap: timedelta, actor: Actor) -> IssuedKey:
    """Issue a key like this one, which then works for `overlap` at most."""
    key = Key.objects.select_for_update().get(pk=key.pk)
    if key.revoked_at or key.has_expired:
        raise Conflict("key_ended", _("This key no longer works. Make another."))
    # From its first record, since an earlier rotation may have cut its life short.
    first_expiry = key.history.earliest().expires_at
    lifetime = first_expiry - key.created_at if first_expiry else None
    ends_at = timezone.now() + overlap
    history.change(key, actor=actor, reason="Key replaced", expires_at=min(ends_at, key.expires_at or ends_at))
    return issue_key(caller=key.caller, actor=actor, scopes=key.scopes, lifetime=lifetime)


@transaction.atomic
def revoke_key(*, key: Key, actor: Actor) -> Key:
    key = Key.objects.select_for_update().get(pk=key.pk)
    history.change(key, actor=actor, reason="Key revoked", revoked_at=key.revoked_at or timezone.now())
    return key


def prefix_of(kind: str) -> str:
    return f"rd_{kind}_"


def find_key(secret: str) -> Key | None:
    """None unless the secret is one that was issued through the desk, and is neither revoked nor expired."""
    key = one_or_none(Key.objects.select_related("caller__shop").filter(secret_hash=_hash(secret)))
    return key if key and revisions.is_believed(key, key.caller) and not (key.revoked_at or key.has_expired) else None


def note_use(key: Key) -> None:
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > _LAST_USED_PRECISION:
        Key.objects.filter(pk=key.pk).update(last_used_at=now)


def _hash(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
