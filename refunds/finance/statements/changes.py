"""Which orders have changed, for work that would otherwise look through them all."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from ledger.db import history
from ledger.db.watermarks import News, Table
from ledger.models import Dispute, Operation, Order, OutsideRefund, Payment
from refunds.finance.statements.models import Row

# Each table, with the way from its rows to their order.
Sources = Mapping[Table, str]

MONEY: Sources = {
    history.model_of(Order): "id",
    history.model_of(Payment): "order_id",
    history.model_of(Operation): "payment__order_id",
    history.model_of(OutsideRefund): "payment__order_id",
    history.model_of(Dispute): "payment__order_id",
}
MONEY_AND_ROWS: Sources = {**MONEY, Row: "order_id"}

_BATCH = 1000


def changed_orders(news: News, sources: Sources) -> Iterator[list[int]]:
    """Their ids, in batches. They may be any shop's."""
    ids = {each for table, order in sources.items() for each in news.rows(table).values_list(order, flat=True)}
    return _in_batches(ids)


def changed_rows(news: News, column: str, **conditions: Any) -> Iterator[list[Any]]:
    """That column of the statements' rows, in batches."""
    return _in_batches(set(news.rows(Row).filter(**conditions).values_list(column, flat=True)))


def _in_batches(values: set[Any]) -> Iterator[list[Any]]:
    ordered = iter(sorted(values - {None}))
    while batch := list(islice(ordered, _BATCH)):
        yield batch
