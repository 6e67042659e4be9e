"""What a dialect asks of the processor and what it gets back, free of any wire format."""

from dataclasses import dataclass
from enum import StrEnum, auto

from refunds.sandbox.server.books import Refund


@dataclass(frozen=True)
class RefundRequest:
    payment: str
    amount: int | None  # None asks for all that is left.
    currency_hint: str | None  # A payment that the sandbox was never told about takes this currency.
    reason: str | None
    metadata: dict[str, str]
    key: str | None
    fingerprint: str  # Equal for requests with equal parameters.
    reference: str | None = None  # The merchant's own name for the refund.
    is_bound_by_its_payment: bool = True  # Otherwise the dialect has checked it against something wider.


class Verdict(StrEnum):
    ACCEPTED = auto()
    DECLINED = auto()
    UNEXPLAINED = auto()
    AWAITS_APPROVAL = auto()
    DISPUTED = auto()
    ALREADY_REFUNDED = auto()
    EXCEEDS_BALANCE = auto()
    AMOUNT_NEEDED = auto()
    TOO_SMALL = auto()
    WRONG_CURRENCY = auto()
    DUPLICATE_REFERENCE = auto()
    PAYMENT_BUSY = auto()
    SERVER_ERROR = auto()
    KEY_IN_USE = auto()
    KEY_MISMATCH = auto()
    KEYS_UNAVAILABLE = auto()
    UNAVAILABLE = auto()
    RATE_LIMITED = auto()
    UNAUTHORIZED = auto()


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    refund: Refund | None = None  # As it stood when first answered: a replay shows a stale status.
    replayed: bool = False


@dataclass(frozen=True)
class Outcome:
    """An answer, and what the network does to it."""

    answer: Answer | None  # None drops the connection.
    hold_seconds: float = 0
    renamed_fields: bool = False
    after_webhooks_of: str | None = None  # The refund whose webhooks must be answered first.
    first_copy: Answer | None = None  # What the other copy of a request delivered twice was told.

    @property
    def answers(self) -> list[Answer | None]:
        """One for each copy of the request that arrived."""
        return [self.first_copy, self.answer] if self.first_copy else [self.answer]
