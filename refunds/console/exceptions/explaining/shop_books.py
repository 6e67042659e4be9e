"""The task for a refund that the shop's books do not show exactly once."""

from refunds.console.exceptions.explaining.explanation import Explanation, where_the_refund_is
from refunds.console.exceptions.explaining.situation import Situation
from refunds.orders.write_back import wording


def shop_differs(at: Situation) -> Explanation:
    assert at.operation is not None
    standing, rows = at.facts["standing"], at.facts["rows"]
    known = f"{wording.what_stands(standing, rows)} {wording.why_stopped(at.facts['problem'])}".strip()
    steps = wording.steps(standing, rows, at.operation, at.exception.order)
    return Explanation(known, where_the_refund_is(at), steps, at.status_for_customer())
