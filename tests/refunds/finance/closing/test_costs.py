"""The close and the matching of statements read what has changed, and not the history."""

from ledger.db import sql
from refunds.finance.closing.figures import in_flight_at_the_end, sheets_of
from refunds.finance.closing.periods import Period
from refunds.finance.closing.posting import post_what_is_new
from refunds.finance.statements import tasks
from refunds.finance.statements.models import Result, Row
from tests.refunds.finance.statements.files import importer, plain
from tests.support.costs import rows_read

UNMATCHED = 600


def test_unmatched_rows_are_read_again_only_when_something_names_them(world, tmp_path):
    rows = (
        {"reference": f"re_{number}", "payment_reference": f"pi_shop_{number}", "amount": "1.00"}
        for number in range(5000, 5000 + UNMATCHED)
    )
    importer(tmp_path)(world.stripe, plain(*rows))
    sql.run("ANALYZE statements_row")
    tasks.catch_up()
    assert rows_read(tasks.catch_up, "statements_row") < 10

    world.refunded(world.order())
    order = world.order(number="5007")
    assert rows_read(tasks.catch_up, "statements_row") < 100
    assert Row.objects.get(order=order).result == Result.ELSEWHERE


def test_the_close_of_a_month_reads_no_earlier_postings_though_none_was_signed_off(books, tmp_path):
    world = books.world
    books.at("2091-03-05 12:00")
    world.arm(held := books.order(700), "pending")
    world.refunded(held)
    world.refunded(books.order())
    old = (
        {"reference": f"re_{number}", "payment_reference": "pi_none", "amount": "1.00"} for number in range(UNMATCHED)
    )
    importer(tmp_path)(world.stripe, plain(*old))
    post_what_is_new(books.shop)
    sql.run("ANALYZE statements_row, closing_posting")
    books.at("2091-04-05 12:00")
    world.refunded(books.order(900))

    def close():
        post_what_is_new(books.shop)
        return sheets_of(books.shop, Period.parse("2091-04"))

    assert rows_read(close, "closing_posting", "statements_row", "ledger_entry") < 100
    assert books.figures("2091-04").items() >= {"ours": 900, "in_flight": 700}.items()
    assert [each.amount_minor for each in in_flight_at_the_end(books.shop, Period.parse("2091-03"))] == [700]
