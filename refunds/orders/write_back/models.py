"""Whether the shop has each refund, and what the desk has posted to it."""

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ledger.models import Operation


class Standing(models.TextChoices):
    TO_RECORD = "to_record", _("Not there yet")
    AWAITED = "awaited", _("Awaited")
    RECORDED = "recorded", _("Recorded")
    # The refund did not go through, and the shop does not show it.
    ABSENT = "absent", _("Not recorded")
    MISSING = "missing", _("Missing")
    DOUBLED = "doubled", _("There twice")
    WRONG = "wrong", _("At another amount")
    UNSURE = "unsure", _("Not certain")
    STALE = "stale", _("Still shown")
    BLOCKED = "blocked", _("Cannot be recorded")


NEEDS_A_PERSON = (Standing.MISSING, Standing.DOUBLED, Standing.WRONG, Standing.UNSURE, Standing.STALE, Standing.BLOCKED)


class WriteBack(models.Model):
    """Working state, with no history. Were it lost, the markers in the shop would still stop a second post."""

    operation = models.OneToOneField(Operation, models.PROTECT, related_name="write_back")
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now)

    standing = models.CharField(max_length=10, choices=Standing.choices, default=Standing.TO_RECORD)
    # The shop's ids for the rows that the standing is about, and when the read that it rests on began.
    rows = models.JSONField(default=list)
    checked_at = models.DateTimeField(null=True)
    # Why the last try stopped short, as a code.
    problem = models.CharField(max_length=100, blank=True)
    # The standing that a person was last asked about. They are not asked again until it changes.
    asked_about = models.CharField(max_length=10, choices=Standing.choices, blank=True)

    # Set before each post that may take effect.
    row_posted_at = models.DateTimeField(null=True)
    row_posts = models.PositiveIntegerField(default=0)
    # A post failed halfway, so a later one leaves the stock alone.
    may_have_restocked = models.BooleanField(default=False)
    # When the shop was first known to have a row. If that goes, someone deleted it, and the desk makes no other.
    recorded_at = models.DateTimeField(null=True)
    note_posted_at = models.DateTimeField(null=True)
    has_note = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="write_back_due")]
