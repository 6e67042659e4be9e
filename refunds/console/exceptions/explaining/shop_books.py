"""The task for a refund that the shop's books do not show exactly once."""

from ledger.orders.sources import facts_of
from ledger.processors.shop_books import marker
from refunds.console.exceptions.explaining.explanation import Explanation, where_the_refund_is
from refunds.console.exceptions.explaining.situation import Situation
from refunds.orders.write_back import wording


def shop_differs(at: Situation) -> Explanation:
    assert at.operation is not None
    standing, rows = at.facts["standing"], at.facts["rows"]
    known = f"{wording.what_stands(standing, rows)} {wording.why_stopped(at.facts['problem'])}".strip()
    steps = wording.steps(standing, rows, at.operation, at.exception.order)
    facts, reason = facts_of(at.exception.order), marker(at.operation.id)
    there = {"shop_url": facts.url if facts else "", "to_type": reason if reason in " ".join(steps) else ""}
    return Explanation(known, where_the_refund_is(at), steps, at.status_for_customer(), **there)
