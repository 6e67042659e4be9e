"""What the processor holds beside our own operations, and the notifications that point to it."""

from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ledger.core.states import DisputeStatus
from ledger.db import triggers
from ledger.db.history import History
from ledger.models.orders import Payment
from ledger.models.shops import Account


class Origin(models.TextChoices):
    ELSEWHERE = "elsewhere", _("Made elsewhere")
    # Seen while a claimed hand-off was open on the payment, so probably that hand-off.
    PARKED = "parked", _("Waiting for a hand-off’s confirmation")
    HAND_OFF = "hand_off", _("Confirmed as a hand-off")
    DUPLICATE = "duplicate", _("Second refund with our id")
    AFTER_RELEASE = "after_release", _("Paid after it was released")
    MISMATCH = "mismatch", _("Bears our id, but not our terms")
    OTHER_MEANS = "other_means", _("Paid by other means")


class OutsideRefunds(models.QuerySet["OutsideRefund"]):
    def bearing(self, operation_id: UUID) -> "OutsideRefunds":
        """The live refunds with this id that do not count through the operation itself."""
        return self.filter(operation_id=operation_id, is_live=True).exclude(origin=Origin.HAND_OFF)

    def parked(self) -> "OutsideRefunds":
        return self.filter(origin=Origin.PARKED, is_live=True)


class OutsideRefund(models.Model):
    payment = models.ForeignKey(Payment, models.PROTECT, related_name="outside_refunds", db_index=False)
    reference = models.CharField(max_length=200)
    origin = models.CharField(max_length=16, choices=Origin.choices)
    # The id that it bears. After a restore there may be no such operation.
    operation_id = models.UUIDField(null=True, db_index=True)
    amount_minor = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    # False once it has failed.
    is_live = models.BooleanField()
    # Null for money, as in the rows that were signed before there was credit.
    is_store_credit = models.BooleanField(null=True)
    made_at = models.DateTimeField()
    # See `ledger.db.observations`.
    news_tick = models.BigIntegerField(default=0)
    # Its share of the payment's `elsewhere_minor`, so that each change to it becomes an entry in its name.
    counted_minor = models.PositiveBigIntegerField(default=0)

    objects = OutsideRefunds.as_manager()
    history = History(excluded_fields=["news_tick", "counted_minor"])

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["reference"], name="outside_refund_by_reference"),
            models.Index(fields=["origin"], condition=Q(is_live=False), name="outside_refund_failed"),
        ]
        constraints = [models.UniqueConstraint(fields=["payment", "reference"], name="outside_refund_is_booked_once")]
        triggers = triggers.never_deleted()

    @property
    def stated_reference(self) -> str:
        """A person's reference is stored with the operation's id after it, since one transfer can cover several."""
        return self.reference.removesuffix(f" ({self.operation_id})")


class Dispute(models.Model):
    # A payment that failed after it was booked is held as a lost dispute, under its reference with this in front.
    FAILED_PAYMENT = "failed:"

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="disputes", db_index=False)
    reference = models.CharField(max_length=200)
    amount_minor = models.PositiveBigIntegerField()
    status = models.CharField(max_length=4, choices=DisputeStatus.choices)
    created_at = models.DateTimeField(default=timezone.now)
    # See `ledger.db.observations`.
    news_tick = models.BigIntegerField(default=0)

    history = History(excluded_fields=["news_tick"])

    class Meta:
        constraints = [models.UniqueConstraint(fields=["payment", "reference"], name="dispute_is_booked_once")]
        triggers = triggers.never_deleted()

    @property
    def is_failed_payment(self) -> bool:
        return self.reference.startswith(self.FAILED_PAYMENT)


class Webhook(models.Model):
    """A verified notification, reduced to ids and figures. Its body may hold personal data, and is not kept."""

    class Result(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        APPLIED = "applied", _("Applied")
        UNMATCHED = "unmatched", _("About a payment the desk doesn’t have")
        IGNORED = "ignored", _("Not about refunds on this account")
        UNREADABLE = "unreadable", _("The desk could not read it")

    account = models.ForeignKey(Account, models.PROTECT, related_name="webhooks", db_index=False)
    event_id = models.CharField(max_length=200)
    event_type = models.CharField(max_length=100)
    refund_reference = models.CharField(max_length=200, blank=True)
    payment_references = ArrayField(models.CharField(max_length=200), default=list)
    order_reference = models.CharField(max_length=100, blank=True)
    # What it says happened, and when. Kept only where the processor cannot be asked.
    report = models.JSONField(default=dict)
    happened_at = models.DateTimeField(null=True)
    result = models.CharField(max_length=10, choices=Result.choices, default=Result.WAITING)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="webhook_due"),
            GinIndex(fields=["payment_references"], condition=Q(happened_at__isnull=False), name="report_by_payment"),
        ]
        constraints = [models.UniqueConstraint(fields=["account", "event_id"], name="webhook_is_stored_once")]
        triggers = [
            triggers.fixed(
                *("account_id", "event_id", "event_type", "refund_reference", "payment_references"),
                *("report", "happened_at"),
            )
        ]
