"""The authority side of a refund: what was proposed, and who said yes to it."""

from typing import Any
from uuid import uuid4

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models.credentials import Credential
from approvals.models.members import Member
from approvals.models.recalls import Recall
from ledger.books import line_prices
from ledger.core.actors import Actor, ActorKind
from ledger.core.states import RELEASED, State
from ledger.core.terms import Destination, Goods, Reason, ShopTerms, Terms
from ledger.db import triggers
from ledger.db.history import History
from ledger.models import Note, Operation, Order, Payment, Shop


class Status(models.TextChoices):
    AWAITING_RETURN = "awaiting_return", _("Waiting for the parcel")
    AWAITING_APPROVAL = "awaiting_approval", _("Waiting for approval")
    APPROVED = "approved", _("Approved")
    REJECTED = "rejected", _("Rejected")
    WITHDRAWN = "withdrawn", _("Withdrawn")
    SUPERSEDED = "superseded", _("Replaced")


WAITING = (Status.AWAITING_RETURN, Status.AWAITING_APPROVAL)


class Flag(models.TextChoices):
    """Why a waiting proposal deserves a closer look, the most pressing first."""

    BLOCKED = "blocked", _("Cannot be approved")
    LOOK_ALIKE = "look_alike", _("Looks like a repeat")
    NO_SECOND_CHARGE = "no_second_charge", _("No second charge")
    SENT_BACK = "sent_back", _("Came back")
    SUPERVISOR = "supervisor", _("Needs a supervisor")
    SECOND_PERSON = "second_person", _("Needs two people")
    COMPETING = "competing", _("Competes for the balance")
    BARE_AMOUNT = "bare_amount", _("Requested, not computed")


class Proposal(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    # One request, across its edits and reissues. A refund to several payments has a proposal, or leg, for each.
    group = models.UUIDField(db_index=True)
    leg = models.PositiveSmallIntegerField(default=0)
    supersedes = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    # Edits and new tries keep it, so that the recall's page can follow them. See `is_batched`.
    recall = models.ForeignKey(Recall, models.PROTECT, null=True, related_name="+", db_index=False)

    shop = models.ForeignKey(Shop, models.PROTECT, related_name="proposals", db_index=False)
    order = models.ForeignKey(Order, models.PROTECT, related_name="proposals")
    payment = models.ForeignKey(Payment, models.PROTECT, related_name="+", db_index=False)
    # The id is made here and never null. The row that it names exists only once the guard has admitted it.
    operation = models.OneToOneField(
        Operation, models.DO_NOTHING, null=True, db_constraint=False, related_name="proposal"
    )
    goods_json = models.JSONField()
    # Where the refund is paid through the shop: its `ShopTerms`.
    shop_terms_json = models.JSONField(null=True)
    # Null for money, as in the rows that were signed before there was credit.
    is_store_credit = models.BooleanField(null=True)
    deduction_minor = models.PositiveBigIntegerField(default=0)
    amount_minor = models.PositiveBigIntegerField()
    # Of all the legs together.
    total_minor = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    reason = models.CharField(max_length=20, choices=Reason.choices)
    is_computed = models.BooleanField()
    fingerprint = models.CharField(max_length=64)
    # The format that the terms were digested in. Null in older rows, where it is the first.
    terms_version = models.PositiveSmallIntegerField(null=True)
    terms_digest = models.CharField(max_length=64)

    author_kind = models.CharField(max_length=16, choices=ActorKind.choices)
    author_id = models.CharField(max_length=64)
    # The user ids of those who wrote this or an earlier version, and so may not approve it.
    writers = ArrayField(models.BigIntegerField(), default=list)
    is_deliberate_repeat = models.BooleanField(default=False)
    justification = models.ForeignKey(Note, models.PROTECT, null=True, related_name="+", db_index=False)
    deduction_note = models.ForeignKey(Note, models.PROTECT, null=True, related_name="+", db_index=False)
    # When the first version was proposed. The return window and the queue's ages run from it.
    requested_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    status = models.CharField(max_length=20, choices=Status.choices)
    parcel_received_at = models.DateTimeField(null=True)
    is_escalated = models.BooleanField(default=False)
    # A person's words on rejecting, withdrawing or escalating.
    note = models.ForeignKey(Note, models.PROTECT, null=True, related_name="+", db_index=False)
    # Why it was rejected, in words that are meant for the customer.
    customer_reason = models.ForeignKey(Note, models.PROTECT, null=True, related_name="+", db_index=False)
    # The desk's own words on why this came back, is held up or was voided.
    explanation = models.TextField(blank=True)
    decided_at = models.DateTimeField(null=True)
    approval_expires_at = models.DateTimeField(null=True)

    # Working state, which changes with no history. The flags let the queue be listed without assessing each row.
    flags = ArrayField(models.CharField(max_length=16, choices=Flag.choices), default=list)
    risk = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(null=True)

    history = History(excluded_fields=["flags", "risk", "due_at"])

    # True on the copy that drafted it, which so knows without a query that there is no operation yet.
    is_just_drafted = False

    class Meta:
        indexes = [
            models.Index(fields=["decided_at", "due_at"], condition=Q(due_at__isnull=False), name="proposal_backlog"),
            models.Index(fields=["shop", "requested_at", "id"], condition=Q(status__in=WAITING), name="proposal_queue"),
            models.Index(fields=["shop", "created_at", "id"], name="proposal_by_age"),
            models.Index(fields=["recall", "order"], condition=Q(recall__isnull=False), name="proposal_by_recall"),
            models.Index(
                fields=["shop", "status", "created_at", "id"],
                condition=~Q(status=Status.APPROVED),
                name="proposal_by_status",
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(operation__isnull=False, amount_minor__gt=0), name="proposal_has_its_terms"
            )
        ]
        triggers = [
            *triggers.never_deleted(),
            triggers.fixed(
                *("shop_id", "order_id", "payment_id", "operation_id", "goods_json", "deduction_minor"),
                *("amount_minor", "total_minor", "currency", "reason", "fingerprint", "terms_digest", "writers"),
                *("terms_version", "shop_terms_json", "is_store_credit", "recall_id"),
            ),
            triggers.recorded("approvals_proposal", "status"),
        ]

    def refresh_from_db(self, using: Any = None, fields: Any = None, from_queryset: Any = None) -> None:
        self.is_just_drafted = False
        super().refresh_from_db(using, fields, from_queryset)

    @property
    def operation_or_none(self) -> Operation | None:
        """The operation, once the guard has created it."""
        try:
            return None if self.is_just_drafted else self.operation
        except Operation.DoesNotExist:
            return None

    @property
    def goods(self) -> Goods:
        return Goods.from_json(self.goods_json)

    @property
    def is_batched(self) -> bool:
        """It rests on the approval of a recall's list. A later version is approved by itself, like any other."""
        return self.recall_id is not None and self.supersedes_id is None

    @property
    def is_named_amount(self) -> bool:
        """Whoever asked chose the figure: a bare amount, or a price adjustment."""
        return not self.is_computed or self.goods.adjustment is not None

    @property
    def adjusted_before(self) -> dict[str, int]:
        """By line, what earlier adjustments took off its units. Once it is closed, the lines may have changed."""
        return line_prices.adjusted_before(self.order, self.goods) if self.is_live else {}

    @property
    def in_shop(self) -> ShopTerms | None:
        return ShopTerms.from_json(self.shop_terms_json) if self.shop_terms_json else None

    @property
    def goes_to(self) -> str:
        """Its destination, for staff."""
        return str(_("Store credit")) if self.is_store_credit else self.payment.label or self.payment.reference

    @property
    def author(self) -> Actor:
        return Actor(self.author_kind, self.author_id)

    @property
    def is_live(self) -> bool:
        """Open, in flight or paid."""
        refund = self.operation_or_none
        return self.status in (*WAITING, Status.APPROVED) and not (refund and refund.state in RELEASED)

    @property
    def is_paid(self) -> bool:
        return self.was_paid_anyway or (
            self.operation_or_none is not None and self.operation_or_none.state == State.SUCCEEDED
        )

    @property
    def was_paid_anyway(self) -> bool:
        return self.operation_or_none is not None and self.operation_or_none.was_paid_anyway

    @property
    def sent_operation(self) -> Operation | None:
        """Its operation, once an attempt may have been made."""
        operation = self.operation_or_none
        return operation if operation and operation.state not in (State.RESERVED, State.CANCELLED) else None

    @property
    def is_unsent(self) -> bool:
        """Live, with provably nothing at the processor, so that it can still be edited or withdrawn."""
        refund = self.operation_or_none
        return self.is_live and (refund is None or refund.state == State.RESERVED)

    def terms(self) -> Terms:
        """From the rows as they are now, so that a change to any of them changes the digest."""
        order, payment = self.order, self.payment
        assert self.operation_id is not None
        return Terms(
            shop_id=order.shop_id,
            customer_id=order.customer_id,
            order_id=order.id,
            order_number=order.number,
            destination=Destination(
                payment.account_id, payment.account.mode, payment.reference, bool(self.is_store_credit)
            ),
            goods=self.goods,
            deduction_minor=self.deduction_minor,
            amount_minor=self.amount_minor,
            currency=self.currency,
            reason=self.reason,
            operation_id=self.operation_id,
            version=self.terms_version or 1,
            in_shop=self.in_shop,
        )

    def is_intact(self) -> bool:
        order, payment = self.order, self.payment
        same_order = payment.order_id in (order.id, order.merged_into_id) and self.currency == order.currency
        same_shop = self.shop_id == order.shop_id == payment.account.shop_id
        is_signed_whole = not (self.shop_terms_json or self.is_store_credit) or (self.terms_version or 1) > 1
        return same_order and same_shop and is_signed_whole and self.terms().digest() == self.terms_digest


class Approval(models.Model):
    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="approvals")
    member = models.ForeignKey(Member, models.PROTECT, related_name="approvals")
    terms_digest = models.CharField(max_length=64)
    expires_at = models.DateTimeField()
    # SHA-256 over the terms, the approver and the expiry.
    digest = models.CharField(max_length=64)
    # An HMAC of that digest and of the facts below.
    signature = models.CharField(max_length=100)
    had_fresh_sign_in = models.BooleanField(default=False)
    # Given in solo mode, where a fresh sign-in stands in for the second person.
    solo = models.BooleanField(default=False)
    # The order's last entry that the approver could have seen.
    seen_entry_id = models.BigIntegerField(default=0)
    # The second factor that was given for this approval and, from a passkey, its signature: see `approvals.passkeys`.
    credential = models.ForeignKey(Credential, models.PROTECT, null=True, related_name="+", db_index=False)
    assertion = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    voided_at = models.DateTimeField(null=True)

    history = History()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["proposal", "member"], condition=Q(voided_at=None), name="one_approval_per_person"
            )
        ]
        triggers = [
            *triggers.never_deleted(),
            triggers.fixed("proposal_id", "member_id", "terms_digest", "expires_at", "digest", "signature"),
            triggers.recorded("approvals_approval", "digest"),
            pgtrigger.Trigger(
                name="stays_void",
                when=pgtrigger.Before,
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition("OLD.voided_at IS NOT NULL"),
                func=triggers.refuse("stays_void: a voided approval never changes"),
            ),
        ]


class ApprovedOperation(Operation):
    """Carries the trigger that holds G1. The ledger cannot declare it, since it knows nothing of approvals."""

    class Meta:
        proxy = True
        triggers = [
            pgtrigger.Trigger(
                name="needs_a_live_approval",
                when=pgtrigger.Before,
                operation=pgtrigger.Insert | pgtrigger.Update,
                func=f"""
                    IF TG_OP = 'UPDATE' AND OLD.attempt_count = NEW.attempt_count
                       AND (NEW.state <> 'sending' OR OLD.state = 'sending')
                    THEN RETURN NEW; END IF;
                    IF NOT EXISTS (
                        SELECT FROM approvals_proposal p
                        JOIN approvals_approval a ON a.proposal_id = p.id AND a.terms_digest = p.terms_digest
                        JOIN ledger_payment paid ON paid.id = p.payment_id
                        WHERE p.operation_id = NEW.id AND p.status = 'approved'
                        AND a.voided_at IS NULL AND a.expires_at > now()
                        AND (p.terms_digest, p.order_id, p.payment_id, paid.account_id, p.amount_minor, p.currency)
                            = (NEW.terms_digest, NEW.order_id, NEW.payment_id, NEW.account_id, NEW.amount_minor,
                               NEW.currency)
                    ) THEN {triggers.refuse("needs_a_live_approval: nobody has approved these terms")} END IF;
                    RETURN NEW;
                """,
            )
        ]
