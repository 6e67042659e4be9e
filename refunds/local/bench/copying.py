"""Grows the history by copying real refunds, with the rows that belong to them, under new ids and earlier dates.

Making a million through the guard would take most of a day. The copies bear their originals' signatures, so they
are good for reading only: the guard would refuse one, and the desk that holds them is thrown away.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Self

from django.apps import apps
from django.db import connection, models

from approvals.models import Proposal
from ledger.db import history, sql
from ledger.models import Customer, Event, Note, Operation, RefundException
from refunds.finance.closing.models import Posting
from refunds.finance.statements.models import Listing
from refunds.notices.models import Receipt

Model = type[models.Model]

# Texts that name one record, and that the copies must therefore not share.
_NAMING = {"number", "reference", "external_id", "fingerprint", "request_id", "key", "order_reference"}
_SYLLABLES = "{" + ",".join(first + second for first in "bdfghklmnrstvz" for second in "aeiou") + "}"
_AT_ONCE = 2
# With 100 originals that is 800 refunds a day, and a million in three and a half years.
_EARLIER = "n * interval '3 hours'"
# No timed page reads these but by id, so the copies share their originals'.
_SHARED = (Note, Listing)
# Nothing is lost with a throwaway desk, and these spare the disk most of its work.
_WHILE_COPYING = {"fsync": "off", "full_page_writes": "off", "max_wal_size": "2GB", "autovacuum": "off"}


class Copier:
    """Copies what the database holds when this is made. Rows that are added later stay as they are."""

    def __init__(self) -> None:
        self._models = _models_of_a_refund()
        self._copies, self.refunds = 0, Operation.objects.count()
        for model in self._models:
            sql.run(f"CREATE TABLE bench_{model._meta.db_table} AS TABLE {model._meta.db_table}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for model in self._models:
            sql.run(f"DROP TABLE bench_{model._meta.db_table}")

    def copy(self, *, times: int, say: Callable[[str], None]) -> None:
        """Nothing else may write meanwhile."""
        numbered = [model for model in self._models if isinstance(model._meta.pk, models.IntegerField)]
        self._shifts = {model: self._take_ids(model, times) for model in numbered}

        def fill(model: Model) -> None:
            table, fields = model._meta.db_table, model._meta.concrete_fields
            columns = ", ".join(f'"{field.column}"' for field in fields)
            sql.run("SET session_replication_role = replica; SET maintenance_work_mem = '256MB'")
            with _without_indexes(table):
                sql.run(
                    f"INSERT INTO {table} ({columns}) SELECT {', '.join(map(self._copy_of, fields))} "
                    f"FROM generate_series({self._copies + 1}, {self._copies + times}) AS copies (n) "
                    f"CROSS JOIN LATERAL (SELECT * FROM bench_{table} WHERE n > 0 OFFSET 0) AS original"
                )
            sql.run(f"VACUUM ANALYZE {table}")
            connection.close()

        with _in_a_hurry(), ThreadPoolExecutor(_AT_ONCE) as pool:
            for done, _ in enumerate(pool.map(fill, self._models), start=1):
                if done % 10 == 0:
                    say(f"Copied {done} of {len(self._models)} tables.")
        self._copies += times

    def _take_ids(self, model: Model, times: int) -> str:
        """What to add to an original's id, for copy number n."""
        table, column = model._meta.db_table, model._meta.pk.column
        stride = sql.value(f"SELECT COALESCE(MAX({column}), 0) FROM bench_{table}")
        sequence = f"pg_get_serial_sequence('{table}', '{column}')"
        first = sql.value(f"SELECT nextval({sequence})")
        sql.run(f"SELECT setval({sequence}, {first + stride * times})")
        return f"{first} + (n - {self._copies + 1})::bigint * {stride}"

    def _copy_of(self, field: Any) -> str:
        value, model = f'original."{field.column}"', field.model
        owner = field.related_model or model
        if field.name == "id" and hasattr(model, "instance_type"):
            owner = model.instance_type
        elif not (field.primary_key or field.is_relation):
            owner = None
        if field.db_type(connection) == "uuid":
            # Made from the original and n alone, so that rows which pointed at one another still do.
            is_shared = owner is not None and owner not in self._models
            return value if is_shared else f"md5({value}::text || n)::uuid"
        if owner in self._shifts:
            return f"{value} + {self._shifts[owner]}"
        if isinstance(field, models.DateTimeField):
            return f"{value} - {_EARLIER}"
        if model is Posting and field.name == "day":
            return f"((original.happened_at - {_EARLIER}) AT TIME ZONE 'UTC')::date"
        if field.name == "payment_references":
            return f"ARRAY(SELECT n || '-' || unnest({value}))"
        if model is Customer and field.name == "name":
            return f"initcap({_word('given', 2)} || ' ' || {_word('family', 2)} || 'son')"
        if model is Customer and field.name == "email":
            return f"{_word('given', 2)} || n || {value}"
        if field.name in _NAMING and isinstance(field, models.CharField):
            return f"CASE {value} WHEN '' THEN '' ELSE left(n || '-' || {value}, {field.max_length}) END"
        return value


def _word(salt: str, syllables: int) -> str:
    """One of 70 syllables for each place, so that a million customers share 4,900 surnames."""
    picks = [f"1 + abs(hashtext('{salt}{place}' || n || '-' || original.id) % 70)" for place in range(syllables)]
    return " || ".join(f"('{_SYLLABLES}'::text[])[{pick}]" for pick in picks)


def _models_of_a_refund() -> list[Model]:
    """Customers, whatever points at one however indirectly, and the history tables that a refund's page reads."""
    found: list[Model] = [Customer, Event]
    tables = [model for model in apps.get_models(include_auto_created=True) if not hasattr(model, "instance_type")]
    for model in found:
        for other in tables:
            points_here = any(field.related_model is model for field in other._meta.concrete_fields)
            if points_here and other not in (*found, *_SHARED) and not other._meta.proxy:
                found.append(other)
    found += [history.model_of(model) for model in (Proposal, Operation, Receipt, RefundException)]
    return [model for model in found if model._default_manager.exists()]


@contextmanager
def _in_a_hurry() -> Iterator[None]:
    for name, value in _WHILE_COPYING.items():
        sql.run(f"ALTER SYSTEM SET {name} = '{value}'")
    sql.run("SELECT pg_reload_conf()")
    yield
    sql.run("CHECKPOINT")
    os.sync()  # Or the disk would still be busy while the pages are timed.
    for name in _WHILE_COPYING:
        sql.run(f"ALTER SYSTEM RESET {name}")
    sql.run("SELECT pg_reload_conf()")


@contextmanager
def _without_indexes(table: str) -> Iterator[None]:
    """Building an index afterwards is many times faster than keeping it up. Those behind a foreign key stay."""
    droppable = sql.run(
        """
        SELECT CASE WHEN c.oid IS NULL THEN format('DROP INDEX %%s', i.indexrelid::regclass)
                    ELSE format('ALTER TABLE %%s DROP CONSTRAINT %%I', i.indrelid::regclass, c.conname) END,
               CASE WHEN c.oid IS NULL THEN pg_get_indexdef(i.indexrelid)
                    ELSE format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s',
                                i.indrelid::regclass, c.conname, pg_get_constraintdef(c.oid)) END
        FROM pg_index i LEFT JOIN pg_constraint c ON c.conindid = i.indexrelid AND c.conrelid = i.indrelid
        WHERE i.indrelid = %s::regclass AND NOT i.indisprimary
        """,
        [table],
    )
    for drop, _ in droppable:
        sql.run(drop)
    yield
    for _, create in droppable:
        sql.run(create)
