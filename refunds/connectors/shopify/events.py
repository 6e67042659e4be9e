"""Shopify's webhooks. Only the body is signed, and it is used only to say which order to read."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from ledger.processors.contract import Hint
from ledger.processors.parsing import require_signed_body, text_at, value_at
from refunds.connectors.shopify.money import Parent

# Orders' own webhooks would carry the customer's details.
FIELDS_OF_AN_ORDER = ["id", "admin_graphql_api_id", "updated_at"]


def hints_in(body: bytes, headers: Mapping[str, str], secrets: Iterable[str], mode: str) -> list[Hint]:
    said = {name.lower(): value for name, value in headers.items()}
    require_signed_body(body, said.get("x-shopify-hmac-sha256", ""), secrets)
    try:
        event = json.loads(body)
    except (ValueError, RecursionError):
        event = None
    is_an_order = text_at(event, "admin_graphql_api_id").startswith("gid://shopify/Order/")
    order = _number(event, "id" if is_an_order else "order_id")
    listed = value_at(event, "transactions")
    paying = listed[0] if isinstance(listed, list) and listed else event
    is_a_refund = order and text_at(paying, "kind") == "refund"
    parent = Parent(order, _number(paying, "parent_id"), text_at(paying, "gateway")[:100])
    return [
        Hint(
            event_id=text_at(said, "x-shopify-webhook-id") or hashlib.sha256(body).hexdigest(),
            event_type=text_at(said, "x-shopify-topic")[:100],
            mode=mode,
            refund_reference=_number(paying, "id") if is_a_refund else "",
            payment_references=(parent.reference,) if is_a_refund else (),
            order_reference=order,
        )
    ]


def _number(data: Any, name: str) -> str:
    value = value_at(data, name)
    return str(value) if type(value) is int and 0 < value < 10**20 else ""
