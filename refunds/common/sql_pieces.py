"""Plain SQL for what every page asks, where building and compiling querysets costs many times more than running them.

Each `%s` in a piece stands for the present moment. Only the desk's own constants and integer ids are written into one.
"""

from collections.abc import Iterable
from typing import Any

from django.db.models import BooleanField, Field
from django.db.models.expressions import RawSQL
from django.utils import timezone

from ledger.db import sql


def expression(piece: str, output_field: "Field[Any, Any] | None" = None) -> RawSQL:
    """For the outermost query, where tables bear their own names. By default it is a condition."""
    return RawSQL(piece, [timezone.now()] * piece.count("%s"), output_field or BooleanField())


def one_row(statement: str) -> tuple[Any, ...]:
    return sql.run(statement, [timezone.now()] * statement.count("%s"))[0]


def listed(constants: Iterable[str]) -> str:
    return ", ".join(f"'{each}'" for each in constants)
