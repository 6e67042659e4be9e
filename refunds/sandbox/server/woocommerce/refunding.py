"""The four steps of making a refund, with no transaction around them."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from refunds.sandbox.server.woocommerce.records import Item, Record, Row
from refunds.sandbox.server.woocommerce.shop import Shop
from refunds.sandbox.server.woocommerce.troubles import ShopFault


class NotMade(Exception):
    """A refusal and a failure halfway look the same to the caller."""


class Died(Exception):
    """PHP stopped, and cleaned nothing up."""


class AskedTax(BaseModel):
    id: int
    refund_total: Decimal


class AskedItem(BaseModel):
    id: int
    quantity: int = 0
    refund_total: Decimal = Decimal()
    refund_tax: list[AskedTax] = []


class Meta(BaseModel):
    key: str
    value: Any


class Asked(BaseModel):
    amount: Decimal = Decimal()
    reason: str = ""
    api_refund: bool = True
    api_restock: bool = True
    line_items: list[AskedItem] = []
    meta_data: list[Meta] = []


def make_row(
    shop: Shop,
    record: Record,
    asked: Asked,
    *,
    pay: Callable[[Record, Row], None] | None = None,
    stands_for: str = "",
    fault: ShopFault | None = None,
) -> Row:
    """Only the amount is checked. An item that the order lacks is skipped without a word."""
    if not 0 <= asked.amount <= record.left:
        raise NotMade("Invalid refund amount.")
    sold = {each.id: each for each in record.order.items}
    items = [_refunded(sold[each.id], each) for each in asked.line_items if each.id in sold]
    stands_for = stands_for or next((str(each.value) for each in asked.meta_data), "")
    row = Row(id=shop.new_id("refund"), amount=asked.amount, reason=asked.reason, items=items, stands_for=stands_for)
    record.rows.append(row)
    try:
        if asked.api_refund:
            if pay is None:
                raise NotMade("The payment gateway for this order does not support automatic refunds.")
            pay(record, row)
            row.refunded_payment = True
        _follow_up(record, row, restocks=asked.api_restock, fault=fault)
        if fault is ShopFault.ROW_LEFT_UNMARKED:
            raise Died
        row.meta = {each.key: each.value for each in asked.meta_data}
    except NotMade:
        record.rows.remove(row)
        raise
    finally:
        shop.touch(record)
    return row


def _refunded(sold: Item, asked: AskedItem) -> Item:
    taxes = {each.id: each.refund_total for each in asked.refund_tax}
    return sold.model_copy(update={"quantity": asked.quantity, "total": asked.refund_total, "taxes": taxes})


def _follow_up(record: Record, row: Row, *, restocks: bool, fault: ShopFault | None) -> None:
    for item in row.items:
        if restocks and item.kind == "line_items" and item.quantity:
            record.restocked[item.id] = record.restocked.get(item.id, 0) + item.quantity
    if fault is ShopFault.ROW_DELETED_ON_ERROR:
        raise NotMade("An extension threw an exception.")
    record.emails += 1
    if not record.left:
        record.order.status = "refunded"
