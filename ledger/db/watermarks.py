"""Reading only what is new in a table, however much it holds, without missing a row.

Ids are drawn before commit, so a row can appear below one that was read already. A mark therefore moves past an id
only when every transaction that was writing to the table when that id was seen has ended, and one more look has been
taken. PostgreSQL's lock table names those transactions: a statement locks its table before it draws an id. No
transaction id or clock is involved, so the marks stay true in a restored dump.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import connection, models

from ledger.db import sql

Table = type[models.Model]


class Watermark(models.Model):
    """How far one reader has got in one table. Working state: without it, the reader starts from the beginning."""

    pk = models.CompositePrimaryKey("reader", "source")
    reader = models.CharField(max_length=63)
    source = models.CharField(max_length=63)
    # All at or below this id has been read, and no row will ever appear there.
    settled_id = models.BigIntegerField(default=0)
    # No row will appear at or below this one either, once these transactions have ended.
    next_id = models.BigIntegerField(default=0)
    writers = ArrayField(models.CharField(max_length=40), default=list)


class News:
    """What these tables have gained since this reader last finished. A row may be given again, so be idempotent.

    Each statement that reads it needs a snapshot of its own, as PostgreSQL gives by default.
    """

    def __init__(self, reader: str, tables: Iterable[Table]) -> None:
        self._reader, self._last = reader, last_ids(tables)
        self._marks = {mark.source: mark for mark in Watermark.objects.filter(reader=reader)}
        self.is_first = any(table._meta.db_table not in self._marks for table in self._last)
        # After the ids were read: whoever holds a lower one has their lock by now.
        self._writers = writers() if self else {}

    def __bool__(self) -> bool:
        return self.is_first or any(map(self.ids, self._last))

    def ids(self, table: Table) -> range:
        return range(self._mark(table).settled_id + 1, self._last[table] + 1)

    def rows(self, table: Table) -> models.QuerySet[Any]:
        # With both ends, PostgreSQL uses the index even when it has no statistics.
        ids, rows = self.ids(table), table._base_manager.order_by()
        return rows.filter(**{f"{_rising(table)}__range": (ids.start, ids.stop - 1)}) if ids else rows.none()

    def finish(self) -> None:
        """Call it once all the news has been dealt with."""
        if not self:
            return
        marks = [self._mark(table) for table in self._last]
        for mark, last_id in zip(marks, self._last.values(), strict=True):
            writing = self._writers.get(mark.source, set())
            if not writing & set(mark.writers):
                mark.settled_id = max(mark.settled_id, mark.next_id if writing else last_id)
                mark.next_id, mark.writers = last_id, sorted(writing)
        moving = ["settled_id", "next_id", "writers"]
        Watermark.objects.bulk_create(
            marks, update_conflicts=True, unique_fields=["reader", "source"], update_fields=moving
        )

    def _mark(self, table: Table) -> Watermark:
        source = table._meta.db_table
        return self._marks.get(source) or Watermark(reader=self._reader, source=source)


def last_ids(tables: Iterable[Table]) -> dict[Table, int]:
    tables, quote = list(tables), connection.ops.quote_name
    each = [f"(SELECT COALESCE(MAX({quote(_rising(one))}), 0) FROM {quote(one._meta.db_table)})" for one in tables]
    return dict(zip(tables, sql.run(f"SELECT {', '.join(each)}")[0], strict=True))


def writers() -> dict[str, set[str]]:
    """The open transactions, of any role, that have written to each table or drawn an id from its sequence."""
    found = defaultdict(set)
    held = sql.run(
        """
        SELECT relname, virtualtransaction FROM pg_locks
        LEFT JOIN pg_depend owner ON (owner.classid, owner.objid, owner.refclassid)
            = ('pg_class'::regclass, relation, 'pg_class'::regclass)
        JOIN pg_class ON pg_class.oid = COALESCE(owner.refobjid, relation)
        WHERE mode = 'RowExclusiveLock'
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        """
    )
    for table, writer in held:
        found[table].add(writer)
    return found


def _rising(table: Table) -> str:
    """A table whose rows change, and have no history, names a column that a trigger numbers anew each time."""
    return str(getattr(table, "RISING_COLUMN", table._meta.pk.column))
