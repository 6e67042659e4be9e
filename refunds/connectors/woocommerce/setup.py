"""What connecting a shop asks for."""

from django.utils.translation import gettext_lazy as _

from ledger.processors.setup import Field, Permission, Setup

TOPICS = ("order.created", "order.updated")
READ_WRITE = Permission("Read/Write")

# A key may cross a network only over TLS, so plain HTTP is for a stand-in on this machine.
ON_THIS_MACHINE = r"http://(127\.0\.0\.1|localhost)(:[0-9]{1,5})?(/[A-Za-z0-9._~-]+)*/?"
_ON_HTTPS = r"https://[a-z0-9][a-z0-9.-]{0,200}(:[0-9]{1,5})?(/[A-Za-z0-9._~-]+)*/?"
NEEDS_HTTPS = _(
    "Give the shop’s address with https://, in lower case and with no login or query. WooCommerce takes a key only "
    "over HTTPS, so a site without it needs a certificate first."
)


def _pairs(value: str) -> str:
    pair = f"[A-Za-z0-9_-]{{1,60}}=({value})"
    return f"{pair}(, ?{pair})*"


SETUP = Setup(
    advice=_(
        "Refunds are paid at the processor, so connect that too. To read orders and record refunds, the desk needs a "
        "shop manager’s key from WooCommerce → Settings → Advanced → REST API."
    ),
    key=(
        Field(
            "consumer_key",
            _("Consumer key"),
            _("It starts with ck_."),
            "ck_[A-Za-z0-9_]{1,100}",
            _("A consumer key starts with ck_, and has only letters and digits after that."),
        ),
        Field(
            "consumer_secret",
            _("Consumer secret"),
            _("WooCommerce shows it once, below the key."),
            "[A-Za-z0-9_-]{8,200}",
            _("A consumer secret has only letters, digits and underscores."),
        ),
    ),
    webhook_secret=Field(
        "webhook_secret",
        _("Signing secret"),
        _("Needed only for a webhook that you add by hand. The desk’s own have theirs."),
        "[A-Za-z0-9]{8,200}",
        _("WooCommerce changes other characters, so use only letters and digits."),
    ),
    events=TOPICS,
    options=(
        Field(
            "site",
            _("Shop’s address"),
            _("Such as https://shop.example.com."),
            f"{_ON_HTTPS}|{ON_THIS_MACHINE}",
            NEEDS_HTTPS,
            is_required=False,
            is_secret=False,
            is_fixed=True,
        ),
        Field(
            "mode",
            _("Mode"),
            _("Its orders are refunded only through accounts of the same mode."),
            "live|test",
            _("Type live or test."),
            choices=(("test", _("A test shop")), ("live", _("The real shop"))),
            is_required=False,
            is_secret=False,
            is_fixed=True,
        ),
        Field(
            "gateways",
            _("Accounts for gateways"),
            _("Such as stripe=stripe-eu, ppcp=paypal. Leave it empty if you have one account at each processor."),
            _pairs("[a-z0-9_-]{1,50}"),
            _("Write each as GATEWAY=ACCOUNT, with commas between them."),
            is_required=False,
            is_secret=False,
        ),
        Field(
            "bookkeepers",
            _("Who records refunds in the shop"),
            _("Such as stripe=desk, ppcp=plugin. Unless you say, the desk does for PayPal, and else the plugin."),
            _pairs("desk|plugin"),
            _("Write each as GATEWAY=desk or GATEWAY=plugin, with commas between them."),
            is_required=False,
            is_secret=False,
        ),
    ),
    permissions=(READ_WRITE,),
    subscribes=True,
    webhook_advice=_("The desk adds these itself, and turns them on again whenever the key is checked or it syncs."),
)
