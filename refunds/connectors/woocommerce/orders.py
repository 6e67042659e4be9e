"""Reading a shop's orders: listed by their last change, and then one at a time."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from ledger.processors.contract import ReadFailed, RowUnreadable
from ledger.processors.parsing import text_at
from ledger.processors.sales import Sale, SalesPage
from ledger.processors.shops import ShopOrder, ShopOrders
from refunds.connectors.woocommerce import order_data
from refunds.connectors.woocommerce.values import DECIMALS, id_of, minor, moment

_NUMBER = re.compile(r"#[\w-]{1,40}", re.ASCII)
# A list leaves out the customer, and the key that opens the order's page.
_LISTED = "id,number,status,currency,total,payment_method,date_paid_gmt,date_modified_gmt"


class Orders(ShopOrders):
    needs_to_read = "orders"

    @staticmethod
    def is_payment_id(text: str) -> bool:
        return _NUMBER.fullmatch(text) is not None

    def page(self, *, since: datetime, until: datetime, after: str) -> SalesPage:
        """By time and never by offset. An order that is edited meanwhile leaves this span, for the next one."""
        first, last = int(since.timestamp()), int(until.timestamp())
        if after:
            second, order_id = map(int, after.split(":"))
            if rest := [each for each in self._within(second) if int(each.reference) < order_id]:
                return SalesPage(rest, True)
            last = second - 1
        while first <= last:
            self.take_turn()
            listed, total = self.adapter.api.page("orders", orderby="modified", order="desc", **_span(first, last))
            sales = _sales(listed, first, last)
            if len(sales) >= total or not sales:
                return SalesPage(sales, False)
            # The page may end in the middle of a second, and orders within one come in no fixed order.
            oldest = _second_of(sales[-1])
            if whole := [each for each in sales if _second_of(each) > oldest] or self._within(oldest):
                return SalesPage(whole, True)
            last = oldest - 1
        return SalesPage([], False)

    def sale(self, payment_id: str) -> Sale | None:
        """By the order's number, which is its id unless a plugin numbers the orders."""
        number, api, found = payment_id.removeprefix("#"), self.adapter.api, []
        self.take_turn()
        if number.isdecimal():
            found = api.page("orders", include=number, _fields=_LISTED)[0]
        with ReadFailed.if_unreadable():
            if number not in map(order_data.number_of, found):
                found = api.page("orders", search=number, _fields=_LISTED)[0]
            return next((_sale(each) for each in found if order_data.number_of(each) == number), None)

    def of_customer(self, *, customer_id: str, email: str) -> list[Sale]:
        """The shop's search also finds addresses that only contain this one."""
        if customer_id.isdecimal() and customer_id.strip("0"):
            found = self.adapter.api.page("orders", customer=customer_id, _fields=_LISTED)[0]
        else:
            alike = self.adapter.api.page("orders", search=email, _fields=f"{_LISTED},billing")[0] if email else []
            found = [each for each in alike if text_at(each, "billing", "email").lower() == email.lower()]
        with ReadFailed.if_unreadable():
            return [_sale(each) for each in found]

    def order(self, order_id: str) -> ShopOrder | None:
        """A plugin saves a row and then the note that names its refund, so they are read in that order too."""
        asked_at, api, path = datetime.now(UTC), self.adapter.api, f"orders/{int(order_id)}"
        self.take_turn()
        order = api.get(path, dp=DECIMALS)
        with RowUnreadable.if_unreadable():
            if order["status"] == "trash":
                raise ReadFailed("order_deleted")
            rows, notes = [], []
            if order["refunds"]:
                rows = sorted(api.whole(f"{path}/refunds", dp=DECIMALS), key=lambda row: row["id"])
                notes = api.get(f"{path}/notes")
            options = self.adapter.credentials.options
            site = options.get("site", api.site).rstrip("/")
            return order_data.shop_order(order, rows, notes, asked_at=asked_at, site=site, options=options)

    def _within(self, second: int) -> list[Sale]:
        self.take_turn()
        listed = self.adapter.api.whole("orders", orderby="id", order="desc", **_span(second, second))
        return _sales(listed, second, second)


def _span(first: int, last: int) -> dict[str, str]:
    """Both of the shop's bounds are exclusive."""
    after, before = (f"{datetime.fromtimestamp(each, UTC):%Y-%m-%dT%H:%M:%S}" for each in (first - 1, last + 1))
    return {"modified_after": after, "modified_before": before, "dates_are_gmt": "true", "_fields": _LISTED}


def _sales(listed: list[Any], first: int, last: int) -> list[Sale]:
    with ReadFailed.if_unreadable():
        sales = sorted(map(_sale, listed), key=lambda each: (each.made_at, int(each.reference)), reverse=True)
    if not all(first <= _second_of(each) <= last for each in sales):
        raise ReadFailed("shop_ignores_dates")
    return sales


def _sale(order: Any) -> Sale:
    changed_at, currency = moment(order["date_modified_gmt"]), order["currency"]
    cursor = f"{int(changed_at.timestamp())}:{id_of(order)}"
    sale = Sale(cursor, (id_of(order),), changed_at, currency, 0, order_number=order_data.number_of(order))
    try:
        return replace(sale, captured_minor=minor(order["total"], currency)) if order_data.is_paid(order) else sale
    except (ValueError, LookupError):
        return replace(sale, is_unreadable=True)


def _second_of(sale: Sale) -> int:
    return int(sale.made_at.timestamp())
