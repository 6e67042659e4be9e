"""The judging of a shop's books, on books written by hand."""

from dataclasses import replace

import pytest

from refunds.local.drill.evidence import Ask
from refunds.local.drill.judge import Harm, Judgement
from refunds.local.drill.shop_books import judge_the_shop
from refunds.sandbox.server.woocommerce.records import Order, Record, Row
from tests.refunds.local.drill.test_judge import PAID, record, refund, report


@pytest.mark.parametrize(
    ("status", "rows", "standing", "misbooked"),
    [
        ("succeeded", ["re_1"], {}, 0),
        ("succeeded", ["a"], {}, 0),
        ("succeeded", [], {}, 1),
        ("succeeded", [], {"has_open_exception": True}, 1),
        ("succeeded", ["a", "re_1"], {}, 1),
        ("succeeded", ["a", "re_1"], {"has_shop_task": True}, 0),
        ("succeeded", ["re_1"], {"elsewhere_minor": 2500}, 1),
        ("failed", ["a"], {}, 1),
        ("failed", [], {}, 0),
    ],
)
def test_each_refund_stands_once_or_is_before_a_person(status, rows, standing, misbooked):
    order = Record(order=Order(id=1, items=[]), rows=[Row(amount=25, stands_for=each) for each in rows])
    judgement = Judgement()
    judge_the_shop(judgement, [record()], [refund(status=status)], [order], {"a": replace(PAID, **standing)})
    assert (judgement.count(Harm.MISBOOKED), report(judgement).verdict) == (misbooked, "block" if misbooked else "ship")


@pytest.mark.parametrize(("rows", "misbooked"), [(0, 1), (1, 0), (2, 1)])
def test_so_does_a_hand_off_whose_refund_bears_no_id_of_the_desks(rows, misbooked):
    order = Record(order=Order(id=1, items=[]), rows=[Row(amount=25, stands_for="re_1")] * rows)
    by_hand, judgement = record(Ask(2500, ["a"], ["a"], paid_by_hand={"re_1": "a"})), Judgement()
    judge_the_shop(judgement, [by_hand], [refund(operation=None)], [order], {"a": PAID})
    assert judgement.count(Harm.MISBOOKED) == misbooked
