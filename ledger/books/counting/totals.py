"""Reading a running total by its rises. It serves for a payment's amount and for a line's units alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from ledger.books.counting.refunds import Basis, Maker, Refund, Rulings, key_of
from ledger.models import Feed, ShopReport

# The refunds that a total is sure to count, by who made them.
_COUNTS: dict[str, set[Maker]] = {
    Feed.API: {Maker.DESK, Maker.HAND_IN_SHOP, Maker.PROCESSOR},
    Feed.FILE: {Maker.HAND_IN_SHOP},
    Feed.OPENING: {Maker.PROCESSOR},
}
# Those that it may or may not count: a refund at the processor was made either through the shop or in the dashboard.
# They explain a rise only to the cent.
_MAY_COUNT: dict[str, set[Maker]] = {
    Feed.API: {Maker.OTHER_MEANS, Maker.STRAY, Maker.CREDIT_BY_HAND},
    Feed.FILE: {Maker.PROCESSOR, Maker.OTHER_MEANS, Maker.CREDIT_BY_HAND},
    Feed.OPENING: set(),
}
# The search for refunds that add up gives up here, which counts the rise as the shop's own.
_MOST_SUMS = 20_000


@dataclass(frozen=True)
class Reading:
    """What one of the shop's reports comes to."""

    report: ShopReport
    known: list[tuple[Refund, Basis]]
    # What no known refund explains, and is therefore a refund of the shop's own.
    own: int


def read_rises(totals: Sequence[tuple[ShopReport, int]], refunds: Sequence[Refund], rulings: Rulings) -> list[Reading]:
    """`totals` are oldest first, and `refunds` are those that the shop has not been seen to count."""
    readings: list[Reading] = []
    uncounted, level = list(refunds), 0
    # Amounts in the total that no longer count. They are all that a fall can mean: any other is an older report.
    void: list[int] = []
    for report, total in totals:
        if level - sum(void) <= total < level:
            dropped = _adding_up(void, level - total) or range(len(void))
            level -= sum(void[index] for index in dropped)
            void = [amount for index, amount in enumerate(void) if index not in dropped]
        if total <= level:
            continue
        reading = _explain(report, total - level, uncounted, rulings)
        explained = {refund.key for refund, _basis in reading.known}
        uncounted = [refund for refund in uncounted if refund.key not in explained]
        void += [refund.amount_minor for refund, _basis in reading.known if not refund.counts]
        if reading.own and rulings.strike_out(key_of(report)):
            void.append(reading.own)
        readings.append(reading)
        level = total
    return readings


def could_be_counted(refund: Refund, feed: str, *, by: datetime) -> bool:
    is_of_its_kind = refund.maker in _COUNTS[feed] | _MAY_COUNT[feed]
    is_in_time = refund.made_at <= by <= (refund.refused_at or by)
    return is_of_its_kind and is_in_time and refund.is_confirmed and not refund.is_struck_out


def _explain(report: ShopReport, rise: int, uncounted: list[Refund], rulings: Rulings) -> Reading:
    key = key_of(report)
    ruled = [refund for refund in uncounted if rulings.join(key, refund)]
    rest = max(0, rise - _sum(ruled))
    possible = [
        refund
        for refund in uncounted
        if could_be_counted(refund, report.feed, by=report.created_at)
        and not (rulings.join(key, refund) or rulings.part(key, refund))
    ]
    # Where there is a choice, the shop is taken to count the refund that stands, not the one that failed.
    possible.sort(key=lambda refund: refund.has_failed)
    sure = [refund for refund in possible if refund.maker in _COUNTS[report.feed]]
    standing = [refund for refund in sure if refund.counts]
    covered = next((each for each in (sure, standing) if _sum(each) <= rest), [])
    others = [refund for refund in possible if refund not in covered]
    exact = [others[index] for index in _adding_up([each.amount_minor for each in others], rest - _sum(covered))]
    known = [(each, Basis.RULING) for each in ruled] + [(each, Basis.AMOUNT) for each in covered + exact]
    return Reading(report, known, rest - _sum(covered + exact))


def _adding_up(amounts: Sequence[int], wanted: int) -> tuple[int, ...]:
    """The positions of some amounts that add up to exactly that, as early in the list as can be. Or none."""
    ways: dict[int, tuple[int, ...]] = {0: ()}
    for index, amount in enumerate(amounts):
        if wanted in ways or len(ways) > _MOST_SUMS:
            break
        for reached, way in list(ways.items()):
            if reached + amount <= wanted:
                ways.setdefault(reached + amount, (*way, index))
    return ways.get(wanted, ())


def _sum(refunds: Sequence[Refund]) -> int:
    return sum(refund.amount_minor for refund in refunds)
