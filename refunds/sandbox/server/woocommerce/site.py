"""Puts the shop together, with the commands that stand for its admin and open its books."""

import json
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.routing import Mount

from refunds.sandbox.server.control import commands_route
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.processor import Processor
from refunds.sandbox.server.switches import Seconds, Temper
from refunds.sandbox.server.wire import Wire
from refunds.sandbox.server.woocommerce.api import RestApi
from refunds.sandbox.server.woocommerce.objects import order_object
from refunds.sandbox.server.woocommerce.plugins import Plugins
from refunds.sandbox.server.woocommerce.records import Order, Record
from refunds.sandbox.server.woocommerce.refunding import Asked, AskedItem, NotMade, make_row
from refunds.sandbox.server.woocommerce.shop import Shop
from refunds.sandbox.server.woocommerce.troubles import HARSH, ShopFault, Switches
from refunds.sandbox.server.woocommerce.webhooks import Deliveries

PATH = "/woocommerce"


class Site:
    def __init__(self, books: Path, processors: Mapping[str, Processor]) -> None:
        self._shop = Shop(books.with_stem(f"{books.stem}-woocommerce"))
        self._plugins, self._deliveries = Plugins(self._shop, processors), Deliveries(self._shop)

    def mount(self, api_key: str, hang_up: Callable[[Request], None]) -> Mount:
        wire, admin = Wire(api_key, None, hang_up), Admin(self._shop, self._plugins, self._catch_up)
        commands = {name: getattr(admin, name) for name in vars(Admin) if not name.startswith("_")}
        api = RestApi(self._shop, self._plugins, wire, self._catch_up)
        return Mount(PATH, routes=[commands_route(commands, self._shop.store, wire), *api.routes()])

    def work(self) -> None:
        with self._shop.store.transaction():
            self._catch_up()
        self._deliveries.dispatch()

    def _catch_up(self, due_by: float | None = None) -> None:
        """Also before each answer, so that nothing depends on when the clock ticks."""
        self._plugins.listen()
        while job := self._shop.next_job(due_by or time.time()):
            if "event" in job:
                self._plugins.hear(**job)
                continue
            with suppress(NotMade):
                record, asked = self._shop.get(job["order_id"]), Asked.model_validate(job["asked"])
                make_row(self._shop, record, asked, pay=self._plugins.pay)


class Admin:
    """Each public method is a command, and its annotations are the checks on its arguments."""

    def __init__(self, shop: Shop, plugins: Plugins, catch_up: Callable[[float | None], None]) -> None:
        self._shop, self._plugins, self._catch_up = shop, plugins, catch_up

    def put_orders(self, orders: list[Order], is_announced: bool = True) -> None:
        """An order that is there already keeps its rows, notes and meta data."""
        self._catch_up(None)
        for order in orders:
            known, order.payment = self._shop.find(order.id), order.payment or order.transaction_id
            if known:
                order.meta, order.created = known.order.meta | order.meta, known.order.created
            self._shop.save(known.model_copy(update={"order": order}) if known else Record(order=order))
            if is_announced:
                self._shop.announce(order.id, "order.updated" if known else "order.created")

    def refund_in_admin(
        self, order_id: int, amount: Decimal, items: list[AskedItem], reason: str = "", pays: bool = False
    ) -> Json:
        self._catch_up(None)
        asked = Asked(amount=amount, reason=reason, api_refund=pays, api_restock=False, line_items=items)
        try:
            row = make_row(self._shop, self._shop.get(order_id), asked, pay=self._plugins.pay)
        except NotMade as error:
            raise ValueError(str(error)) from None
        return row.model_dump(mode="json")

    def delete_row(self, order_id: int, row_id: int) -> None:
        record = self._shop.get(order_id)
        record.rows = [each for each in record.rows if each.id != row_id]
        self._shop.touch(record)

    def records(self, order_id: int | None = None) -> list[Json]:
        self._catch_up(None)
        return [each.model_dump(mode="json") for each in self._shop.where("id = COALESCE(?, id)", order_id)]

    def payload(self, order_id: int) -> Json:
        return order_object(self._shop.get(order_id))

    def requests(self, order_id: int | None = None) -> list[Json]:
        rows = self._shop.store.run("SELECT body FROM requests WHERE order_id = COALESCE(?, order_id)", order_id)
        return [json.loads(row["body"]) for row in rows]

    def webhooks(self) -> list[Json]:
        return [dict(row) for row in self._shop.store.run("SELECT * FROM webhooks")]

    def arm(self, order_id: int, fault: ShopFault, seconds: Seconds = 5) -> None:
        self._shop.store.insert("armed", order_id=order_id, fault=fault, seconds=seconds)

    def fired(self) -> list[Json]:
        return [dict(row) for row in self._shop.store.run("SELECT order_id, fault FROM armed WHERE has_fired")]

    def set_switches(self, temper: Temper, overrides: dict[str, Any]) -> None:
        switches = Switches.model_validate((HARSH if temper == "harsh" else {}) | overrides)
        self._shop.keep("switches", switches.model_dump())

    def run_delayed(self) -> None:
        self._catch_up(math.inf)

    def pending_work(self) -> int:
        self._catch_up(None)
        return int(self._shop.store.one("SELECT (SELECT COUNT(*) FROM jobs) + (SELECT COUNT(*) FROM deliveries)")[0])

    def reset(self) -> None:
        self._shop.store.empty()
        self._plugins.listen()  # With no order to book them on, earlier events are passed over.
