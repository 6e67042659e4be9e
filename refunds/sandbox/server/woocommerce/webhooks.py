"""Webhooks are queued, built when they are sent, and never tried again."""

import asyncio
import hashlib
import hmac
import html
import json
import sqlite3
from base64 import b64encode

from refunds.sandbox.server.courier import AT_ONCE, post
from refunds.sandbox.server.dialect import Json, Sealed
from refunds.sandbox.server.woocommerce.objects import order_object
from refunds.sandbox.server.woocommerce.records import now
from refunds.sandbox.server.woocommerce.shop import Shop

DISABLED_AT_FAILURE = 7


def seal(payload: Json, secret: str, *, topic: str = "order.updated", webhook_id: int = 1) -> Sealed:
    body = json.dumps(payload).encode()
    return body, {
        "Content-Type": "application/json",
        "X-WC-Webhook-Topic": topic,
        "X-WC-Webhook-ID": str(webhook_id),
        # Two orders within one second share it.
        "X-WC-Webhook-Delivery-ID": hashlib.sha256(f"{webhook_id}{now()}".encode()).hexdigest()[:32],
        "X-WC-Webhook-Signature": b64encode(hmac.digest(html.unescape(secret).encode(), body, "sha256")).decode(),
    }


class Deliveries:
    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._under_way: dict[int, asyncio.Task[None]] = {}

    def dispatch(self) -> None:
        sql = "SELECT * FROM deliveries JOIN webhooks ON webhooks.id = webhook ORDER BY seq LIMIT ?"
        for row in self._shop.store.run(sql, AT_ONCE).fetchall():
            if row["seq"] not in self._under_way:
                self._under_way[row["seq"]] = asyncio.create_task(self._deliver(row, self._message(row)))

    def _message(self, row: sqlite3.Row) -> Sealed:
        if not row["order_id"]:
            return f"webhook_id={row['id']}".encode(), {"Content-Type": "application/x-www-form-urlencoded"}
        payload = order_object(self._shop.get(row["order_id"]))
        return seal(payload, row["secret"], topic=row["topic"], webhook_id=row["id"])

    async def _deliver(self, row: sqlite3.Row, message: Sealed) -> None:
        store = self._shop.store
        try:
            accepted = row["status"] == "active" and await asyncio.to_thread(post, row["delivery_url"], *message)
            store.run("DELETE FROM deliveries WHERE seq = ?", row["seq"])
            if row["order_id"]:
                store.run("UPDATE webhooks SET failures = (failures + 1) * ? WHERE id = ?", not accepted, row["id"])
                store.run("UPDATE webhooks SET status = 'disabled' WHERE failures >= ?", DISABLED_AT_FAILURE)
        finally:
            del self._under_way[row["seq"]]
        self.dispatch()
