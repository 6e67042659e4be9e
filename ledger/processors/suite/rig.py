"""What the suite needs from a stand-in for the processor, and the moves that its tests share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

import pytest

from ledger.core.terms import Terms
from ledger.processors.contract import Adapter, Credentials, Hint, Outcome, ReadFailed
from ledger.processors.suite.relay import Relay

CAPTURED_MINOR = 1_000_000
AMOUNT_MINOR = 2_500


class Rig(ABC):
    """Controls a server that speaks the processor's protocol, and reads its books. Amounts are in wire units."""

    adapter: type[Adapter]
    # For test mode, with the server's address and one webhook secret.
    credentials: Credentials
    # Both have the right form, and the server knows neither.
    wrong_key: str
    other_webhook_secret: str
    currency: str = "EUR"

    @abstractmethod
    def add_payment(self, amount: int) -> str:
        """Returns its reference. The server must refuse to refund more than this."""

    @abstractmethod
    def paid(self, payment: str) -> list[int]:
        """The refunds whose money left, by the server's own books."""

    @abstractmethod
    def refund_elsewhere(self, payment: str, amount: int) -> None:
        """As a person would in the processor's dashboard."""

    @abstractmethod
    def open_dispute(self, payment: str, amount: int) -> None: ...

    @abstractmethod
    def webhooks(self, payment: str, secret: str) -> list[tuple[bytes, Mapping[str, str]]]:
        """The body and headers of every event about the payment so far, oldest first, signed with this secret."""


class Scene:
    """One new payment, and an adapter whose requests pass through a relay that can spoil them."""

    def __init__(self, rig: Rig, relay: Relay) -> None:
        self.rig, self.relay = rig, relay
        self.guarantees = rig.adapter.guarantees
        self.payment = rig.add_payment(self.wire(CAPTURED_MINOR))
        self.adapter = self.adapter_with()
        self.secret = rig.credentials.webhook_secrets[0]
        self._read_as_before_a_send()

    def adapter_with(self, timeout_seconds: float = 30, **changes: Any) -> Adapter:
        credentials = replace(self.rig.credentials, **{"base_url": self.relay.url, **changes})
        return self.rig.adapter(credentials, timeout_seconds=timeout_seconds)

    def _read_as_before_a_send(self) -> None:
        """The ledger always does, and that is when an adapter fetches a token."""
        with suppress(ReadFailed):
            self.adapter.payment(self.payment)
        self.relay.seen.clear()
        self.relay.has_seen_one.clear()

    def wire(self, amount_minor: int) -> int:
        return self.rig.adapter.wire_amount(amount_minor, self.rig.currency)

    def terms(self, amount_minor: int = AMOUNT_MINOR) -> Terms:
        return Terms.for_a_trial(self.payment, amount_minor, self.rig.currency, operation_id=uuid4())

    def send(self, terms: Terms, adapter: Adapter | None = None) -> Outcome:
        return (adapter or self.adapter).send(self.adapter.build_request(terms), key=str(terms.operation_id))

    def paid(self) -> list[int]:
        return self.rig.paid(self.payment)

    def hints(self) -> list[Hint]:
        deliveries = self.rig.webhooks(self.payment, self.secret)
        return [hint for body, headers in deliveries for hint in self.adapter.read_webhook(body, headers)]

    def reports(self, kind: type) -> list[Any]:
        """What the ledger would come to know of each refund or dispute, by whichever way the adapter declares."""
        if self.guarantees.can_look_up:
            found = [*self.adapter.refunds(payment=self.payment), *self.adapter.disputes(payment=self.payment)]
        else:
            found = list({hint.report.reference: hint.report for hint in self.hints() if hint.report}.values())
        return [each for each in found if isinstance(each, kind)]


class WithAScene:
    @pytest.fixture
    def scene(self, rig: Rig) -> Iterator[Scene]:
        assert rig.credentials.base_url, "The suite makes refunds, so it runs only against a stand-in."
        assert rig.adapter(rig.credentials).mode() == "test"
        with Relay(rig.credentials.base_url) as relay:
            yield Scene(rig, relay)
