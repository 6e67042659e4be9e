"""Noticing that an older copy of the database was put back. It has forgotten refunds, and would pay them again.

Two things outlive the database. Each operation id bears this installation's mark, and the processor keeps those ids.
And the last attempts are noted outside it, which also covers hand-offs and processors that cannot be asked.
Both name their era, which each `after_restore` ends, so that what one run has dealt with never stops the desk again.
"""

import hmac
import logging
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from uuid import UUID

import rfc8785
from django.db import transaction

from ledger.accounts import high_water, switch
from ledger.core import signing
from ledger.core.actors import WORKER
from ledger.db import locks, sql
from ledger.models import Attempt, Operation

log = logging.getLogger(__name__)

WHAT_TO_DO = "Stop the desk, and run `refund-desk after_restore`."
_PURPOSE = "installation's mark"
_ERA_MASK = 2**30 - 1  # A UUID's variant takes the other two bits.
_TAKE = 0  # In a note, where an attempt's id would be.


@dataclass(frozen=True)
class _Lineage:
    """Which database this is. The same keys with another database are another installation."""

    founded_at: datetime | None
    # The minute, since 1970, of the last `after_restore`. Zero if there was none.
    era: int

    def marks(self, message: bytes) -> list[bytes]:
        """One for each signing key, the current one first."""
        founding = rfc8785.dumps(signing.jsonable(self.founded_at))
        return [hmac.digest(key, founding + message, "sha256") for key in signing.derived_secrets(_PURPOSE)]


def new_operation_id() -> UUID:
    """A UUID of 60 random bits, the era, and 32 bits of mark. Any adapter carries it, with no field of its own."""
    return next(new_operation_ids())


def new_operation_ids() -> Iterator[UUID]:
    """Any number of them, for one query."""
    lineage = _lineage()
    while True:
        start = UUID(bytes=secrets.token_bytes(8) + lineage.era.to_bytes(4) + bytes(4), version=4).bytes[:12]
        yield UUID(bytes=start + lineage.marks(start)[0][:4])


def notice_refund(operation_id: UUID) -> None:
    """A refund with this id exists. Its operation was committed before it was sent, so it must be here."""
    if Operation.objects.filter(pk=operation_id).exists():
        return
    lineage, start, mark = _lineage(), operation_id.bytes[:12], operation_id.bytes[12:]
    era = int.from_bytes(start[8:]) & _ERA_MASK
    if era >= lineage.era and any(each[:4] == mark for each in lineage.marks(start)):
        _hold(operation_id, era)


def note_attempt(attempt: Attempt) -> None:
    """Once it has committed, and before anything is sent. So no crash can leave a note of what never happened."""
    transaction.on_commit(partial(high_water.write, attempt.id, _note(attempt.id, attempt.operation_id)))


def note_take(operation: Operation) -> None:
    """A robot's take of a hand-off adds no attempt, yet money leaves on it."""
    transaction.on_commit(partial(high_water.write, operation.id.int, _note(_TAKE, operation.id)))


def notice_lost_attempts() -> None:
    """Call it before a guard, with no transaction open."""
    if lost := lost_attempt():
        _hold(*lost)


def lost_attempt() -> tuple[UUID, int] | None:
    """The operation and era of an attempt or take that was noted outside, and that the database lacks."""
    noted = {}
    for note in high_water.read():
        with suppress(ValueError):  # A slot that is empty, or half written.
            attempt_id, operation_id, era, _ = note.split(" ")
            noted[note] = (int(attempt_id), UUID(operation_id), int(era))
    # After the notes were read, so that each had committed before this query began.
    found = set(
        sql.run(
            "SELECT id, operation_id FROM ledger_attempt WHERE id = ANY(%s)", [[each[0] for each in noted.values()]]
        )
    )
    if takes := [each[1] for each in noted.values() if each[0] == _TAKE]:
        taken = Operation.objects.filter(id__in=takes, robot_took_at__isnull=False)
        found |= {(_TAKE, each) for each in taken.values_list("id", flat=True)}
    if not (missing := {note: each[1:] for note, each in noted.items() if each[:2] not in found}):
        return None
    lineage = _lineage()
    for note, lost in missing.items():
        facts, _, mark = note.rpartition(" ")
        # Whoever can write to Redis cannot stop the desk by that.
        marks = (each[:16].hex().encode() for each in lineage.marks(facts.encode()))
        if lost[1] >= lineage.era and any(hmac.compare_digest(each, mark.encode()) for each in marks):
            return lost
    return None


def _note(attempt_id: int, operation_id: UUID) -> str:
    lineage = _lineage()
    facts = f"{attempt_id} {operation_id} {lineage.era}"
    return f"{facts} {lineage.marks(facts.encode())[0][:16].hex()}"


@transaction.atomic
def _hold(operation_id: UUID, era: int) -> None:
    if switch.awaits_after_restore():
        return
    locks.close_send_gate()
    if switch.awaits_after_restore() or era < _lineage().era:  # Another worker, or `after_restore`, came first.
        return
    reason = f"An older copy of the database was put back: it has forgotten sending refund {operation_id}. {WHAT_TO_DO}"
    log.error("%s", reason)
    switch.hold_off(until=switch.UNTIL_AFTER_RESTORE, actor=WORKER, reason=reason)


def _lineage() -> _Lineage:
    [(founded_at, restored_at)] = sql.run(
        """
        SELECT (SELECT created_at FROM ledger_shop ORDER BY id LIMIT 1), (
            SELECT history_date FROM ledger_historicalswitch WHERE shop_id IS NULL AND held_until < %s
            ORDER BY history_id DESC LIMIT 1
        )
        """,
        [switch.UNTIL_AFTER_RESTORE],
    )
    return _Lineage(founded_at, int(restored_at.timestamp()) // 60 if restored_at else 0)
