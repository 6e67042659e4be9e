"""The money side of a refund: the operation, each attempt to send it, and the entries that it makes."""

import pgtrigger
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ledger.core import signing
from ledger.core.states import RELEASED, State, Verdict
from ledger.core.terms import STORE_CREDIT, Goods
from ledger.db import triggers
from ledger.db.history import History
from ledger.db.signed import AppendOnly
from ledger.models import book_rules
from ledger.models.orders import Order, Payment
from ledger.models.people import Note
from ledger.models.shops import Account, Shop


class Source(models.TextChoices):
    """Where the desk learned something."""

    DESK = "desk", _("the desk")
    REPLY = "reply", _("the processor’s reply")
    LOOK_UP = "look_up", _("a look-up at the processor")
    WEBHOOK = "webhook", _("the processor’s notification")
    STATEMENT = "statement", _("a statement")
    PERSON = "person", _("a person’s record")
    SHOP = "shop", _("the shop’s records")


IS_STORE_CREDIT = Q(terms__contains={"destination": {"kind": STORE_CREDIT}})


class Operation(models.Model):
    # Made with the proposal. It is the idempotency key, and travels in the processor's metadata.
    id = models.UUIDField(primary_key=True)
    group = models.UUIDField()
    shop = models.ForeignKey(Shop, models.PROTECT, related_name="operations", db_index=False)
    order = models.ForeignKey(Order, models.PROTECT, related_name="operations")
    payment = models.ForeignKey(Payment, models.PROTECT, related_name="operations")
    account = models.ForeignKey(Account, models.PROTECT, related_name="operations", db_index=False)
    amount_minor = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    terms = models.JSONField()
    terms_digest = models.CharField(max_length=64)
    is_hand_off = models.BooleanField(default=False)
    # Built once, so that a resend has the same bytes even after an upgrade.
    request = models.JSONField(null=True)
    # The request is what the processor acts on, so it is bound to the terms that were approved.
    request_signature = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=10, choices=State.choices, default=State.RESERVED)
    state_source = models.CharField(max_length=10, choices=Source.choices, default=Source.DESK)
    state_at = models.DateTimeField(default=timezone.now)
    # What really left. It differs from the amount only beside an exception.
    paid_minor = models.PositiveBigIntegerField()
    reference = models.CharField(max_length=200, blank=True)
    bank_reference = models.CharField(max_length=200, blank=True)
    failure_code = models.CharField(max_length=100, blank=True)
    succeeded_at = models.DateTimeField(null=True)
    # A live refund that is booked outside this operation bears its id.
    has_stray_refund = models.BooleanField(default=False)

    # The latest first send, which decides the day whose caps it counts against.
    admitted_at = models.DateTimeField(default=timezone.now)
    attempt_count = models.PositiveIntegerField(default=0)
    first_attempt_at = models.DateTimeField(null=True)
    last_attempt_at = models.DateTimeField(null=True)
    lease_ends_at = models.DateTimeField(null=True)
    unknown_since = models.DateTimeField(null=True)
    may_resend = models.BooleanField(default=True)

    # The user id of whoever claimed a hand-off.
    claimed_by = models.BigIntegerField(null=True)
    for_robot = models.BooleanField(default=False)
    robot_took_at = models.DateTimeField(null=True)

    # Working state, which changes with no history.
    due_at = models.DateTimeField(null=True)
    checked_at = models.DateTimeField(null=True)
    # See `ledger.db.observations`.
    news_tick = models.BigIntegerField(default=0)

    history = History(excluded_fields=["terms", "request", "due_at", "checked_at", "news_tick"])

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="operation_due"),
            models.Index(fields=["account", "admitted_at"], name="operation_by_day"),
            models.Index(fields=["shop", "created_at"], name="operation_by_age"),
            models.Index(fields=["shop", "state"], condition=~Q(state=State.SUCCEEDED), name="operation_not_paid"),
            models.Index(fields=["reference"], name="operation_by_reference"),
            models.Index(
                fields=["shop", "succeeded_at"],
                include=["currency", "paid_minor"],
                condition=Q(state=State.SUCCEEDED),
                name="operation_by_day_paid",
            ),
            models.Index(
                fields=["shop", "unknown_since"], condition=Q(unknown_since__isnull=False), name="operation_was_unknown"
            ),
        ]
        constraints = [
            models.CheckConstraint(condition=Q(amount_minor__gt=0, paid_minor__gt=0), name="operation_moves_money"),
            models.UniqueConstraint(
                fields=["payment", "reference"], condition=~Q(reference=""), name="reference_has_one_operation"
            ),
        ]
        triggers = [
            *triggers.never_deleted(),
            triggers.fixed(
                *("id", "shop_id", "order_id", "payment_id", "account_id", "amount_minor", "currency"),
                *("terms", "terms_digest", "is_hand_off", "request"),
            ),
            triggers.recorded("ledger_operation", "state"),
            book_rules.follows_the_state_table(),
            book_rules.totals_add_up("NEW.payment_id", pgtrigger.Insert | pgtrigger.UpdateOf("state", "paid_minor")),
        ]

    @property
    def goods(self) -> Goods:
        return Goods.from_json(self.terms["goods"])

    @property
    def is_store_credit(self) -> bool:
        return bool(self.terms["destination"].get("kind") == STORE_CREDIT)

    def sign_request(self) -> None:
        self.request_signature = signing.sign("request", self._request_facts())

    def request_is_signed(self) -> bool:
        return signing.is_signed("request", self._request_facts(), self.request_signature)

    def _request_facts(self) -> list[object]:
        return [self.terms_digest, self.account_id, self.is_hand_off, self.request]

    @property
    def was_paid_anyway(self) -> bool:
        """Released, yet its money left: late, twice over, or by other means."""
        return self.has_stray_refund and self.state in RELEASED


class Attempt(AppendOnly):
    """One request to the processor, or one claim of a hand-off. It is stored before anything is sent."""

    operation = models.ForeignKey(Operation, models.PROTECT, related_name="attempts", db_index=False)
    number = models.PositiveIntegerField()
    lease_ends_at = models.DateTimeField(null=True)

    class Meta(AppendOnly.Meta):
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["operation", "number"], name="attempt_number_is_unique")]
        triggers = [*triggers.append_only(), book_rules.attempt_was_admitted()]


class Reply(AppendOnly):
    """What came of an attempt. One with no reply was cut off, and may have taken effect."""

    attempt = models.OneToOneField(Attempt, models.PROTECT, related_name="reply")
    verdict = models.CharField(max_length=16, choices=Verdict.choices)
    http_status = models.PositiveIntegerField(null=True)
    code = models.CharField(max_length=100, blank=True)
    request_id = models.CharField(max_length=200, blank=True)
    replayed = models.BooleanField(default=False)
    reference = models.CharField(max_length=200, blank=True)


class EntryKind(models.TextChoices):
    RESERVE = "reserve", _("Reserved")
    REFUND = "refund", _("Refunded")
    RELEASE = "release", _("Released")
    REVERSAL = "reversal", _("Reversed")
    CORRECTION = "correction", _("Corrected")
    OPENING = "opening", _("Opening balance")
    OUTSIDE = "outside", _("Outside the desk")
    # Only in older rows: a refund made elsewhere that the opening balance covered, and so changed no total.
    ABSORBED = "absorbed", _("Part of the opening balance")
    DISPUTE = "dispute", _("Dispute")
    RECOVERY = "recovery", _("Recovered from the customer")


class Entry(AppendOnly):
    """A change to a payment's totals. A correction is a new entry."""

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="entries")
    operation = models.ForeignKey(Operation, models.PROTECT, null=True, related_name="entries")
    kind = models.CharField(max_length=10, choices=EntryKind.choices)
    source = models.CharField(max_length=10, choices=Source.choices)
    reference = models.CharField(max_length=200, blank=True)
    reserved_minor = models.BigIntegerField(default=0)
    refunded_minor = models.BigIntegerField(default=0)
    elsewhere_minor = models.BigIntegerField(default=0)
    excess_minor = models.BigIntegerField(default=0)
    disputed_minor = models.BigIntegerField(default=0)
    # Null unless this is a recovery, as in the entries that were signed before there were any.
    recovered_minor = models.PositiveBigIntegerField(null=True)

    class Meta(AppendOnly.Meta):
        ordering = ["id"]
        indexes = [models.Index(fields=["created_at"], name="entry_by_date")]
        triggers = [*triggers.append_only(), book_rules.totals_add_up("NEW.payment_id", pgtrigger.Insert)]


class Confirmation(AppendOnly):
    """What a person or a robot says was paid by hand. A robot's moves nothing until a person records their own."""

    operation = models.ForeignKey(Operation, models.PROTECT, related_name="confirmations")
    reference = models.CharField(max_length=200)
    amount_minor = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    note = models.ForeignKey(Note, models.PROTECT, null=True, related_name="+", db_index=False)


class Finding(AppendOnly):
    """One person's signature that a refund was not paid and will not be. Two release the money."""

    operation = models.ForeignKey(Operation, models.PROTECT, related_name="findings")
    # A finding holds only while the operation stays as it was, so any new attempt or report voids it.
    operation_state_at = models.DateTimeField()
    evidence = models.ForeignKey(Note, models.PROTECT, related_name="+", db_index=False)
    solo = models.BooleanField(default=False)
