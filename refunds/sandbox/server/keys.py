"""Idempotency keys, each with the answer that its first request got."""

import json
import time
from dataclasses import asdict

from refunds.sandbox.server.books import Refund
from refunds.sandbox.server.messages import Answer, RefundRequest, Verdict
from refunds.sandbox.server.store import Store
from refunds.sandbox.server.switches import Switchboard


class Keys:
    def __init__(self, store: Store, switches: Switchboard, retention_seconds: float) -> None:
        self._switches = switches
        self._store = store
        self._retention_seconds = retention_seconds

    def recall(self, request: RefundRequest) -> Answer | None:
        """The answer that a known key dictates, or None if the request is to be carried out."""
        row = self._store.one("SELECT * FROM idempotency_keys WHERE key = ?", request.key)
        if row is None:
            return None
        if row["answer"] is None:
            return Answer(Verdict.KEY_IN_USE)
        if row["expires_at"] <= time.time():
            return None
        if row["fingerprint"] != request.fingerprint and self._switches.read().refuses_changed_parameters:
            return Answer(Verdict.KEY_MISMATCH)
        stored = json.loads(row["answer"])
        return Answer(Verdict(stored["verdict"]), stored["refund"] and Refund(**stored["refund"]), replayed=True)

    def remember(self, request: RefundRequest, answer: Answer | None, *, seconds: float | None = None) -> None:
        """Store the answer under the request's key, if it has one. None marks the key as in flight."""
        if request.key is not None:
            lives = (seconds, self._switches.read().key_seconds, self._retention_seconds)
            self._store.run(
                "INSERT OR REPLACE INTO idempotency_keys VALUES (?, ?, ?, ?, ?)",
                request.key,
                request.payment,
                request.fingerprint,
                answer and json.dumps(asdict(answer)),
                time.time() + next(life for life in lives if life is not None),
            )

    def forget(self, payment: str | None) -> None:
        self._store.delete_of("idempotency_keys", payment)
