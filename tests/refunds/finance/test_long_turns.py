"""A turn through a long history outlasts its period. Those that follow must not take the threads that refunds need."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from refunds.console.tasks import summarise
from refunds.finance.closing.tasks import post
from refunds.finance.statements.tasks import catch_up
from refunds.orders.syncing.tasks import merge_twins
from tests.refunds.finance.statements.files import importer, plain
from tests.refunds.finance.statements.test_locks import meanwhile


def reads_its_marks(task):
    with CaptureQueriesContext(connection) as made:
        task()
    return any("ledger_watermark" in each["sql"] for each in made)


@pytest.mark.parametrize("task", [post, summarise, catch_up, merge_twins], ids=lambda task: task.name)
def test_a_turn_neither_waits_for_one_that_is_under_way_nor_repeats_it(world, tmp_path, task):
    importer(tmp_path)(world.stripe, plain({"reference": "re_1", "payment_reference": "pi_none", "amount": "1.00"}))

    def long_turn(pause):
        pauses = [pause]

        def dawdle(execute, statement, *rest):
            if pauses and "ledger_watermark" in statement:
                pauses.pop()()
            return execute(statement, *rest)

        with connection.execute_wrapper(dawdle):
            task()

    with meanwhile(long_turn):
        assert not reads_its_marks(task)
    assert reads_its_marks(task)
