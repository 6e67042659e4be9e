"""An order file from the console: kept, previewed, confirmed and imported, and then forgotten."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Member, Role
from approvals.policy import authority
from ledger.core.money import formats_of
from ledger.errors import Conflict, Refusal
from refunds.common.tables.limits import MEGABYTE
from refunds.common.tables.opening import peek
from refunds.common.tables.options import Options
from refunds.common.tables.problems import Unreadable, excerpt
from refunds.common.tables.sheets import refuse_if_too_large
from refunds.common.uploads import FILE_IS_KEPT, MAX_TRIES, Progress, UploadFlow
from refunds.orders.imports import mappings
from refunds.orders.imports.importing import import_orders
from refunds.orders.imports.layouts.plain import Mapping
from refunds.orders.imports.models import WAITING, WORKING, FilePart, OrderImport, State

ROLES = (Role.FINANCE, Role.ADMIN)
MAX_OPEN = 10
RECORD_IS_KEPT = timedelta(days=7)
MAX_LISTED = 1000


def start(*, member: Member, file: UploadedFile) -> OrderImport:
    authority.require(member, *ROLES)
    refuse_if_too_large(file.size or 0)
    shop = member.shop
    if shop.order_imports.filter(state__in=[*WORKING, *WAITING]).count() >= MAX_OPEN:
        raise Conflict("too_many_imports", _("{most} files are open already. Finish or discard one."), most=MAX_OPEN)
    with transaction.atomic():
        about = {"file_name": excerpt(file.name), "size_bytes": file.size, "options": {"time_zone": shop.time_zone}}
        job = OrderImport.objects.create(shop=shop, member=member, due_at=timezone.now(), **about)
        for content in file.chunks(MEGABYTE):
            FilePart.objects.create(order_import=job, content=content)
    FLOW.begin_step(job.id)
    return job


def check_again(job: OrderImport, *, member: Member, options: Options, mapping: Mapping) -> None:
    if mapping.columns:
        mapping.layout()
    settings = {"options": asdict(options), "mapping": asdict(mapping), "revision": job.revision + 1}
    _instruct(job, member, Q(state__in=WAITING, revision=job.revision), state=State.CHECKING, **settings)


def confirm(job: OrderImport, *, member: Member, shown_revision: int) -> None:
    _instruct(job, member, Q(state=State.READY, revision=shown_revision), state=State.IMPORTING)


@transaction.atomic
def discard(job: OrderImport, *, member: Member) -> None:
    authority.require(member, *ROLES)
    if not _end(Q(pk=job.pk, state__in=[*WAITING, State.CHECKING]), State.DISCARDED):
        raise _moved_on()


def discard_older(shop_id: int, than: datetime) -> None:
    """For an erasure: any file that is still held may name the customer. One being imported is about to go."""
    _end(Q(shop=shop_id, created_at__lte=than, state__in=[*WAITING, State.CHECKING]), State.DISCARDED)
    OrderImport.objects.filter(shop=shop_id, created_at__lte=than).update(set_aside=[])


def forget_old() -> None:
    now = timezone.now()
    _end(Q(state__in=[*WAITING, *WORKING], created_at__lt=now - FILE_IS_KEPT) & ~FLOW.is_leased(), State.DISCARDED)
    OrderImport.objects.filter(created_at__lt=now - RECORD_IS_KEPT).delete()


def _process(job: OrderImport, path: Path, progress: Progress) -> None:
    this_step = Q(pk=job.pk, state=job.state, revision=job.revision)
    with formats_of(job.member.user.locale or job.shop.locale):
        try:
            summary = _read(job, path, progress)
        except Refusal as refusal:
            problem = {"message": refusal.message, "code": refusal.code, "option": getattr(refusal, "option", "")}
            if not job.mapping.get("columns"):
                with suppress(Unreadable):  # So that the mapper shows what was used, and it can be changed.
                    job.mapping = asdict(mappings.recall(job.shop, path, Options(**job.options)) or Mapping())
            FLOW.finish_step(this_step, state=State.STUCK, problem=problem | _glimpse(job, path), mapping=job.mapping)
        else:
            listed, summary["set_aside"] = summary["set_aside"][:MAX_LISTED], len(summary["set_aside"])
            # What is confirmed must be read as it was previewed, whatever is remembered by then.
            job.mapping = summary.pop("mapping")
            result = {"summary": summary, "set_aside": listed, "mapping": job.mapping}
            if job.state == State.CHECKING:
                FLOW.finish_step(this_step, state=State.READY, problem=_glimpse(job, path), **result)
            else:
                _end(Q(pk=job.pk), State.DONE, **result)


def _read(job: OrderImport, path: Path, progress: Progress) -> dict[str, Any]:
    if job.tries > MAX_TRIES:
        raise Conflict("import_failed", _("The work was interrupted several times. The worker’s log may say why."))
    actor = authority.require(job.member, *ROLES).actor
    return import_orders(
        shop=job.shop,
        path=path,
        options=Options(**job.options),
        mapping=Mapping(**job.mapping),
        actor=actor,
        dry_run=job.state != State.IMPORTING,
        progress=lambda _orders, share: progress(share),
    ).as_json()


def _glimpse(job: OrderImport, path: Path) -> dict[str, Any]:
    """The file's headings, each with a first value, and its status words, for the column mapper."""
    try:
        seen = peek(path, Options(**job.options))
    except Unreadable:
        return {}
    first = dict(enumerate(seen.first_row))
    named = ((name, first.get(position, "")) for position, name in enumerate(seen.headings[:300]))
    return {
        "columns": [[name, excerpt(value)] for name, value in named if 0 < len(name) < 200 and "\0" not in name],
        "statuses": mappings.status_words(path, Options(**job.options), Mapping(**job.mapping)),
    }


def _instruct(job: OrderImport, member: Member, expected: Q, **values: Any) -> None:
    authority.require(member, *ROLES)
    if not FLOW.begin_step(job.id, expected, member=member, problem=None, **values):
        raise _moved_on()


def _moved_on() -> Conflict:
    return Conflict("import_moved_on", _("This import has changed since you opened the page. Here it is now."))


@transaction.atomic
def _end(which: Q, state: State, **values: Any) -> bool:
    ids = list(OrderImport.objects.filter(which).select_for_update().values_list("id", flat=True))
    FLOW.finish_step(Q(pk__in=ids), state=state, problem=None, **values)
    FilePart.objects.filter(order_import__in=ids).delete()
    return bool(ids)


def _content_of(job: OrderImport) -> Iterator[bytes]:
    for part_id in job.parts.order_by("id").values_list("id", flat=True):
        yield from map(bytes, job.parts.filter(pk=part_id).values_list("content", flat=True))


FLOW = UploadFlow(
    OrderImport,
    lease_column="held_until",
    working_states=WORKING,
    task="imports.work_on",
    size_of=lambda job_id: OrderImport.objects.values_list("size_bytes", flat=True).get(pk=job_id),
    content_of=_content_of,
    process=_process,
)
