"""What the judge is given beside the sandbox's books."""

import math
import time
from dataclasses import dataclass, field

from refunds.local.drill.plan import Transaction

_DAY_SECONDS = 24 * 3600


@dataclass(frozen=True, order=True)
class Span:
    """In Unix time, which the drill, the desk and the sandbox read from one clock."""

    since: float
    until: float = math.inf

    @classmethod
    def of_today(cls) -> "Span":
        """The drill's shop keeps UTC."""
        midnight = time.time() // _DAY_SECONDS * _DAY_SECONDS
        return cls(midnight, midnight + _DAY_SECONDS)

    def __contains__(self, moment: float) -> bool:
        return self.since <= moment < self.until


@dataclass(frozen=True)
class Cap:
    """On the number of a day's sends or, with a currency, on their total. The span ends when it was lifted."""

    span: Span
    most: int
    currency: str = ""


@dataclass
class Ask:
    """One refund that a customer asked for, however many times it was proposed."""

    amount_minor: int
    # The operation ids of its proposals, and of those that the drill approved and did not take back.
    proposed: list[str] = field(default_factory=list)
    approved: list[str] = field(default_factory=list)
    # Those of versions whose edit the desk accepted.
    superseded: list[str] = field(default_factory=list)
    # Where it goes, if not to the transaction's first payment.
    payment: str = ""
    # Nothing can have been admitted for it before this.
    first_clicked_at: float = 0
    # For each refund that a person made because a hand-off's page said to, that hand-off's operation id.
    paid_by_hand: dict[str, str] = field(default_factory=dict)


@dataclass
class Record:
    """The drill's own account of what it did in one transaction."""

    transaction: Transaction
    asks: list[Ask] = field(default_factory=list)
    made_elsewhere: list[str] = field(default_factory=list)  # Ids of refunds.
    # Whether the drill saw its own part in the scenario come about, such as two approvals that overlapped.
    was_staged: bool = False
    # What the shop refunded by other means, of which the processor's books know nothing.
    only_in_the_shop_minor: int = 0
    disputed: Span | None = None
    # These two bind every transaction, and not only this one.
    switched_off: Span | None = None
    cap: Cap | None = None

    def add_ask(self, amount_minor: int) -> Ask:
        self.asks.append(Ask(amount_minor))
        return self.asks[-1]


@dataclass(frozen=True)
class Standing:
    """What the payer says of one operation id. It can show a refund to be lost, but never clears a payment."""

    state: str = ""  # Empty while there is no operation.
    reference: str = ""
    is_in_queue: bool = False
    has_open_exception: bool = False
    # The desk means to send it, or to send it again.
    is_under_way: bool = False
    # An attempt's reply was not recorded within its lease.
    was_cut_off: bool = False
    had_webhook: bool = False
    # A person has been told that the shop's books differ.
    has_shop_task: bool = False
    # What it takes others to have refunded of the payment.
    elsewhere_minor: int = 0
    # When it admitted each send or claim.
    admitted_at: tuple[float, ...] = ()
