"""Work that the processor has put off until later."""

import json
import time
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from refunds.sandbox.server.store import Store


class Action(StrEnum):
    ARRIVE = auto()  # A request that was held up reaches the processor, which then consults its key.
    FINISH = auto()  # A request in flight is carried out, and its answer stored.
    REPAIR = auto()  # A request that got a server error is carried out, and its key is left as it is.
    SET_STATUS = auto()
    REVEAL = auto()
    STOP_AWAITING_RETRY = auto()


@dataclass(frozen=True)
class Job:
    action: Action
    refund: str
    details: dict[str, Any]


class Agenda:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, action: Action, seconds: float, payment: str, *, refund: str = "", **details: object) -> None:
        self._store.insert(
            "jobs",
            payment=payment,
            refund=refund,
            due_at=time.time() + seconds,
            action=action,
            details=json.dumps(details),
        )

    def cancel(self, action: Action, refund: str) -> None:
        self._store.run("DELETE FROM jobs WHERE refund = ? AND action = ?", refund, action)

    def due_at(self, action: Action, refund: str) -> float | None:
        return self._store.one("SELECT MAX(due_at) FROM jobs WHERE refund = ? AND action = ?", refund, action)[0]

    def pop(self, due_by: float, payment: str | None) -> Job | None:
        row = self._store.one(
            "SELECT * FROM jobs WHERE due_at <= ? AND payment = COALESCE(?, payment) ORDER BY due_at LIMIT 1",
            due_by,
            payment,
        )
        if row is None:
            return None
        self._store.run("DELETE FROM jobs WHERE seq = ?", row["seq"])
        return Job(Action(row["action"]), row["refund"], json.loads(row["details"]))

    def size(self) -> int:
        return self._store.one("SELECT COUNT(*) FROM jobs")[0]
