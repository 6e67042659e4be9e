"""What needs a person, and the events that travel up to those who deliver them."""

from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ledger.db import triggers
from ledger.db.history import History
from ledger.models.orders import Order
from ledger.models.outside import Dispute
from ledger.models.people import Note
from ledger.models.shops import Shop


class ExceptionKind(models.TextChoices):
    UNKNOWN_OUTCOME = "unknown_outcome", _("Outcome not confirmed")
    STILL_PENDING = "still_pending", _("Pending for too long")
    IN_REPAIR = "in_repair", _("Failed, but may still be paid")
    CANNOT_SEND = "cannot_send", _("Cannot be sent")
    STILL_OWED = "still_owed", _("Customer is still owed")
    NOT_ARRIVED = "not_arrived", _("Refund has not arrived")
    MADE_ELSEWHERE = "made_elsewhere", _("Refund made elsewhere")
    DISPUTE = "dispute", _("Payment disputed")
    OVERPAID = "overpaid", _("More went back than was paid")
    DUPLICATE = "duplicate", _("Paid twice")
    AFTER_RELEASE = "after_release", _("Paid after it was released")
    MISMATCH = "mismatch", _("Differs from what was approved")
    WRONG_REFUND = "wrong_refund", _("Should not have been paid")
    TAMPERED = "tampered", _("Approval does not verify")
    SEVERAL_REFUNDS = "several_refunds", _("Order has several refunds")
    STOP_SHIPMENT = "stop_shipment", _("Shipment must be stopped")
    SHIPPED_ANYWAY = "shipped_anyway", _("Shipped in spite of its refund")
    SHOP_DIFFERS = "shop_differs", _("The shop’s books differ")


class Resolution(models.TextChoices):
    EVIDENCE = "evidence", _("Settled by evidence")
    PAID = "paid", _("Settled as paid")
    NOT_PAID = "not_paid", _("Settled as not paid")
    REPLACED = "replaced", _("Replacement drafted")
    ACKNOWLEDGED = "acknowledged", _("Acknowledged")
    RECOVERED = "recovered", _("Money recovered")
    WRITTEN_OFF = "written_off", _("Written off")
    PAID_OTHERWISE = "paid_otherwise", _("Customer paid by other means")
    MISTYPED = "mistyped", _("The approved amount was paid, and typed wrongly")
    NOT_OWED = "not_owed", _("Nothing is owed")
    STOPPED = "stopped", _("The shipment is stopped")


class RefundException(models.Model):
    """An item on the supervisors' desk. It is a record, and is never raised."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    shop = models.ForeignKey(Shop, models.PROTECT, related_name="exceptions")
    order = models.ForeignKey(Order, models.PROTECT, related_name="exceptions")
    # The operation may not exist: a send can be stopped before the guard creates it.
    operation_id = models.UUIDField(null=True, db_index=True)
    kind = models.CharField(max_length=20, choices=ExceptionKind.choices)
    # What it is about, so that finding the same thing again opens nothing new.
    subject = models.CharField(max_length=300)
    amount_minor = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    # Figures, references and codes, never anyone's words.
    facts = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    trace_reference = models.CharField(max_length=200, blank=True)
    resolution = models.CharField(max_length=16, choices=Resolution.choices, blank=True)
    resolved_at = models.DateTimeField(null=True)
    note = models.ForeignKey(Note, models.PROTECT, null=True, related_name="+", db_index=False)

    history = History()

    class Meta:
        indexes = [
            models.Index(fields=["shop", "created_at"], condition=Q(resolved_at=None), name="exception_open"),
            models.Index(
                fields=["shop", "resolved_at", "id"], condition=Q(resolved_at__isnull=False), name="exception_closed"
            ),
            models.Index(fields=["shop"], condition=Q(kind=ExceptionKind.STILL_OWED), name="exception_of_a_debt"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["order", "kind", "subject"], condition=Q(resolved_at=None), name="exception_is_open_once"
            )
        ]
        triggers = triggers.never_deleted()

    def get_kind_display(self) -> str:  # type: ignore[no-redef]
        """A payment that failed is held as a lost dispute, though nobody disputed it."""
        if self.kind == ExceptionKind.DISPUTE and self.subject.startswith(Dispute.FAILED_PAYMENT):
            return str(_("Payment failed"))
        return str(ExceptionKind(self.kind).label)


class Event(models.Model):
    """The outbox: written in the transaction that it tells of. Whoever delivers it clears `due_at`."""

    id = models.BigAutoField(primary_key=True)
    shop = models.ForeignKey(Shop, models.PROTECT, null=True, related_name="+", db_index=False)
    # Such as "proposal.approved", "refund.succeeded", "exception.opened" or "switch.off".
    name = models.CharField(max_length=40)
    subject_id = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="event_due")]
        triggers = [triggers.fixed("shop_id", "name", "subject_id", "created_at")]
