"""From the rows that were found to what a reader sees: who, when, why, before and after."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Value
from django.urls import reverse

from ledger.core.actors import Actor
from ledger.models import Shop
from refunds.console.history import reasons
from refunds.console.history.finding import Found
from refunds.console.history.kind import Column, Kind, expression
from refunds.console.history.values import Row

_ADDED, _DELETED = "+", "-"


@dataclass(frozen=True)
class Difference:
    label: str
    # Empty when there was, or is, nothing.
    before: str
    after: str


@dataclass(frozen=True)
class Change:
    at: datetime
    actor: Actor
    # People choose their own names, so the address is what tells them apart.
    email: str
    kind: Kind
    name: str
    url: str
    reason: str
    is_new: bool
    differences: list[Difference]


def describe(shop: Shop, found: Sequence[Found], kinds: Sequence[Kind]) -> list[Change]:
    """One query for each kind that is present, and one for the members' addresses."""
    by_key = {kind.key: kind for kind in kinds}
    rows = {key: _load(by_key[key], found) for key in {each.position.kind for each in found}}
    emails = {Actor.person(user_id): email for user_id, email in shop.members.values_list("user_id", "user__email")}
    changes = []
    for (at, key, history_id), previous_id in found:
        kind, row = by_key[key], rows[key][history_id]
        before, after = (row, None) if row["history_type"] == _DELETED else (rows[key].get(previous_id), row)
        changes.append(
            Change(
                at=at,
                actor=_actor(row),
                email=emails.get(_actor(row), ""),
                kind=kind,
                name=_name(kind, row),
                url=reverse(kind.page[0], args=[row["history_page"]]) if kind.page and row["history_page"] else "",
                reason=reasons.in_words(row["history_change_reason"]),
                is_new=row["history_type"] == _ADDED,
                differences=list(_differences(kind, before, after)),
            )
        )
    return changes


def _load(kind: Kind, found: Sequence[Found]) -> dict[int | None, Row]:
    mine = [each for each in found if each.position.kind == kind.key]
    ids = [each.position.history_id for each in mine] + [each.previous_id for each in mine if each.previous_id]
    rows = kind.history.filter(history_id__in=ids).values(
        *("history_id", "history_type", "history_change_reason", "actor_kind", "actor_id"),
        history_currency=expression(kind.currency or Value("")),
        history_page=expression(kind.page[1] if kind.page else Value("")),
        **{f"history_name_{index}": expression(name) for index, name in enumerate(kind.names)},
        **{f"shown_{column}": kind.source(column) for column in kind.columns},
    )
    return {row["history_id"]: row for row in rows}


def _actor(row: Row) -> Actor:
    return Actor(row["actor_kind"], row["actor_id"])


def _name(kind: Kind, row: Row) -> str:
    name = next(filter(None, (row[f"history_name_{index}"] for index in range(len(kind.names)))), None)
    return str(kind.named.format(name=name) if name else kind.nameless)


def _differences(kind: Kind, before: Row | None, after: Row | None) -> Iterator[Difference]:
    for name, column in kind.columns.items():
        stored = [row[f"shown_{name}"] if row else None for row in (before, after)]
        # A new record's many zeros and noes would bury what it does have.
        if not (before and after) and not any(stored) and not column.zero_matters:
            continue
        old, new = _entries(column, stored[0], before), _entries(column, stored[1], after)
        for label in {**old, **new}:
            if old.get(label, "") != new.get(label, ""):
                yield Difference(label, old.get(label, ""), new.get(label, ""))


def _entries(column: Column, value: Any, row: Row | None) -> dict[str, str]:
    if row is None or value is None:
        return {}
    shown = column.show(value, row)
    if isinstance(shown, dict):
        return {f"{column.label} · {entry}": text for entry, text in shown.items()}
    return {str(column.label): shown}
