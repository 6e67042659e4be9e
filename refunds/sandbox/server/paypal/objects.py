"""The books' records as PayPal's resources and ids."""

import secrets
import string
from datetime import UTC, datetime

from refunds.sandbox.server.books import Dispute, Payment, Refund
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.sheets import major_units
from refunds.sandbox.server.stages import Stage
from refunds.sandbox.server.switches import Switches

CLIENT_ID = "sandbox-paypal-client"
# Links name PayPal's own host, as the real ones do. A client has no need to follow any.
ORIGIN = "https://api.sandbox.paypal.com"
DISPUTE_PREFIX = "PP-D-"
ORDER_PREFIX = "O"
DECIMALS = {"HUF": 0, "JPY": 0, "TWD": 0}
# What a shop's checkout puts in a capture's `custom_id`.
SHOPS_CUSTOM_ID = "1001"

STATUSES = {
    "pending": "PENDING",
    "requires_action": "PENDING",
    "succeeded": "COMPLETED",
    "failed": "FAILED",
    "canceled": "CANCELLED",
}
# A dispute's stage, status and outcome.
STAGES = {
    Stage.INQUIRY: ("INQUIRY", "WAITING_FOR_SELLER_RESPONSE", None),
    Stage.OPEN: ("CHARGEBACK", "UNDER_REVIEW", None),
    Stage.WON: ("CHARGEBACK", "RESOLVED", "RESOLVED_SELLER_FAVOUR"),
    Stage.LOST: ("CHARGEBACK", "RESOLVED", "RESOLVED_BUYER_FAVOUR"),
    Stage.BLOCKED: ("INQUIRY", "RESOLVED", "CANCELED_BY_BUYER"),
    Stage.RESOLVED: ("CHARGEBACK", "RESOLVED", "RESOLVED_WITH_PAYOUT"),
}
RENAMED_FIELDS = {"id": "refund_id", "amount": "gross", "status": "state"}


def new_token() -> str:
    return "".join(secrets.choice(string.ascii_uppercase + string.digits) for _ in range(17))


def money(amount: int, currency: str) -> Json:
    return {"currency_code": currency.upper(), "value": major_units(amount, currency, DECIMALS)}


def moment(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"


def link(rel: str, path: str) -> Json:
    return {"href": ORIGIN + path, "rel": rel, "method": "GET"}


def custom_id(refund: Refund, switches: Switches) -> str | None:
    return refund.metadata.get("custom_id") if switches.echoes_custom_id else SHOPS_CUSTOM_ID


def refund_resource(refund: Refund, switches: Switches) -> Json:
    status, links = STATUSES[refund.status], [link("self", f"/v2/payments/refunds/{refund.token}")]
    if switches.links_to_capture:
        links.append(link("up", f"/v2/payments/captures/{refund.payment}"))
    return present(
        id=refund.token,
        status=status,
        status_details={"reason": "ECHECK"} if status == "PENDING" else None,
        amount=money(refund.amount, refund.currency),
        invoice_id=refund.reference,
        custom_id=custom_id(refund, switches),
        acquirer_reference_number=refund.bank_reference,
        create_time=moment(refund.created),
        update_time=moment(refund.changed),
        links=links,
    )


def capture_resource(payment: Payment, refunded: int, created: int) -> Json:
    """A payment that was never added is refunded in any currency and amount, so it shows neither."""
    is_whole = payment.captured is not None and refunded >= payment.captured
    status = "PENDING" if payment.captured == 0 else "COMPLETED"
    return {
        "id": payment.reference,
        "status": status if not refunded else "REFUNDED" if is_whole else "PARTIALLY_REFUNDED",
        "amount": money(payment.captured or payment.amount, payment.currency) if payment.amount else money(0, "XXX"),
        "custom_id": SHOPS_CUSTOM_ID,
        "final_capture": True,
        "create_time": moment(created),
        "links": [link("self", f"/v2/payments/captures/{payment.reference}")],
    }


def order_resource(capture: Json, refunds: list[Json]) -> Json:
    payments = present(captures=[capture], refunds=refunds or None)
    return {
        "id": ORDER_PREFIX + capture["id"],
        "intent": "CAPTURE",
        "status": "COMPLETED",
        "purchase_units": [{"reference_id": "default", "amount": capture["amount"], "payments": payments}],
    }


def dispute_summary(dispute: Dispute) -> Json:
    """As a list shows it: with neither its payment nor its outcome."""
    stage, status, _outcome = STAGES[dispute.status]
    return {
        "dispute_id": DISPUTE_PREFIX + dispute.token,
        "create_time": moment(dispute.created),
        "reason": "MERCHANDISE_OR_SERVICE_NOT_RECEIVED",
        "status": status,
        "dispute_amount": money(dispute.amount, dispute.currency),
        "dispute_life_cycle_stage": stage,
        "links": [link("self", f"/v1/customer/disputes/{DISPUTE_PREFIX}{dispute.token}")],
    }


def dispute_resource(dispute: Dispute) -> Json:
    outcome = STAGES[dispute.status][2]
    return dispute_summary(dispute) | present(
        disputed_transactions=[{"seller_transaction_id": dispute.payment}],
        dispute_outcome=outcome and {"outcome_code": outcome},
    )


def present(**fields: object) -> Json:
    """PayPal leaves out what has no value."""
    return {name: value for name, value in fields.items() if value is not None}
