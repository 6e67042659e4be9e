"""The programs that call the desk, and the keys that they prove themselves with."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ledger import triggers
from ledger.actors import Actor, ActorKind
from ledger.history import History
from ledger.models import Shop


class Kind(models.TextChoices):
    INTEGRATION = "integration", _("Shop system")
    AGENT = "agent", _("Agent")
    ROBOT = "robot", _("Hand-off robot")


class Caller(models.Model):
    """History names the caller, never its key, so a key can be replaced without breaking the trail."""

    shop = models.ForeignKey(Shop, models.PROTECT, related_name="callers", db_index=False)
    kind = models.CharField(max_length=16, choices=Kind.choices)
    name = models.CharField(max_length=100)
    # A drafter that runs inside the desk. It has no key.
    is_built_in = models.BooleanField(default=False)
    calls_per_minute = models.PositiveIntegerField(null=True, blank=True)
    is_paused = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    history = History()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["shop", "is_built_in", "name"], name="caller_name_is_unique")]
        triggers = [*triggers.never_deleted(), triggers.fixed("shop_id", "kind", "is_built_in")]

    @property
    def actor(self) -> Actor:
        return Actor(ActorKind.AGENT if self.kind == Kind.AGENT else ActorKind.INTEGRATION, str(self.id))


class Key(models.Model):
    caller = models.ForeignKey(Caller, models.PROTECT, related_name="keys")
    secret_hash = models.CharField(max_length=64, unique=True)
    # Enough of the secret for a person to tell their keys apart.
    hint = models.CharField(max_length=40)
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)

    history = History(excluded_fields=["secret_hash", "last_used_at"])

    class Meta:
        ordering = ["id"]
        triggers = [*triggers.never_deleted(), triggers.fixed("caller_id", "secret_hash")]
