"""The pages and the periodic work, on a desk with years behind it."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from django.db.models import Min

from approvals.manual import exception_desk
from approvals.models import Proposal
from ledger.models import ExceptionKind, Operation, RefundException, Resolution, Watermark
from refunds.finance.closing.models import Journal
from refunds.finance.closing.posting import post_what_is_new
from refunds.finance.statements.importing import import_statement
from refunds.local.bench import latency
from refunds.local.bench.copying import Copier
from refunds.local.bench.trade import BENCH, Trade

# Among the originals, and so in each copy of them.
CLOSED_EXCEPTIONS = 3
PAYMENTS_WITH_NO_ORDER = 11
# Each is more than a page of its list. They are not copied.
WAITING_PROPOSALS = 60
OPEN_EXCEPTIONS = 60


def keep_books(trade: Trade, originals: Sequence[Proposal]) -> None:
    """Before the copier is made: some exceptions that were closed, a statement, and the journal."""
    for proposal in originals[:CLOSED_EXCEPTIONS]:
        exception = _report(trade, proposal, ExceptionKind.WRONG_REFUND)
        exception_desk.record_remedy(
            exception_id=exception.id, member=trade.member, remedy=Resolution.WRITTEN_OFF, note="Too small to chase."
        )
    for number in range(PAYMENTS_WITH_NO_ORDER):
        trade.sandbox.add_payment(f"pi_of_no_order_{number}", 1000, "usd")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "balance-report.csv"
        report.write_bytes(trade.sandbox.settlement_report())
        import_statement(account=trade.account, path=report, actor=BENCH)
    post_what_is_new(trade.shop)


def leave_work_open(trade: Trade, originals: Sequence[Proposal]) -> None:
    for _ in range(WAITING_PROPOSALS):
        trade.propose_in_a_case()
    for proposal in originals[-OPEN_EXCEPTIONS:]:
        _report(trade, proposal, ExceptionKind.NOT_ARRIVED)


def at_size(size: int, copier: Copier, trade: Trade, say: Callable[[str], None]) -> dict[str, Any]:
    grow(size, copier, trade, say)
    say("Pages, the sweep and the periodic work.")
    console = trade.sign_in()  # A new sign-in, since the last may have lapsed during the copying.
    return {
        "refunds": Operation.objects.count(),
        "pages_p95_ms": latency.pages_ms(console),
        "overviews_p95_ms": latency.overviews_ms(console),
        "idle_sweep_ms": latency.idle_sweep_ms(),
        "idle_catching_up_ms": latency.idle_catching_up_ms(),
    }


def grow(size: int, copier: Copier, trade: Trade, say: Callable[[str], None]) -> None:
    say(f"Growing the history to {size:,} refunds.")
    copier.copy(times=max(0, -(-(size - Operation.objects.count()) // copier.refunds)), say=say)
    trade.account.statements.update(first_at=trade.account.statement_rows.aggregate(at=Min("made_at"))["at"])
    say("Catching up with it, as a worker does after an upgrade.")
    Watermark.objects.all().delete()
    Journal.objects.all().delete()
    latency.catch_up()


def _report(trade: Trade, proposal: Proposal, kind: ExceptionKind) -> RefundException:
    assert proposal.operation_id is not None
    return exception_desk.report_refund(operation_id=proposal.operation_id, member=trade.member, kind=kind)
