"""What the ledger asks of a processor, and the words in which an adapter answers. Amounts are ISO minor units."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum, auto
from typing import Any, ClassVar
from uuid import UUID

from django.db import models

from ledger.core.states import DisputeStatus, Verdict
from ledger.core.terms import Terms
from ledger.processors.http import GATEWAY_ERRORS, NoReply, NotSent
from ledger.processors.sales import Sales
from ledger.processors.setup import Permission, Setup
from ledger.processors.units import WireUnits


class Endpoint(StrEnum):
    """What a request is for. Some processors limit each by itself."""

    SEND = auto()
    PAYMENT = auto()
    REFUND = auto()
    REFUNDS = auto()
    DISPUTES = auto()
    ORDERS = auto()


@dataclass(frozen=True)
class Limits:
    """The requests a second that a processor documents: for each endpoint, and by mode for all together."""

    per_endpoint: int
    live: int
    test: int


@dataclass(frozen=True)
class Guarantees:
    """The ledger acts on these, never on a processor's name."""

    label: str
    can_send: bool
    # Without this, the processor's signed events must carry reports, and are taken as evidence.
    can_look_up: bool
    # From the first send, how long the processor is sure to answer a repeated key without paying again.
    resend_window: timedelta
    # How long after an attempt it could still take effect.
    quiet_period: timedelta
    arrival_business_days: tuple[int, int]
    # A new account's budget. With `limits` it is for each endpoint, and without them for all together.
    requests_per_second: int | None = None
    # For a processor that promises less than it does: the window once a probe has seen it refuse to pay twice.
    proven_resend_window: timedelta = timedelta(0)
    # How long after answering `AWAITS_APPROVAL` it may still pay. That takes the quiet period's place.
    approval_period: timedelta = timedelta(0)
    # False for a shop whose gateways take them. No payment is ever on its own account.
    takes_payments: bool = True
    # How far the list of the whole account's refunds may be behind. If at all, the ledger reaches that much further
    # back, and takes a row only as a reason to read its refund. One payment's refunds must still be current.
    account_list_lag: timedelta = timedelta(0)
    # How long after a payment it usually still refunds it, if there is such a limit. Staff are warned after that.
    usual_refund_period: timedelta | None = None
    # Without this, store credit on its payments is a hand-off, of which the processor knows nothing.
    gives_store_credit: bool = False
    limits: Limits | None = None
    # Whether the adapter implements `summary`.
    has_summary: bool = False


# Codes that the ledger acts on. The first two go with the verdict `UNKNOWN`, and rule out a resend.
# The processor holds the request for a reviewer of its own, and pays it without another if they approve.
AWAITS_APPROVAL = "approval_required"
# It refused the request in unfamiliar words. If that was the only attempt, a list without the refund settles it.
UNEXPLAINED_REFUSAL = "unexplained_refusal"
# Of a pending refund: the processor has asked the customer where to send the money.
AWAITS_CUSTOMER = "requires_action"


class Status(models.TextChoices):
    SUCCEEDED = "succeeded"
    PENDING = "pending"
    FAILED = "failed"
    IN_REPAIR = "in_repair"


# ISO 4217's code for "no currency". A sandbox gives it for a payment that it will refund in whichever is asked for.
NO_CURRENCY = "XXX"


@dataclass(frozen=True)
class PaymentReport:
    references: tuple[str, ...]
    currency: str
    # All that was ever captured, with no refund taken off. None if the processor does not say.
    captured_minor: int | None = None
    # Its money was passed between a platform and a seller, and a plain refund would not bring that back.
    is_transferred: bool = False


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
    # Credit belongs to the whole order, so its references are then of every payment that it may count against.
    is_store_credit: bool = False
    # Of credit: the payment that it went back to, if that was itself made with credit.
    spent_credit: str = ""

    def is_of_the_kind(self, *, store_credit: bool, payment_reference: str) -> bool:
        """Credit never stands for money, nor money for credit. But a refund of spent credit can only be credit."""
        return self.is_store_credit == store_credit or self.spent_credit == payment_reference


@dataclass(frozen=True)
class DisputeReport:
    reference: str
    payment_references: tuple[str, ...]
    amount_minor: int
    currency: str
    status: DisputeStatus
    # Only a question so far, with nothing taken. It is booked only to free a dispute that the desk has as open.
    is_inquiry: bool = False


@dataclass(frozen=True)
class PaymentSummary:
    """What one request shows of a payment. The ledger lists whatever it leaves open."""

    # None if the processor has no such payment.
    payment: PaymentReport | None
    # Newest first. None unless they are sure to be all of them.
    refunds: list[RefundReport] | None = None
    may_be_disputed: bool = True


@dataclass(frozen=True)
class UnreadableRow:
    reference: str
    payment_references: tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    refund: RefundReport | None = None
    http_status: int | None = None
    code: str = ""
    request_id: str = ""
    # The processor repeated the answer that it stored for this key, so asking again can only repeat it too.
    replayed: bool = False
    # After this answer, the processor no longer promises that the same request is harmless.
    bars_resend: bool = False
    # The processor says that it has a refund with our id, but does not show it.
    already_made: bool = False

    @property
    def is_overload(self) -> bool:
        """The processor is down or turning requests away, so the next should come later."""
        return self.code in (NoReply.code, NotSent.code, "THROTTLED") or self.http_status in (429, *GATEWAY_ERRORS)

    @classmethod
    def without_reply(cls, error: NoReply) -> "Outcome":
        return cls(Verdict.NOT_EXECUTED if isinstance(error, NotSent) else Verdict.UNKNOWN, code=error.code)


@dataclass(frozen=True)
class Hint:
    """A webhook says where to look. What it claims to have happened counts only where there is no looking."""

    # The same for every delivery of one event.
    event_id: str
    event_type: str
    mode: str
    refund_reference: str = ""
    payment_references: tuple[str, ...] = ()
    report: RefundReport | DisputeReport | None = None
    happened_at: datetime | None = None
    # From a shop: the order to read again.
    order_reference: str = ""
    # Of an event that gives only the payment's running total: all that has gone back.
    refunded_minor: int | None = None


@dataclass(frozen=True)
class Check:
    """One thing that a probe saw."""

    name: str
    # None when the processor's answers show neither.
    passed: bool | None
    sentence: str


@dataclass(frozen=True)
class Credentials:
    key: str
    base_url: str = ""
    # Newest first. Any of them may have signed an event.
    webhook_secrets: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "Credentials(…)"


# What taking a reply apart raises, if its shape is not the documented one.
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)


class ReadFailed(Exception):
    """The processor gave no complete answer. That is evidence of nothing. Its one argument is a code."""

    @classmethod
    @contextmanager
    def if_unreadable(cls) -> Iterator[None]:
        """Around code that takes apart a reply whose shape may not be the documented one."""
        try:
            yield
        except UNREADABLE:
            raise cls("unreadable_reply") from None

    @property
    def is_throttled(self) -> bool:
        return str(self) in ("http_429", "rate_limit", "lock_timeout")

    @property
    def is_outage(self) -> bool:
        return str(self) in (NoReply.code, NotSent.code, "shop_unreachable") or str(self).startswith("http_5")


class NotPermitted(ReadFailed):
    """The key is good, but may not read this. `permission` is what to grant it, in the processor's own words."""

    def __init__(self, code: str, *, permission: str) -> None:
        super().__init__(code)
        self.permission = permission


class RowUnreadable(ReadFailed):
    """The processor answered, but one of the payment's own refunds or disputes cannot be read."""


class Adapter(ABC):
    guarantees: ClassVar[Guarantees]
    setup: ClassVar[Setup]
    units: ClassVar[WireUnits] = WireUnits()
    # Optional. With it, orders can be made from the account's payments.
    sales_reader: ClassVar[type[Sales] | None] = None

    def __init__(self, credentials: Credentials, *, timeout_seconds: float = 30) -> None:
        self.credentials, self.timeout_seconds = credentials, timeout_seconds
        # What its account-wide lists have left out.
        self.skipped: list[UnreadableRow] = []

    @classmethod
    def missing_parts(cls) -> list[str]:
        """What a subclass has yet to declare or implement, given what it guarantees."""
        missing = [*(name for name in ("guarantees", "setup") if not hasattr(cls, name)), *cls.__abstractmethods__]
        can_look_up = "guarantees" in missing or cls.guarantees.can_look_up
        needed = ("payment", "refund", "refunds", "disputes") if can_look_up else ("check_key",)
        return sorted(missing + [name for name in needed if getattr(cls, name) is getattr(Adapter, name)])

    @classmethod
    def wire_amount(cls, amount_minor: int, currency: str) -> int:
        """The amount in the processor's own units. Raises `Invalid` if it would need rounding."""
        return cls.units.to_wire(amount_minor, currency, processor=cls.guarantees.label)

    @classmethod
    def is_on_statements(cls, payment_reference: str) -> bool:
        """False for a tender that a shop passes to another gateway, or keeps itself, such as a gift card."""
        return True

    @classmethod
    def passes_through_a_bank(cls, payment_reference: str) -> bool:
        """False for a tender such as a gift card, where a refund is there at once."""
        return True

    @abstractmethod
    def mode(self) -> str:
        """Whether the key is for "test" or "live" money. Raises `Invalid` if it is no key of this processor's."""

    @abstractmethod
    def build_request(self, terms: Terms) -> Any:
        """JSON from which `send` always makes the same bytes, in whatever order an object's keys come back."""

    @abstractmethod
    def send(self, request: Any, *, key: str) -> Outcome:
        """Make exactly one HTTP request. Any doubt is the verdict `UNKNOWN`, not an exception."""

    @abstractmethod
    def read_webhook(self, body: bytes, headers: Mapping[str, str]) -> list[Hint]:
        """Raises `Invalid` unless the signature is good and, where it bears a time, recent."""

    def check_key(self) -> None:
        """Raises `ReadFailed` unless the processor takes the key. It moves no money."""
        now = datetime.now(UTC)
        next(self.refunds(since=now), None)
        next(self.disputes(since=now), None)

    def lacking_permissions(self) -> list[Permission]:
        """Those of `setup.permissions` that the key is refused. Raises `ReadFailed`, and moves no money."""
        return []

    def own_webhook_secret(self) -> str:
        """Where a part of the key also signs the events."""
        return ""

    def subscribe(self, url: str) -> None:
        """Where that can be asked for, see that the events go to this address. Raises `ReadFailed`."""
        return

    def payment_to_probe(self, named: str) -> str:
        """The reference of a payment that a person has named as the processor shows it. Raises `ReadFailed`."""
        return named

    def probe_further(self, paid: Terms) -> list[Check]:
        """With test money, see what this processor's documents leave open. The probe has just paid those terms."""
        return []

    def is_short_of_budget(self) -> bool:
        """Where requests are limited by their cost: whether what is left should be kept for refunds."""
        return False

    def has_stopped_events(self, url: str) -> bool:
        """Where that can be asked: whether it has turned off its webhook to this address. Raises `ReadFailed`."""
        return False

    def skip(self, row: UnreadableRow, *, payment: str) -> None:
        """One odd row must not hide the rest of an account. A list of one `payment` is whole, or it is no answer."""
        if payment:
            raise RowUnreadable("unreadable_row")
        self.skipped.append(row)

    # The rest is for a processor that can be asked. Every read raises `ReadFailed` when it cannot tell.

    def payment(self, reference: str) -> PaymentReport | None:
        """None if the processor has no such payment. Raises `NotPermitted` if the key may not read it."""
        raise ReadFailed("no_look_up")

    def summary(self, reference: str) -> PaymentSummary | None:
        """The payment, its refunds and whether it is disputed, in one request. None if that request is refused."""
        raise ReadFailed("no_look_up")

    def refund(self, reference: str) -> RefundReport | None:
        """None if the processor has no such refund."""
        raise ReadFailed("no_look_up")

    def refunds(self, *, payment: str = "", since: datetime | None = None) -> Iterator[RefundReport]:
        """Every page of one payment's refunds, or of the whole account's, newest first."""
        raise ReadFailed("no_look_up")

    def disputes(self, *, payment: str = "", since: datetime | None = None) -> Iterator[DisputeReport]:
        raise ReadFailed("no_look_up")
