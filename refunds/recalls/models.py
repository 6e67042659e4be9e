"""A file of order numbers on its way to becoming a recall. It is working state, with no history."""

from uuid import uuid4

from django.db import models
from django.utils import timezone

from approvals.models import Member, Recall


class ListUpload(models.Model):
    """Its bytes may hold personal data, and go as soon as they are read."""

    class State(models.TextChoices):
        READING = "reading"
        READ = "read"
        REFUSED = "refused"

    id = models.UUIDField(primary_key=True, default=uuid4)
    member = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    content = models.BinaryField()
    # The rest of the form: the recall's `Choice`, and the `Options` for reading the file.
    choice = models.JSONField()
    options = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=10, choices=State.choices, default=State.READING)
    recall = models.ForeignKey(Recall, models.PROTECT, null=True, related_name="+", db_index=False)
    problem = models.TextField(blank=True)
    percent = models.PositiveSmallIntegerField(default=0)
    tries = models.PositiveSmallIntegerField(default=0)
    lease_ends_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True)
