"""What connecting a store asks for."""

from django.utils.translation import gettext_lazy as _

from ledger.processors.setup import Field, Permission, Setup

OLDER_ORDERS = "read_all_orders"
SCOPES = ("write_orders", "read_customers", "read_returns", "read_locations", "read_shopify_payments_disputes")

TOPICS = (
    *("orders/create", "orders/updated", "refunds/create", "order_transactions/create"),
    *("disputes/create", "disputes/update"),
)

_SECRET = "[A-Za-z0-9_-]{8,200}"

SETUP = Setup(
    advice=_(
        "In Shopify’s Dev Dashboard, create an app in the store’s own organisation, release a version with the scopes "
        "named here, and install it on the store. Then turn off the refund action of any helpdesk AI, so that every "
        "refund comes through the desk. Give the app’s secret below."
    ),
    key=(
        Field(
            "client_id",
            _("Client ID"),
            _("Under the app’s Settings."),
            _SECRET,
            _("A client ID has only letters and digits."),
            is_required=False,
        ),
        Field(
            "client_secret",
            _("Client secret"),
            _("Beside the client ID. It also signs the webhooks."),
            _SECRET,
            _("A client secret has only letters, digits and underscores."),
            is_required=False,
        ),
        Field(
            "key",
            _("Or an older access token"),
            _("Only for a custom app that was made in the store’s admin before 2026. It starts with shpat_."),
            _SECRET,
            _("An access token has only letters, digits and underscores."),
            is_required=False,
        ),
    ),
    webhook_secret=Field(
        "webhook_secret",
        _("Signing secret"),
        _("Needed only with an older access token: that app’s API secret key."),
        _SECRET,
        _("A signing secret has only letters, digits and underscores."),
    ),
    events=TOPICS,
    options=(
        Field(
            "store",
            _("Store"),
            _("Its address at Shopify, such as my-shop.myshopify.com."),
            r"[a-z0-9][a-z0-9-]{0,60}\.myshopify\.com",
            _("Give the store’s own address, in lower case and ending in .myshopify.com, with no https://."),
            is_secret=False,
            is_fixed=True,
        ),
        Field(
            "mode",
            _("Mode"),
            _("The desk leaves the other kind of order alone."),
            "live|test",
            _("Type live or test."),
            choices=(("test", _("Test orders")), ("live", _("Real orders, with real money"))),
            is_secret=False,
            is_fixed=True,
        ),
        Field(
            "receipts",
            _("Who writes to the customer"),
            _("Only one of them does, so the customer hears of each refund once."),
            "desk|shopify",
            _("Type desk or shopify."),
            choices=(("desk", _("The desk, with its receipt")), ("shopify", _("Shopify, with its own email"))),
            is_required=False,
            is_secret=False,
        ),
    ),
    permissions=(
        *map(Permission, SCOPES),
        Permission(OLDER_ORDERS, is_required=False, purpose=_("to refund orders over 57 days old")),
    ),
    subscribes=True,
    webhook_advice=_("The desk subscribes to these itself, whenever the key is checked and several times a day."),
)
