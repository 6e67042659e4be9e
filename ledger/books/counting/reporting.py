"""Keeping what the shop says of an order's refunds. Whatever repeats its last word adds no row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.utils import timezone

from ledger.books.counting import rulings
from ledger.books.counting.lists import latest_of
from ledger.books.counting.refunds import key_of
from ledger.books.locking import LockedOrder
from ledger.core.actors import Actor
from ledger.core.inputs import LineData, PaymentData
from ledger.models import Feed, ShopReport

Said = dict[str, Any]


def said_in(payments: Iterable[tuple[int, PaymentData]], lines: Sequence[LineData]) -> Iterator[Said]:
    """The columns of a `ShopReport` for each thing said. Each payment comes with the id that the shop knows it by."""
    blank = {"payment_id": None, "ref": "", "reference": "", "made_at": None, "quantities": None}
    totals = Counter[int]()
    for payment_id, payment in payments:
        for refund in payment.refunds or ():
            yield {
                "kind": ShopReport.Kind.REFUND.value,
                "payment_id": payment_id,
                "ref": refund.id,
                "amount": refund.amount_minor,
                "reference": refund.reference or "",
                "made_at": refund.made_at,
                "quantities": {line.id: line.quantity for line in refund.lines or ()} or None,
            }
        if payment.refunded_minor is not None:
            totals[payment_id] += payment.refunded_minor
    for payment_id, total_minor in totals.items():
        yield {**blank, "kind": ShopReport.Kind.TOTAL.value, "payment_id": payment_id, "amount": total_minor}
    for line in lines:
        if line.refunded_quantity is not None:
            yield {**blank, "kind": ShopReport.Kind.UNITS.value, "ref": line.id, "amount": line.refunded_quantity}


def record(order: LockedOrder, said: Iterable[Said], *, feed: Feed, actor: Actor, is_first: bool) -> list[str]:
    """Returns the keys of the new reports, and of the listed refunds that grew."""
    earlier = [] if is_first else order.shop_reports.filter(feed=feed)
    last = {(each.kind, each.payment_id, each.ref): each for each in earlier}
    listed = latest_of(each for each in earlier if each.kind == ShopReport.Kind.REFUND)
    known = {(each.kind, each.payment_id, each.ref): each for each in listed}
    now, keys = timezone.now(), []
    for values in said:
        about = values["kind"], values["payment_id"], values["ref"]
        previous = last.get(about)
        if about in known and values["amount"] > known[about].amount:
            # Whoever struck it out saw its old amount.
            rulings.reinstate(order, key_of(known[about]), actor=actor)
            keys.append(key_of(known[about]))
        if any(getattr(previous, name) != value for name, value in values.items()) if previous else values["amount"]:
            report = ShopReport(order=order, feed=feed, created_at=now, **values, **actor.columns())
            report.save()
            keys.append(key_of(report))
    return keys
