"""A file of order numbers from the console: kept until it is read, and then drafted as a recall."""

from dataclasses import asdict
from datetime import date, datetime
from pathlib import Path

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Length
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Member, Role
from approvals.policy import authority
from approvals.recalls import drafting
from approvals.recalls.drafting import Choice
from ledger.core.card_numbers import without_card_numbers
from ledger.core.signing import jsonable
from ledger.errors import Conflict, Refusal
from refunds.common.tables.limits import MEGABYTE
from refunds.common.tables.options import Options
from refunds.common.uploads import FILE_IS_KEPT, MAX_TRIES, Progress, UploadFlow
from refunds.recalls.models import ListUpload
from refunds.recalls.reading import numbers_in_file

MAX_BYTES = 50 * MEGABYTE

State = ListUpload.State


def start(*, member: Member, choice: Choice, content: bytes, options: Options) -> ListUpload:
    member = authority.require(member, Role.SUPERVISOR)
    drafting.check(choice, has_list=True)
    stored = jsonable(asdict(choice)) | {"title": without_card_numbers(choice.title)}
    upload = ListUpload.objects.create(
        member=member, content=content, choice=stored, options=asdict(options), due_at=timezone.now()
    )
    FLOW.begin_step(upload.id)
    return upload


def choice_of(upload: ListUpload) -> Choice:
    days = {name: date.fromisoformat(day) for name in ("placed_from", "placed_until") if (day := upload.choice[name])}
    return Choice(**upload.choice | days)


def discard_older(shop_id: int, than: datetime) -> None:
    """For an erasure: a file that is still held may name the customer, and so may what was said of one."""
    ListUpload.objects.filter(member__shop=shop_id, created_at__lte=than).only("id").delete()


def discard_old() -> None:
    ListUpload.objects.filter(created_at__lt=timezone.now() - FILE_IS_KEPT).only("id").delete()


def _process(upload: ListUpload, path: Path, progress: Progress) -> None:
    unread = Q(pk=upload.pk, state=State.READING)
    try:
        if upload.tries > MAX_TRIES:
            raise Conflict("gave_up", _("The desk was cut off each time it tried this file."))
        numbers = drafting.each_once(numbers_in_file(path, Options(**upload.options), progress))
        with transaction.atomic():
            # A worker that outlived its lease must not draft it a second time.
            if ListUpload.objects.filter(unread).select_for_update().values("id").first():
                recall = drafting.draft(member=upload.member, choice=choice_of(upload), numbers=numbers)
                FLOW.finish_step(unread, state=State.READ, content=b"", recall=recall)
    except Refusal as refusal:
        FLOW.finish_step(unread, state=State.REFUSED, content=b"", problem=refusal.message)


FLOW = UploadFlow(
    ListUpload,
    lease_column="lease_ends_at",
    working_states=(State.READING,),
    task="recalls.read_list",
    size_of=lambda upload_id: ListUpload.objects.values_list(Length("content"), flat=True).get(pk=upload_id),
    content_of=lambda upload: [bytes(upload.content)],
    process=_process,
)
