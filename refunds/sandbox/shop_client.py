"""Works the WooCommerce stand-in's admin, and reads its books. See README.md here."""

from typing import Any

from refunds.sandbox.client import ControlClient
from refunds.sandbox.server.dialect import Sealed
from refunds.sandbox.server.switches import Temper
from refunds.sandbox.server.woocommerce.api import CONSUMER_KEY
from refunds.sandbox.server.woocommerce.records import Record, Row
from refunds.sandbox.server.woocommerce.site import PATH
from refunds.sandbox.server.woocommerce.troubles import ShopFault
from refunds.sandbox.server.woocommerce.webhooks import seal


class ShopClient(ControlClient):
    """Amounts are decimal strings in major units, as on the wire."""

    def __init__(self, url: str, api_key: str) -> None:
        super().__init__(url.rstrip("/") + PATH, api_key)
        self.secrets = {"consumer_key": CONSUMER_KEY, "consumer_secret": api_key}

    def put_orders(self, *orders: dict[str, Any], is_announced: bool = True) -> None:
        """Make or change orders, each with the fields of the stand-in's `Order`."""
        self._call("put_orders", orders=orders, is_announced=is_announced)

    def refund_in_admin(
        self, order_id: int, amount: str, *items: dict[str, Any], reason: str = "", pays: bool = False
    ) -> Row:
        """As a colleague would: "Refund manually" or, if it `pays`, through the gateway."""
        asked = {"amount": amount, "items": items, "reason": reason, "pays": pays}
        return Row(**self._call("refund_in_admin", order_id=order_id, **asked))

    def delete_row(self, order_id: int, row_id: int) -> None:
        self._call("delete_row", order_id=order_id, row_id=row_id)

    def records(self, order_id: int | None = None) -> list[Record]:
        return [Record(**each) for each in self._call("records", order_id=order_id)]

    def requests(self, order_id: int | None = None) -> list[dict[str, Any]]:
        """The body of every request to make a refund row, oldest first."""
        return list(self._call("requests", order_id=order_id))

    def webhooks(self) -> list[dict[str, Any]]:
        return list(self._call("webhooks"))

    def sealed(self, order_id: int, secret: str) -> Sealed:
        """The body and headers of a webhook about the order as it stands."""
        return seal(self._call("payload", order_id=order_id), secret)

    def arm(self, order_id: int, fault: ShopFault | str, seconds: float = 5) -> None:
        self._call("arm", order_id=order_id, fault=fault, seconds=seconds)

    def fired(self) -> set[tuple[int, ShopFault]]:
        return {(each["order_id"], ShopFault(each["fault"])) for each in self._call("fired")}

    def set_switches(self, temper: Temper = "kind", **overrides: object) -> None:
        self._call("set_switches", temper=temper, overrides=overrides)

    def run_delayed(self) -> None:
        """Deliver the plugins' late events now, and finish abandoned requests."""
        self._call("run_delayed")

    def pending_work(self) -> int:
        return int(self._call("pending_work"))

    def reset(self) -> None:
        self._call("reset")
