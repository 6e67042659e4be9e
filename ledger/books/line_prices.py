"""What a line's units are worth, before and after price adjustments."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ledger.core import shares
from ledger.core.terms import Goods, Units
from ledger.models import Line, Order


@dataclass
class Rest:
    """What is left of a line's price. Each part is taken out of it, so the last takes exactly what remains."""

    line: Line
    amount_minor: int
    tax_minor: int
    # The free units, as if nothing had been adjusted.
    full_minor: int
    full_tax_minor: int

    @classmethod
    def of(cls, line: Line, *, free: Sequence[range], claimed: Iterable[Units]) -> "Rest":
        full = [units_of(line, numbers) for numbers in free]
        amount_minor = full_minor = sum(run.amount_minor for run in full)
        tax_minor = full_tax_minor = sum(run.tax_minor for run in full)
        # An adjustment takes more than its units' share, which is nothing. Units refunded after one take less.
        for run in claimed:
            share = units_of(line, run.numbers)
            amount_minor -= run.amount_minor - share.amount_minor
            tax_minor -= run.tax_minor - share.tax_minor
        # Below zero once the shop has itself refunded adjusted units, at their full price.
        return cls(line, max(0, amount_minor), max(0, tax_minor), full_minor, full_tax_minor)

    def adjustment(self, amount_minor: int) -> Units:
        return Units(self.line.ref, 0, 0, amount_minor, self._tax_in(amount_minor))

    def take(self, numbers: range) -> Units:
        """Adjustments are borne by the free units alike."""
        run = full = units_of(self.line, numbers)
        if full.amount_minor and (self.amount_minor, self.tax_minor) != (self.full_minor, self.full_tax_minor):
            amount_minor = min(full.amount_minor, self.amount_minor * full.amount_minor // self.full_minor)
            run = replace(full, amount_minor=amount_minor, tax_minor=self._tax_in(amount_minor))
        self.amount_minor -= run.amount_minor
        self.tax_minor -= run.tax_minor
        self.full_minor -= full.amount_minor
        self.full_tax_minor -= full.tax_minor
        return run

    def _tax_in(self, amount_minor: int) -> int:
        tax_minor = min(self.tax_minor, self.amount_minor)
        return shares.spread(amount_minor, [tax_minor, self.amount_minor - tax_minor])[0]


def units_of(line: Line, numbers: range) -> Units:
    """At their full price."""
    amount_minor = shares.share(line.total_minor, of=line.quantity, units=numbers)
    tax_minor = shares.share(line.tax_minor, of=line.quantity, units=numbers)
    return Units(line.ref, numbers.start, len(numbers), amount_minor, tax_minor)


def adjusted_before(order: Order, goods: Goods) -> dict[str, int]:
    """By line, what earlier adjustments took off these units. For goods that are claimed, whose lines cannot change."""
    lines, taken_off = {line.ref: line for line in order.lines.all()}, dict.fromkeys(goods.quantities(), 0)
    for run in goods.units:
        if run.quantity and run.line in lines:
            taken_off[run.line] += max(0, units_of(lines[run.line], run.numbers).amount_minor - run.amount_minor)
    return taken_off
