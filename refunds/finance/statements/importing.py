"""Importing a statement. Its rows are stored all together or not at all, and then booked an order at a time."""

import hashlib
import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import IO, Any

from django.db import transaction

from ledger.core.actors import Actor
from ledger.db import sql
from ledger.models import Account
from refunds.common.tables.options import Options
from refunds.finance.statements import matching, ownership, rematching, storing
from refunds.finance.statements.forecasting import forecast
from refunds.finance.statements.layouts.movement import Movement
from refunds.finance.statements.models import Statement
from refunds.finance.statements.parsing import StatementFile, open_statement
from refunds.finance.statements.reporting import Report, effects_since, report_on, report_on_forecast, take_mark

AS_THE_FILE_SAYS = Options(time_zone="")
# The shares of the whole at which reading and storing are done. Matching takes the rest.
_READ, _STORED = 0.2, 0.4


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
    """A second time adds nothing. Call it with no transaction open."""
    file = open_statement(path, options, shop_zone=account.shop.time_zone)
    ownership.refuse_other_layout(account, file.format)
    with tempfile.TemporaryFile() as spool:
        # The whole file is read first, so that a damaged one imports nothing.
        count, first_at, last_at = _spool(file, spool, lambda: progress(_READ * file.table.progress))
        ownership.refuse_other_references(account, _unspool(spool))
        identity = {"shop": account.shop, "account": account, "sha256": sha256_of(path), "reversed_at": None}
        details: dict[str, Any] = {"file_name": file_name(name or path.name), **actor.columns()}
        details["layout"] = file.format.layout.name
        details |= {"first_at": first_at, "last_at": last_at, "notes": list(file.table.notes)}

        def batches() -> Iterator[list[Movement]]:
            for number, movements in enumerate(_unspool(spool)):
                progress(_READ + (_STORED - _READ) * number * matching.BATCH / count)
                yield movements

        def matched(done: float) -> None:
            progress(_STORED + (1 - _STORED) * done)

        if dry_run:
            with transaction.atomic():
                sql.run("SET TRANSACTION READ ONLY")
                return report_on_forecast(Statement(**identity, **details), forecast(account, batches(), matched))
        with matching.statements_locked(account):
            mark = take_mark()
            statement, _is_new = Statement.objects.get_or_create(**identity, defaults=details)
            new_count = sum(storing.store(statement, movements) for movements in batches())
    with _planned_for(new_count):
        matching.match(account, statement.rows.all(), actor=actor, progress=matched)
        # This file may hold the payments that an earlier one's refunds were waiting for.
        rematching.match_again(account, actor=actor, progress=lambda done: matched(1))
        return replace(report_on(statement), new_rows=new_count, effects=effects_since(mark, statement))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_name(given: str) -> str:
    return "".join(each for each in given if each.isprintable())[-200:]


def _spool(file: StatementFile, spool: IO[bytes], on_batch: Callable[[], None]) -> tuple[int, datetime, datetime]:
    """Returns how many movements there are, and the times of the earliest and the latest."""
    movements, count, times = file.movements(), 0, []
    while batch := list(islice(movements, matching.BATCH)):
        pickle.dump(batch, spool)
        count += len(batch)
        times += [min(each.made_at for each in batch), max(each.made_at for each in batch)]
        on_batch()
    return count, min(times), max(times)


def _unspool(spool: IO[bytes]) -> Iterator[list[Movement]]:
    spool.seek(0)
    while True:
        try:
            yield pickle.load(spool)  # Only what `_spool` has just written, to a file with no name.
        except EOFError:
            return


@contextmanager
def _planned_for(new_count: int) -> Iterator[None]:
    """PostgreSQL's statistics do not know of the new rows yet, and it would scan them all for every batch."""
    if new_count <= matching.BATCH:
        yield
        return
    sql.run("SET enable_seqscan = off")
    try:
        yield
    finally:
        sql.run("RESET enable_seqscan")
