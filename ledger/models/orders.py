"""What a customer bought, sent back and paid."""

import pgtrigger
from django.contrib.postgres.constraints import ExclusionConstraint
from django.contrib.postgres.fields import ArrayField, BigIntegerRangeField
from django.db import models
from django.db.models import F, Func, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ledger.core.doubts import Doubt
from ledger.db import triggers
from ledger.db.history import History
from ledger.models import book_rules
from ledger.models.people import Customer
from ledger.models.shops import Account, Shop


class OrderStatus(models.TextChoices):
    UNSHIPPED = "unshipped", _("Not shipped")
    SHIPPED = "shipped", _("Shipped")
    DELIVERED = "delivered", _("Delivered")
    CANCELLED = "cancelled", _("Cancelled")


class Order(models.Model):
    shop = models.ForeignKey(Shop, models.PROTECT, related_name="orders", db_index=False)
    number = models.CharField(max_length=100)
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="orders")
    currency = models.CharField(max_length=3)
    status = models.CharField(max_length=10, choices=OrderStatus.choices, blank=True)
    placed_at = models.DateTimeField()
    shipped_at = models.DateTimeField(null=True)
    delivered_at = models.DateTimeField(null=True)
    # What the customer paid for it, after discounts and with tax.
    shipping_minor = models.PositiveBigIntegerField(default=0)
    # Null on an order that was last stored before the desk kept this.
    shipping_tax_minor = models.PositiveBigIntegerField(null=True)
    doubt = models.CharField(max_length=16, choices=Doubt.choices, blank=True)
    # The order that has taken over its payment, since both were one purchase. This one is kept for its history.
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, related_name="twins", db_index=False)

    # Its parcels, as the API was told them. They lead to the customer, so they are erasable and have no history.
    tracking = models.JSONField(null=True)

    # Working state, for an order that is read from the shop itself. See `ledger.orders.sources`.
    source = models.ForeignKey(Account, models.PROTECT, null=True, related_name="+", db_index=False)
    source_reference = models.CharField(max_length=100, blank=True)
    source_facts = models.JSONField(null=True)

    history = History(excluded_fields=["tracking", "source", "source_reference", "source_facts"])

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["shop", "number"], name="order_number_is_unique"),
            models.UniqueConstraint(
                fields=["source", "source_reference"], condition=Q(source__isnull=False), name="order_is_read_once"
            ),
        ]
        indexes = [
            models.Index(fields=["shop", "placed_at", "id"], name="order_by_age"),
            models.Index(fields=["merged_into"], condition=Q(merged_into__isnull=False), name="order_by_merge"),
        ]
        triggers = [triggers.fixed("shop_id", "number", "currency"), book_rules.refunded_order_keeps_its_customer()]

    @property
    def parcels(self) -> list[dict[str, str]]:
        """Each has a `carrier`, a `number` and a `url`, which may be empty."""
        return (self.source_facts or {}).get("parcels") or self.tracking or []


class Line(models.Model):
    order = models.ForeignKey(Order, models.PROTECT, related_name="lines", db_index=False)
    ref = models.CharField(max_length=100)
    position = models.PositiveIntegerField()
    name = models.CharField(max_length=300)
    sku = models.CharField(max_length=100, blank=True)
    quantity = models.PositiveIntegerField()
    # What the customer paid for the whole line, after discounts and with tax.
    total_minor = models.PositiveBigIntegerField()
    tax_minor = models.PositiveBigIntegerField(default=0)
    # Already taken off the total, and kept only to be shown.
    discount_minor = models.PositiveBigIntegerField(default=0)
    # Units that the shop refunded without the desk.
    opening_quantity = models.PositiveIntegerField(default=0)

    history = History()

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["order", "ref"], name="line_ref_is_unique")]


class Return(models.Model):
    order = models.ForeignKey(Order, models.PROTECT, related_name="returns", db_index=False)
    ref = models.CharField(max_length=100)
    quantities = models.JSONField()  # By line ref.
    received_at = models.DateTimeField(null=True)

    history = History()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["order", "ref"], name="return_ref_is_unique")]


class PaymentCheck(models.TextChoices):
    """What the processor said of the payment itself."""

    MATCHES = "matches", _("Matches the order")
    TRANSFERRED = "transferred", _("Matches the order, but its money was passed between a platform and a seller")
    # Only in older rows. It counts as not asked.
    UNAVAILABLE = "unavailable", _("The processor would not say")
    MISSING = "missing", _("The processor has no payment with this id. Check the id, and the account that took it.")
    OTHER_CURRENCY = "other_currency", _("The processor has this payment in another currency than the order’s.")
    LISTED_TWICE = "listed_twice", _("The desk already has this payment under its other id.")


class Payment(models.Model):
    order = models.ForeignKey(Order, models.PROTECT, related_name="payments")
    account = models.ForeignKey(Account, models.PROTECT, related_name="payments", db_index=False)
    reference = models.CharField(max_length=200)
    # A processor's reference names one payment. A manual one, such as "cash", may repeat across orders.
    reference_is_unique = models.BooleanField()
    # The manual payment that the shop knows this one by, since it was linked to its processor's record.
    carved_from = models.ForeignKey("self", models.PROTECT, null=True, related_name="parts", db_index=False)
    label = models.CharField(max_length=100, blank=True)
    # The shop's word, and the processor's once it has given one. See `ceiling_minor`.
    captured_minor = models.PositiveBigIntegerField()
    processor_captured_minor = models.PositiveBigIntegerField(null=True)
    # The part of `elsewhere_minor` that only the shop has reported.
    opening_minor = models.PositiveBigIntegerField(default=0)
    processor_check = models.CharField(max_length=16, choices=PaymentCheck.choices, blank=True)
    has_open_dispute = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    # Running totals of this payment's entries. Only `ledger.books.entries` changes them.
    reserved_minor = models.PositiveBigIntegerField(default=0)
    refunded_minor = models.PositiveBigIntegerField(default=0)
    elsewhere_minor = models.PositiveBigIntegerField(default=0)
    # Paid in our name beyond what was approved: a duplicate, or a hand-off that went wrong.
    excess_minor = models.PositiveBigIntegerField(default=0)
    disputed_minor = models.PositiveBigIntegerField(default=0)
    # Sent back by the customer. Kept apart, since the shop and the processor go on counting all that was refunded.
    recovered_minor = models.PositiveBigIntegerField(default=0)

    # A label can name a card or a wallet, so it must stay erasable. Recoveries have their sealed entries.
    history = History(excluded_fields=["label", "recovered_minor"])

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["reference"], name="payment_by_reference"),
            models.Index(fields=["carved_from"], condition=Q(carved_from__isnull=False), name="payment_by_whole"),
            models.Index(fields=["account"], condition=Q(recovered_minor__gt=0), name="payment_with_recovery"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["account", "reference"], condition=Q(reference_is_unique=True), name="payment_has_one_order"
            ),
            models.CheckConstraint(
                condition=Q(captured_minor__gte=F("reserved_minor") + F("refunded_minor")),
                name="never_more_than_captured",
            ),
        ]
        triggers = [
            *triggers.never_deleted(),
            triggers.fixed("account_id", "reference"),
            book_rules.payment_moves_only_in_a_merge(),
            book_rules.reserves_only_what_is_left(),
            book_rules.totals_add_up("NEW.id", pgtrigger.Insert | pgtrigger.Update),
        ]

    @property
    def is_transferred(self) -> bool:
        """A plain refund would leave the money with the seller, so a person refunds it and reverses the transfer."""
        return self.processor_check == PaymentCheck.TRANSFERRED

    @property
    def ceiling_minor(self) -> int:
        """The most that can ever go back: the lower of the two words on what was captured."""
        theirs = self.processor_captured_minor
        return self.captured_minor if theirs is None else min(self.captured_minor, theirs)

    @property
    def paid_back_minor(self) -> int:
        """Everything that went back to the customer as a refund, here or elsewhere."""
        return self.refunded_minor + self.elsewhere_minor + self.excess_minor

    @property
    def gone_minor(self) -> int:
        """What the customer got back by refund or dispute, and has kept."""
        return self.paid_back_minor + self.disputed_minor - self.recovered_minor

    @property
    def refundable_minor(self) -> int:
        """Whatever is recovered, the desk's own refunds never add up to more than was captured."""
        return max(0, self.ceiling_minor - self.reserved_minor - max(self.gone_minor, self.refunded_minor))


def _span(start: F, stop: object) -> Func:
    return Func(start, stop, function="int8range", output_field=BigIntegerRangeField())


_HELD = ~Q(holders=[])


class Claim(models.Model):
    """A run of units, a price adjustment, the shipping or a return, set aside for one group of linked refunds."""

    order = models.ForeignKey(Order, models.PROTECT, related_name="claims")
    group = models.UUIDField(db_index=True)
    # The operation ids of the group's live or paid refunds. The claim is free once none is left.
    holders = ArrayField(models.UUIDField())
    # A line that nothing holds may be dropped from its order, so released claims can outlive theirs.
    line = models.ForeignKey(Line, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+")
    first = models.PositiveIntegerField(default=0)
    quantity = models.PositiveIntegerField(default=0)
    # What it takes of the line's price. Null in older rows, where that is its units' share.
    amount_minor = models.PositiveBigIntegerField(null=True)
    tax_minor = models.PositiveBigIntegerField(null=True)
    shipping = models.BooleanField(default=False)
    return_ref = models.CharField(max_length=100, blank=True)

    history = History()

    class Meta:
        constraints = [
            # The line is compared as a range of one, which needs no btree_gist extension.
            ExclusionConstraint(
                name="unit_is_claimed_once",
                expressions=[
                    (_span(F("line_id"), F("line_id") + 1), "&&"),
                    (_span(F("first"), F("first") + F("quantity")), "&&"),
                ],
                condition=_HELD & Q(line__isnull=False),
            ),
            models.UniqueConstraint(
                fields=["order"], condition=_HELD & Q(shipping=True), name="shipping_is_claimed_once"
            ),
            models.UniqueConstraint(
                fields=["order", "return_ref"], condition=_HELD & ~Q(return_ref=""), name="return_is_claimed_once"
            ),
        ]
        triggers = [
            *triggers.never_deleted(),
            triggers.fixed(
                "order_id", "line_id", "first", "quantity", "amount_minor", "tax_minor", "shipping", "return_ref"
            ),
            book_rules.claim_outlives_its_refund(),
        ]
