"""Refunding many orders at once: what was chosen, the list that this came to, and who said yes to the list."""

from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models.credentials import Credential
from approvals.models.members import Member
from ledger.core.terms import Reason
from ledger.db import triggers
from ledger.db.history import History
from ledger.db.revisions import Authority
from ledger.db.signed import AppendOnly
from ledger.models import Note, Order, Shop


class RecallState(models.TextChoices):
    DRAFTING = "drafting", _("Being checked")
    READY = "ready", _("Waiting for approval")
    RUNNING = "running", _("Under way")
    PAUSED = "paused", _("Paused")
    DONE = "done", _("Finished")
    EMPTY = "empty", _("Nothing to refund")
    LAPSED = "lapsed", _("Approval ran out")
    WITHDRAWN = "withdrawn", _("Withdrawn")


OPEN_RECALL = (RecallState.DRAFTING, RecallState.READY, RecallState.RUNNING, RecallState.PAUSED)
# Cut short, so that whatever of it is unsent must not leave.
STOPPED_RECALL = (RecallState.LAPSED, RecallState.WITHDRAWN)


class Recall(Authority):
    id = models.UUIDField(primary_key=True, default=uuid4)
    shop = models.ForeignKey(Shop, models.PROTECT, related_name="recalls", db_index=False)
    # It is also the justification of each of its proposals.
    title = models.ForeignKey(Note, models.PROTECT, related_name="+", db_index=False)
    author = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)

    # SKUs or names, in any case. With none, every line counts.
    items = ArrayField(models.CharField(max_length=300), default=list)
    # The shop's days, both included.
    placed_from = models.DateField(null=True)
    placed_until = models.DateField(null=True)
    # Otherwise only the units of those items are refunded, and no shipping.
    is_whole_order = models.BooleanField()
    reason = models.CharField(max_length=20, choices=Reason.choices)

    # The preview, set once: the Merkle root of its list, and what the approvers are told of that list.
    list_digest = models.CharField(max_length=64, blank=True)
    count = models.PositiveIntegerField(default=0)
    totals_minor = models.JSONField(default=dict)
    # By currency, the most that any one of its refunds counts toward the policy's limits.
    largest_minor = models.JSONField(default=dict)
    supervised_count = models.PositiveIntegerField(default=0)
    unshipped_count = models.PositiveIntegerField(default=0)

    state = models.CharField(max_length=10, choices=RecallState.choices, default=RecallState.DRAFTING)
    # The desk's own words on why it was cut short.
    explanation = models.TextField(blank=True)
    approved_at = models.DateTimeField(null=True)
    approval_expires_at = models.DateTimeField(null=True)

    due_at = models.DateTimeField(null=True)

    history = History(excluded_fields=["due_at"])

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="recall_due"),
            models.Index(fields=["shop", "created_at", "id"], name="recall_by_age"),
        ]
        triggers = [*triggers.never_deleted(), triggers.recorded("approvals_recall", "state")]

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_RECALL


class Cause(models.TextChoices):
    """Why an order is left out."""

    UNKNOWN_NUMBER = "unknown_number", _("No such order")
    LISTED_TWICE = "listed_twice", _("Listed twice")
    NOT_CHOSEN = "not_chosen", _("Other items or dates")
    ALREADY_REFUNDED = "already_refunded", _("Already refunded")
    OPEN_PROPOSAL = "open_proposal", _("Has an open proposal")
    DISPUTED = "disputed", _("Payment disputed")
    POLICY = "policy", _("Blocked by the policy")
    CANNOT_REFUND = "cannot_refund", _("Cannot be refunded")
    NEEDS_A_LOOK = "needs_a_look", _("Needs a look of its own")
    CHANGED = "changed", _("Changed after the preview")
    STOPPED = "stopped", _("The recall ended first")


class RecallOrder(models.Model):
    """One order's place in a recall. It is working state, believed only as far as `Recall.list_digest` covers it."""

    class State(models.TextChoices):
        UNCHECKED = "unchecked"
        LISTED = "listed"
        PROPOSED = "proposed"
        LEFT_OUT = "left_out"

    id = models.BigAutoField(primary_key=True)
    recall = models.ForeignKey(Recall, models.PROTECT, related_name="orders", db_index=False)
    # As it was given until its order is found, so it may be anything that a file held.
    number = models.CharField(max_length=100)
    order = models.ForeignKey(Order, models.PROTECT, null=True, related_name="+", db_index=False)
    state = models.CharField(max_length=10, choices=State.choices, db_default=State.UNCHECKED)
    cause = models.CharField(max_length=20, choices=Cause.choices, db_default="")
    explanation = models.TextField(db_default="")

    # What the preview came to. It is kept if the order is left out later, and is empty if it was never on the list.
    currency = models.CharField(max_length=3, db_default="")
    amount_minor = models.PositiveBigIntegerField(db_default=0)
    # Each has one value for each payment that the refund goes to.
    terms_digests = ArrayField(models.CharField(max_length=64), db_default=[])
    operation_ids = ArrayField(models.UUIDField(), db_default=[])
    account_ids = ArrayField(models.BigIntegerField(), db_default=[])
    shares_minor = ArrayField(models.BigIntegerField(), db_default=[])
    seen_entry_id = models.BigIntegerField(db_default=0)
    # See `Assessment.order_minor`.
    order_minor = models.PositiveBigIntegerField(db_default=0)
    needs_supervisor = models.BooleanField(db_default=False)
    stops_a_shipment = models.BooleanField(db_default=False)

    class Meta:
        indexes = [
            models.Index(fields=["recall", "state", "id"], name="recall_order_by_state"),
            models.Index(fields=["recall", "order"], name="recall_order_by_order"),
        ]


class RecallApproval(AppendOnly):
    """One person's yes to a recall's list. Each refund on that list gets an `Approval` with the same facts."""

    recall = models.ForeignKey(Recall, models.PROTECT, related_name="approvals")
    member = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    list_digest = models.CharField(max_length=64)
    expires_at = models.DateTimeField()
    had_fresh_sign_in = models.BooleanField()
    solo = models.BooleanField()
    credential = models.ForeignKey(Credential, models.PROTECT, null=True, related_name="+", db_index=False)
    assertion = models.JSONField(null=True)
