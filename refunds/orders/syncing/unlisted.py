"""A shop may count a refund's units before it lists the refund, and until then nothing says whose they are."""

from collections import Counter

from ledger.books.locking import LockedOrder
from ledger.core.inputs import OrderData
from ledger.core.states import State
from ledger.core.timings import pace
from ledger.processors.contract import ReadFailed
from ledger.processors.shops import OrderFacts, ShopOrder


def refuse_if_they_may_be_ours(order: LockedOrder, before: OrderFacts, theirs: ShopOrder) -> None:
    """Taken for someone else's, the units of our unconfirmed refund would withdraw the others that wait on that line.

    So the read is not stored, and nothing is sent on it. A lease after our attempt, the doubt counts against paying.
    """
    unlisted, now = _lines_with_unlisted_units(theirs.data), theirs.facts.lines
    risen = {
        ref for ref, line in before.lines.items() if line.id in unlisted and now[line.id].refundable < line.refundable
    }
    if not risen:
        return
    unconfirmed = order.operations.filter(
        account=order.source_id,
        state__in=[State.SENDING, State.UNKNOWN],
        last_attempt_at__gt=theirs.facts.asked_at - pace().lease,
    )
    in_doubt = risen & {ref for each in unconfirmed for ref in each.goods.quantities()}
    if any(each.is_unsent and each.goods.line_refs & in_doubt for each in order.proposals.select_related("operation")):
        raise ReadFailed("being_recorded")


def _lines_with_unlisted_units(data: OrderData) -> set[str]:
    listed = Counter[str]()
    for refund in (refund for payment in data.payments for refund in payment.refunds or ()):
        for line in refund.lines or ():
            listed[line.id] += line.quantity
    return {line.id for line in data.lines if (line.refunded_quantity or 0) > listed[line.id]}
