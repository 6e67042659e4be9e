"""Seal what is outstanding, then check the chain and the books. The desk can go on working meanwhile."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from ledger.due_work import nudge
from refunds.audit import book_checks, bulletins, chain_checks, sealing
from refunds.audit.head_file import Head
from refunds.audit.models import Verification
from refunds.audit.report import Progress, Report, silent

# A check whose worker died is taken up again after this long. One that is still running keeps its lane.
_RETRY = timedelta(minutes=10)


def verify(*, heads: Sequence[Head] = (), progress: Progress = silent) -> Report:
    started_at, report = timezone.now(), Report()
    sealing.seal_everything(progress)
    with one_snapshot():
        chain_checks.check_blocks(report)
        for head in heads:
            chain_checks.check_head(report, head)
        chain_checks.check_rows(report, progress)
        book_checks.check_live_rows(report)
        book_checks.check_balances(report)
        book_checks.check_approvals(report, progress)
    with transaction.atomic():
        Verification.objects.filter(finished_at=None, created_at__lte=started_at).delete()
        Verification.objects.create(created_at=started_at, finished_at=timezone.now(), report=report.as_json())
        if not report.ok:
            bulletins.raise_alarm()
    return report


def ask_for_verification() -> None:
    if not Verification.objects.filter(finished_at=None).exists():
        Verification.objects.create(due_at=timezone.now())
        nudge("audit.verify")


def is_due() -> bool:
    return Verification.objects.filter(due_at__lte=timezone.now()).exists()


def verify_if_asked() -> None:
    if Verification.objects.filter(due_at__lte=timezone.now()).update(due_at=timezone.now() + _RETRY):
        verify()


@contextmanager
def one_snapshot() -> Iterator[None]:
    """Every read inside sees the database as it was at one moment, and blocks no writer."""
    with transaction.atomic(durable=True):
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            # Cursors are read to their end here, and no timeout meant for a refund applies.
            cursor.execute(
                "SET LOCAL idle_in_transaction_session_timeout = '10min'; SET LOCAL statement_timeout = 0;"
                " SET LOCAL cursor_tuple_fraction = 1; SET LOCAL jit = off"
            )
        yield
