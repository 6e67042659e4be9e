"""The books' records as Adyen's acknowledgements and signed notifications."""

import base64
import copy
import hashlib
import hmac
import json
import secrets
import string
from datetime import datetime
from zoneinfo import ZoneInfo

from refunds.sandbox.server.books import Dispute, Refund
from refunds.sandbox.server.dialect import Json, Sealed
from refunds.sandbox.server.messages import Verdict
from refunds.sandbox.server.outbox import Event, EventKind
from refunds.sandbox.server.switches import Switches

MERCHANT_ACCOUNT = "SandboxMerchant"
ZONE = ZoneInfo("Europe/Amsterdam")
RENAMED_FIELDS = {"pspReference": "refundId", "amount": "money", "status": "state"}

_REASONS: dict[str | None, str] = {
    Verdict.DECLINED: "Transaction hasn't been captured, refund not possible",
    Verdict.DISPUTED: "Already fully disputed, no balance available for new requested refund",
    Verdict.ALREADY_REFUNDED: "Already fully refunded, no balance available for new requested refund",
    Verdict.EXCEEDS_BALANCE: "Requested refund amount too high",
    Verdict.TOO_SMALL: "Amount too low to be accepted by Card Network",
    Verdict.WRONG_CURRENCY: "Modification in different currency than authorisation",
}
_DISPUTE_STATUSES = {"open": "Undefended", "won": "Won", "lost": "Lost"}


def new_token() -> str:
    return "".join(secrets.choice(string.ascii_uppercase + string.digits) for _ in range(16))


def acknowledgement(refund: Refund) -> Json:
    """The same whether the refund is going to be paid or refused."""
    optional = {"reference": refund.reference, "merchantRefundReason": refund.reason}
    return {
        "merchantAccount": MERCHANT_ACCOUNT,
        "paymentPspReference": refund.payment,
        "pspReference": refund.token,
        "status": "received",
        "amount": _amount(refund),
        **{name: value for name, value in optional.items() if value},
    }


def event_names(kind: EventKind, snapshot: Json, switches: Switches) -> list[str]:
    match kind, snapshot.get("status"):
        case EventKind.DISPUTE_OPENED, _:
            return ["NOTIFICATION_OF_CHARGEBACK", "CHARGEBACK"]
        case EventKind.DISPUTE_CLOSED, status:
            return ["CHARGEBACK_REVERSED" if status == "won" else "SECOND_CHARGEBACK"]
        case EventKind.REFUND_CREATED | EventKind.REFUND_UPDATED | EventKind.REFUND_TRACED, "succeeded":
            is_repair = kind is EventKind.REFUND_UPDATED and snapshot["times_paid"] > 1
            return [] if is_repair and not switches.announces_repair else ["REFUND"]
        case EventKind.REFUND_CREATED | EventKind.REFUND_UPDATED, "failed" | "canceled":
            return ["REFUND_FAILED" if snapshot["times_paid"] else "REFUND"]
        case EventKind.REFUND_UPDATED, "reversed":
            return ["REFUNDED_REVERSED"]
    return []


def event_object(event: Event, switches: Switches) -> Json:
    """Unsigned, since the signature is part of the item."""
    if event.kind in (EventKind.DISPUTE_OPENED, EventKind.DISPUTE_CLOSED):
        details = _dispute_item(Dispute(**event.snapshot), event.name, switches)
    else:
        details = _refund_item(Refund(**event.snapshot), event.name, switches)
    item = {
        "eventCode": event.name,
        "eventDate": datetime.fromtimestamp(event.created, ZONE).isoformat(),
        "merchantAccountCode": MERCHANT_ACCOUNT,
        "paymentMethod": "visa",
        **details,
    }
    return {"live": "false", "notificationItems": [{"NotificationRequestItem": item}]}


def seal(event: Json, secret: str) -> Sealed:
    event = copy.deepcopy(event)
    for wrapper in event["notificationItems"]:
        item = wrapper["NotificationRequestItem"]
        fields = item | item.get("amount", {})
        names = ("pspReference", "originalReference", "merchantAccountCode", "merchantReference")
        signed = ":".join(str(fields.get(name, "")) for name in (*names, "value", "currency", "eventCode", "success"))
        digest = hmac.digest(bytes.fromhex(secret), signed.encode(), hashlib.sha256)
        item.setdefault("additionalData", {})["hmacSignature"] = base64.b64encode(digest).decode()
    return json.dumps(event).encode(), {"Content-Type": "application/json; charset=utf-8"}


def _refund_item(refund: Refund, code: str, switches: Switches) -> Json:
    """The two events that take a refund back have success "true": it is the taking back that succeeded."""
    is_refusal = code == "REFUND" and refund.status != "succeeded"
    if is_refusal:
        reason = _REASONS.get(refund.failure_reason, refund.failure_reason or "Refused")
    else:
        reason = {"REFUND": "", "REFUND_FAILED": "Refund Failed"}.get(code, "Returned by the shopper's bank")
    return {
        "additionalData": {"arn": refund.bank_reference} if code == "REFUND" and refund.bank_reference else {},
        "amount": _amount(refund),
        "merchantReference": (refund.reference or "") if code == "REFUND" or switches.repeats_references else "",
        "originalReference": refund.payment,
        "pspReference": refund.token,
        "reason": reason,
        "success": "false" if is_refusal else "true",
    }


def _dispute_item(dispute: Dispute, code: str, switches: Switches) -> Json:
    names_payment = code != "CHARGEBACK_REVERSED" or switches.repeats_references
    return {
        "additionalData": {"chargebackSchemeCode": "visa", "disputeStatus": _DISPUTE_STATUSES[dispute.status]},
        "amount": _amount(dispute),
        "merchantReference": "",
        **({"originalReference": dispute.payment} if names_payment else {}),
        "pspReference": dispute.token,
        "reason": "Merchandise/Services Not Received",
        "success": "true",
    }


def _amount(record: Refund | Dispute) -> Json:
    return {"currency": record.currency.upper(), "value": record.amount}
