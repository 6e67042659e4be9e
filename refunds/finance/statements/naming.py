"""Which refund a row is, where its file gives refunds no id.

A refund that the desk knows must be on its processor's statement once. So each such refund answers for one row of its
payment with its amount and about its time. Any other row is a further refund, booked under a stand-in reference.
Only a refund that has a reference answers for a row: an amount never settles one whose outcome is unknown.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ledger.core.states import RELEASED
from ledger.models import Origin, OutsideRefund
from refunds.finance.statements.books import Books
from refunds.finance.statements.models import REFUND_KINDS, Kind, Row

# A processor may book a refund a day after it was asked for, and a person may record it a day late.
SAME_TIME = timedelta(hours=36)
# A later debit of a failed refund's amount is more likely its replacement.
_SAME_MOMENT = timedelta(minutes=5)


@dataclass(frozen=True)
class _Known:
    reference: str
    money: tuple[int, str]
    since: datetime
    until: datetime
    has_failed: bool

    def distance(self, row: Row) -> timedelta:
        return max(self.since - row.made_at, row.made_at - self.until, timedelta(0))

    def could_be(self, row: Row) -> bool:
        reach = _SAME_MOMENT if self.has_failed else SAME_TIME
        return self.money == (row.amount_minor, row.currency) and self.distance(row) <= reach


def name_rows(books: Books, rows: Sequence[Row]) -> None:
    """Sets the reference of each row that has none of its own, afresh each time. Saves nothing."""
    unnamed = sorted((row for row in rows if row.is_unnamed and row.kind in REFUND_KINDS), key=lambda row: row.made_at)
    if not unnamed:
        return
    for row in unnamed:
        row.reference = row.stand_in
    _find_released_part(books, rows, unnamed)
    confirmed_as = {each.reference for each in books.operations}
    debits = [row for row in unnamed if row.kind == Kind.REFUND and row.stand_in not in confirmed_as]
    taken = {row.reference for row in rows if row.kind == Kind.REFUND} | {row.stand_in for row in rows}
    known = list(_known(books))
    pairs = [(each, row) for each in known for row in debits if each.could_be(row)]
    for each, row in sorted(pairs, key=lambda pair: pair[0].distance(pair[1])):
        if each.reference not in taken and row.reference == row.stand_in:
            row.reference = each.reference
            taken.add(each.reference)
    for row in unnamed:
        if row.kind == Kind.REFUND_FAILURE:
            _name_failure(row, rows, {each.reference for each in known if each.has_failed})


def spare_stand_ins(books: Books, rows: Sequence[Row]) -> list[OutsideRefund]:
    """What was booked for rows that have since turned out to be another refund, or none."""
    spare = {row.stand_in for row in rows if row.reference != row.stand_in or row.kind not in REFUND_KINDS}
    return [each for each in books.outside if each.reference in spare and each.origin != Origin.HAND_OFF]


def _known(books: Books) -> Iterator[_Known]:
    for ours in books.operations:
        if ours.reference and not ours.is_store_credit:
            has_failed = ours.state in RELEASED
            until = ours.succeeded_at or (ours.admitted_at if has_failed else ours.state_at)
            yield _Known(ours.reference, (ours.paid_minor, ours.currency), ours.admitted_at, until, has_failed)
    for theirs in books.outside:
        if theirs.origin not in (Origin.HAND_OFF, Origin.OTHER_MEANS) and not theirs.is_store_credit:
            money = theirs.amount_minor, theirs.currency
            yield _Known(theirs.reference, money, theirs.made_at, theirs.made_at, not theirs.is_live)


def _find_released_part(books: Books, rows: Sequence[Row], unnamed: list[Row]) -> None:
    """Stripe's history shows a partial capture as the whole charge and, at that moment, a refund of the rest."""
    charges = [row for row in rows if row.kind == Kind.PAYMENT and row.source == "stripe"]
    if len(charges) != 1 or any(row.kind == Kind.CAPTURE_REVERSAL for row in rows):
        return
    released_minor = charges[0].amount_minor - books.payment.captured_minor
    for row in unnamed:
        is_at_capture = abs(row.made_at - charges[0].made_at) <= _SAME_MOMENT
        if row.kind == Kind.REFUND and row.amount_minor == released_minor and is_at_capture:
            row.kind = Kind.CAPTURE_REVERSAL
            return


def _name_failure(failure: Row, rows: Sequence[Row], known_to_have_failed: set[str]) -> None:
    """It frees money, so it is put only to a debit that a statement shows."""
    came_back = {row.reference for row in rows if row.kind == Kind.REFUND_FAILURE}
    debits = [
        row
        for row in rows
        if row.kind == Kind.REFUND and row.reference not in came_back and row.made_at <= failure.made_at
        if (row.amount_minor, row.currency) == (failure.amount_minor, failure.currency)
    ]
    if debits:
        failure.reference = min(
            debits, key=lambda row: (row.reference not in known_to_have_failed, row.made_at)
        ).reference
