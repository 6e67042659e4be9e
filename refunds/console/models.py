from django.conf import settings
from django.db import models

from approvals.models import Proposal


class Opening(models.Model):
    """A person had a proposal's review on screen. Working state, with no history: it decides nothing."""

    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="openings", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    # Review time runs from here to the decision.
    first_opened_at = models.DateTimeField()
    # Renewed while the page stays open, so that colleagues can see who is looking.
    last_seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["proposal", "user"], name="one_opening_per_person")]
