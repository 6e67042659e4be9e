"""A customer's record as it will stand once the rows above are approved, for the bulk preview."""

from dataclasses import dataclass, replace
from typing import Any

from approvals.customer_record import CustomerRecord, Tally
from approvals.models import Proposal


@dataclass(frozen=True)
class ForeseenRecord(CustomerRecord):
    # The same customer's, on other orders than the one that is being assessed.
    approved: list[Proposal]

    def tally(self, currency: str, **options: Any) -> Tally:
        now = super().tally(currency, **options)
        same = [each for each in self.approved if each.currency == currency]
        first_refunds = sum(not self._has_a_refund(each) for each in {each.order_id for each in self.approved})
        return replace(
            now,
            refunded_orders=min(now.orders, now.refunded_orders + first_refunds),
            ours_minor=now.ours_minor + sum(each.amount_minor for each in same),
            bare_minor=now.bare_minor + sum(each.amount_minor for each in same if each.is_named_amount),
        )

    def _has_a_refund(self, order_id: int) -> bool:
        return bool(CustomerRecord([row for row in self.rows if row["id"] == order_id]).tally("").refunded_orders)
