"""Importing a statement: all of it or none of it, and a second time adds nothing."""

import hashlib
import pickle
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import IO

from django.db import connection, transaction
from django.utils.translation import gettext as _

from ledger.actors import Actor
from ledger.models import Account
from refunds.statements import matching, rematching, storing
from refunds.statements.layouts.movement import Movement
from refunds.statements.models import Statement
from refunds.statements.reading import StatementFile, open_statement
from refunds.statements.reporting import Report, effects_since, report_on, take_mark
from refunds.tables.options import Options

AS_THE_FILE_SAYS = Options(time_zone="")
# The shares of the whole at which reading and storing are done. Matching takes the rest.
_READ, _STORED = 0.2, 0.4


@dataclass(frozen=True)
class _Extent:
    count: int
    first_at: datetime
    last_at: datetime


def import_statement(
    *,
    account: Account,
    path: Path,
    actor: Actor,
    name: str = "",
    options: Options = AS_THE_FILE_SAYS,
    dry_run: bool = False,
    progress: Callable[[float], None] = lambda done: None,
) -> Report:
    """A dry run does the same work and rolls it back, so it says exactly what the import would do."""
    file = open_statement(path, options, shop_zone=account.shop.time_zone)
    with tempfile.TemporaryFile() as spool:
        # The whole file is read first, so that nothing is locked while a bad or slow one is.
        extent = _spool(file, spool, lambda: progress(_READ * file.table.progress))
        details = {"file_name": file_name(name or path.name), "layout": file.format.layout.name, **actor.columns()}
        details_of_rows = {"first_at": extent.first_at, "last_at": extent.last_at, "notes": _notes(file, account)}
        digest = sha256_of(path)
        with transaction.atomic():
            matching.lock_statements_of(account)
            mark = take_mark()
            statement, _is_new = Statement.objects.get_or_create(
                shop=account.shop, account=account, sha256=digest, defaults={**details, **details_of_rows}
            )
            new_count = 0
            for number, movements in enumerate(_unspool(spool)):
                progress(_READ + (_STORED - _READ) * number * matching.BATCH / extent.count)
                new_count += storing.store(statement, movements)
            _plan_for_the_new_rows(new_count)
            rows = statement.rows.all()
            matching.match(account, rows, actor=actor, progress=lambda done: progress(_STORED + (1 - _STORED) * done))
            # This file may hold the payments that an earlier one's refunds were waiting for.
            matching.match(account, rematching.rows_worth_another_look(account), actor=actor)
            report = replace(
                report_on(statement), new_rows=new_count, effects=effects_since(mark, statement), is_dry_run=dry_run
            )
            transaction.set_rollback(dry_run)
    return report


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_name(given: str) -> str:
    return "".join(each for each in given if each.isprintable())[-200:]


def _spool(file: StatementFile, spool: IO[bytes], on_batch: Callable[[], None]) -> _Extent:
    movements, count, times = file.movements(), 0, []
    while batch := list(islice(movements, matching.BATCH)):
        pickle.dump(batch, spool)
        count += len(batch)
        times += [min(each.made_at for each in batch), max(each.made_at for each in batch)]
        on_batch()
    spool.seek(0)
    return _Extent(count, min(times), max(times))


def _unspool(spool: IO[bytes]) -> Iterator[list[Movement]]:
    while True:
        try:
            yield pickle.load(spool)  # Only what `_spool` has just written, to a file with no name.
        except EOFError:
            return


def _plan_for_the_new_rows(new_count: int) -> None:
    """PostgreSQL's statistics cannot know of rows that are not committed, and it would scan them for every batch."""
    if new_count > matching.BATCH:
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")


def _notes(file: StatementFile, account: Account) -> list[str]:
    notes = list(file.table.notes)
    if not account.is_manual and file.format.processor not in ("", account.processor):
        sentence = _("This is {title}, but the account “{account}” is with another processor. Check the account.")
        notes.insert(0, sentence.format(title=file.format.layout.title, account=account.name))
    return notes
