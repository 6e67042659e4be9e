"""The SQLite file that holds all of one dialect's state.

One event loop uses one connection, and no transaction spans an `await`, so nothing here needs a lock.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SCHEMA = """
CREATE TABLE IF NOT EXISTS payments (
    reference TEXT PRIMARY KEY, token TEXT NOT NULL UNIQUE, currency TEXT NOT NULL,
    amount INTEGER, captured INTEGER, enforce_balance INTEGER NOT NULL DEFAULT 0, created INTEGER
);
CREATE TABLE IF NOT EXISTS sales (
    seq INTEGER PRIMARY KEY, token TEXT NOT NULL UNIQUE, payment TEXT NOT NULL UNIQUE, created INTEGER NOT NULL,
    purchase TEXT NOT NULL DEFAULT '{}', has_items INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS sales_by_time ON sales (created);
CREATE TABLE IF NOT EXISTS refunds (
    seq INTEGER PRIMARY KEY, token TEXT NOT NULL UNIQUE, payment TEXT NOT NULL, amount INTEGER NOT NULL,
    currency TEXT NOT NULL, status TEXT NOT NULL, created INTEGER NOT NULL, metadata TEXT NOT NULL, reason TEXT,
    idempotency_key TEXT, is_release INTEGER NOT NULL, failure_reason TEXT, bank_reference TEXT,
    reference TEXT, times_paid INTEGER NOT NULL, changed INTEGER NOT NULL, hidden INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS refunds_by_payment ON refunds (payment, created);
CREATE INDEX IF NOT EXISTS refunds_by_time ON refunds (created);
CREATE TABLE IF NOT EXISTS disputes (
    seq INTEGER PRIMARY KEY, token TEXT NOT NULL UNIQUE, payment TEXT NOT NULL, amount INTEGER NOT NULL,
    currency TEXT NOT NULL, status TEXT NOT NULL, created INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS disputes_by_payment ON disputes (payment, created);
CREATE INDEX IF NOT EXISTS disputes_by_time ON disputes (created);

CREATE TABLE IF NOT EXISTS idempotency_keys (
    key TEXT PRIMARY KEY, payment TEXT NOT NULL, fingerprint TEXT NOT NULL, answer TEXT, expires_at REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS keys_by_payment ON idempotency_keys (payment);
CREATE TABLE IF NOT EXISTS requests (
    seq INTEGER PRIMARY KEY, payment TEXT, key TEXT, body TEXT NOT NULL, status INTEGER, received_at REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS requests_by_payment ON requests (payment);

CREATE TABLE IF NOT EXISTS switches (settings TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS traits (payment TEXT NOT NULL, trait TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS armed (
    seq INTEGER PRIMARY KEY, payment TEXT NOT NULL, fault TEXT NOT NULL, times INTEGER NOT NULL, seconds REAL,
    started_at REAL
);
CREATE INDEX IF NOT EXISTS armed_by_payment ON armed (payment);
CREATE TABLE IF NOT EXISTS fired (
    payment TEXT NOT NULL, fault TEXT NOT NULL, times INTEGER NOT NULL, PRIMARY KEY (payment, fault)
);
CREATE TABLE IF NOT EXISTS awaited_retries (
    refund TEXT PRIMARY KEY, payment TEXT NOT NULL, key TEXT NOT NULL, fault TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS jobs (
    seq INTEGER PRIMARY KEY, payment TEXT NOT NULL, refund TEXT, due_at REAL NOT NULL, action TEXT NOT NULL,
    details TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS jobs_by_time ON jobs (due_at);
CREATE INDEX IF NOT EXISTS jobs_by_refund ON jobs (refund);

CREATE TABLE IF NOT EXISTS events (
    seq INTEGER PRIMARY KEY, token TEXT NOT NULL, payment TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL,
    subject TEXT NOT NULL, created INTEGER NOT NULL, snapshot TEXT NOT NULL, totals TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS events_by_payment ON events (payment);
-- AUTOINCREMENT: a delivery still on the wire during a reset must not settle a new one that reuses its number.
CREATE TABLE IF NOT EXISTS deliveries (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, event INTEGER NOT NULL, payment TEXT NOT NULL, subject TEXT NOT NULL,
    secret TEXT NOT NULL, due_at REAL NOT NULL, attempts INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS deliveries_by_time ON deliveries (due_at);
CREATE INDEX IF NOT EXISTS deliveries_by_subject ON deliveries (subject);
CREATE TABLE IF NOT EXISTS webhook_faults (subject TEXT NOT NULL, fault TEXT NOT NULL, PRIMARY KEY (subject, fault));
CREATE TABLE IF NOT EXISTS endpoint (url TEXT NOT NULL, secret TEXT NOT NULL);
"""


class Store:
    def __init__(self, path: Path, schema: str = SCHEMA) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # It holds the webhook secret.
        self._connection = sqlite3.connect(path, isolation_level=None)
        self._connection.row_factory = sqlite3.Row
        # A commit survives the death of the process without waiting for the disk. Only a power cut can undo it.
        self._connection.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; BEGIN; {schema} COMMIT;")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.run("BEGIN IMMEDIATE")
        with self._connection:
            yield

    def run(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(sql, values)

    def one(self, sql: str, *values: object) -> Any:
        """The first row, or None."""
        rows = self.run(sql, *values).fetchall()
        return rows[0] if rows else None

    def insert(self, table: str, **columns: object) -> int:
        marks = ", ".join("?" * len(columns))
        cursor = self.run(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", *columns.values())
        return cursor.lastrowid or 0

    def rows_of(self, table: str, payment: str | None) -> list[sqlite3.Row]:
        """One payment's rows, or everyone's, oldest first."""
        if payment is None:
            return self.run(f"SELECT * FROM {table} ORDER BY rowid").fetchall()
        return self.run(f"SELECT * FROM {table} WHERE payment = ? ORDER BY rowid", payment).fetchall()

    def delete_of(self, table: str, payment: str | None) -> None:
        if payment is None:
            self.run(f"DELETE FROM {table}")
        else:
            self.run(f"DELETE FROM {table} WHERE payment = ?", payment)

    def empty(self) -> None:
        tables = self.run("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'").fetchall()
        for (table,) in tables:
            self.delete_of(table, None)
