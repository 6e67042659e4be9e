"""A WooCommerce shop as an account: its key, its webhooks and its books."""

import hashlib
import hmac
import html
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from ledger.errors import Invalid
from ledger.processors.contract import Guarantees, Hint, Outcome, ReadFailed
from ledger.processors.setup import Permission
from ledger.processors.shop_books import Gateway, PaidRefund, ShopWithBooks, marker
from refunds.connectors.woocommerce import events, row_input
from refunds.connectors.woocommerce.api import RestApi
from refunds.connectors.woocommerce.gateways import known_gateways
from refunds.connectors.woocommerce.orders import Orders
from refunds.connectors.woocommerce.setup import NEEDS_HTTPS, ON_THIS_MACHINE, READ_WRITE, SETUP, TOPICS
from refunds.connectors.woocommerce.values import DECIMALS, id_of


class WooCommerce(ShopWithBooks):
    guarantees = Guarantees(
        label="WooCommerce",
        takes_payments=False,
        can_send=False,
        can_look_up=False,
        resend_window=timedelta(0),
        quiet_period=timedelta(0),
        arrival_business_days=(0, 0),
        # It names no limit, but each request starts WordPress on the server that customers are using.
        requests_per_second=4,
    )
    setup = SETUP
    sales_reader = Orders

    @cached_property
    def api(self) -> RestApi:
        return RestApi(self.credentials, self.timeout_seconds)

    def mode(self) -> str:
        """A key does not show it. A staging copy has the real shop's payment ids, so live is never assumed."""
        SETUP.split_key(self.credentials.key)
        is_local = re.fullmatch(ON_THIS_MACHINE, self.api.site)
        if not self.api.site:
            raise Invalid(
                "invalid_option", _("Give the shop’s address, such as https://shop.example.com."), field="site"
            )
        if not (is_local or self.api.site.startswith("https://")):
            raise Invalid("invalid_option", "{problem}", problem=str(NEEDS_HTTPS), field="site")
        if mode := SETUP.clean_options(self.credentials.options).get("mode", "test" if is_local else ""):
            return mode
        raise Invalid(
            "invalid_option", _("Say whether this is the real shop or a copy: mode=live or mode=test."), field="mode"
        )

    def own_webhook_secret(self) -> str:
        return hmac.new(self.credentials.key.encode(), b"webhooks", "sha256").hexdigest()

    def check_key(self) -> None:
        self.api.page("orders", per_page=1, _fields="id")

    def lacking_permissions(self) -> list[Permission]:
        """An empty batch changes nothing, and a read-only key is refused it."""
        self.check_key()
        try:
            self.api.write("webhooks/batch", {})
        except ReadFailed as error:
            if str(error) != "shop_refuses_key":
                raise
            return [READ_WRITE]
        return []

    def subscribe(self, url: str) -> None:
        wanted = {"name": self._webhook_name, "delivery_url": url, "status": "active"}
        with ReadFailed.if_unreadable():
            ours = {each["topic"]: each for each in self._webhooks() if each["delivery_url"] == url}
            for topic in TOPICS:
                known = ours.get(topic)
                if not (known and wanted.items() <= known.items()):
                    path = f"webhooks/{id_of(known)}" if known else "webhooks"
                    self.api.write(path, wanted | {"topic": topic, "secret": self.own_webhook_secret()})

    def has_stopped_events(self, url: str) -> bool:
        with ReadFailed.if_unreadable():
            statuses = {each["status"] for each in self._webhooks() if each["delivery_url"] == url}
        return bool(statuses - {"active"})

    def read_webhook(self, body: bytes, headers: Mapping[str, str]) -> list[Hint]:
        secrets = (self.own_webhook_secret(), *self.credentials.webhook_secrets)
        return events.hints_in(body, headers, secrets, self.mode())

    def gateways(self) -> list[Gateway]:
        return known_gateways(self.credentials.options)

    def build_row(self, order_id: str, refund: PaidRefund) -> Any:
        order = self.api.get(f"orders/{int(order_id)}", dp=DECIMALS)
        with ReadFailed.if_unreadable():
            return row_input.for_refund(order, refund)

    def post_row(self, order_id: str, row: Any) -> Outcome:
        return self.api.post_once(f"orders/{int(order_id)}/refunds", row)

    def has_note(self, order_id: str, operation_id: UUID) -> bool:
        notes = self.api.get(f"orders/{int(order_id)}/notes")
        with ReadFailed.if_unreadable():
            return any(marker(operation_id) in each["note"] for each in notes)

    def post_note(self, order_id: str, text: str) -> Outcome:
        return self.api.post_once(f"orders/{int(order_id)}/notes", {"note": html.escape(text), "customer_note": False})

    @property
    def _webhook_name(self) -> str:
        """The shop never shows a webhook's secret, so its name says which one it has."""
        return f"Refund Desk {hashlib.sha256(self.own_webhook_secret().encode()).hexdigest()[:8]}"

    def _webhooks(self) -> list[Any]:
        return self.api.whole("webhooks")
