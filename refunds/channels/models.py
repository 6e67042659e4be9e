"""A connection to a helpdesk or a chat, and how far the desk has got in telling it things."""

from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models import Member
from ledger.db import triggers
from ledger.db.history import History
from ledger.db.revisions import Authority
from ledger.models import Shop
from refunds.cases.models import Case, Remark

_WORKING_STATE = ["cursor", "due_at", "swept_at", "sweep_problem", "problem", "failures_in_a_row", "rests_until"]


class Connection(Authority):
    shop = models.ForeignKey(Shop, models.PROTECT, related_name="connections", db_index=False)
    name = models.SlugField(db_index=False)
    kind = models.CharField(max_length=40)
    # A server in place of the vendor's own. Only the operator can set it.
    base_url = models.CharField(max_length=200, blank=True)
    options = models.JSONField(default=dict)
    # One JSON object.
    encrypted_secrets = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    removed_at = models.DateTimeField(null=True)

    # Where the sweep for new messages has got to, in the connector's own terms, and when it goes on.
    cursor = models.CharField(max_length=500, blank=True)
    due_at = models.DateTimeField(null=True)
    swept_at = models.DateTimeField(null=True)
    # Sweeping and posting fail apart, and neither holds up the other. Both are in the desk's own words.
    sweep_problem = models.TextField(blank=True)
    problem = models.TextField(blank=True)
    failures_in_a_row = models.PositiveIntegerField(default=0)
    rests_until = models.DateTimeField(null=True)

    history = History(excluded_fields=["encrypted_secrets", *_WORKING_STATE])

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["shop", "name"], condition=Q(removed_at=None), name="connection_name_is_unique"
            )
        ]
        triggers = [triggers.fixed("shop_id", "kind")]

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.sweep_problem, self.problem))))


class LogLine(models.Model):
    """Something that was refused or passed over, for an admin to read. It names no customer, and goes when old."""

    connection = models.ForeignKey(Connection, models.PROTECT, related_name="log")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)


class Outgoing(models.Model):
    """Something at the other end that the desk keeps up to date."""

    due_at = models.DateTimeField(null=True, default=timezone.now)
    attempt_count = models.PositiveIntegerField(default=0)

    class Meta:
        abstract = True


class Ticket(Outgoing):
    """A conversation at a helpdesk, or a thread of mail."""

    connection = models.ForeignKey(Connection, models.PROTECT, related_name="tickets", db_index=False)
    reference = models.CharField(max_length=100)
    # Null until it has been read.
    case = models.OneToOneField(Case, models.PROTECT, null=True, related_name="ticket")
    subject = models.CharField(max_length=300, blank=True)
    # The ids by which a later mail can name this thread.
    mail_ids = ArrayField(models.CharField(max_length=300), default=list)
    # The addresses that the helpdesk would send a public reply to.
    readers = ArrayField(models.CharField(max_length=254), default=list)
    is_solved = models.BooleanField(default=False)
    # By subject, the state that was last posted, or left to staff.
    told = models.JSONField(default=dict)

    class Meta:
        indexes = [
            models.Index(fields=["connection", "due_at"], condition=Q(due_at__isnull=False), name="ticket_due"),
            GinIndex(fields=["mail_ids"], name="ticket_by_mail_id"),
        ]
        constraints = [models.UniqueConstraint(fields=["connection", "reference"], name="ticket_is_known_once")]


class Arrival(models.Model):
    """A comment or a mail that has been taken in. It outlasts the words, so that what was erased stays so."""

    connection = models.ForeignKey(Connection, models.PROTECT, related_name="arrivals", db_index=False)
    reference = models.CharField(max_length=100)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["connection", "reference"], name="comment_arrives_once")]


class Post(models.Model):
    """A note or a reply on a ticket."""

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting to be sent")
        # It may have arrived.
        TRIED = "tried", _("Being sent")
        SENT = "sent", _("Sent")
        # It was not there, and newer words took its place.
        OVERTAKEN = "overtaken", _("Not needed any more")
        UNKNOWN = "unknown", _("May have been sent")
        FAILED = "failed", _("Not sent")

    id = models.UUIDField(primary_key=True, default=uuid4)
    ticket = models.ForeignKey(Ticket, models.PROTECT, related_name="posts")
    is_public = models.BooleanField()
    # Set for a reply that staff wrote. The desk wrote the rest.
    remark = models.OneToOneField(Remark, models.PROTECT, null=True, related_name="post")
    text = models.TextField()
    # What `Ticket.told` gains once this is there.
    tells = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State.choices, default=State.WAITING)
    problem = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    tried_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["created_at"]

    @property
    def marker(self) -> str:
        """Random, so that nobody can write it before the desk has."""
        return f"RD-{self.id.hex[:12]}"


class Card(Outgoing):
    """A chat's message about one refund or one exception."""

    connection = models.ForeignKey(Connection, models.PROTECT, related_name="cards", db_index=False)
    order_id = models.BigIntegerField(db_index=True)
    # A proposal's group, or an exception's id.
    subject_id = models.UUIDField()
    is_exception = models.BooleanField()
    # Set before a first post that may take effect.
    tried_at = models.DateTimeField(null=True)
    # Where the chat has it, and a digest of what it shows there.
    reference = models.CharField(max_length=100, blank=True)
    drawn = models.CharField(max_length=64, blank=True)

    class Meta:
        indexes = [models.Index(fields=["connection", "due_at"], condition=Q(due_at__isnull=False), name="card_due")]
        constraints = [models.UniqueConstraint(fields=["connection", "subject_id"], name="subject_has_one_card")]


class Whisper(Outgoing):
    """The answer to a click, which only that person sees. It is tried once, and deleted."""

    connection = models.ForeignKey(Connection, models.PROTECT, related_name="whispers")
    user_reference = models.CharField(max_length=50)
    text = models.TextField()


class Link(Authority):
    """A member's account in a chat, as they themselves proved it."""

    connection = models.ForeignKey(Connection, models.PROTECT, related_name="links", db_index=False)
    member = models.ForeignKey(Member, models.PROTECT, related_name="chat_links")
    workspace = models.CharField(max_length=50)
    user_reference = models.CharField(max_length=50)
    # Ending a person's sign-ins ends this too.
    sign_in_epoch = models.PositiveIntegerField()
    removed_at = models.DateTimeField(null=True)

    history = History()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["connection", each], condition=Q(removed_at=None), name=f"one_link_by_{each}"
            )
            for each in ("member", "user_reference")
        ]
