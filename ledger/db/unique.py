"""Looking a row up by a unique key."""

from typing import TypeVar

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Model, QuerySet

Row = TypeVar("Row", bound=Model)


def one_or_none(rows: QuerySet[Row]) -> Row | None:
    """`first()` adds an ORDER BY, which over a wide row doubles the time that Django takes to build the query."""
    try:
        return rows.get()
    except ObjectDoesNotExist:
        return None
