"""People, what each may do in a shop, and the shop's policy."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from ledger.core.actors import WORKER, Actor
from ledger.db import revisions
from ledger.db.history import History
from ledger.db.revisions import Authority
from ledger.models import OrderStatus, Shop


class User(AbstractBaseUser, Authority):
    """A sign-in. Authority comes from memberships, whose history is the record of who could do what."""

    email = models.EmailField(unique=True)
    name = models.CharField(max_length=200, blank=True)
    is_active = models.BooleanField(default=True)
    locale = models.CharField(max_length=20, blank=True)
    # Each session remembers it, so raising it ends them all.
    sign_in_epoch = models.PositiveIntegerField(default=0)

    objects = BaseUserManager()

    USERNAME_FIELD = EMAIL_FIELD = "email"
    private_columns = ("email", "password", "is_active", "sign_in_epoch")

    class Meta:
        constraints = [models.UniqueConstraint(Lower("email"), name="email_is_unique_in_any_case")]

    def __str__(self) -> str:
        return self.name or self.email

    def save(self, *, update_fields: Iterable[str] | None = None, **options: Any) -> None:
        """Django and allauth save users themselves, so the revision is made here."""
        if update_fields is not None and set(update_fields).isdisjoint(self.private_columns):
            super().save(update_fields=update_fields, **options)
            return
        with revisions.revising(self, actor=WORKER):
            super().save(update_fields=update_fields and {*update_fields, *self.private_columns}, **options)

    def check_password(self, raw_password: str) -> bool:
        revisions.believe(self)
        return super().check_password(raw_password)

    def get_session_auth_hash(self) -> str:
        facts = f"{self.sign_in_epoch}:{self.password}"
        return salted_hmac("approvals.User.session", facts, algorithm="sha256").hexdigest()


class Role(models.TextChoices):
    STAFF = "staff", _("Staff")
    SUPERVISOR = "supervisor", _("Supervisor")
    FINANCE = "finance", _("Finance")
    ADMIN = "admin", _("Admin")


APPROVERS = (Role.STAFF, Role.SUPERVISOR)


class Member(Authority):
    shop = models.ForeignKey(Shop, models.PROTECT, related_name="members")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    # Several, since in a small shop one person both configures and approves. A removed member has none.
    roles = ArrayField(models.CharField(max_length=10, choices=Role.choices))
    # May work the switch of the whole installation. Granted from the command line only.
    runs_installation = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    history = History()
    group_column = "shop_id"

    class Meta:
        constraints = [models.UniqueConstraint(fields=["shop", "user"], name="one_membership_per_shop")]

    @property
    def actor(self) -> Actor:
        return Actor.person(self.user_id)

    def has_role(self, *roles: str) -> bool:
        return self.user.is_active and any(role in self.roles for role in roles)


class Limit(models.TextChoices):
    """Amounts that a policy may set for each currency. All count over the whole order, or the customer."""

    STAFF = "staff_minor", _("Staff approve up to")
    SUPERVISOR = "supervisor_minor", _("Supervisors approve up to")
    BARE_AMOUNT = "bare_amount_minor", _("Staff approve requested amounts up to")
    SECOND_PERSON = "second_person_minor", _("A second person approves above")
    FRESH_SIGN_IN = "fresh_sign_in_minor", _("A fresh sign-in is needed above")
    SECOND_FACTOR = "second_factor_minor", _("A passkey or code is needed above")


class SecondFactor(models.TextChoices):
    """When members must have one to use the console. The strictest comes first."""

    ALWAYS = "always", _("Always")
    WHEN_LIVE = "when_live", _("Once a live account is connected")
    OPTIONAL = "optional", _("Never: each member chooses")


class Risk(models.TextChoices):
    """The lowest of a shop's own ratings of fraud that needs a supervisor."""

    MEDIUM = "medium", _("Medium or high")
    HIGH = "high", _("High")


class Policy(Authority):
    shop = models.OneToOneField(Shop, models.PROTECT, related_name="policy")
    return_window_days = models.PositiveIntegerField(null=True, blank=True)
    # Otherwise a late request needs a supervisor.
    refuse_late_requests = models.BooleanField(default=False)
    refused_order_states = ArrayField(
        models.CharField(max_length=10, choices=OrderStatus.choices), default=list, blank=True
    )
    excluded_skus = ArrayField(models.CharField(max_length=100), default=list, blank=True)
    parcel_first = models.BooleanField(default=False)
    # Null is no, as in the rows that were signed before there was credit.
    allows_store_credit = models.BooleanField(null=True)
    # {currency: {limit: minor units}}. Once any currency is listed, the others need a supervisor.
    limits: "models.JSONField[Any, Any]" = models.JSONField(default=dict, blank=True)
    approval_hours = models.PositiveIntegerField(default=12)
    solo_mode = models.BooleanField(default=False)
    second_factor = models.CharField(max_length=10, choices=SecondFactor.choices, default=SecondFactor.WHEN_LIVE)
    # Above `Limit.SECOND_FACTOR`, a code from an authenticator app is not enough.
    passkeys_only = models.BooleanField(default=False)
    # The limits also count what the customer got on other orders in this many days.
    customer_limit_days = models.PositiveSmallIntegerField(null=True, blank=True)
    # A supervisor is needed above this share of a customer's year refunded, and from this claim of theirs in it.
    refunded_percent = models.PositiveSmallIntegerField(null=True, blank=True)
    not_received_claims = models.PositiveSmallIntegerField(null=True, blank=True)
    supervised_risk = models.CharField(max_length=6, choices=Risk.choices, blank=True)
    # What waits for longer is overdue. It binds no approval.
    target_hours = models.PositiveSmallIntegerField(null=True, blank=True)

    history = History()
