"""Believing a row of authority only if the desk itself last wrote it.

Each save of such a row adds a signed `Revision` with a digest of its values. `believe` compares rows with their newest
revisions, in one query for any number of them. What is compared is the copy that the caller holds, as it was loaded,
so a row that is changed for a moment and then put back gains nothing.
"""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self

from django.apps import apps
from django.db import models, transaction
from django.db.models import Q
from django.dispatch import Signal
from django.utils.translation import gettext as _

from ledger.core import signing
from ledger.core.actors import Actor
from ledger.db.signed import AppendOnly
from ledger.errors import Forbidden

log = logging.getLogger(__name__)

# Below, `row.__class__` and never `type(row)`, since a request's user comes wrapped in a lazy object.

# As `newest`, for some records and groups. Every request and guard asks this, and a queryset took longer to compile.
_NEWEST_OF = """
    SELECT DISTINCT ON (record) * FROM ledger_revision WHERE record = ANY(%s) OR "group" = ANY(%s)
    ORDER BY record, number DESC
"""

# The layers above listen, and tell people.
alarm = Signal()


class Unverified(Forbidden):
    """A row cannot be used. The code is `record_not_verified`, or `record_just_changed` if trying again will do."""


class Revision(AppendOnly):
    """The desk's word for how one row stood after a save. The highest number counts, so a copy changes nothing."""

    # The row's table and id, as "approvals_member:7".
    record = models.CharField(max_length=120)
    # The rows among which it would be missed, as "ledger_caps/3" for the caps of account 3.
    group = models.CharField(max_length=120, blank=True, db_index=True)
    number = models.BigIntegerField()
    # SHA-256 of the row's values, with the secrets that its history leaves out. Empty once it is deleted.
    digest = models.CharField(max_length=64, blank=True)

    class Meta(AppendOnly.Meta):
        indexes = [models.Index(fields=["record", "-number"], name="revision_by_record")]


class Authority(models.Model):
    """A row that says who may do what, or where a secret may go. A column added later must be empty in old rows."""

    # Covered beside the columns that its history keeps and those named `encrypted_…`.
    private_columns: ClassVar[tuple[str, ...]] = ()
    # Where the lack of a row means something, the column that says whose it is.
    group_column: ClassVar[str] = ""

    as_loaded: Mapping[str, Any] = {}
    is_checked = False

    class Meta:
        abstract = True

    @classmethod
    def from_db(cls, db: str | None, field_names: Collection[str], values: Collection[Any]) -> Self:
        row = super().from_db(db, field_names, values)
        row.as_loaded = _snapshot(row, covered_columns(cls))
        return row

    def refresh_from_db(self, using: Any = None, fields: Any = None, from_queryset: Any = None) -> None:
        super().refresh_from_db(using, fields, from_queryset)
        asked = [name for name in covered_columns(type(self)) if fields is None or name in fields]
        if asked:
            self.as_loaded, self.is_checked = {**self.as_loaded, **_snapshot(self, asked)}, False


@dataclass(frozen=True)
class AllOf:
    """The claim that these are all the rows of one group, such as an account's caps or a person's credentials."""

    model: type[Authority]
    owner_id: int | None
    rows: Sequence[Authority]

    @property
    def group(self) -> str:
        return group_name(self.model._meta.db_table, self.owner_id)


def believe(*claims: Authority | AllOf | None) -> None:
    """Raise `Unverified` unless each is true. A copy that the desk has since changed is brought up to date.

    A copy is checked once. Load it again to learn how the row stands now.
    """
    groups = [each for each in claims if isinstance(each, AllOf)]
    rows = [each for each in claims if isinstance(each, Authority)] + [row for each in groups for row in each.rows]
    unchecked = [row for row in rows if not (row.is_checked or row._state.adding)]
    if not (unchecked or groups):
        return
    asked = [[record_of(row) for row in unchecked], [each.group for each in groups]]
    found = {each.record: each for each in Revision.objects.raw(_NEWEST_OF, asked)}
    for row in unchecked:
        if not agrees(found.get(record_of(row)), row):
            _catch_up(row, _true_row(row.__class__, row.pk))
        row.is_checked = True
    for claim in groups:
        if _added_since(claim, found):
            raise _just_changed()


def is_believed(*claims: Authority | AllOf | None) -> bool:
    try:
        believe(*claims)
    except Unverified:
        return False
    return True


@contextmanager
def revising(row: Authority, *, actor: Actor, deletes: bool = False) -> Iterator[None]:
    """Write the row inside this. It refuses if that would sign a value which the desk never wrote."""
    model, record, is_new = row.__class__, record_of(row), row._state.adding
    with transaction.atomic():
        if not is_new:
            _catch_up(row, _true_row(model, row.pk, lock=True))
        elif model.group_column:
            # A new row must not take the place of one that was deleted behind the desk's back.
            owner_id = getattr(row, model.group_column)
            siblings = AllOf(model, owner_id, list(model._base_manager.filter(**{model.group_column: owner_id})))
            _added_since(siblings, newest(Q(group=siblings.group)))
        yield
        # Nor the id of one, as after a snapshot. Its own group would miss it for good, with nothing left to repair.
        if is_new and model.group_column:
            for earlier in newest(Q(record=record_of(row))).values():
                if not agrees(earlier, None):
                    raise _disbelieved(model, row.pk)
        if deletes:
            append(record, group=group_of(row), digest="", actor=actor)
        else:
            sign(row, actor=actor)


@contextmanager
def rewriting(row: Authority, *, actor: Actor) -> Iterator[None]:
    """Change, inside this, columns that no history shows. The row is locked and up to date, and is then written."""
    with revising(row, actor=actor):
        yield
        row.__class__._base_manager.filter(pk=row.pk).update(**_snapshot(row, covered_columns(row.__class__)))


def sign(row: Authority, *, actor: Actor) -> None:
    """Sign the row as this copy has it, with no check. The caller holds its lock."""
    row.as_loaded, row.is_checked = _snapshot(row, covered_columns(row.__class__)), True
    append(record_of(row), group=group_of(row), digest=digest_of(row.as_loaded), actor=actor)


def append(record: str, *, group: str, digest: str, actor: Actor, after: int = 0) -> None:
    last = Revision.objects.filter(record=record).aggregate(last=models.Max("number", default=0))["last"]
    Revision(record=record, group=group, number=max(last, after) + 1, digest=digest, **actor.columns()).save()


def newest(condition: Q) -> dict[str, Revision]:
    found = Revision.objects.filter(condition).order_by("record", "-number").distinct("record")
    return {each.record: each for each in found}


def agrees(revision: Revision | None, row: Authority | None) -> bool:
    """Whether this is the desk's word for that copy, or with no copy, that the row is deleted."""
    try:
        digest = _loaded_digest(row) if row else ""
        return revision is not None and revision.digest == digest and revision.is_authentic()
    except (ValueError, OverflowError):  # Such as a number that the desk could never have written.
        return False


def raise_alarm(what: str) -> None:
    """If the caller's transaction is rolled back, the log and the audit's next look remain."""
    log.error("The desk does not believe %s. Run `refund-desk repair`.", what)
    transaction.on_commit(lambda: alarm.send(None), robust=True)


@cache
def authority_tables() -> dict[str, type[Authority]]:
    return {model._meta.db_table: model for model in apps.get_models() if issubclass(model, Authority)}


@cache
def covered_columns(model: Any) -> tuple[str, ...]:
    kept = [field.attname for field in model.history.model.tracked_fields] if hasattr(model, "history") else ["id"]
    encrypted = [field.attname for field in model._meta.concrete_fields if field.name.startswith("encrypted_")]
    return (*kept, *encrypted, *model.private_columns)


def digest_of(values: Mapping[str, Any]) -> str:
    """Empty values are left out, so that adding an optional column keeps old revisions true."""
    return signing.digest({name: value for name, value in values.items() if value not in (None, "")})


def record_of(row: models.Model) -> str:
    return f"{row._meta.db_table}:{row.pk}"


def group_name(table: str, owner_id: int | None) -> str:
    return f"{table}/{owner_id or ''}"


def group_of(row: Authority) -> str:
    return group_name(row._meta.db_table, getattr(row, row.group_column)) if row.group_column else ""


def _true_row(model: type[Authority], pk: Any, *, lock: bool = False) -> Authority | None:
    """The row as it is now, or None if the desk deleted it."""
    record, rows = f"{model._meta.db_table}:{pk}", model._base_manager.filter(pk=pk)
    earlier = None
    while True:
        row = (rows.select_for_update(no_key=True) if lock else rows).first()
        revision = newest(Q(record=record)).get(record)
        if agrees(revision, row):
            return row
        # A save may have committed between the two reads, unless the revision was there before both.
        if revision == earlier:
            raise _disbelieved(model, pk)
        earlier = revision


def _catch_up(copy: Authority, current: Authority | None) -> None:
    """Give the copy the present values, except where its holder has changed them."""
    if not (copy.is_checked or (current and copy.as_loaded == current.as_loaded) or _was_once_true(copy)):
        raise _disbelieved(copy.__class__, copy.pk)
    if current is None:
        raise _just_changed()
    for name, value in current.as_loaded.items():
        if getattr(copy, name) == copy.as_loaded[name] != value:
            setattr(copy, name, deepcopy(value))
    copy.as_loaded = current.as_loaded


def _was_once_true(copy: Authority) -> bool:
    return any(agrees(each, copy) for each in Revision.objects.filter(record=record_of(copy)))


def _added_since(claim: AllOf, found: Mapping[str, Revision]) -> bool:
    """Whether the desk has added to the group since it was read. Raises if a row is missing for another reason."""
    present, added = {record_of(row) for row in claim.rows}, False
    for record, revision in found.items():
        if revision.group == claim.group and record not in present and not agrees(revision, None):
            pk = record.partition(":")[2]
            if not revision.is_authentic():
                raise _disbelieved(claim.model, pk)
            added |= _true_row(claim.model, pk) is not None
    return added


def _loaded_digest(row: Authority) -> str:
    if deferred := [name for name in covered_columns(row.__class__) if name not in row.as_loaded]:
        row.refresh_from_db(fields=deferred)
    return digest_of(row.as_loaded)


def _snapshot(row: Authority, names: Iterable[str]) -> dict[str, Any]:
    deferred = row.get_deferred_fields()
    values = {name: getattr(row, name) for name in names if name not in deferred}
    return {name: deepcopy(value) if isinstance(value, list | dict) else value for name, value in values.items()}


def _disbelieved(model: type[Authority], pk: Any) -> Unverified:
    raise_alarm(f"{model._meta.db_table}:{pk}")
    sentence = _(
        "A record ({record}) was changed outside the desk, and is not believed. The alarm has been raised. "
        "Whoever runs the server can put it right with “refund-desk repair”."
    )
    return Unverified("record_not_verified", sentence, record=f"{model._meta.verbose_name} {pk}")


def _just_changed() -> Unverified:
    return Unverified("record_just_changed", _("Someone has just changed a setting that this rests on. Try again."))
