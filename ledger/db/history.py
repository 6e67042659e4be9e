"""The audit trail of rows that change: each is saved through `save`, with its actor and a reason."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

from django.db import models, transaction
from django.utils import timezone
from simple_history.models import HistoricalRecords

from ledger.core.actors import Actor, ActorKind
from ledger.db import revisions, triggers
from ledger.db.signed import Signed

Row = TypeVar("Row", bound=models.Model)


def save(row: Row, *, actor: Actor, reason: str) -> Row:
    """Save a row and its history together. The reason is our own phrase: people's words go in a `Note`."""
    with _attributed(row, actor, reason):
        is_new = row._state.adding
        row.save(force_insert=is_new, force_update=not is_new)
    return row


def change(row: models.Model, *, actor: Actor, reason: str, **values: Any) -> bool:
    """Save a row with these values, unless it has them already. Says whether it saved."""
    if isinstance(row, revisions.Authority):
        revisions.believe(row)  # Or a value put there for the moment would make this seem needless.
    if not row._state.adding and all(getattr(row, name) == value for name, value in values.items()):
        return False
    for name, value in values.items():
        setattr(row, name, value)
    save(row, actor=actor, reason=reason)
    return True


def create_all(rows: Sequence[models.Model], *, actor: Actor, reason: str) -> None:
    """`save` for many new rows of one model, in two statements."""
    if rows:
        with transaction.atomic(savepoint=False):
            type(rows[0])._base_manager.bulk_create(rows)
            _record_all(rows, "+", actor, reason)


def change_all(rows: Sequence[models.Model], *, actor: Actor, reason: str, **values: Any) -> None:
    """`change` for many rows of one model, in two statements. They must be locked, and have no other change."""
    for row in rows:
        for name, value in values.items():
            setattr(row, name, value)
    if rows:
        with transaction.atomic(savepoint=False):
            type(rows[0])._base_manager.filter(pk__in=[row.pk for row in rows]).update(**values)
            _record_all(rows, "~", actor, reason)


def delete(row: models.Model, *, actor: Actor, reason: str) -> None:
    with _attributed(row, actor, reason, deletes=True):
        row.delete()


class History(HistoricalRecords):
    """simple-history with an actor, a signature and append-only triggers."""

    def __init__(self, *, excluded_fields: Iterable[str] = ()) -> None:
        # The stock user foreign key would update history rows when a user is deleted.
        super().__init__(
            bases=[Signed],
            excluded_fields=list(excluded_fields),
            history_id_field=models.BigAutoField(),
            history_user_id_field=models.BigIntegerField(null=True),
            history_user_setter=lambda row, user: None,
            history_change_reason_field=models.TextField(),
        )

    def create_historical_record(self, instance: Any, history_type: str, using: str | None = None) -> None:
        if not hasattr(instance, "attribution"):
            raise ValueError(f"{instance._meta.label} needs an actor: save through ledger.db.history.")
        _record_of(instance, history_type, *instance.attribution).save()

    def get_meta_options(self, model: type[models.Model]) -> dict[str, Any]:
        # simple-history drops triggers that are set on a base class.
        return {**super().get_meta_options(model), "triggers": triggers.append_only()}

    def copy_fields(self, model: type[models.Model]) -> dict[str, Any]:
        # History is read by record or by date. An index for each foreign key would only slow every write.
        fields: dict[str, Any] = super().copy_fields(model)
        for name, field in fields.items():
            field.db_index = name == model._meta.pk.name
        return fields


@cache
def model_of(model: Any) -> Any:
    return model.history.model  # Each use of `history` builds a new manager class.


def _record_of(row: Any, history_type: str, actor: Actor, reason: str) -> Any:
    model = model_of(row._meta.concrete_model)
    return model(
        history_date=timezone.now(),
        history_type=history_type,
        history_user_id=int(actor.id) if actor.kind == ActorKind.PERSON else None,
        history_change_reason=reason,
        **actor.columns(),
        **{field.attname: getattr(row, field.attname) for field in model.tracked_fields},
    )


def _record_all(rows: Sequence[models.Model], history_type: str, actor: Actor, reason: str) -> None:
    if isinstance(rows[0], revisions.Authority):
        raise TypeError("A row of authority needs its revision, and so is saved by itself.")
    records = [_record_of(row, history_type, actor, reason) for row in rows]
    for record in records:
        record.sign()
    type(records[0])._base_manager.bulk_create(records)


@contextmanager
def _attributed(row: Any, actor: Actor, reason: str, *, deletes: bool = False) -> Iterator[None]:
    is_authority = isinstance(row, revisions.Authority)
    revising = revisions.revising(row, actor=actor, deletes=deletes) if is_authority else nullcontext()
    row.attribution = actor, reason
    try:
        with revising, transaction.atomic(savepoint=False):
            yield
    finally:
        # Left in place, it would be credited with the row's next save.
        del row.attribution
