"""One refund, with everyone who has reported it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto

from ledger.models import Operation, Origin, OutsideRefund, Ruling, ShopReport


class Maker(Enum):
    DESK = auto()
    # A hand-off on a manual account, which a person pays in the shop's own admin.
    HAND_IN_SHOP = auto()
    # Store credit that a person issued for the desk. The shop may count it as a refund, or see only a voucher.
    CREDIT_BY_HAND = auto()
    # Seen at the processor or on a statement, and made by nobody that the desk knows of.
    PROCESSOR = auto()
    # It bears an operation's id without being that operation's refund, or may yet prove to be a hand-off's.
    STRAY = auto()
    # A failed refund that a person says was made good in some other way.
    OTHER_MEANS = auto()
    SHOP = auto()


class Basis(Enum):
    """Why a report is taken to be of this refund."""

    FIRST = auto()
    REFERENCE = auto()
    AMOUNT = auto()
    RULING = auto()


@dataclass(frozen=True)
class Report:
    key: str
    row: Operation | OutsideRefund | ShopReport
    basis: Basis = Basis.FIRST


@dataclass
class Refund:
    # The key of its first report, such as "desk:<operation id>", "outside:12" or "shop:7".
    key: str
    maker: Maker
    payment_id: int
    amount_minor: int
    currency: str
    # For a rise in a running total, when it was reported.
    made_at: datetime
    reports: list[Report]
    # The ids by which another report can name it.
    references: set[str] = field(default_factory=set)
    quantities: dict[str, int] = field(default_factory=dict)
    has_failed: bool = False
    # False while it may or may not have left. It counts, but no other report is taken for it on its amount alone.
    is_confirmed: bool = True
    # When it failed, if it never reached the customer. No shop starts to count such a refund afterwards.
    refused_at: datetime | None = None
    is_struck_out: bool = False

    @property
    def counts(self) -> bool:
        return not (self.has_failed or self.is_struck_out)

    @property
    def keys(self) -> set[str]:
        return {report.key for report in self.reports}

    @property
    def first_hand(self) -> list[Report]:
        """Its reports by anyone but the shop."""
        return [report for report in self.reports if not isinstance(report.row, ShopReport)]

    @property
    def is_ours(self) -> bool:
        return self.maker in (Maker.DESK, Maker.HAND_IN_SHOP, Maker.CREDIT_BY_HAND)

    @property
    def is_known_to_the_shop(self) -> bool:
        return any(isinstance(report.row, ShopReport) for report in self.reports)

    @property
    def makes_good_one_of_ours(self) -> bool:
        rows = (report.row for report in self.reports)
        return any(isinstance(row, OutsideRefund) and row.origin == Origin.OTHER_MEANS for row in rows)

    @property
    def operation(self) -> Operation | None:
        return row if isinstance(row := self.reports[0].row, Operation) else None

    @property
    def outside(self) -> OutsideRefund | None:
        return row if isinstance(row := self.reports[0].row, OutsideRefund) else None

    @property
    def reference(self) -> str:
        """What its first reporter calls it. A rise in a total has no name."""
        row = self.reports[0].row
        if isinstance(row, ShopReport):
            return row.ref
        return row.stated_reference if isinstance(row, OutsideRefund) else row.reference


def key_of(row: Operation | OutsideRefund | ShopReport) -> str:
    prefix = "desk" if isinstance(row, Operation) else "outside" if isinstance(row, OutsideRefund) else "shop"
    return f"{prefix}:{row.pk}"


def key_of_debt(operation: Operation) -> str:
    """What is owed since it failed. A refund that is not the failed one itself may still have paid that."""
    return f"owed:{operation.pk}"


class Rulings:
    """Those that stand."""

    def __init__(self, rulings: Iterable[Ruling] = ()) -> None:
        self.latest = {frozenset((each.refund, each.other)): each for each in rulings}
        self._keys = {key for pair in self.latest for key in pair}

    def on(self, key: str, other: str = "") -> Ruling | None:
        return self.latest.get(frozenset((key, other)))

    def strike_out(self, key: str) -> bool:
        return self._say(key, "") == Ruling.Verdict.STRUCK_OUT

    def join(self, key: str, refund: Refund) -> bool:
        return self._say_of(key, refund, Ruling.Verdict.SAME)

    def part(self, key: str, refund: Refund) -> bool:
        return self._say_of(key, refund, Ruling.Verdict.DIFFERENT)

    def _say_of(self, key: str, refund: Refund, verdict: str) -> bool:
        """One rise can hold several refunds, so what was ruled about the rise says nothing about any one of them."""
        return key in self._keys and any(self._say(key, each.key) == verdict for each in refund.first_hand)

    def _say(self, key: str, other: str) -> str:
        return ruling.verdict if (ruling := self.on(key, other)) else ""
