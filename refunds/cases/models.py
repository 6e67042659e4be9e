"""The conversation side of a refund: what the customer wrote, and everything that agents did about it."""

from uuid import uuid4

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Upper
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.language.speaking import speaking_to
from approvals.models import Proposal
from ledger.core.actors import Actor, ActorKind
from ledger.db import triggers
from ledger.db.history import History
from ledger.db.signed import AppendOnly
from ledger.models import Customer, Note, Shop
from refunds.cases import destinations, replies

UNANSWERED_MESSAGES_READ = 5


class CaseOutcome(models.TextChoices):
    """A message may come to several of these. The case shows the one that is listed last."""

    ANSWERED = "answered", _("Answered")
    ASKED = "asked", _("Asked the customer")
    PROPOSED = "proposed", _("Refund proposed")
    HANDED_OVER = "handed_over", _("Handed over")


class Case(models.Model):
    # Random, since knowing it is what lets an agent see this customer.
    id = models.UUIDField(primary_key=True, default=uuid4)
    shop = models.ForeignKey(Shop, models.PROTECT, related_name="cases", db_index=False)
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="cases")
    # Until staff attach such a case, its customer stands for the sender alone, and can never have an order.
    is_unmatched = models.BooleanField(null=True)
    # The address that the first message claims to be from, where the desk was told one.
    sender = models.CharField(max_length=254, blank=True)
    external_id = models.CharField(max_length=200, blank=True)
    ticket_url = models.URLField(max_length=2000, blank=True)
    # A link stands for the proposal's whole group, so it follows edits and reissues.
    proposals = models.ManyToManyField(Proposal, related_name="cases")
    created_at = models.DateTimeField(default=timezone.now)
    last_message_at = models.DateTimeField(default=timezone.now)

    # What the latest message came to. A new message clears all three.
    outcome = models.CharField(max_length=16, choices=CaseOutcome.choices, blank=True)
    question = models.ForeignKey(Note, models.PROTECT, null=True, related_name="+", db_index=False)
    reply_groups = ArrayField(models.UUIDField(), default=list)

    # Set for as long as the case is in the staff's inbox.
    waiting_since = models.DateTimeField(null=True)
    # Only staff clear this, so no later message or agent can take a hand-over out of their inbox.
    handed_over_at = models.DateTimeField(null=True)
    hand_over_note = models.ForeignKey(Note, models.PROTECT, null=True, related_name="+", db_index=False)
    # Set until a built-in drafter has finished with the latest message.
    due_at = models.DateTimeField(null=True)

    history = History(excluded_fields=["external_id", "sender", "ticket_url", "due_at"])

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="case_due"),
            models.Index(
                fields=["shop", "waiting_since", "id"], condition=Q(waiting_since__isnull=False), name="case_inbox"
            ),
            models.Index(fields=["shop", "created_at", "id"], name="case_by_age"),
            models.Index("shop", Upper("sender"), condition=~Q(sender=""), name="case_by_sender"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["shop", "external_id"], condition=~Q(external_id=""), name="case_external_id_is_unique"
            )
        ]
        triggers = [
            triggers.fixed("shop_id"),
            pgtrigger.Trigger(
                name="keeps_its_customer",
                when=pgtrigger.Before,
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "OLD.is_unmatched IS NOT TRUE AND (OLD.customer_id <> NEW.customer_id OR NEW.is_unmatched)"
                ),
                func=triggers.refuse("keeps_its_customer: a case never goes from one customer to another"),
            ),
        ]

    @property
    def is_drafting(self) -> bool:
        return self.due_at is not None

    @property
    def reply(self) -> str:
        """What to tell the customer, or "" if there is nothing yet. It reads the ledger each time."""
        is_handed_over = self.outcome == CaseOutcome.HANDED_OVER
        with speaking_to(self.customer, self.shop):
            if is_handed_over and not self.handed_over_at:
                return replies.render_dealt_with(groups=self.reply_groups)
            question = self.question.text if self.question else ""
            said = replies.render(groups=self.reply_groups, question=question, is_handed_over=is_handed_over)
        return said and f"{self.where_the_money_goes()} {said}".lstrip()

    @property
    def is_from_another_address(self) -> bool:
        return bool(self.sender) and not self.is_unmatched and self.sender.lower() != self.customer.email.lower()

    def where_the_money_goes(self) -> str:
        """For a customer who, since they were last answered, has asked for it on another card or account. Or ""."""
        answered = self.history.filter(last_message_at__gte=OuterRef("created_at")).exclude(outcome="")
        answered = answered.filter(last_message_at__lt=self.last_message_at)
        texts = self.messages.filter(~Exists(answered)).order_by("-id").values_list("text", flat=True)
        if not any(map(destinations.asks_for_another, texts[:UNANSWERED_MESSAGES_READ])):
            return ""
        with speaking_to(self.customer, self.shop):
            refunds = replies.present_versions(self.reply_groups)
            return destinations.where_the_money_goes([leg for legs in refunds for leg in legs])


class Doubt(models.TextChoices):
    """Why a message may not be the customer's, or not the whole of what they sent."""

    NOT_CONFIRMED = "not_confirmed", _("The mail server did not confirm the sender")
    DOUBTFUL = "doubtful", _("The helpdesk doubts that it is from this person")
    NOT_IN_CONVERSATION = "not_in_conversation", _("Its author was not part of the conversation")
    NOT_SIGNED_IN = "not_signed_in", _("Its author was not signed in")
    ON_BEHALF = "on_behalf", _("Someone wrote it on the customer’s behalf")
    OTHER_REPLY_TO = "other_reply_to", _("It asks for replies to go to another address")
    ADDRESS_UNCONFIRMED = "address_unconfirmed", _("The address has not been confirmed")
    CUT = "cut", _("It was too long, and its end is missing")


class Message(models.Model):
    """The customer's own words. Permanent rows hold only its id, so that it can be erased."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="messages")
    external_id = models.CharField(max_length=200, blank=True)
    text = models.TextField()
    # Each has a `name`, and a `url` unless it came inside a mail.
    attachments = models.JSONField(default=list)
    # The mail server vouched for the sender's domain. Without this, having no doubts proves nothing.
    is_confirmed = models.BooleanField(default=False)
    doubts = ArrayField(models.CharField(max_length=20, choices=Doubt.choices), default=list)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        # Retention looks for old messages that it has still to erase.
        indexes = [models.Index(fields=["created_at"], condition=~Q(text="[erased]"), name="message_not_erased")]
        constraints = [
            models.UniqueConstraint(
                fields=["case", "external_id"], condition=~Q(external_id=""), name="message_external_id_is_unique"
            )
        ]

    @property
    def doubt_labels(self) -> list[str]:
        return [str(Doubt(each).label) for each in self.doubts]


class Remark(models.Model):
    """What anyone but the customer wrote in a case. No drafter reads it."""

    class Kind(models.TextChoices):
        REPLY = "reply", _("Reply to the customer")
        THIRD_PARTY = "third_party", _("From someone else on the ticket")

    # A reply's is made with its form, so that sending that twice stores one.
    id = models.UUIDField(primary_key=True, default=uuid4)
    case = models.ForeignKey(Case, models.PROTECT, related_name="remarks")
    kind = models.CharField(max_length=12, choices=Kind.choices)
    author_kind = models.CharField(max_length=16, choices=ActorKind.choices)
    author_id = models.CharField(max_length=64)
    # A third party's address.
    sender = models.CharField(max_length=254, blank=True)
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["created_at"]

    @property
    def author(self) -> Actor:
        return Actor(self.author_kind, self.author_id)


class Photo(models.Model):
    """A picture that came with a message, drawn again by the desk. Erasing deletes it."""

    class Problem(models.TextChoices):
        NOT_ALLOWED = "not_allowed", _("Its address is not one that the desk may call")
        UNAVAILABLE = "unavailable", _("It could not be fetched")
        TOO_LARGE = "too_large", _("It is too large")
        UNREADABLE = "unreadable", _("It is not a JPEG, PNG, WebP or GIF picture")

    message = models.ForeignKey(Message, models.PROTECT, related_name="photos")
    name = models.CharField(max_length=300)
    # Where to fetch it, until `due_at` is cleared.
    url = models.URLField(max_length=2000, blank=True)
    due_at = models.DateTimeField(null=True)
    attempt_count = models.PositiveIntegerField(default=0)
    problem = models.CharField(max_length=12, choices=Problem.choices, blank=True)
    jpeg = models.BinaryField(default=bytes)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="photo_due")]


class Run(models.Model):
    """One agent's work under a run id of its choosing or, without one, on one message."""

    class Ending(models.TextChoices):
        LOOP = "loop", _("It kept repeating one call")
        STEPS = "steps", _("It took too many steps")

    case = models.ForeignKey(Case, models.PROTECT, related_name="runs")
    agent_id = models.CharField(max_length=64)
    name = models.CharField(max_length=200, blank=True)
    message = models.ForeignKey(Message, models.PROTECT, related_name="runs", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
    # Empty unless the harness stopped the run.
    ended_because = models.CharField(max_length=8, choices=Ending.choices, blank=True)

    # Known only for a built-in drafter.
    model = models.CharField(max_length=200, blank=True)
    input_tokens = models.PositiveIntegerField(null=True)
    output_tokens = models.PositiveIntegerField(null=True)
    duration_ms = models.PositiveIntegerField(null=True)

    history = History(excluded_fields=["name"])

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["case", "agent_id", "name"], condition=~Q(name=""), name="named_run_is_unique"
            ),
            models.UniqueConstraint(fields=["message", "agent_id"], condition=Q(name=""), name="one_run_per_message"),
        ]

    @property
    def agent(self) -> Actor:
        return Actor(ActorKind.AGENT, self.agent_id)


class ToolCall(AppendOnly):
    """Committed before the tool runs. One with no result was cut off, and changed nothing."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="calls", db_index=False)
    step = models.PositiveIntegerField()
    message = models.ForeignKey(Message, models.PROTECT, related_name="+", db_index=False)
    tool = models.CharField(max_length=64)
    # Redacted JSON.
    arguments = models.ForeignKey(Note, models.PROTECT, null=True, related_name="+", db_index=False)
    justification = models.ForeignKey(Note, models.PROTECT, null=True, related_name="+", db_index=False)
    # Equal for equal calls. Empty for a poll, which counts neither as a repeat nor against the run's steps.
    fingerprint = models.CharField(max_length=100, blank=True)

    class Meta(AppendOnly.Meta):
        ordering = ["id"]
        indexes = [models.Index(fields=["created_at"], name="tool_call_by_date")]
        constraints = [models.UniqueConstraint(fields=["run", "step"], name="step_is_unique")]


class ToolResult(AppendOnly):
    """Committed together with whatever the tool changed."""

    call = models.OneToOneField(ToolCall, models.PROTECT, related_name="result")
    http_status = models.PositiveSmallIntegerField()
    # The refusal's code, if it was one.
    code = models.CharField(max_length=64, blank=True)
    # What the agent was told about the refund in question: yes, no, partly or unknown.
    money_moved = models.CharField(max_length=8)
    proposal = models.ForeignKey(Proposal, models.PROTECT, null=True, related_name="+", db_index=False)
    # Redacted JSON.
    body = models.ForeignKey(Note, models.PROTECT, related_name="+", db_index=False)
    fingerprint = models.CharField(max_length=100, blank=True)
    is_repeat = models.BooleanField(default=False)
