from django.conf import settings
from django.db import models

from approvals.models import Proposal
from ledger.models import Shop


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


class Decision(models.Model):
    """The first decision on a request. A summary for the reports, which `reports.summaries` keeps from history."""

    group = models.UUIDField(primary_key=True)
    shop = models.ForeignKey(Shop, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    made_at = models.DateTimeField()
    is_approval = models.BooleanField()
    wait = models.DurationField(null=True)
    # Null if nobody had opened the review.
    review = models.DurationField(null=True)

    class Meta:
        indexes = [models.Index(fields=["shop", "made_at"], name="decision_by_date")]


class CallTally(models.Model):
    """One agent's tool calls in a quarter of an hour, by which any time zone's days divide. A summary, likewise."""

    pk = models.CompositePrimaryKey("shop", "starts_at", "agent_id")
    shop = models.ForeignKey(Shop, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    starts_at = models.DateTimeField()
    agent_id = models.CharField(max_length=64)
    call_count = models.PositiveIntegerField()
    repeated_count = models.PositiveIntegerField()
    refused_count = models.PositiveIntegerField()
