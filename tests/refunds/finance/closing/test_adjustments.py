from tests.refunds.finance.closing.test_pages import rows_of
from tests.support.adjustments import off
from tests.support.money_scenes import line


def test_the_close_has_a_lines_tax_once(books, client_for):
    order = books.order(lines=[line("a", 6600, tax_minor=600), line("b", 3400)])
    books.world.refunded(order, **off("11.00"))
    books.world.refunded(order)
    rows = rows_of(client_for(books.world.finance).get("/books/close/export/?period=2091-03&format=csv"))
    assert sorted((each["Amount"], each["Tax included"]) for each in rows) == [("11.00", "1.00"), ("55.00", "5.00")]
