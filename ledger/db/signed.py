"""Rows that name their actor and carry an HMAC of themselves. Those that only accumulate extend `AppendOnly`."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from django.db import models
from django.utils import timezone

from ledger.core import signing
from ledger.core.actors import Actor, ActorKind
from ledger.db import triggers


class Signed(models.Model):
    """A row that names its actor and carries an HMAC of itself, so that one forged later can be told."""

    actor_kind = models.CharField(max_length=16, choices=ActorKind.choices)
    actor_id = models.CharField(max_length=64)
    row_signature = models.CharField(max_length=100, editable=False)

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.sign()
        super().save(*args, **kwargs)

    def sign(self) -> None:
        if not self.actor_kind or not self.actor_id:
            raise ValueError(f"{self._meta.label} needs an actor: save through ledger.db.history.")
        self.row_signature = signing.sign(self._meta.db_table, self._signed_values())

    @property
    def actor(self) -> Actor:
        return Actor(self.actor_kind, self.actor_id)

    def is_authentic(self) -> bool:
        return signing.is_signed(self._meta.db_table, self._signed_values(), self.row_signature)

    def _signed_values(self) -> dict[str, Any]:
        return signed_values((name, getattr(self, name)) for name in signed_columns(type(self)))


@cache
def signed_columns(model: type[Signed]) -> tuple[str, ...]:
    fields = (field for field in model._meta.concrete_fields if not field.primary_key)
    return tuple(field.attname for field in fields if field.name != "row_signature")


def signed_values(columns: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Empty values are left out, so that adding an optional column keeps old signatures valid."""
    return {name: value for name, value in columns if value not in (None, "")}


class AppendOnly(Signed):
    """A subclass with its own Meta must extend this one's, or it loses the triggers."""

    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
        triggers = triggers.append_only()
