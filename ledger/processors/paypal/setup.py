"""What connecting a PayPal account asks for."""

from django.utils.translation import gettext_lazy as _

from ledger.processors.setup import Field, Permission, Setup

DISPUTES = Permission("Customer disputes")
SEARCH = Permission("Transaction search")

SETUP = Setup(
    advice=_(
        "In PayPal’s Developer Dashboard, under Apps & Credentials, use the app that the shop takes payments with: "
        "another app may not see its orders. Turn on the features named here, which can take hours to apply. "
        "Give the app’s secret key below."
    ),
    key=(
        Field(
            "client_id",
            _("Client ID"),
            _("On the app’s page. PayPal’s sandbox and live apps each have their own."),
            r"[A-Za-z0-9_-]{8,200}",
            _("A PayPal client ID has only letters, digits, hyphens and underscores."),
            is_secret=False,
        ),
        Field(
            "client_secret",
            _("Secret key"),
            _("Beside the client ID."),
            r"[A-Za-z0-9_-]{8,200}",
            _("Give the secret key that belongs to the client ID. It has no spaces."),
        ),
    ),
    webhook_secret=Field(
        "webhook_secret",
        _("Webhook ID"),
        _("PayPal shows it in the app’s list of webhooks, and names it in every signature."),
        r"[A-Za-z0-9]{8,50}",
        _("A PayPal webhook ID has only letters and digits, such as 8PT597110X687430L."),
    ),
    events=(
        *("PAYMENT.CAPTURE.REFUNDED", "PAYMENT.CAPTURE.REVERSED", "PAYMENT.REFUND.PENDING", "PAYMENT.REFUND.FAILED"),
        *("CUSTOMER.DISPUTE.CREATED", "CUSTOMER.DISPUTE.UPDATED", "CUSTOMER.DISPUTE.RESOLVED"),
    ),
    options=(
        Field(
            "mode",
            _("Mode"),
            _("The key does not show it, so this decides which of PayPal’s servers the desk calls."),
            "live|test",
            _("Type live or test."),
            choices=(("test", _("PayPal’s sandbox, with test money")), ("live", _("Live, with real money"))),
            is_required=False,
            is_secret=False,
            is_fixed=True,
        ),
    ),
    permissions=(DISPUTES, SEARCH),
    webhook_advice=_("Add it to the same app. PayPal sends only to https:// addresses on port 443."),
)
