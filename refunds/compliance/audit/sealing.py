"""Sealing permanent rows into the chain. It only reads their tables, so no refund ever waits for it.

Its marks move by the rule in `ledger.db.watermarks`, and no further than a turn has had time to seal.
"""

import logging
import time
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q
from django.utils.translation import gettext as _

from ledger.db import locks, sql, watermarks
from refunds.compliance.audit import hashing, keys, notifying
from refunds.compliance.audit.heads import is_ours, last_block
from refunds.compliance.audit.models import Block, Flaw, Leaf, Mark, Suspect
from refunds.compliance.audit.report import Progress, silent
from refunds.compliance.audit.signed_rows import Row, all_of, read_rows, sealed_digests, signed_tables

log = logging.getLogger(__name__)

BLOCK_ROWS = 1000
_SEALING = "sealing"


@dataclass
class _Pass:
    # For each table that is not finished, the id to go on after. None means from the start.
    after: dict[str, int | None]
    retries_suspects: bool
    sealed: int = 0


def seal_new_rows(*, seconds: float = 8, waits: bool = False) -> int:
    """The periodic turn. It gives way to another sealer, and with nothing new it costs two small queries."""
    marks = {table: Mark(source=table) for table in signed_tables()} | Mark.objects.in_bulk(signed_tables())
    after: dict[str, int | None] = {
        table: marks[table].settled_id for table, last_id in _last_ids().items() if last_id > marks[table].settled_id
    }
    if not after:
        return 0
    writers, ends_at = watermarks.writers(), time.monotonic() + seconds
    turn = _Pass(dict(after), retries_suspects=False)
    while turn.after and time.monotonic() < ends_at and _add_block(turn, waits=waits):
        pass
    _move([marks[table] for table in after if not writers[table] & set(marks[table].writers)], turn)
    return turn.sealed


def seal_everything(progress: Progress = silent) -> int:
    """Look through every table from its start, and try again the rows that were refused."""
    turn = _Pass(dict.fromkeys(signed_tables()), retries_suspects=True)
    while turn.after and _add_block(turn, waits=True):
        progress(_("Sealed {count:,} rows").format(count=turn.sealed))
    return turn.sealed


@transaction.atomic
def seal_under_first_key() -> bool:
    """Make the first key cover the whole chain, with an empty block if need be. Says whether it now does."""
    locks.lock_name(_SEALING)
    last = last_block()
    if last and _may_follow(last) and last.key != keys.public_keys()[0]:
        last = _append([], last)
    return last is None or (last.key == keys.public_keys()[0] and last.is_signed())


@transaction.atomic
def _add_block(turn: _Pass, *, waits: bool) -> bool:
    if waits:
        locks.lock_name(_SEALING)
    if not locks.try_lock_name(_SEALING) or not _may_follow(last := last_block()):
        return False
    rows = _next_rows(turn)
    known, sound, flaws = sealed_digests(rows), [], {}
    for row in rows:
        if flaw := row.flaw or (Flaw.COPY if row.digest in known else None):
            flaws[row.table, row.id] = flaw
        else:
            known.add(row.digest)
            sound.append(row)
    _suspect(flaws)
    if sound:
        _append(sound, last)
        turn.sealed += len(sound)
    return True


def _may_follow(last: Block | None) -> bool:
    """A block covers all before it, so the desk must never add one to a chain that someone else made."""
    if last and not is_ours(last):
        _suspect({(Block._meta.db_table, last.number): Flaw.CHAIN})
        return False
    return True


def _next_rows(turn: _Pass) -> list[Row]:
    rows: list[Row] = []
    for table, after in list(turn.after.items()):
        room = BLOCK_ROWS - len(rows)
        ids = _unsealed_ids(table, after, limit=room, with_suspects=turn.retries_suspects)
        rows += read_rows(table, ids)
        if len(ids) == room:
            turn.after[table] = ids[-1]
            break
        del turn.after[table]
    return rows


def _unsealed_ids(table: str, after: int | None, *, limit: int, with_suspects: bool) -> list[int]:
    rows, leaves = all_of(table), Leaf.objects.filter(source=table, row_id=OuterRef("pk"))
    if after is not None:
        # Said of both sides, or the planner may read the table's leaves from their start.
        rows, leaves = rows.filter(pk__gt=after), leaves.filter(row_id__gt=after)
    if not with_suspects:
        rows = rows.filter(~Exists(Suspect.objects.filter(source=table, row_id=OuterRef("pk"))))
    return list(rows.filter(~Exists(leaves)).values_list("pk", flat=True)[:limit])


def _append(rows: list[Row], last: Block | None) -> Block:
    key, leaves = keys.private_keys()[0], [(row.table, row.id, row.digest) for row in rows]
    block = Block(
        number=last.number + 1 if last else 1,
        previous=last.header.hash if last else "",
        root=hashing.Tree(leaves).root,
        key=hashing.public_key(key),
    )
    block.signature = hashing.sign(key, "block", block.header.hash)
    block.save(force_insert=True)
    sql.run(
        "INSERT INTO audit_leaf (block, source, row_id, digest)"
        " SELECT %s, * FROM unnest(%s::text[], %s::bigint[], %s::bytea[])",
        [block.number, *([leaf[column] for leaf in leaves] for column in range(3))],
    )
    # Such as rows that met a worker which had not yet been given a new key.
    is_sealed = Leaf.objects.filter(source=OuterRef("source"), row_id=OuterRef("row_id"))
    Suspect.objects.filter(Q(Exists(is_sealed)) | Q(flaw=Flaw.CHAIN)).delete()
    return block


def _suspect(flaws: dict[tuple[str, int], Flaw]) -> None:
    known = Suspect.objects.filter(row_id__in=[row_id for _table, row_id in flaws]).values_list("source", "row_id")
    if new := sorted(flaws.keys() - set(known)):
        Suspect.objects.bulk_create(Suspect(source=table, row_id=pk, flaw=flaws[table, pk]) for table, pk in new)
        log.error("Sealing refused %s row(s), the first being %s %s. Run `refund-desk verify`.", len(new), *new[0])
        notifying.raise_alarm()


def _move(marks: list[Mark], turn: _Pass) -> None:
    """For tables whose earlier writers had all ended before this turn began."""
    for mark in marks:
        last_id = Leaf.objects.filter(source=mark.source).aggregate(last=Max("row_id", default=0))["last"]
        reached_id = turn.after.get(mark.source, mark.next_id) or 0
        mark.settled_id, mark.next_id = min(mark.next_id, reached_id), last_id
    writers = watermarks.writers()  # After the ids were read: whoever holds a lower one has their lock by now.
    for mark in marks:
        mark.writers = sorted(writers[mark.source])
    changing = ["settled_id", "next_id", "writers"]
    Mark.objects.bulk_create(marks, update_conflicts=True, unique_fields=["source"], update_fields=changing)


def _last_ids() -> dict[str, int]:
    last = watermarks.last_ids(signed_tables().values())
    return {table: last[model] for table, model in signed_tables().items()}
