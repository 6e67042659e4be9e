"""A statement from the console: checked by a dry run, shown, and imported once someone confirms it."""

import hashlib
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from django.db.models import Q
from django.db.models.functions import Length
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.core import signing
from ledger.core.actors import Actor
from ledger.core.money import formats_of
from ledger.errors import Conflict, Refusal
from ledger.models import Account
from refunds.common.tables.options import Options
from refunds.common.uploads import FILE_IS_KEPT, MAX_TRIES, Progress, UploadFlow
from refunds.finance.statements.importing import file_name, import_statement
from refunds.finance.statements.models import Upload

MAX_BYTES = 50 * 1024 * 1024

State = Upload.State


def start(*, account: Account, name: str, content: bytes, options: Options, user_id: int) -> Upload:
    about = {"account": account, "file_name": file_name(name), "content": content, "options": asdict(options)}
    upload = Upload.objects.create(**about, user_id=user_id, due_at=timezone.now())
    FLOW.begin_step(upload.id)
    return upload


def check_again(upload: Upload, *, options: Options) -> None:
    _move(upload, Q(state__in=[State.REFUSED, State.CHECKED]), State.CHECKING, options=asdict(options))


def confirm(upload: Upload, *, user_id: int, shown_digest: str) -> None:
    """A second click changes nothing. `shown_digest` is of the options behind the preview that the person saw."""
    if shown_digest != signing.digest(upload.options):
        raise Conflict("state_changed", _("Someone has read this file again with other options. Look at it again."))
    _move(upload, Q(state=State.CHECKED, options=upload.options), State.IMPORTING, user_id=user_id)


def discard_older(shop_id: int, than: datetime) -> None:
    """For an erasure: any file that is still held may name the customer. One being imported is about to go."""
    held = Upload.objects.filter(account__shop=shop_id, created_at__lte=than)
    held.exclude(state__in=[State.IMPORTING, State.IMPORTED]).only("id").delete()


def discard(upload: Upload) -> None:
    if not Upload.objects.filter(pk=upload.pk).exclude(state__in=[State.IMPORTING, State.IMPORTED]).delete()[0]:
        raise Conflict("state_changed", _("This statement has been confirmed, and cannot be discarded."))


def discard_old() -> None:
    Upload.objects.filter(created_at__lt=timezone.now() - FILE_IS_KEPT, due_at=None).only("id").delete()


def _process(upload: Upload, path: Path, progress: Progress) -> None:
    with formats_of(upload.account.shop.locale):
        try:
            result = _read(upload, path, progress)
        except Refusal as refusal:
            result = {"state": State.REFUSED, "problem": refusal.message, "option": getattr(refusal, "option", "")}
    FLOW.finish_step(Q(pk=upload.pk, state=upload.state), **result)


def _read(upload: Upload, path: Path, progress: Progress) -> dict[str, Any]:
    if upload.tries > MAX_TRIES:
        digest = hashlib.sha256(upload.content).hexdigest()
        if upload.account.statements.filter(sha256=digest, reversed_at=None).exists():
            sentence = _("The desk was cut off, but it has this file’s rows. It matches the rest within minutes.")
            raise Conflict("gave_up", sentence)
        raise Conflict("gave_up", _("The desk was cut off each time it tried this file. Nothing was imported."))
    is_dry_run = upload.state != State.IMPORTING
    report = import_statement(
        account=upload.account,
        path=path,
        name=upload.file_name,
        actor=Actor.person(upload.user_id),
        options=Options(**upload.options),
        dry_run=is_dry_run,
        progress=progress,
    )
    done = {"state": State.CHECKED} if is_dry_run else {"state": State.IMPORTED, "content": b""}
    return {**done, "report": report.as_json(), "percent": 100}


def _move(upload: Upload, expected: Q, state: State, **values: Any) -> None:
    FLOW.begin_step(upload.id, expected, state=state, problem="", option="", **values)


FLOW = UploadFlow(
    Upload,
    lease_column="lease_ends_at",
    working_states=(State.CHECKING, State.IMPORTING),
    task="statements.work_on_upload",
    size_of=lambda upload_id: Upload.objects.values_list(Length("content"), flat=True).get(pk=upload_id),
    content_of=lambda upload: [bytes(upload.content)],
    process=_process,
)
