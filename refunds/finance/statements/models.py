"""What processors' statements say, and the logs that other agents kept. Only references and figures are stored."""

from uuid import uuid4

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ledger.core.actors import Actor, ActorKind
from ledger.db import triggers
from ledger.models import Account, Operation, Order, Payment, Shop


class Kind(models.TextChoices):
    REFUND = "refund", _("Refund")
    REFUND_FAILURE = "refund_failure", _("Refund that failed or came back")
    PAYMENT = "payment", _("Payment")
    # A payment with the sum of its refunds so far. It moves nothing, and names no single refund.
    PAYMENT_TOTAL = "payment_total", _("Payment with its refunded total")
    PAYMENT_FAILURE = "payment_failure", _("Payment that failed")
    CAPTURE_REVERSAL = "capture_reversal", _("Uncaptured part released")
    DISPUTE = "dispute", _("Dispute")
    DISPUTE_REVERSAL = "dispute_reversal", _("Dispute reversed")
    FEE = "fee", _("Fee")
    PAYOUT = "payout", _("Payout")
    OTHER = "other", _("Other")
    UNFAMILIAR = "unfamiliar", _("Unfamiliar type")


REFUND_KINDS = (Kind.REFUND, Kind.REFUND_FAILURE)
DISPUTE_KINDS = (Kind.DISPUTE, Kind.DISPUTE_REVERSAL)
KINDS_OF_NO_ORDER = (Kind.FEE, Kind.PAYOUT, Kind.OTHER, Kind.UNFAMILIAR)


class Result(models.TextChoices):
    MISMATCHED = "mismatched", _("Mismatched")
    UNMATCHED = "unmatched", _("Unmatched")
    ELSEWHERE = "elsewhere", _("Made elsewhere")
    MATCHED = "matched", _("Matched")
    NOT_NEEDED = "not_needed", _("Not about an order")


class Finding(models.TextChoices):
    """Why a row has its result."""

    APPROVED = "approved", _("It is a refund that was approved here.")
    SETTLED = "settled", _("It settled a refund that was approved here and not yet confirmed.")
    CAME_BACK = "came_back", _("It was approved here, and later failed or came back.")
    AGREES = "agrees", _("It agrees with the order.")
    LINKED = "linked", _("It linked the order to this payment.")
    DISPUTED = "disputed", _("The dispute is booked on the order.")
    NOT_FINAL = "not_final", _("The money is back for now. The dispute stays open until it is finally won.")
    PAYMENT_FAILED = "payment_failed", _("The payment failed, so it cannot be refunded.")
    PAID_AGAIN = "paid_again", _("The payment failed, and the customer paid again.")

    SHOP_LISTS_IT = "shop_lists_it", _("The shop’s own records count it.")
    SHOP_LACKS_IT = "shop_lacks_it", _("The shop’s own records do not count it.")
    FAILED_ELSEWHERE = "failed_elsewhere", _("It failed or came back, so it does not count against the payment.")
    MAYBE_HAND_OFF = "maybe_hand_off", _("It may be the hand-off that someone has claimed and not yet confirmed.")

    OTHER_AMOUNT = "other_amount", _("The desk has another amount for it.")
    OTHER_CURRENCY = "other_currency", _("The order is in another currency.")
    NO_CUSTOMER_AMOUNT = (
        "no_customer_amount",
        _("The file gives only the settlement’s currency. Export it with the customer’s amount and currency."),
    )
    OTHER_TOTAL = "other_total", _("The desk has another refunded total for this payment.")
    OTHER_PAYMENT = "other_payment", _("It names an order that does not have this payment.")
    WRONG_DESTINATION = "wrong_destination", _("It bears the id of a refund that was approved for another payment.")
    PAID_TWICE = "paid_twice", _("It is a second refund for one approval.")
    AFTER_RELEASE = "after_release", _("It was paid, but the desk had settled it as not paid.")
    CANNOT_LINK = (
        "cannot_link",
        _("The order has too little to link, or its payment is in use. Try it on the order’s page."),
    )

    NO_ORDER = "no_order", _("No order has this payment. The row is matched when one arrives.")
    OTHER_ACCOUNT = "other_account", _("The desk has this payment on another account.")
    UNFAMILIAR = "unfamiliar", _("The desk does not know this type of row, and booked nothing. Check what it is.")
    PENDING = "pending", _("It is still being matched.")


class Brought(models.Model):
    """A file that someone brought."""

    shop = models.ForeignKey(Shop, models.PROTECT, related_name="%(class)ss")
    file_name = models.CharField(max_length=200)
    sha256 = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now)
    actor_kind = models.CharField(max_length=16, choices=ActorKind.choices)
    actor_id = models.CharField(max_length=64)

    class Meta:
        abstract = True

    @property
    def actor(self) -> Actor:
        return Actor(self.actor_kind, self.actor_id)


class Statement(Brought):
    account = models.ForeignKey(Account, models.PROTECT, related_name="statements", db_index=False)
    layout = models.CharField(max_length=40)
    # The times of its earliest and latest rows.
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    # What the reader assumed, in sentences.
    notes = models.JSONField(default=list)
    rows: "models.ManyToManyField[Row, Listing]" = models.ManyToManyField(
        "Row", through="Listing", related_name="statements"
    )
    reversed_at = models.DateTimeField(null=True)
    # The user id of whoever reversed the import.
    reversed_by = models.BigIntegerField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["account", "sha256"], condition=Q(reversed_at=None), name="statement_is_stored_once"
            )
        ]
        triggers = triggers.never_deleted()


def stand_in_for(key: str) -> str:
    """The reference of a refund whose file gives it none."""
    return f"no-id-{key[-12:]}"


class Row(models.Model):
    """One movement on an account, however many files list it."""

    account = models.ForeignKey(Account, models.PROTECT, related_name="statement_rows", db_index=False)
    # The processor's name, a colon, and a digest of what identifies the movement there.
    key = models.CharField(max_length=60)
    kind = models.CharField(max_length=16, choices=Kind.choices)
    # The processor's own word for it.
    type = models.CharField(max_length=60)
    reference = models.CharField(max_length=200, blank=True)
    # No file has given this refund's or dispute's id. Its reference is a stand-in, or that of a known refund.
    is_unnamed = models.BooleanField(default=False, db_default=False)
    bank_reference = models.CharField(max_length=200, blank=True)
    # Every id by which the file knows the payment, the payment's own first.
    payment_references = ArrayField(models.CharField(max_length=200), default=list)
    # What the shop told the processor: an order number, or the shop's own id for the payment.
    order_reference = models.CharField(max_length=200, blank=True)
    borne_id = models.UUIDField(null=True)
    made_at = models.DateTimeField()

    # What the customer paid or got. The kind gives the direction.
    amount_minor = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    # False where the file has only the settlement's figure, which then stands in for the customer's.
    has_customer_amount = models.BooleanField(default=True)
    # The same in the settlement's currency, before fees.
    settled_minor = models.PositiveBigIntegerField()
    settled_currency = models.CharField(max_length=3)
    fee_minor = models.BigIntegerField(default=0)
    # What the account's balance gained, after fees.
    net_minor = models.BigIntegerField(default=0)
    # Only for a payment's total.
    refunded_minor = models.PositiveBigIntegerField(default=0)
    settled_refunded_minor = models.PositiveBigIntegerField(default=0)

    result = models.CharField(max_length=10, choices=Result.choices)
    finding = models.CharField(max_length=20, choices=Finding.choices, blank=True)
    order = models.ForeignKey(Order, models.PROTECT, null=True, related_name="statement_rows")
    payment = models.ForeignKey(Payment, models.PROTECT, null=True, related_name="statement_rows")
    operation = models.ForeignKey(Operation, models.PROTECT, null=True, related_name="statement_rows")
    created_at = models.DateTimeField(default=timezone.now)
    # Every import that listed it was reversed.
    is_reversed = models.BooleanField(default=False, db_default=False)
    # Drawn anew whenever the row is written, so that `ledger.db.watermarks` finds what changed. Null in older rows.
    change_number = models.BigIntegerField(null=True, db_index=True)

    RISING_COLUMN = "change_number"

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["account", "key"], condition=Q(is_reversed=False), name="statement_row_is_stored_once"
            )
        ]
        indexes = [
            models.Index(fields=["account", "made_at"], name="statement_row_by_date"),
            models.Index(fields=["reference"], name="statement_row_by_reference"),
            models.Index(
                fields=["account"],
                condition=Q(result__in=[Result.UNMATCHED, Result.MISMATCHED]),
                name="statement_row_open",
            ),
            models.Index(fields=["account"], condition=Q(finding=Finding.PENDING), name="statement_row_pending"),
            models.Index(fields=["order_reference"], condition=Q(payment=None), name="statement_row_unplaced"),
            GinIndex(fields=["payment_references"], fastupdate=False, name="statement_row_by_payment"),
        ]
        triggers = [
            *triggers.never_deleted(),
            triggers.fixed("account_id", "key", "made_at", "settled_minor", "settled_currency"),
            pgtrigger.Trigger(
                name="change_is_numbered",
                when=pgtrigger.Before,
                operation=pgtrigger.Insert | pgtrigger.Update,
                func="NEW.change_number := nextval('ledger_news_tick'); RETURN NEW;",
            ),
            pgtrigger.Trigger(
                name="known_movement_is_fixed",
                when=pgtrigger.Before,
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "NOT OLD.is_unnamed AND OLD.kind NOT IN ('other', 'unfamiliar') "
                    "AND (OLD.kind, OLD.reference) IS DISTINCT FROM (NEW.kind, NEW.reference)"
                ),
                func=triggers.refuse("known_movement_is_fixed: its kind and reference never change"),
            ),
        ]

    @property
    def source(self) -> str:
        """The processor whose file it came from, or "plain"."""
        return self.key.partition(":")[0]

    @property
    def stand_in(self) -> str:
        return stand_in_for(self.key)

    @property
    def is_converted(self) -> bool:
        return self.currency != self.settled_currency


class Listing(models.Model):
    """Where a file lists a movement."""

    statement = models.ForeignKey(Statement, models.PROTECT, related_name="listings", db_index=False)
    row = models.ForeignKey(Row, models.PROTECT, related_name="listings")
    number = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["statement", "row"], name="statement_lists_a_row_once")]


class Upload(models.Model):
    """A statement on its way from a browser to the books. Its bytes may hold personal data, and go when it is done."""

    class State(models.TextChoices):
        CHECKING = "checking", _("Being checked")
        CHECKED = "checked", _("Waiting for confirmation")
        IMPORTING = "importing", _("Being imported")
        IMPORTED = "imported", _("Imported")
        REFUSED = "refused", _("Refused")

    id = models.UUIDField(primary_key=True, default=uuid4)
    account = models.ForeignKey(Account, models.PROTECT, related_name="statement_uploads")
    file_name = models.CharField(max_length=200)
    content = models.BinaryField()
    options = models.JSONField()
    # The user id of whoever uploaded it, and then of whoever confirmed it.
    user_id = models.BigIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=10, choices=State.choices, default=State.CHECKING)
    percent = models.PositiveSmallIntegerField(default=0)
    report = models.JSONField(default=dict)
    problem = models.TextField(blank=True)
    # The reading option that would settle the problem, if one would.
    option = models.CharField(max_length=20, blank=True)
    tries = models.PositiveSmallIntegerField(default=0)
    lease_ends_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True)

    @property
    def is_working(self) -> bool:
        return self.state in (self.State.CHECKING, self.State.IMPORTING)


class CallLog(Brought):
    """The tool calls of an agent that refunded without the desk. It changes no books, and can be removed."""

    line_count = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["shop", "sha256"], name="call_log_is_stored_once")]


class LoggedCall(models.Model):
    """One call that asked for a refund."""

    log = models.ForeignKey(CallLog, models.CASCADE, related_name="calls")
    number = models.PositiveIntegerField()
    made_at = models.DateTimeField()
    run = models.CharField(max_length=200)
    order_reference = models.CharField(max_length=200, blank=True, db_index=True)
    payment_reference = models.CharField(max_length=200, blank=True, db_index=True)
    refund_reference = models.CharField(max_length=200, blank=True, db_index=True)
    return_reference = models.CharField(max_length=200, blank=True)
    amount_minor = models.PositiveBigIntegerField(null=True)
    currency = models.CharField(max_length=3, blank=True)
