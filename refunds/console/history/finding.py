"""One page of a shop's history, drawn from every history table at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Cast

from ledger.models import Shop
from refunds.console.history import reasons
from refunds.console.history.kind import Kind, expression

PAGE_SIZE = 50


class Position(NamedTuple):
    """A change's place in the order of all changes. Rows of several tables can share one instant."""

    at: datetime
    kind: str
    history_id: int


class Found(NamedTuple):
    position: Position
    previous_id: int | None


@dataclass(frozen=True)
class Search:
    kinds: Sequence[Kind]
    words: Sequence[str] = ()
    actor_kind: str = ""
    actor_id: str = ""
    start: datetime | None = None
    end: datetime | None = None
    after: Position | None = None


def find(shop: Shop, search: Search, size: int = PAGE_SIZE) -> tuple[list[Found], Position | None]:
    """A page, newest first, and the position that the next one follows, if there is a next.

    Text is matched by reading rows, newest first, so a rare word in years of history meets the page's time limit.
    """
    first, *others = (_newest(kind, shop, search)[: size + 1] for kind in search.kinds)
    merged = (
        first.union(*others, all=True).order_by("-history_date", "-history_kind", "-history_id") if others else first
    )
    found = [Found(Position(*row[:3]), row[3]) for row in merged[: size + 1]]
    return found[:size], found[size - 1].position if len(found) > size else None


def _newest(kind: Kind, shop: Shop, search: Search) -> models.QuerySet[Any, Any]:
    ours = models.Q(**{kind.shop: shop.id})
    rows = kind.history.filter(ours | models.Q(**{kind.shop: None}) if kind.may_be_shared else ours)
    given = {
        "actor_kind": search.actor_kind,
        "actor_id": search.actor_id,
        "history_date__gte": search.start,
        "history_date__lt": search.end,
    }
    rows = rows.filter(**{name: value for name, value in given.items() if value})
    if search.after:
        rows = rows.filter(_follows(search.after, kind))
    for word in search.words:
        rows = _mentioning(rows, kind, word.casefold())
    # The kinds are merged by the database and compared by Python, so both must sort their keys by code point.
    key = models.Func(
        models.Value(kind.key), template='%(expressions)s::text COLLATE "C"', output_field=models.TextField()
    )
    rows = rows.annotate(history_kind=key, previous_id=_previous(kind, "history_id"))
    columns = ("history_date", "history_kind", "history_id", "previous_id")
    return rows.order_by("-history_date", "-history_id").values_list(*columns)


def _follows(position: Position, kind: Kind) -> models.Q:
    if kind.key < position.kind:
        return models.Q(history_date__lte=position.at)
    if kind.key > position.kind:
        return models.Q(history_date__lt=position.at)
    return models.Q(history_date__lte=position.at) & ~models.Q(
        history_date=position.at, history_id__gte=position.history_id
    )


def _mentioning(rows: models.QuerySet[Any], kind: Kind, word: str) -> models.QuerySet[Any]:
    """A word may be in the kind's label, the reason, the record's name, a value, or the label of what changed."""
    if word in str(kind.label).casefold():
        return rows
    texts = [expression(each) for each in ("history_change_reason", *kind.names)]
    texts += [kind.source(name) for name, column in kind.columns.items() if _is_text(kind, name) or column.via]
    together = models.Func(models.Value(" "), *(Cast(each, models.TextField()) for each in texts), function="concat_ws")
    matches = models.Q(history_text__icontains=word) | models.Q(history_change_reason__in=reasons.shown_with(word))
    for name, column in kind.columns.items():
        if any(word in str(label).casefold() for label in (column.label, *column.entry_labels)):
            matches |= models.Q(_differs(models.F(name), _previous(kind, name)))
    return rows.alias(history_text=Cast(together, models.TextField())).filter(matches)


def _is_text(kind: Kind, column: str) -> bool:
    """Not numbers, where order 1042 would find every amount of 10.42, nor addresses, which are shown only in part."""
    field = kind.model._meta.get_field(column)
    return isinstance(field, models.CharField | models.TextField | ArrayField) and not isinstance(
        field, models.URLField
    )


def _previous(kind: Kind, column: str) -> models.Subquery:
    key = kind.model._meta.pk.attname
    earlier = kind.history.filter(**{key: models.OuterRef(key)}, history_id__lt=models.OuterRef("history_id"))
    return models.Subquery(earlier.order_by("-history_id").values(column)[:1])


def _differs(one: Any, other: Any) -> models.Func:
    joiner = " IS DISTINCT FROM "
    return models.Func(one, other, template="(%(expressions)s)", arg_joiner=joiner, output_field=models.BooleanField())
