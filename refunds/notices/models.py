"""What the desk tells others, and how far each message has got. No row here can move money."""

from typing import Self
from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ledger.core.encryption import decrypt
from ledger.db.history import History
from ledger.db.revisions import Authority, believe
from ledger.models import Operation, Shop


class Problem(models.TextChoices):
    """Why a try failed. Only this code and a status are kept, since a server's own words may quote an address."""

    UNREACHABLE = "unreachable", _("The server could not be reached")
    TIMED_OUT = "timed_out", _("The server did not answer in time")
    UNKNOWN_HOST = "unknown_host", _("The host name was not found")
    NOT_ALLOWED = "not_allowed", _("The address is not one that the desk may call")
    TLS = "tls", _("The secure connection could not be verified")
    UNREADABLE = "unreadable", _("The answer could not be read")
    REDIRECTED = "redirected", _("The server redirected, and redirects are not followed")
    REFUSED = "refused", _("The server refused it")
    RECIPIENT_REFUSED = "recipient_refused", _("The mail server refused the address")
    BAD_ADDRESS = "bad_address", _("The email address cannot be used")
    TURNED_OFF = "turned_off", _("The endpoint was turned off")
    EXPIRED = "expired", _("It could not be sent within three days")
    UNCONFIRMED = "unconfirmed", _("The mail server did not say whether it took the message")


class Notice(models.Model):
    """The working state of anything that is tried until it gets through."""

    queued_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True)
    attempt_count = models.PositiveIntegerField(default=0)
    problem = models.CharField(max_length=20, choices=Problem.choices, blank=True)
    # The HTTP or SMTP status of the last try.
    status = models.PositiveIntegerField(null=True)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @classmethod
    def due(cls) -> models.QuerySet[Self]:
        return cls._default_manager.filter(due_at__lte=timezone.now())


class ReceiptState(models.TextChoices):
    WAITING = "waiting", _("Waiting to be sent")
    SENT = "sent", _("Sent")
    UNKNOWN = "unknown", _("May have been sent")
    NO_ADDRESS = "no_address", _("No email address")
    FAILED = "failed", _("Could not be sent")
    WITHHELD = "withheld", _("Withheld")
    NOT_NEEDED = "not_needed", _("Left to the shop")


class Receipt(Notice):
    """One for each refund. Sending it again puts it back to waiting, and its history shows who asked."""

    operation = models.OneToOneField(Operation, models.PROTECT, related_name="receipt")
    state = models.CharField(max_length=10, choices=ReceiptState.choices)
    sent_count = models.PositiveIntegerField(default=0)
    # Set while a worker has it. `due_at` is then when that worker is taken for dead.
    lease = models.UUIDField(null=True)
    # As last sent. Neither holds the customer's name or address.
    subject = models.TextField(blank=True)
    text = models.TextField(blank=True)

    history = History(excluded_fields=["due_at", "lease", "subject", "text"])

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="receipt_due")]


class CustomerWording(models.Model):
    """A shop with no row sends receipts, in the desk's own words."""

    shop = models.OneToOneField(Shop, models.PROTECT, related_name="+")
    sends_receipts = models.BooleanField(default=True)
    # By language.
    openings = models.JSONField(default=dict)
    closings = models.JSONField(default=dict)

    history = History()


class Topic(models.TextChoices):
    """What an endpoint can subscribe to. Each is the first word of its events' names."""

    PROPOSAL = "proposal", _("Proposals")
    REFUND = "refund", _("Refunds")
    EXCEPTION = "exception", _("Exceptions")
    CASE = "case", _("Cases")


class Endpoint(Authority):
    """Where a shop's helpdesk takes webhooks."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    shop = models.ForeignKey(Shop, models.PROTECT, related_name="endpoints")
    name = models.CharField(max_length=100)
    # Many helpdesks put a token in the path, so history keeps the host alone.
    host = models.CharField(max_length=255)
    encrypted_url = models.TextField()
    topics = ArrayField(models.CharField(max_length=10, choices=Topic.choices))
    is_on = models.BooleanField(default=True)
    encrypted_secret = models.TextField()
    encrypted_old_secret = models.TextField(blank=True)
    old_secret_ends_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    removed_at = models.DateTimeField(null=True)

    # Working state. An endpoint that is down gets one try after each rest, however long its backlog.
    failures_in_a_row = models.PositiveIntegerField(default=0)
    rests_until = models.DateTimeField(null=True)

    history = History(
        excluded_fields=[
            *("encrypted_url", "encrypted_secret", "encrypted_old_secret"),
            *("failures_in_a_row", "rests_until"),
        ]
    )

    @property
    def url(self) -> str:
        believe(self)
        return decrypt(self.encrypted_url)


class DeliveryState(models.TextChoices):
    WAITING = "waiting", _("Waiting")
    DELIVERED = "delivered", _("Delivered")
    FAILED = "failed", _("Failed")


class Delivery(Notice):
    """One event on its way to one endpoint. It is a log, and is deleted when old."""

    endpoint = models.ForeignKey(Endpoint, models.CASCADE, related_name="deliveries", db_index=False)
    # The `webhook-id` header. It stays the same on every try, so that the receiver can drop repeats.
    message_id = models.UUIDField(default=uuid4)
    # An event is about an order or a case. A ping has none of the three.
    event_id = models.BigIntegerField(null=True)
    order_id = models.BigIntegerField(null=True)
    case_id = models.UUIDField(null=True)
    name = models.CharField(max_length=40)
    subject_id = models.CharField(max_length=64, blank=True)
    happened_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=10, choices=DeliveryState.choices, default=DeliveryState.WAITING)
    # As last sent.
    body = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["endpoint", "id"], name="delivery_log"),
            models.Index(fields=["endpoint", "due_at"], condition=Q(due_at__isnull=False), name="delivery_due"),
            models.Index(
                fields=["endpoint", "order_id", "id"], condition=Q(due_at__isnull=False), name="delivery_in_line"
            ),
            models.Index(fields=["case_id"], condition=Q(case_id__isnull=False), name="delivery_of_case"),
        ]
        constraints = [models.UniqueConstraint(fields=["endpoint", "event_id"], name="event_has_one_delivery")]


class DeliveryAttempt(models.Model):
    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="attempts")
    created_at = models.DateTimeField(default=timezone.now)
    duration_ms = models.PositiveIntegerField()
    status = models.PositiveIntegerField(null=True)
    problem = models.CharField(max_length=20, choices=Problem.choices, blank=True)

    class Meta:
        ordering = ["id"]


class AlertTopic(models.TextChoices):
    SWITCH = "switch", _("Refunds are switched off")
    EXCEPTION = "exception", _("A new exception is opened")
    PROPOSAL = "proposal", _("A proposal needs a supervisor")
    OVERDUE = "overdue", _("Something is overdue, or a hand-off is unclaimed")


def every_alert_topic() -> list[str]:
    return list(AlertTopic.values)


class AlertSettings(Authority):
    """A shop with no row has these defaults: its supervisors are emailed about everything."""

    shop = models.OneToOneField(Shop, models.PROTECT, related_name="alert_settings")
    topics = ArrayField(models.CharField(max_length=10, choices=AlertTopic.choices), default=every_alert_topic)
    email_supervisors = models.BooleanField(default=True)
    other_emails = ArrayField(models.EmailField(), default=list)
    encrypted_slack_url = models.TextField(blank=True)

    history = History(excluded_fields=["other_emails", "encrypted_slack_url"])
    private_columns = ("other_emails",)

    @property
    def has_slack(self) -> bool:
        return bool(self.encrypted_slack_url)


class Channel(models.TextChoices):
    EMAIL = "email", _("Email")
    SLACK = "slack", _("Slack")


class AlertState(models.TextChoices):
    WAITING = "waiting", _("Waiting")
    SENT = "sent", _("Sent")
    NOT_NEEDED = "not_needed", _("No longer needed")
    FAILED = "failed", _("Failed")


class Alert(Notice):
    """One line of a message to supervisors. Those that wait on the same channel leave together."""

    TEST = "test"
    # A receipt that the customer may lack. It goes to whoever is told of exceptions.
    RECEIPT = "receipt"

    shop = models.ForeignKey(Shop, models.PROTECT, related_name="alerts", db_index=False)
    channel = models.CharField(max_length=5, choices=Channel.choices)
    topic = models.CharField(
        max_length=10, choices=[*AlertTopic.choices, (RECEIPT, _("A customer may have no receipt")), (TEST, _("Test"))]
    )
    # An exception's id, a switch's id, a proposal's group, a receipt's operation, or what `overdue` names.
    subject_id = models.CharField(max_length=64, blank=True, db_index=True)
    state = models.CharField(max_length=10, choices=AlertState.choices, default=AlertState.WAITING)

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="alert_due"),
            models.Index(fields=["shop", "channel", "sent_at"], name="alert_by_channel"),
        ]
