"""The way back for a row that is not believed. It never signs a secret that the desk cannot tell is its own."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Credential, Member, Recall, RecallState, User
from ledger.accounts import switch
from ledger.core import signing
from ledger.core.actors import Actor
from ledger.db import history, locks, revisions
from ledger.db.revisions import Authority
from ledger.errors import Conflict, Invalid, NotFound
from ledger.models import Account, Caps, Revision, Shop, Switch
from refunds.access.callers.models import Caller, Key
from refunds.access.invitations.models import Invitation
from refunds.channels.models import Connection, Link
from refunds.notices.models import AlertSettings, Endpoint


@dataclass(frozen=True)
class Remedy:
    values: dict[str, Any]
    next_step: str


def differences(record: str) -> list[str]:
    """Each column that differs from the row's signed history, with both values. Secrets are in no history."""
    model, pk = _parse(record)
    row, past = model._base_manager.filter(pk=pk).first(), _last_recorded(model, pk)
    if isinstance(row, User):
        return [f"email is {row.email}, is_active is {row.is_active}"]
    changed = [name for name in past if row and getattr(row, name) != past[name]]
    return [f"{name} was {signing.jsonable(past[name])}, is {signing.jsonable(getattr(row, name))}" for name in changed]


def repair(record: str, *, actor: Actor, keep: bool = False, email: str = "") -> str:
    """Put the row back as its history has it, or with `keep` sign it as it stands. Says what came of it."""
    try:
        with transaction.atomic():
            return _repair(record, actor=actor, keep=keep, email=email)
    except IntegrityError as error:
        sentence = _("The database refuses that ({cause}). Its owner must put the row back from a backup.")
        raise Conflict("cannot_repair", sentence, cause=str(error).partition("\n")[0]) from None


def _repair(record: str, *, actor: Actor, keep: bool, email: str) -> str:
    model, pk = _parse(record)
    if model is Switch:
        locks.close_send_gate()  # It comes before the switch's row.
    rows = model._base_manager.filter(pk=pk)
    row, revision = rows.select_for_update(no_key=True).first(), revisions.newest(Q(record=record)).get(record)
    if revisions.agrees(revision, row) or not (row or revision):
        raise Conflict("nothing_to_repair", _("Nothing is wrong with {record}."), record=record)
    past = {} if keep else _last_recorded(model, pk)
    if row is None and revision and not past:
        revisions.append(record, group=revision.group, digest="", actor=actor)
        if model is Switch:
            return _leave_off(_shop_of(revision), actor)
        return _("It is now recorded as deleted.")
    if model is User:
        if not email:
            raise Invalid("email_needed", _("No history holds a person’s address. Give the true one with --email."))
        past = {"email": email.strip().lower()}

    values = {name: getattr(row or model(), name) for name in revisions.covered_columns(model)} | past
    is_exact = revision is not None and revision.is_authentic() and _has_digest(values, revision.digest)
    remedy = None if is_exact else _without_secrets(model) or (None if keep else _without_power(model))
    values |= remedy.values if remedy else {}
    mended = model(**values)
    if row is None:
        model._base_manager.bulk_create([mended])
    else:
        rows.update(**values)
    revisions.sign(mended, actor=actor)
    if model is not User:
        history.save(rows.get(), actor=actor, reason="Kept as it stood, after an alarm" if keep else "Repaired")
    if isinstance(mended, Switch):
        return _leave_off(mended.shop_id, actor)
    if remedy:
        return remedy.next_step
    return _("It is back as the desk last saved it.") if is_exact else _("It is signed. Check its values in Settings.")


def _leave_off(shop_id: int | None, actor: Actor) -> str:
    """The switch's row may have hidden a stop, so a person decides when refunds go again."""
    # A shop that was opened after a snapshot is gone with its switch.
    if shop_id is None or Shop.objects.filter(pk=shop_id).exists():
        switch.turn_off(shop_id=shop_id, actor=actor, reason=_("The switch’s record had to be repaired."))
    return _("Refunds are off. Turn them on when you are sure.")


def _shop_of(switch_revision: Revision) -> int | None:
    owner = switch_revision.group.partition("/")[2]
    return int(owner) if owner.isdecimal() else None


def _without_secrets(model: type[Authority]) -> Remedy | None:
    """A secret that may have been swapped, or that would go to an address which may have been, is dropped."""
    now = timezone.now()
    endpoint = {"encrypted_url": "", "encrypted_secret": "", "encrypted_old_secret": "", "is_on": False}
    remedies: dict[type[Authority], Remedy] = {
        User: Remedy({"password": make_password(None)}, _("Its password is dropped. Run refund-desk changepassword.")),
        Account: Remedy(
            {"encrypted_key": "", "encrypted_webhook_secrets": ""},
            _("Its key and webhook secrets are dropped. Check its address, and give them again."),
        ),
        Key: Remedy({"revoked_at": now}, _("It is revoked. Make another.")),
        Invitation: Remedy({"revoked_at": now}, _("It is revoked. Send another.")),
        Endpoint: Remedy({**endpoint, "removed_at": now}, _("It is removed. Add the webhook again.")),
        Connection: Remedy({"encrypted_secrets": "", "removed_at": now}, _("It is disconnected. Connect it again.")),
        Link: Remedy({"removed_at": now}, _("It is removed. The member can link their account again.")),
        AlertSettings: Remedy(
            {"encrypted_slack_url": "", "other_emails": []},
            _("Slack and the other addresses are dropped. Set them again."),
        ),
    }
    return remedies.get(model)


def _without_power(model: type[Authority]) -> Remedy | None:
    """For a row that was made up, or whose history was tampered with too."""
    remedies: dict[type[Authority], Remedy] = {
        Member: Remedy({"roles": [], "runs_installation": False}, _("It now has no roles. Invite the person again.")),
        Credential: Remedy({"removed_at": timezone.now()}, _("It is removed. Run refund-desk reset_factors.")),
        Caller: Remedy({"is_paused": True, "oauth_subject": ""}, _("It is paused. Check it before you resume it.")),
        Recall: Remedy({"state": RecallState.WITHDRAWN}, _("It is withdrawn. Draft it again.")),
        Caps: Remedy({"count_per_day": 0}, _("The account now sends nothing by itself. Set its caps again.")),
    }
    return remedies.get(model)


def _last_recorded(model: Any, pk: Any) -> dict[str, Any]:
    if not hasattr(model, "history"):
        return {}
    last = next((each for each in model.history.filter(id=pk).order_by("-history_id") if each.is_authentic()), None)
    if last is None or last.history_type == "-":
        return {}
    return {field.attname: getattr(last, field.attname) for field in last.tracked_fields}


def _has_digest(values: dict[str, Any], digest: str) -> bool:
    try:
        return revisions.digest_of(values) == digest
    except (ValueError, OverflowError):
        return False


def _parse(record: str) -> tuple[type[Authority], Any]:
    table, _colon, pk = record.partition(":")
    try:
        model = revisions.authority_tables()[table]
        return model, model._meta.pk.to_python(pk)
    except (KeyError, ValidationError):
        sentence = _("“{record}” names no row of authority. Write it as in the list, such as approvals_member:7.")
        raise NotFound("record_not_found", sentence, record=record) from None
