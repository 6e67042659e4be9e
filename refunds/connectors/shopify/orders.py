"""Reading a store's orders: listed by their last change, and then one at a time."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from ledger.core.terms import ShopTerms
from ledger.processors.contract import ReadFailed, RowUnreadable
from ledger.processors.parsing import text_at
from ledger.processors.sales import Sale, SalesPage
from ledger.processors.shops import ShopOrder, ShopOrders
from refunds.connectors.shopify import money, order_data, queries, refund_input
from refunds.connectors.shopify.money import gid, id_of

_NAME = re.compile(r"#[\w-]{1,40}", re.ASCII)
# The desk takes no order with more than 1,000 lines.
_MOST_PAGES = 30


class Orders(ShopOrders):
    needs_to_read = "orders, customers, returns, locations and disputes"
    # Its scopes and its main location. They are asked for with a reader's first order only, since they cost points.
    _store: Mapping[str, Any] = {}

    @staticmethod
    def is_payment_id(text: str) -> bool:
        return _NAME.fullmatch(text) is not None

    def page(self, *, since: datetime, until: datetime, after: str) -> SalesPage:
        return self._search(f"{changed_since(since)} updated_at:<='{_stamp(until)}'", after)

    def sale(self, payment_id: str) -> Sale | None:
        """By the order's name. Shopify's search also finds names that only begin with it."""
        found = self._search(f"name:'{payment_id}'", "").sales if self.is_payment_id(payment_id) else []
        return next((each for each in found if each.order_number == payment_id), None)

    def of_customer(self, *, customer_id: str, email: str) -> list[Sale]:
        if customer_id and not (customer_id.isascii() and customer_id.isdecimal()):
            return []
        quoted = re.sub(r"""([\\'"])""", r"\\\1", email)
        return self._search(f"customer_id:{customer_id}" if customer_id else f"email:'{quoted}'", "").sales

    def order(self, order_id: str) -> ShopOrder | None:
        asked_at = datetime.now(UTC)
        reply = {**self._store, **self._read(queries.ORDER, id=gid("Order", order_id), withStore=not self._store)}
        self._store = {name: part for name, part in reply.items() if name != "order"}
        order: Any = reply.get("order")
        if not self.adapter.is_for_us(order):
            return None
        with RowUnreadable.if_unreadable():
            self._complete(order["lineItems"], queries.MORE_LINES, order)
            self._complete(order["returns"], queries.MORE_RETURNS, order)
            for refund in order["refunds"]:
                self._complete(refund["refundLineItems"], queries.MORE_REFUNDED_LINES, refund)
            data, tenders = order_data.data_of(order), money.tenders_of(order)
            options = self.adapter.credentials.options
            url = f"https://{options['store']}/admin/orders/{order_id}"
            return ShopOrder(
                id=order_id,
                number=order["name"],
                data=data,
                facts=order_data.facts_of(
                    reply, asked_at=asked_at, url=url, notifies=options.get("receipts") == "shopify"
                ),
                refunds=money.refunds_of(order),
                disputes=self.adapter.disputes_of(order),
                payment_ids={ref: name for ref, each in tenders.items() if (name := text_at(each, "paymentId")[:100])},
            )

    def quote(self, order_id: str, terms: ShopTerms, currency: str) -> int:
        goods = refund_input.goods(terms, currency)
        asked = {"lines": goods.get("refundLineItems"), "duties": goods.get("refundDuties")}
        shipping = goods.get("shipping", {}).get("amount")
        reply = self._read(queries.QUOTE, id=gid("Order", order_id), shipping=shipping, **asked)
        with ReadFailed.if_unreadable():
            return money.minor(reply["order"]["suggestedRefund"]["amountSet"], currency)

    def _search(self, search: str, after: str) -> SalesPage:
        reply = self._read(queries.ORDERS, search=search, after=after or None)
        with ReadFailed.if_unreadable():
            listed = reply["orders"]
            return SalesPage([self._sale(each) for each in listed["edges"]], listed["pageInfo"]["hasNextPage"])

    def _sale(self, edge: Any) -> Sale:
        order = edge["node"]
        received, name = order["totalReceivedSet"], text_at(order, "name")[:100]
        currency = received["presentmentMoney"]["currencyCode"]
        sale = Sale(edge["cursor"], (id_of(order),), money.moment(order["updatedAt"]), currency, 0, order_number=name)
        if money.mode_of(order) != self.adapter.mode():
            return sale
        try:
            return replace(sale, captured_minor=money.minor(received, currency))
        except (ValueError, LookupError):
            return replace(sale, is_unreadable=True)

    def _complete(self, connection: Any, document: str, owner: Any) -> None:
        for _page in range(_MOST_PAGES):
            if not connection["pageInfo"]["hasNextPage"]:
                return
            more = self._read(document, id=owner["id"], after=connection["pageInfo"]["endCursor"])["owner"]["more"]
            connection["nodes"] += more["nodes"]
            connection["pageInfo"] = more["pageInfo"]

    def _read(self, document: str, **variables: Any) -> dict[str, Any]:
        """A reader's first read never waits here, so a refund's own, each made on a new adapter, do not."""
        self.take_turn()
        self.adapter.api.leave_room_for_refunds()
        return dict(self.adapter.api.read(document, **variables))


def changed_since(since: datetime) -> str:
    return f"updated_at:>='{_stamp(since)}'"


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
