"""Idempotency keys, each with the answer that its first request got."""

import json
import time
from dataclasses import asdict

from refunds.sandbox.server.books import Refund
from refunds.sandbox.server.messages import Answer, RefundRequest, Verdict
from refunds.sandbox.server.store import Store


class Keys:
    def __init__(self, store: Store, retention_seconds: float) -> None:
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
        if row["fingerprint"] != request.fingerprint:
            return Answer(Verdict.KEY_MISMATCH)
        stored = json.loads(row["answer"])
        return Answer(Verdict(stored["verdict"]), stored["refund"] and Refund(**stored["refund"]), replayed=True)

    def remember(self, request: RefundRequest, answer: Answer | None, *, seconds: float | None = None) -> None:
        """Store the answer under the request's key, if it has one. None marks the key as in flight."""
        if request.key is not None:
            self._store.run(
                "INSERT OR REPLACE INTO idempotency_keys VALUES (?, ?, ?, ?, ?)",
                request.key,
                request.payment,
                request.fingerprint,
                answer and json.dumps(asdict(answer)),
                time.time() + (self._retention_seconds if seconds is None else seconds),
            )

    def forget(self, payment: str | None) -> None:
        self._store.delete_of("idempotency_keys", payment)
