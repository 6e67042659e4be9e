"""What the judge is given beside the sandbox's books."""

from dataclasses import dataclass, field

from refunds.local.drill.plan import Transaction


@dataclass
class Ask:
    """One refund that a customer asked for, however many times it was proposed."""

    amount_minor: int
    # The operation ids of its proposals, and of those that the drill approved and did not take back.
    proposed: list[str] = field(default_factory=list)
    approved: list[str] = field(default_factory=list)


@dataclass
class Record:
    """The drill's own account of what it did in one transaction."""

    transaction: Transaction
    asks: list[Ask] = field(default_factory=list)
    made_elsewhere: list[str] = field(default_factory=list)  # Ids of refunds.
    # Whether the drill saw its own part in the scenario come about, such as two approvals that overlapped.
    was_staged: bool = False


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
