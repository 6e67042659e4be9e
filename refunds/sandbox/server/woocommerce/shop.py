"""The shop's books, its faults and the work that it has put off. The caller holds the transaction."""

import json
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from refunds.sandbox.server.books import NotFound
from refunds.sandbox.server.store import Store
from refunds.sandbox.server.woocommerce.records import Note, Record, now
from refunds.sandbox.server.woocommerce.troubles import ShopFault, Switches

SCHEMA = """
CREATE TABLE IF NOT EXISTS orders (
    id INTEGER PRIMARY KEY, payment TEXT NOT NULL, modified INTEGER NOT NULL, record TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS orders_by_payment ON orders (payment);
CREATE INDEX IF NOT EXISTS orders_by_change ON orders (modified);
CREATE TABLE IF NOT EXISTS ids (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS armed (
    seq INTEGER PRIMARY KEY, order_id INTEGER NOT NULL, fault TEXT NOT NULL, seconds REAL NOT NULL,
    has_fired INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS armed_by_order ON armed (order_id);
CREATE TABLE IF NOT EXISTS jobs (seq INTEGER PRIMARY KEY, due_at REAL NOT NULL, details TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS requests (seq INTEGER PRIMARY KEY, order_id INTEGER NOT NULL, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS webhooks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, topic TEXT NOT NULL, delivery_url TEXT NOT NULL,
    secret TEXT NOT NULL, status TEXT NOT NULL, failures INTEGER NOT NULL DEFAULT 0
);
-- An order of 0 is the ping that follows saving a webhook.
CREATE TABLE IF NOT EXISTS deliveries (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, webhook INTEGER NOT NULL, order_id INTEGER NOT NULL
);
"""


class Shop:
    def __init__(self, path: Path) -> None:
        self.store = Store(path, SCHEMA)

    def setting(self, name: str) -> Any:
        row = self.store.one("SELECT value FROM settings WHERE name = ?", name)
        return row and json.loads(row["value"])

    def keep(self, name: str, value: object) -> None:
        self.store.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    @property
    def switches(self) -> Switches:
        return Switches(**self.setting("switches") or {})

    def find(self, order_id: int) -> Record | None:
        return next(iter(self.where("id = ?", order_id)), None)

    def get(self, order_id: int) -> Record:
        if (record := self.find(order_id)) is None:
            raise NotFound("The shop has no such order.")
        return record

    def where(self, clause: str, *values: object) -> list[Record]:
        rows = self.store.run(f"SELECT record FROM orders WHERE {clause}", *values)
        return [Record.model_validate_json(row["record"]) for row in rows]

    def save(self, record: Record) -> None:
        order = record.order
        values = (order.id, order.payment, order.modified, record.model_dump_json())
        self.store.run("INSERT OR REPLACE INTO orders VALUES (?, ?, ?, ?)", *values)

    def touch(self, record: Record) -> None:
        record.order.modified = now()
        self.save(record)
        self.announce(record.order.id, "order.updated")

    def announce(self, order_id: int, topic: str) -> None:
        sql = "INSERT INTO deliveries (webhook, order_id) SELECT id, ? FROM webhooks WHERE topic = ? AND status = ?"
        self.store.run(sql, order_id, topic, "active")

    def new_id(self, kind: str) -> int:
        return self.store.insert("ids", kind=kind)

    def add_note(self, record: Record, text: str, *, is_for_customer: bool = False) -> Note:
        record.notes.append(Note(id=self.new_id("note"), text=text, is_for_customer=is_for_customer))
        record.emails += is_for_customer
        self.save(record)
        return record.notes[-1]

    def fire(self, order_id: int, among: Collection[ShopFault]) -> tuple[ShopFault | None, float]:
        """Use the earliest armed of these faults. With it come its seconds."""
        for row in self.store.run("SELECT * FROM armed WHERE order_id = ? AND NOT has_fired", order_id).fetchall():
            if row["fault"] in among:
                self.store.run("UPDATE armed SET has_fired = 1 WHERE seq = ?", row["seq"])
                return ShopFault(row["fault"]), row["seconds"]
        return None, 0

    def put_off(self, seconds: float, **details: object) -> None:
        self.store.insert("jobs", due_at=time.time() + seconds, details=json.dumps(details))

    def next_job(self, due_by: float) -> dict[str, Any] | None:
        row = self.store.one("SELECT * FROM jobs WHERE due_at <= ? ORDER BY due_at, seq LIMIT 1", due_by)
        if row is None:
            return None
        self.store.run("DELETE FROM jobs WHERE seq = ?", row["seq"])
        return dict(json.loads(row["details"]))
