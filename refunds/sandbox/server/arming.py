"""Which faults are waiting on which payment, and how often each has fired."""

import sqlite3
import time
from collections.abc import Collection
from dataclasses import dataclass

from refunds.sandbox.server.faults import ANY_PAYMENT, Fault
from refunds.sandbox.server.store import Store


@dataclass(frozen=True)
class Shot:
    """One use of an armed fault."""

    fault: Fault
    seconds: float


class Arming:
    def __init__(self, store: Store) -> None:
        self._store = store

    def arm(self, payment: str, fault: Fault, times: int, seconds: float | None) -> None:
        seconds = fault.default_seconds if seconds is None else seconds
        self._store.insert("armed", payment=payment, fault=fault, times=times, seconds=seconds)

    def clear(self, payment: str | None) -> None:
        self._store.delete_of("armed", payment)

    def armed(self) -> list[sqlite3.Row]:
        return [row for row in self._store.rows_of("armed", None) if not _is_over(row)]

    def fired(self) -> list[sqlite3.Row]:
        return self._store.rows_of("fired", None)

    def fire(self, payment: str, among: Collection[Fault], *, wildcard: bool = True) -> Shot | None:
        """Use and count the earliest armed of these faults."""
        shot = self.take(payment, among, wildcard=wildcard)
        if shot:
            self.count(payment, shot.fault)
        return shot

    def take(self, payment: str, among: Collection[Fault], *, wildcard: bool = True) -> Shot | None:
        """Use the earliest armed of these faults, and leave it to the caller to count it."""
        for row in self._waiting(payment, wildcard):
            if row["fault"] in among:
                self._spend(row)
                return Shot(Fault(row["fault"]), row["seconds"] or 0)
        return None

    def count(self, payment: str, fault: Fault) -> None:
        self._store.run(
            "INSERT INTO fired VALUES (?, ?, 1) ON CONFLICT (payment, fault) DO UPDATE SET times = times + 1",
            payment,
            fault,
        )

    def is_down(self, payment: str, *, reading: bool) -> bool:
        """Whether this call fails. A spell's clock starts at the first call it hits, so it can't pass unnoticed."""
        for row in self._waiting(payment, wildcard=True):
            fault = Fault(row["fault"])
            if fault is not Fault.OUTAGE and not (reading and fault is Fault.READS_FAIL):
                continue
            if _is_over(row):
                self._store.run("DELETE FROM armed WHERE seq = ?", row["seq"])
                continue
            if row["started_at"] is None:
                self.count(payment, fault)
                if fault is Fault.READS_FAIL and row["seconds"] is None:
                    self._spend(row)
                else:
                    self._store.run("UPDATE armed SET started_at = ? WHERE seq = ?", time.time(), row["seq"])
            return True
        return False

    def _waiting(self, payment: str, wildcard: bool) -> list[sqlite3.Row]:
        also = ANY_PAYMENT if wildcard else payment
        return self._store.run("SELECT * FROM armed WHERE payment IN (?, ?) ORDER BY seq", payment, also).fetchall()

    def _spend(self, row: sqlite3.Row) -> None:
        self._store.run("UPDATE armed SET times = times - 1 WHERE seq = ?", row["seq"])
        self._store.run("DELETE FROM armed WHERE seq = ? AND times = 0", row["seq"])


def _is_over(row: sqlite3.Row) -> bool:
    if row["started_at"] is None or row["seconds"] is None:
        return False
    return time.time() >= row["started_at"] + row["seconds"]
