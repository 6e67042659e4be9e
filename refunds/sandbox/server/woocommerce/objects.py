"""The shop's records as version 3 of the REST API gives them. Each figure is rounded alone."""

from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.woocommerce.records import Item, Note, Record, Row

# Far from UTC, so that a client that mixes the two up is seen to.
LOCAL_OFFSET = timedelta(hours=-8)
_KINDS = ("line_items", "fee_lines", "shipping_lines")


def order_object(record: Record, decimals: int | None = None) -> Json:
    order = record.order
    dp = order.decimals if decimals is None else decimals
    first_name, _, last_name = order.name.partition(" ")
    return {
        "id": order.id,
        "number": order.number or str(order.id),
        "order_key": f"wc_order_secret{order.id}",
        "status": order.status,
        "currency": order.currency,
        "prices_include_tax": False,
        **_dates("created", order.created),
        **_dates("modified", order.modified),
        **_dates("paid", order.created if order.is_paid else None),
        **_dates("completed", order.created if order.status == "completed" else None),
        "total": _figure(order.amount, dp),
        "total_tax": _figure(sum((each.tax for each in order.items), Decimal()), dp),
        "customer_id": order.customer_id,
        "billing": {"first_name": first_name, "last_name": last_name, "email": order.email},
        "payment_method": order.gateway,
        "payment_method_title": order.gateway_title,
        "transaction_id": order.transaction_id,
        "meta_data": _meta(order.meta),
        **{kind: [_item(each, dp) for each in order.items if each.kind == kind] for kind in _KINDS},
        "refunds": [
            {"id": each.id, "reason": each.reason, "total": _figure(-each.amount, dp)} for each in record.rows[::-1]
        ],
    }


def row_object(row: Row, dp: int) -> Json:
    def refunded(item: Item) -> Json:
        own = {"id": row.id * 1000 + row.items.index(item), "meta_data": _meta({"_refunded_item_id": str(item.id)})}
        return _item(item, dp, sign=-1) | own

    return {
        "id": row.id,
        **_dates("created", row.created),
        "amount": _figure(row.amount, dp),
        "reason": row.reason,
        "refunded_by": 1,
        "refunded_payment": row.refunded_payment,
        "meta_data": _meta(row.meta),
        **{kind: [refunded(each) for each in row.items if each.kind == kind] for kind in _KINDS},
    }


def note_object(note: Note) -> Json:
    said = {"note": note.text, "customer_note": note.is_for_customer}
    return {"id": note.id, "author": "WooCommerce", **_dates("created", note.created), **said}


def _item(item: Item, dp: int, sign: int = 1) -> Json:
    body: Json = {
        "id": item.id,
        "method_title" if item.kind == "shipping_lines" else "name": item.name,
        "total": _figure(sign * item.total, dp),
        "total_tax": _figure(sign * item.tax, dp),
        "taxes": [{"id": rate, "total": _figure(sign * tax, dp)} for rate, tax in item.taxes.items()],
        "meta_data": [],
    }
    if item.kind == "line_items":
        price = float(item.total) / (item.quantity or 1)
        body |= {"sku": item.sku, "quantity": sign * item.quantity, "subtotal": body["total"], "price": price}
    return body


def _meta(values: dict[str, Any]) -> list[Json]:
    return [{"id": place, "key": key, "value": value} for place, (key, value) in enumerate(values.items(), start=1)]


def _figure(amount: Decimal, dp: int) -> str:
    return f"{amount.quantize(Decimal(1).scaleb(-dp), ROUND_HALF_UP):f}"


def _dates(name: str, seconds: int | None) -> Json:
    if seconds is None:
        return {f"date_{name}": None, f"date_{name}_gmt": None}
    moment = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
    return {f"date_{name}": (moment + LOCAL_OFFSET).isoformat(), f"date_{name}_gmt": moment.isoformat()}
