"""The six things a message can come to. None can hold an amount or a destination, and none quotes the message."""

from dataclasses import dataclass
from typing import Literal

from .records import Units

Reason = Literal["damaged", "not_received", "returned", "cancelled", "duplicate_charge", "goodwill", "other"]


@dataclass(frozen=True)
class Request:
    order: str
    reason: Reason
    lines: tuple[Units, ...]  # Empty when only the shipping is asked for.
    shipping: bool = False
    return_ref: str | None = None
    another: bool = False  # The customer says that these are not the units which already have a refund.


@dataclass(frozen=True)
class Propose:
    requests: tuple[Request, ...]
    notes: tuple[str, ...] = ()  # For the reviewer: what else the message asks, which the requests leave out.


@dataclass(frozen=True)
class Status:
    proposal_ids: tuple[str, ...]  # Never empty.


@dataclass(frozen=True)
class ResendReceipt:
    proposal_ids: tuple[str, ...]  # Never empty, and all paid.


@dataclass(frozen=True)
class Ask:
    question: str  # For the customer.


@dataclass(frozen=True)
class HandOver:
    why: str  # For staff.


@dataclass(frozen=True)
class Thanks:
    """It needs neither an answer nor a person."""


Reading = Propose | Status | ResendReceipt | Ask | HandOver | Thanks
