"""The switch that stops sends, resends and new hand-offs, for one shop or, with no shop, for the installation."""

from datetime import UTC, datetime

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.books.notes import write_note
from ledger.books.outbox import announce
from ledger.core.actors import Actor
from ledger.core.states import State
from ledger.core.timings import UNKNOWN_BURST_WINDOW
from ledger.db import history, locks, revisions, sql
from ledger.db.revisions import AllOf, believe, is_believed
from ledger.errors import Conflict
from ledger.models import Note, Operation, Switch
from ledger.processors.contract import UNEXPLAINED_REFUSAL

# The end of a hold that began when a restore was noticed. Only `after_restore` can start the quiet period.
UNTIL_AFTER_RESTORE = datetime(9999, 1, 1, tzinfo=UTC)

# `switches_off` as SQL, for the paths that every refund takes. The second is about any table's `shop_id`.
_OF_A_SHOP = "FROM ledger_switch WHERE (shop_id = %s OR shop_id IS NULL)"
IS_OFF_FOR_THE_ROW = """(
    shop_id IN (SELECT shop_id FROM ledger_switch WHERE NOT is_on AND shop_id IS NOT NULL)
    OR EXISTS (SELECT FROM ledger_switch WHERE NOT is_on AND shop_id IS NULL)
)"""


def switches_off(shop_id: int | None) -> QuerySet[Switch]:
    """The switches that stop this shop: its own, the installation's, both or none."""
    return Switch.objects.filter(Q(shop_id=shop_id) | Q(shop=None), is_on=False)


def is_on(shop_id: int | None) -> bool:
    return not sql.run(f"SELECT id {_OF_A_SHOP} AND NOT is_on", [shop_id])


def stays_on(shop_id: int, *also: AllOf) -> bool:
    """Whether it is on. If so, it cannot go off until this transaction ends, so take every other lock first.

    Raises `Unverified` unless the switches are believed. `also` is checked in the same query.
    """
    locks.pass_send_gate()
    rows = list(Switch.objects.raw(f"SELECT * {_OF_A_SHOP}", [shop_id]))
    own, shared = (AllOf(Switch, owner, [row for row in rows if row.shop_id == owner]) for owner in (shop_id, None))
    believe(own, shared, *also)
    return bool(own.rows) and all(row.is_on for row in rows)


@transaction.atomic
def turn_off(*, shop_id: int | None, actor: Actor, reason: str) -> None:
    """Once this commits, no guard admits a send. One admitted just before may still leave: see `in_flight`.

    It works also on a switch that is not believed, or whoever changed that row could put it back on.
    """
    if shop_id is None and held_until() and _is_believed(None):
        return  # It is off and nobody can turn it on. `after_restore` may have its row for a long time.
    note = write_note(reason, customer_id=None)
    locks.close_send_gate()
    if _is_believed(shop_id, lock=True):
        _set(shop_id, is_on=False, actor=actor, note=note)
    else:
        _write_afresh_as_off(shop_id, actor=actor, note=note)


@transaction.atomic
def turn_on(*, shop_id: int | None, actor: Actor) -> None:
    _set(shop_id, is_on=True, actor=actor, note=None)


@transaction.atomic
def hold_off(*, until: datetime, actor: Actor, reason: str) -> None:
    """Turn the installation off after a restore. Nobody can turn it on before `end_hold`."""
    turn_off(shop_id=None, actor=actor, reason=reason)
    held = {"held_until": until, "note": write_note(reason, customer_id=None)}
    history.change(Switch.objects.get(shop=None), actor=actor, reason="Held off after a restore", **held)


@transaction.atomic
def end_hold(*, until: datetime, actor: Actor) -> None:
    """The switch stays off. `until` names the hold, since another may have begun meanwhile."""
    switch = Switch.objects.select_for_update().filter(shop=None, held_until=until).first()
    if switch is None:
        raise Conflict("hold_changed", _("Someone else has just begun or finished a restore."))
    note = write_note(_("The database was restored from a backup, and has been reconciled."), customer_id=None)
    history.change(switch, actor=actor, reason="Reconciled after a restore", held_until=None, note=note)


def held_until() -> datetime | None:
    """The end of a restore's quiet period. It stands, even when past, until the books are reconciled."""
    return Switch.objects.filter(shop=None).values_list("held_until", flat=True).first()


def awaits_after_restore() -> bool:
    return held_until() == UNTIL_AFTER_RESTORE


def trip(*, shop_id: int, actor: Actor, reason: str) -> None:
    """Turn a shop off from inside a settlement, which must then commit promptly: it holds the gate closed."""
    if not (Switch.objects.filter(shop_id=shop_id, is_on=False).exists() and _is_believed(shop_id)):
        turn_off(shop_id=shop_id, actor=actor, reason=reason)


def trip_on_a_burst_of_unknowns(operation: Operation, *, actor: Actor) -> None:
    switch = Switch.objects.select_related("shop").filter(shop_id=operation.shop_id, is_on=True).first()
    if not (switch and switch.shop and (limit := switch.shop.unknown_burst_limit)):
        return
    # Whoever turned the switch on had seen the earlier ones.
    since = max(timezone.now() - UNKNOWN_BURST_WINDOW, switch.changed_at)
    unresolved = Operation.objects.filter(
        shop_id=operation.shop_id, state__in=[State.UNKNOWN, State.SENDING], unknown_since__gte=since, is_hand_off=False
    )
    if unresolved.exclude(failure_code=UNEXPLAINED_REFUSAL).count() >= limit:
        reason = f"The processor left {limit} refunds unconfirmed within ten minutes."
        trip(shop_id=operation.shop_id, actor=actor, reason=reason)


def in_flight(shop_id: int | None) -> QuerySet[Operation]:
    """What the switch cannot stop: refunds that the processor or a person already has."""
    operations = Operation.objects.filter(state__in=[State.SENDING, State.UNKNOWN, State.PENDING, State.IN_REPAIR])
    return (operations.filter(shop=shop_id) if shop_id else operations).order_by("created_at")


def _set(shop_id: int | None, *, is_on: bool, actor: Actor, note: Note | None) -> None:
    switch = Switch.objects.select_for_update().filter(shop=shop_id).first() or Switch(shop_id=shop_id)
    believe(switch)
    if switch.is_on == is_on:
        return
    if switch.held_until == UNTIL_AFTER_RESTORE:
        raise Conflict("held_after_restore", _("Refunds stay off until you run `refund-desk after_restore`."))
    if switch.held_until:
        sentence = _("Refunds stay off after a restore until `refund-desk after_restore --finish` has reconciled them.")
        raise Conflict("held_after_restore", sentence)
    switch.is_on, switch.note, switch.changed_at = is_on, note, timezone.now()
    switch.changed_by_kind, switch.changed_by_id = actor.kind, actor.id
    word = "on" if is_on else "off"
    history.save(switch, actor=actor, reason=f"Turned {word}")
    announce(f"switch.{word}", shop_id=shop_id, subject_id=switch.id)


def _is_believed(shop_id: int | None, *, lock: bool = False) -> bool:
    rows = Switch.objects.filter(shop=shop_id)
    return is_believed(AllOf(Switch, shop_id, list(rows.select_for_update() if lock else rows)))


def _write_afresh_as_off(shop_id: int | None, *, actor: Actor, note: Note) -> None:
    """In place of a row that was changed, made up or deleted. A restore's hold is taken from its signed history."""
    found = Switch.objects.filter(shop=shop_id).first()
    recorded = Switch.history.filter(shop=shop_id).order_by("-history_date")
    last = next((each for each in recorded if each.is_authentic()), found)
    switch = Switch(shop_id=shop_id, is_on=False, note=note, changed_by_kind=actor.kind, changed_by_id=actor.id)
    switch.held_until = last.held_until if last else None
    if found:
        switch.pk = found.pk
    elif last and not Switch.objects.filter(pk=last.id).exists():
        switch.pk = last.id
    columns = [name for name in revisions.covered_columns(Switch) if name != "id"]
    Switch.objects.bulk_create([switch], update_conflicts=True, unique_fields=["id"], update_fields=columns)
    revisions.sign(switch, actor=actor)
    group = revisions.group_of(switch)
    for replaced in revisions.newest(Q(group=group)).keys() - {revisions.record_of(switch)}:
        revisions.append(replaced, group=group, digest="", actor=actor)
    history.save(switch, actor=actor, reason="Turned off, in place of a record that was not believed")
    announce("switch.off", shop_id=shop_id, subject_id=switch.id)
