"""What the ledger asks of a processor, and the words in which an adapter answers. Amounts are ISO minor units."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar
from uuid import UUID

from django.db import models
from django.utils.translation import gettext_lazy as _

from ledger.terms import Terms


@dataclass(frozen=True)
class Guarantees:
    """The ledger acts on these, never on a processor's name."""

    label: str
    can_send: bool
    can_look_up: bool
    # From the first send, how long the processor is sure to answer a repeated key without paying again.
    resend_window: timedelta
    # How long after an attempt it could still take effect.
    quiet_period: timedelta
    arrival_business_days: tuple[int, int]
    requests_per_second: int | None = None


class Verdict(models.TextChoices):
    """What one attempt proves about itself. What that means for the refund depends on all its attempts."""

    ACCEPTED = "accepted", _("Accepted")
    REJECTED = "rejected", _("Rejected")
    NOT_EXECUTED = "not_executed", _("Not carried out")
    UNKNOWN = "unknown", _("No clear answer")


class Status(models.TextChoices):
    SUCCEEDED = "succeeded"
    PENDING = "pending"
    FAILED = "failed"
    IN_REPAIR = "in_repair"


class DisputeStatus(models.TextChoices):
    OPEN = "open", _("Open")
    WON = "won", _("Won")
    LOST = "lost", _("Lost")


@dataclass(frozen=True)
class PaymentReport:
    references: tuple[str, ...]
    currency: str


@dataclass(frozen=True)
class RefundReport:
    reference: str
    # A processor may know one payment by several ids.
    payment_references: tuple[str, ...]
    amount_minor: int
    currency: str
    status: Status
    mode: str
    made_at: datetime
    operation_id: UUID | None = None
    bank_reference: str = ""
    # Why it failed, or why it is pending.
    code: str = ""


@dataclass(frozen=True)
class DisputeReport:
    reference: str
    payment_references: tuple[str, ...]
    amount_minor: int
    currency: str
    status: DisputeStatus


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    refund: RefundReport | None = None
    http_status: int | None = None
    code: str = ""
    request_id: str = ""
    # The processor repeated the answer that it stored for this key, so asking again can only repeat it too.
    replayed: bool = False


@dataclass(frozen=True)
class Hint:
    """A webhook says where to look. What it claims to have happened is not trusted."""

    event_id: str
    event_type: str
    mode: str
    refund_reference: str = ""
    payment_references: tuple[str, ...] = ()


@dataclass(frozen=True)
class Credentials:
    key: str
    base_url: str = ""
    webhook_secrets: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "Credentials(…)"


class ReadFailed(Exception):
    """The processor gave no complete answer. That is evidence of nothing."""


class Adapter(ABC):
    guarantees: ClassVar[Guarantees]

    def __init__(self, credentials: Credentials) -> None:
        self.credentials = credentials

    @abstractmethod
    def mode(self) -> str:
        """Whether the key is for "test" or "live" money. Raises `Invalid` if it is no key of this processor's."""

    @staticmethod
    @abstractmethod
    def wire_amount(amount_minor: int, currency: str) -> int:
        """The amount in the processor's own units. Raises `Invalid` if it would need rounding."""

    @abstractmethod
    def build_request(self, terms: Terms) -> Any:
        """JSON from which `send` always makes the same bytes."""

    @abstractmethod
    def send(self, request: Any, *, key: str) -> Outcome:
        """Make exactly one HTTP request. Any doubt is the verdict `UNKNOWN`, not an exception."""

    @abstractmethod
    def payment(self, reference: str) -> PaymentReport | None:
        """None if the processor has no such payment, or the key may not read it."""

    @abstractmethod
    def refund(self, reference: str) -> RefundReport | None:
        """None if the processor has no such refund. Every read raises `ReadFailed` when it cannot tell."""

    @abstractmethod
    def refunds(self, *, payment: str = "", since: datetime | None = None) -> Iterator[RefundReport]:
        """Every page of one payment's refunds, or of the whole account's, newest first."""

    @abstractmethod
    def disputes(self, *, payment: str = "", since: datetime | None = None) -> Iterator[DisputeReport]: ...

    @abstractmethod
    def read_webhook(self, body: bytes, headers: Mapping[str, str]) -> list[Hint]:
        """Raises `Invalid` unless the signature is good and recent."""
