"""The processors that the sandbox can stand in for."""

from refunds.sandbox.server.adyen import objects as adyen
from refunds.sandbox.server.adyen import report as adyen_report
from refunds.sandbox.server.books import new_token
from refunds.sandbox.server.dialect import Dialect
from refunds.sandbox.server.paypal import events as paypal_events
from refunds.sandbox.server.paypal import objects as paypal
from refunds.sandbox.server.paypal import report as paypal_report
from refunds.sandbox.server.razorpay import objects as razorpay
from refunds.sandbox.server.razorpay import report as razorpay_report
from refunds.sandbox.server.shopify import events as shopify
from refunds.sandbox.server.shopify.objects import STAGES as SHOPIFY_STAGES
from refunds.sandbox.server.stripe import objects as stripe
from refunds.sandbox.server.stripe import report as stripe_report
from refunds.sandbox.server.switches import Switches
from refunds.sandbox.server.traits import Trait

DAY_SECONDS = 24 * 3600

STRIPE = Dialect(
    name="stripe",
    path="",
    default_currency="usd",
    new_token=new_token,
    refund_prefix=stripe.REFUND_PREFIX,
    dispute_prefix=stripe.DISPUTE_PREFIX,
    key_retention_seconds=DAY_SECONDS,
    usual_switches=Switches(after_error="stored", checks_receipts=False),
    switches=("approval_status", "shows_prevented_debit"),
    lists_releases=True,
    stages=tuple(stripe.STAGES),
    traits=tuple(Trait),
    event_names=lambda kind, snapshot, switches: [stripe.EVENT_TYPES[kind]],
    event_object=stripe.event_object,
    seal=stripe.seal,
    settlement_report=stripe_report.as_csv,
)
RAZORPAY = Dialect(
    name="razorpay",
    path="/razorpay",
    default_currency="inr",
    new_token=razorpay.new_token,
    refund_prefix=razorpay.REFUND_PREFIX,
    dispute_prefix=razorpay.DISPUTE_PREFIX,
    key_retention_seconds=DAY_SECONDS,
    usual_switches=Switches(),
    switches=(
        "after_error",
        "conflicts_are_409",
        "key_seconds",
        "checks_receipts",
        "list_lag_seconds",
        "bad_key_is_401",
        "lists_newest_first",
        "filters_disputes",
    ),
    stages=tuple(razorpay.STAGES),
    traits=(Trait.REFUSES_WITHOUT_A_REASON,),
    event_names=lambda kind, snapshot, switches: razorpay.event_names(kind, snapshot),
    event_object=lambda event, switches: razorpay.event_object(event),
    seal=razorpay.seal,
    retries_keep_secret=True,
    settlement_report=razorpay_report.as_csv,
)
ADYEN = Dialect(
    name="adyen",
    path="/adyen",
    default_currency="eur",
    new_token=adyen.new_token,
    refund_prefix="",
    dispute_prefix="",
    key_retention_seconds=7 * DAY_SECONDS,
    usual_switches=Switches(checks_receipts=False),
    switches=(
        "after_error",
        "conflicts_are_409",
        "refuses_changed_parameters",
        "repeats_references",
        "announces_repair",
        "names_disputes",
    ),
    stages=tuple(adyen.STAGES),
    refuses_later=True,
    smallest_amount=2,
    event_names=adyen.event_names,
    event_object=adyen.event_object,
    seal=adyen.seal,
    secret_is_hex=True,
    settlement_report=adyen_report.as_csv,
)
SHOPIFY = Dialect(
    name="shopify",
    path="/shopify",
    default_currency="usd",
    new_token=shopify.new_token,
    refund_prefix="",
    dispute_prefix="",
    key_retention_seconds=DAY_SECONDS,
    usual_switches=Switches(after_error="stored", checks_receipts=False),
    switches=(
        *("list_lag_seconds", "frees_failed_units", "odd_cents_go_first", "shipping_amount_has_tax"),
        *("shows_customers", "allows_discrepancies", "credit_has_a_parent", "restore_rate", "scopes", "is_frozen"),
    ),
    stages=tuple(SHOPIFY_STAGES),
    event_names=lambda kind, snapshot, switches: [shopify.TOPICS[kind]] if kind in shopify.TOPICS else [],
    event_object=lambda event, switches: shopify.event_object(event),
    seal=shopify.seal,
    settlement_report=shopify.payouts_export,
)
PAYPAL = Dialect(
    name="paypal",
    path="/paypal",
    default_currency="usd",
    new_token=paypal.new_token,
    refund_prefix="",
    dispute_prefix=paypal.DISPUTE_PREFIX,
    key_retention_seconds=45 * DAY_SECONDS,
    usual_switches=Switches(),
    switches=(
        *("after_error", "conflicts_are_409", "refuses_changed_parameters", "checks_receipts", "replay_status"),
        *("list_lag_seconds", "search_lag_seconds", "search_repeats_rows", "links_to_capture", "echoes_custom_id"),
        *("orders_list_others_refunds", "announces_others_refunds", "shows_orders", "features", "token_serial"),
    ),
    stages=tuple(paypal.STAGES),
    traits=(Trait.REFUSES_WITHOUT_A_REASON,),
    event_names=paypal_events.event_names,
    event_object=paypal_events.event_object,
    seal=paypal_events.seal,
    settlement_report=paypal_report.as_csv,
)

DIALECTS = {dialect.name: dialect for dialect in (STRIPE, RAZORPAY, ADYEN, SHOPIFY, PAYPAL)}
