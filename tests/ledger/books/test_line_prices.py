"""Adjustments and refunds of units, in any order, never pass a line's price, and in the end make it up exactly."""

from random import Random

from ledger.books.claims import Taken
from ledger.books.line_prices import units_of
from ledger.core.shares import pick_units
from ledger.models import Line


def taken_by(refunds):
    runs = [run for refund in refunds for run in refund]
    return Taken(units={"a": [run.numbers for run in runs if run.quantity]}, priced=runs)


def some_line(dice):
    total = dice.choice([dice.randint(1, 12), dice.randint(1, 100_000)])
    return Line(ref="a", quantity=dice.randint(1, 7), total_minor=total, tax_minor=dice.randint(0, total))


def refund_units(line, refunds, quantity):
    taken = taken_by(refunds)
    rest = taken.rest_of(line)
    return [rest.take(numbers) for numbers in pick_units(taken.free_units(line), quantity)]


def test_any_sequence_stays_within_the_line_and_ends_at_exactly_its_total_and_tax():
    for seed in range(3000):
        dice, refunds = Random(seed), []
        line = some_line(dice)
        while free := taken_by(refunds).free_quantity(line):
            rest, step = taken_by(refunds).rest_of(line), dice.random()
            if step < 0.45 and rest.amount_minor:
                refunds.append([rest.adjustment(dice.randint(1, dice.choice([1, rest.amount_minor])))])
            elif step < 0.6 and (of_units := [each for each in refunds if each[0].quantity]):
                refunds.remove(dice.choice(of_units))  # Rejected, or failed.
            else:
                refunds.append(refund_units(line, refunds, dice.randint(1, free)))
            runs = taken_by(refunds).priced
            totals = (sum(run.amount_minor for run in runs), sum(run.tax_minor for run in runs))
            assert totals[0] <= line.total_minor and totals[1] <= line.tax_minor, seed
            assert all(0 <= run.tax_minor <= run.amount_minor for run in runs), seed
            assert all(run.amount_minor <= units_of(line, run.numbers).amount_minor for run in runs if run.quantity)
        assert totals == (line.total_minor, line.tax_minor), seed


def test_with_no_adjustment_every_unit_keeps_its_fixed_share():
    for seed in range(300):
        dice, refunds = Random(seed), []
        line = some_line(dice)
        while free := taken_by(refunds).free_quantity(line):
            refunds.append(refund_units(line, refunds, dice.randint(1, free)))
        assert all(run == units_of(line, run.numbers) for run in taken_by(refunds).priced), seed


def test_adjustments_that_fail_and_units_that_the_shop_refunds_never_let_the_desk_pass_the_line():
    for seed in range(1500):
        dice, refunds = Random(seed), []
        line = some_line(dice)
        for _ in range(12):
            taken, step = taken_by(refunds), dice.random()
            free, rest = taken.free_units(line), taken.rest_of(line)
            if step < 0.2 and refunds:
                refunds.remove(dice.choice(refunds))
            elif step < 0.3 and free:
                line.opening_quantity += 1
            elif step < 0.7 and rest.amount_minor:
                refunds.append([rest.adjustment(dice.randint(1, rest.amount_minor))])
            elif free:
                refunds.append(refund_units(line, refunds, dice.randint(1, taken.free_quantity(line))))
            runs = taken_by(refunds).priced
            assert sum(run.amount_minor for run in runs) <= line.total_minor, seed
            assert sum(run.tax_minor for run in runs) <= line.tax_minor, seed
            assert all(0 <= run.tax_minor <= run.amount_minor for run in runs), seed
