"""Inserting many new rows at once, with the same signed history that `ledger.history` writes for one."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from django.db import connection, models
from django.utils import timezone

from ledger import signing
from ledger.actors import Actor, ActorKind
from ledger.history import Signed, signed_columns, signed_values


def create(rows: Sequence[Any], *, actor: Actor, reason: str) -> None:
    """Give rows of one model their ids, and insert them with their history. Their columns hold no JSON or arrays."""
    if not rows:
        return
    model = type(rows[0])
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT nextval(s) FROM CAST(pg_get_serial_sequence(%s, 'id') AS regclass) s, generate_series(1, %s)",
            [model._meta.db_table, len(rows)],
        )
        for row, (new_id,) in zip(rows, cursor.fetchall(), strict=True):
            row.id, row._state.adding, row._state.db = new_id, False, connection.alias
    insert(rows)
    history_model = model.history.model
    tracked = [field.attname for field in history_model.tracked_fields]
    stamp = {
        "history_date": timezone.now(),
        "history_type": "+",
        "history_user_id": int(actor.id) if actor.kind == ActorKind.PERSON else None,
        "history_change_reason": reason,
        **actor.columns(),
    }
    _append(history_model, ({name: getattr(row, name) for name in tracked} | stamp for row in rows))


def append(rows: Sequence[Signed]) -> None:
    if rows:
        model = type(rows[0])
        _append(model, ({name: getattr(row, name) for name in signed_columns(model)} for row in rows))


def insert(rows: Sequence[models.Model]) -> None:
    """For rows that have their primary keys."""
    if rows:
        columns = [field.attname for field in rows[0]._meta.concrete_fields]
        _copy(type(rows[0]), columns, map(attrgetter(*columns), rows))


def _append(model: type[Signed], rows: Iterable[dict[str, Any]]) -> None:
    columns, sign = signed_columns(model), signing.flat_signer(model._meta.db_table)
    signed = ([*(row[name] for name in columns), sign(signed_values(row.items()))] for row in rows)
    _copy(model, [*columns, "row_signature"], signed)


def _copy(model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table, names = model._meta.db_table, ", ".join(f'"{name}"' for name in columns)
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(f'COPY "{table}" ({names}) FROM STDIN') as copy,
    ):
        for row in rows:
            copy.write_row(row)
