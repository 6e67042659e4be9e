"""Shopify's webhooks, which have the shape of its older REST objects, and the payouts export."""

import hashlib
import hmac
import json
import secrets
from base64 import b64encode
from datetime import UTC, datetime

from refunds.sandbox.server.books import Books
from refunds.sandbox.server.dialect import Json, Sealed
from refunds.sandbox.server.outbox import Event, EventKind
from refunds.sandbox.server.sheets import major_units, write_csv
from refunds.sandbox.server.shopify.orders import is_credit

CLIENT_ID = "sandbox-client"

ORDER_CHANGED = "orders/updated"
TOPICS = {
    EventKind.REFUND_CREATED: "refunds/create",
    EventKind.PAYMENT_REFUNDED: ORDER_CHANGED,
    EventKind.REFUND_UPDATED: "order_transactions/create",
    EventKind.DISPUTE_OPENED: "disputes/create",
    EventKind.DISPUTE_UPDATED: "disputes/update",
    EventKind.DISPUTE_CLOSED: "disputes/update",
}


def new_token() -> str:
    return str(10**12 + secrets.randbelow(9 * 10**12))


def event_object(event: Event) -> Json:
    """The body, with what goes into the headers under `_headers`."""
    order, parent, gateway = event.totals["reference"].split("-", 2)
    about = {"_headers": {"X-Shopify-Topic": event.name, "X-Shopify-Webhook-Id": event.token}}
    if event.name == ORDER_CHANGED:
        return about | {"id": int(order), "admin_graphql_api_id": f"gid://shopify/Order/{order}"}
    own = {"id": int(event.snapshot["token"]), "order_id": int(order)}
    paying = own | {"kind": "refund", "parent_id": int(parent), "gateway": gateway}
    bodies: dict[str, Json] = {"refunds/create": own | {"transactions": [paying]}, "order_transactions/create": paying}
    return about | bodies.get(event.name, own)


def seal(event: Json, secret: str) -> Sealed:
    body = json.dumps({name: value for name, value in event.items() if name != "_headers"}).encode()
    signature = b64encode(hmac.digest(secret.encode(), body, hashlib.sha256)).decode()
    return body, {"Content-Type": "application/json", "X-Shopify-Hmac-Sha256": signature, **event["_headers"]}


def payouts_export(books: Books) -> str:
    """Of Shopify Payments alone. It takes each order to be named by its id."""
    moved = [("charge", each.reference, each.captured or 0, each.currency, at) for each, at in books.captures()]
    for each in books.refunds(None):
        if each.status == "succeeded" and each.amount and not is_credit(each):
            moved.append(("refund", each.payment, -each.amount, each.currency, each.created))
    rows = [
        {
            "Transaction Date": f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S %z}",
            **{"Type": kind, "Order": f"#{payment.partition('-')[0]}", "Card Brand": "visa", "Payout Status": "paid"},
            **dict.fromkeys(("Amount", "Net", "Presentment Amount"), major_units(amount, currency)),
            **dict.fromkeys(("Currency", "Presentment Currency"), currency.upper()),
            "Fee": major_units(0, currency),
        }
        for kind, payment, amount, currency, at in moved
        if payment.endswith("-shopify_payments")
    ]
    columns = "Transaction Date,Type,Order,Card Brand,Payout Status,Amount,Fee,Net,Presentment Amount"
    return write_csv([*columns.split(","), "Presentment Currency", "Currency"], rows)
