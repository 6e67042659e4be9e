"""A recall's list of terms, under one digest. The rows are in a plain table, so only this makes them authority."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from approvals.models import Recall, RecallOrder
from approvals.passkeys import list_leaf
from ledger.core import merkle

_COVERED = ("order_id", "currency", "amount_minor", "seen_entry_id", "terms_digests")


def summarise(recall: Recall) -> dict[str, Any]:
    """The preview's columns of `Recall`. They come from one reading, so the figures are those of the digested rows."""
    leaves: list[bytes] = []
    totals: Counter[str] = Counter()
    largest: Counter[str] = Counter()
    supervised = unshipped = 0
    for row in _rows(recall, "order_minor", "needs_supervisor", "stops_a_shipment"):
        leaves.append(list_leaf(entry_of(row)))
        totals[row.currency] += row.amount_minor
        largest[row.currency] = max(largest[row.currency], row.order_minor)
        supervised += row.needs_supervisor
        unshipped += row.stops_a_shipment
    return {
        "list_digest": merkle.Tree(leaves).root,
        "count": len(leaves),
        "totals_minor": dict(totals),
        "largest_minor": dict(largest),
        "supervised_count": supervised,
        "unshipped_count": unshipped,
    }


def entry_of(row: Any) -> str:
    """What the digest covers of one order."""
    return " ".join(map(str, (row.order_id, row.currency, row.amount_minor, row.seen_entry_id, *row.terms_digests)))


class StoredList:
    """The list as the table has it now. It keeps only hashes: 10 MB for the longest."""

    def __init__(self, recall: Recall) -> None:
        leaves = [list_leaf(entry_of(row)) for row in _rows(recall)]
        self._tree = merkle.Tree(leaves)
        self._places = {leaf: place for place, leaf in enumerate(leaves)}
        self.digest = self._tree.root

    def has(self, row: RecallOrder) -> bool:
        """A row is read again before it is used, and may have been changed in between."""
        return list_leaf(entry_of(row)) in self._places

    def path_of(self, row: RecallOrder) -> list[str]:
        return self._tree.path_at(self._places[list_leaf(entry_of(row))])


def _rows(recall: Recall, *more: str) -> Iterator[Any]:
    listed = recall.orders.filter(amount_minor__gt=0).order_by("id")
    return listed.values_list(*_COVERED, *more, named=True).iterator(2000)
