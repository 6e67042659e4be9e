"""The records that admins keep."""

from django.db.models import OuterRef, Subquery, Value
from django.db.models.functions import Concat
from django.utils.translation import gettext_lazy as _

from approvals.models import Credential, CredentialKind, Limit, Member, Policy, Risk, Role, SecondFactor
from ledger.models import Account, Caps, Mode, OrderStatus, Shop, Switch
from refunds.access.callers.models import Caller, Key, Scope
from refunds.access.callers.models import Kind as CallerKind
from refunds.access.invitations.models import Invitation
from refunds.channels.models import Connection, Link
from refunds.compliance.privacy.models import Retention
from refunds.console.history import values
from refunds.console.history.kind import Column, Kind
from refunds.notices.models import AlertSettings, AlertTopic, CustomerWording, Endpoint, Topic
from refunds.orders.syncing.models import Feed
from refunds.teamwork.models import SavedReply

_ROLES = Column(_("Roles"), values.choice(Role))

KINDS = [
    Kind(
        "shop",
        _("Shop"),
        Shop,
        {
            "name": Column(_("Name")),
            "slug": Column(_("Short name")),
            "currency": Column(_("Default currency")),
            "time_zone": Column(_("Time zone")),
            "locale": Column(_("Locale"), values.language),
            "support_email": Column(_("Support email")),
            "unknown_burst_limit": Column(_("Unconfirmed refunds that turn refunds off")),
        },
        shop="id",
    ),
    Kind(
        "member",
        _("Member"),
        Member,
        {"roles": _ROLES, "runs_installation": Column(_("Runs the installation"))},
        names=("user__name", "user__email"),
    ),
    Kind(
        "credential",
        _("Sign-in method"),
        Credential,
        {"kind": Column(_("Kind"), values.choice(CredentialKind)), "removed_at": Column(_("Removed"))},
        shop="user__memberships__shop",
        names=("user__name", "user__email"),
    ),
    Kind(
        "invitation",
        _("Invitation"),
        Invitation,
        {
            "roles": _ROLES,
            "expires_at": Column(_("Expires")),
            "accepted_at": Column(_("Accepted")),
            "revoked_at": Column(_("Revoked")),
        },
        names=(Subquery(Invitation.objects.filter(id=OuterRef("id")).values("email")),),
    ),
    Kind(
        "policy",
        _("Policy"),
        Policy,
        {
            "limits": Column(_("Limits"), values.limits, entry_labels=Limit.labels),
            "return_window_days": Column(_("Return window, in days")),
            "refuse_late_requests": Column(_("Refuse late requests")),
            "refused_order_states": Column(_("Order states with no refunds"), values.choice(OrderStatus)),
            "excluded_skus": Column(_("Excluded items")),
            "parcel_first": Column(_("Parcel must be back first")),
            "allows_store_credit": Column(_("Allow store credit")),
            "customer_limit_days": Column(_("Days over which limits count per customer")),
            "refunded_percent": Column(_("Supervisor above this percentage refunded")),
            "not_received_claims": Column(_("Supervisor from this “not received” claim")),
            "supervised_risk": Column(_("Supervisor when the risk of fraud is"), values.choice(Risk)),
            "target_hours": Column(_("Target time to decide, in hours")),
            "approval_hours": Column(_("Hours an approval holds")),
            "solo_mode": Column(_("Solo mode"), values.on_or_off),
            "second_factor": Column(_("Members need a second factor"), values.choice(SecondFactor)),
            "passkeys_only": Column(_("Only a passkey confirms a large refund")),
        },
    ),
    Kind(
        "retention",
        _("Retention"),
        Retention,
        {
            "message_days": Column(_("Days to keep messages")),
            "books_years": Column(_("Years to keep names in the books")),
        },
    ),
    Kind(
        "switch",
        _("Switch"),
        Switch,
        {
            "is_on": Column(_("Refunds"), values.on_or_off, zero_matters=True),
            "note": Column(_("Reason"), via="note__text"),
            "held_until": Column(_("Held off after a restore, until"), values.end_of_hold),
        },
        may_be_shared=True,
        names=("shop__name",),
        nameless=_("the whole installation"),
    ),
    Kind(
        "account",
        _("Processor account"),
        Account,
        {
            "name": Column(_("Name")),
            "processor": Column(_("Processor"), values.processor),
            "mode": Column(_("Mode"), values.choice(Mode)),
            "base_url": Column(_("Processor’s host"), values.host),
            "options": Column(_("Options"), values.options),
            "requests_per_second": Column(_("Requests a second")),
            "deduplication_proven_at": Column(_("Probe passed")),
            "deduplication_failed_at": Column(_("Probe failed")),
        },
        names=("name",),
    ),
    Kind(
        "caps",
        _("Caps"),
        Caps,
        {
            "count_per_day": Column(_("Refunds a day"), zero_matters=True),
            "per_refund_minor": Column(_("Cap on one refund"), values.by_currency),
            "per_day_minor": Column(_("Cap on a day’s total"), values.by_currency),
        },
        shop="account__shop",
        names=("account__name",),
    ),
    Kind(
        "feed",
        _("Order sync"),
        Feed,
        {
            "since": Column(_("Payments since")),
            "keeps_up": Column(_("Keeping up to date"), values.on_or_off, zero_matters=True),
        },
        shop="account__shop",
        names=("account__name",),
    ),
    Kind(
        "caller",
        _("Agent or system"),
        Caller,
        {
            "name": Column(_("Name")),
            "kind": Column(_("Kind"), values.choice(CallerKind)),
            "is_built_in": Column(_("Built in")),
            "calls_per_minute": Column(_("Rate limit, in calls a minute")),
            "is_paused": Column(_("Paused")),
            "oauth_subject": Column(_("Token subject")),
        },
        names=("name",),
    ),
    Kind(
        "key",
        _("Key"),
        Key,
        {
            "scopes": Column(_("Scopes"), values.choice(Scope)),
            "expires_at": Column(_("Expires")),
            "revoked_at": Column(_("Revoked")),
        },
        shop="caller__shop",
        names=(Concat("caller__name", Value(" · "), "hint"),),
    ),
    Kind(
        "endpoint",
        _("Webhook"),
        Endpoint,
        {
            "name": Column(_("Name")),
            "host": Column(_("Host")),
            "topics": Column(_("Events"), values.choice(Topic)),
            "is_on": Column(_("Deliveries"), values.on_or_off),
            "old_secret_ends_at": Column(_("Earlier secret works until")),
            "removed_at": Column(_("Removed")),
        },
        names=("name",),
    ),
    Kind(
        "alerts",
        _("Alerts"),
        AlertSettings,
        {
            "topics": Column(_("Alert when"), values.choice(AlertTopic)),
            "email_supervisors": Column(_("Email supervisors")),
        },
    ),
    Kind(
        "wording",
        _("Customer wording"),
        CustomerWording,
        {
            "sends_receipts": Column(_("Receipts"), values.on_or_off, zero_matters=True),
            "openings": Column(_("Opening"), values.entries),
            "closings": Column(_("Closing"), values.entries),
        },
    ),
    Kind("saved_reply", _("Saved reply"), SavedReply, {"title": Column(_("Title"))}, names=("title",)),
    Kind(
        "connection",
        _("Channel"),
        Connection,
        {
            "kind": Column(_("Kind"), values.channel),
            "base_url": Column(_("Host"), values.host),
            "options": Column(_("Option"), values.options),
            "removed_at": Column(_("Disconnected")),
        },
        names=("name",),
    ),
    Kind(
        "link",
        _("Chat account"),
        Link,
        {
            "workspace": Column(_("Workspace")),
            "user_reference": Column(_("Account")),
            "removed_at": Column(_("Unlinked")),
        },
        shop="connection__shop",
        names=("member__user__email",),
    ),
]
