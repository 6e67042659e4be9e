"""What really happened to the money: payments, refunds and disputes, in no processor's dialect."""

import hashlib
import json
import secrets
import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from refunds.sandbox.server.purchases import Purchase
from refunds.sandbox.server.stages import FINALLY_WON, NEVER_DEBITED, Stage
from refunds.sandbox.server.store import Store

MAX_AMOUNT = 999_999_999_999

RefundStatus = Literal["pending", "requires_action", "succeeded", "failed", "canceled", "reversed"]


class NotFound(LookupError):
    """The books have no such record."""


@dataclass(frozen=True)
class Payment:
    reference: str
    currency: str
    amount: int | None  # None when the sandbox was never told about the payment.
    captured: int | None
    enforce_balance: bool

    def currency_for(self, hint: str | None) -> str:
        """The currency of a requested refund. Only a payment that the sandbox was never told about takes the hint."""
        return (hint or self.currency) if self.amount is None else self.currency


@dataclass(frozen=True)
class Sale:
    """A payment that the sandbox was told about."""

    payment: Payment
    created: int
    purchase: Purchase


@dataclass(frozen=True)
class Refund:
    token: str  # A dialect makes its own style of id from this.
    payment: str
    amount: int
    currency: str
    status: RefundStatus
    created: int
    metadata: dict[str, str]
    reason: str | None
    idempotency_key: str | None
    is_release: bool  # The uncaptured part of an authorisation, which is no refund to the customer.
    failure_reason: str | None
    bank_reference: str | None
    listable: bool
    reference: str | None  # The merchant's own name for it.
    times_paid: int  # Above 1 once it has failed and been repaired.
    changed: int  # When it took its status.


@dataclass(frozen=True)
class Dispute:
    token: str
    payment: str
    amount: int
    currency: str
    status: Stage
    created: int


@dataclass(frozen=True)
class Page:
    """Which part of a newest-first list is wanted. The cursors are tokens."""

    limit: int
    payment: str | None = None
    created_from: int = 0
    created_to: int = 2**62
    older_than: str | None = None
    newer_than: str | None = None
    skip: int = 0
    oldest_first: bool = False


def new_token() -> str:
    return secrets.token_hex(12)


def payment_token(reference: str) -> str:
    """For dialects that know one payment under a second id."""
    return hashlib.sha256(reference.encode()).hexdigest()[:24]


class Books:
    def __init__(self, store: Store, default_currency: str, make_token: Callable[[], str]) -> None:
        self._store = store
        self._default_currency = default_currency
        self._make_token = make_token

    def save_payment(self, payment: Payment) -> None:
        self._store.run("DELETE FROM payments WHERE reference = ?", payment.reference)
        token = payment_token(payment.reference)
        now = int(time.time())
        self._store.insert("payments", token=token, created=now, **vars(payment))
        sql = "INSERT OR IGNORE INTO sales (token, payment, created) VALUES (?, ?, ?)"
        self._store.run(sql, token, payment.reference, now)

    def describe(self, reference: str, purchase: Purchase, created: int | None) -> None:
        if self.sale(reference) is None:
            raise NotFound("The sandbox has no such payment.")
        sql = "UPDATE sales SET purchase = ?, has_items = ?, created = COALESCE(?, created) WHERE payment = ?"
        self._store.run(sql, purchase.model_dump_json(), bool(purchase.items), created, reference)
        self._store.run("UPDATE payments SET created = COALESCE(?, created) WHERE reference = ?", created, reference)

    def sale(self, reference: str) -> Sale | None:
        row = self._store.one("SELECT * FROM sales WHERE payment = ?", reference)
        return row and self._sale(row)

    def list_sales(self, page: Page, *, with_items: bool = False) -> tuple[list[Sale], bool]:
        rows, has_more = self._page("sales", page, *(["has_items"] if with_items else []))
        return [self._sale(row) for row in rows], has_more

    def set_created(self, token: str, created: int) -> None:
        self._row("refunds", token)
        self._store.run("UPDATE refunds SET created = ?, changed = ? WHERE token = ?", created, created, token)

    def payment(self, reference: str) -> Payment:
        row = self._store.one("SELECT * FROM payments WHERE reference = ?", reference)
        if row is None:
            return Payment(reference, self._default_currency, amount=None, captured=None, enforce_balance=False)
        return _payment(row)

    def totals(self, reference: str) -> dict[str, Any]:
        """A payment's fields, and how much of it has gone back."""
        return {**vars(self.payment(reference)), "refunded": self.refunded(reference, with_release=True)}

    def captures(self) -> list[tuple[Payment, int]]:
        """The payments that brought money in, each with its time."""
        rows = self._store.run("SELECT * FROM payments WHERE captured > 0 ORDER BY rowid")
        return [(_payment(row), row["created"]) for row in rows]

    def reference_with_token(self, token: str) -> str | None:
        row = self._store.one("SELECT reference FROM payments WHERE token = ?", token)
        return row and row["reference"]

    def refunded(self, payment: str, *, with_release: bool = False) -> int:
        return self._store.one(
            "SELECT COALESCE(SUM(amount), 0) FROM refunds "
            "WHERE payment = ? AND status NOT IN ('failed', 'canceled', 'reversed') AND (? OR NOT is_release)",
            payment,
            with_release,
        )[0]

    def add_refund(
        self,
        payment: str,
        amount: int,
        currency: str,
        *,
        status: RefundStatus = "succeeded",
        metadata: dict[str, str] | None = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
        is_release: bool = False,
        reference: str | None = None,
        failure_reason: str | None = None,
    ) -> Refund:
        token = self._add(
            "refunds",
            payment,
            currency,
            amount=amount,
            status=status,
            metadata=json.dumps(metadata or {}),
            reason=reason,
            idempotency_key=idempotency_key,
            is_release=is_release,
            reference=reference,
            failure_reason=failure_reason,
            times_paid=status == "succeeded",
            changed=int(time.time()),
        )
        return self.refund(token)

    def refund(self, token: str) -> Refund:
        return _refund(self._row("refunds", token))

    def refunds(self, payment: str | None) -> list[Refund]:
        return [_refund(row) for row in self._store.rows_of("refunds", payment)]

    def has_reference(self, payment: str, reference: str | None) -> bool:
        sql = "SELECT 1 FROM refunds WHERE payment = ? AND reference = ? LIMIT 1"
        return self._store.one(sql, payment, reference) is not None

    def list_refunds(self, page: Page) -> tuple[list[Refund], bool]:
        rows, has_more = self._page("refunds", page, "hidden = 0")
        return [_refund(row) for row in rows], has_more

    def count_listed(self, created_from: int, created_to: int) -> int:
        sql = "SELECT COUNT(*) FROM refunds WHERE hidden = 0 AND created BETWEEN ? AND ?"
        return self._store.one(sql, created_from, created_to)[0]

    def set_status(self, token: str, status: RefundStatus, failure_reason: str | None) -> Refund:
        self._store.run(
            "UPDATE refunds SET times_paid = times_paid + (? AND status != 'succeeded'), status = ?, "
            "failure_reason = ?, changed = MAX(created, ?) WHERE token = ?",
            status == "succeeded",
            status,
            failure_reason,
            int(time.time()),
            token,
        )
        return self.refund(token)

    def set_bank_reference(self, token: str, text: str) -> Refund:
        self._store.run("UPDATE refunds SET bank_reference = ? WHERE token = ?", text, token)
        return self.refund(token)

    def hide(self, token: str) -> None:
        """Keep a refund out of lists. Two faults may hide the same one, so each must reveal it."""
        self._store.run("UPDATE refunds SET hidden = hidden + 1 WHERE token = ?", token)

    def reveal(self, token: str) -> None:
        self._store.run("UPDATE refunds SET hidden = hidden - 1 WHERE token = ?", token)

    def open_dispute(self, payment: str, amount: int, currency: str, stage: Stage) -> Dispute:
        return self.dispute(self._add("disputes", payment, currency, amount=amount, status=stage))

    def move_dispute(self, token: str, stage: Stage) -> Dispute:
        self._store.run("UPDATE disputes SET status = ? WHERE token = ?", stage, token)
        return self.dispute(token)

    def dispute(self, token: str) -> Dispute:
        return _dispute(self._row("disputes", token))

    def disputes(self, payment: str | None = None) -> list[Dispute]:
        return [_dispute(row) for row in self._store.rows_of("disputes", payment)]

    def is_disputed(self, payment: str) -> bool:
        return any(
            row["status"] not in (*FINALLY_WON, *NEVER_DEBITED) for row in self._store.rows_of("disputes", payment)
        )

    def was_disputed(self, payment: str) -> bool:
        return bool(self._store.rows_of("disputes", payment))

    def list_disputes(self, page: Page, *, changed_from: int = 0) -> tuple[list[Dispute], bool]:
        """A dispute's changes are dated by its events."""
        events = "SELECT 1 FROM events WHERE payment = disputes.payment AND subject = disputes.token"
        changed = f"(created >= {changed_from:d} OR EXISTS ({events} AND events.created >= {changed_from:d}))"
        rows, has_more = self._page("disputes", page, changed)
        return [_dispute(row) for row in rows], has_more

    def _sale(self, row: sqlite3.Row) -> Sale:
        return Sale(self.payment(row["payment"]), row["created"], Purchase.model_validate_json(row["purchase"]))

    def _add(self, table: str, payment: str, currency: str, **columns: object) -> str:
        self._store.run(
            "INSERT OR IGNORE INTO payments (reference, token, currency) VALUES (?, ?, ?)",
            payment,
            payment_token(payment),
            currency,
        )
        token = self._make_token()
        self._store.insert(table, token=token, payment=payment, currency=currency, created=int(time.time()), **columns)
        return token

    def _row(self, table: str, token: str) -> sqlite3.Row:
        row = self._store.one(f"SELECT * FROM {table} WHERE token = ?", token)
        if row is None:
            raise NotFound(f"The sandbox has no such {table.removesuffix('s')}.")
        return row

    def _page(self, table: str, page: Page, *always: str) -> tuple[list[sqlite3.Row], bool]:
        conditions = [*always, "created BETWEEN ? AND ?"]
        values: list[object] = [page.created_from, page.created_to]
        if page.payment is not None:
            conditions.append("payment = ?")
            values.append(page.payment)
        backwards = page.newer_than is not None
        if (token := page.newer_than if backwards else page.older_than) is not None:
            cursor = self._row(table, token)
            conditions.append(f"(created, seq) {'>' if backwards else '<'} (?, ?)")
            values += [cursor["created"], cursor["seq"]]
            # Narrow the indexed range too, or each page would scan all the pages before it.
            if backwards:
                values[0] = max(page.created_from, cursor["created"])
            else:
                values[1] = min(page.created_to, cursor["created"])
        order = "created, seq" if backwards or page.oldest_first else "created DESC, seq DESC"
        sql = f"SELECT * FROM {table} WHERE {' AND '.join(conditions)} ORDER BY {order} LIMIT ? OFFSET ?"
        rows = self._store.run(sql, *values, page.limit + 1, page.skip).fetchall()
        wanted = rows[: page.limit]
        return wanted[::-1] if backwards else wanted, len(rows) > page.limit


def _payment(row: sqlite3.Row) -> Payment:
    return Payment(row["reference"], row["currency"], row["amount"], row["captured"], bool(row["enforce_balance"]))


def _refund(row: sqlite3.Row) -> Refund:
    fields: dict[str, Any] = dict(row)
    del fields["seq"]
    fields.update(
        metadata=json.loads(row["metadata"]), is_release=bool(row["is_release"]), listable=not fields.pop("hidden")
    )
    return Refund(**fields)


def _dispute(row: sqlite3.Row) -> Dispute:
    return Dispute(row["token"], row["payment"], row["amount"], row["currency"], Stage(row["status"]), row["created"])
