"""PayPal's activity download, as an account in the United States gets it. The sandbox charges no fees."""

from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from refunds.sandbox.server.books import Books, Dispute, Refund
from refunds.sandbox.server.dialect import Json
from refunds.sandbox.server.paypal.objects import money
from refunds.sandbox.server.sheets import write_csv
from refunds.sandbox.server.stages import Stage

PACIFIC = ZoneInfo("America/Los_Angeles")
COLUMNS = (
    *("Date", "Time", "TimeZone", "Name", "Type", "Status", "Currency", "Gross", "Fee", "Net", "From Email Address"),
    *("To Email Address", "Transaction ID", "Reference Txn ID", "Invoice Number", "Custom Number", "Quantity"),
    *("Receipt ID", "Balance", "Balance Impact"),
)
_STATUSES = {"succeeded": "Completed", "failed": "Denied", "canceled": "Canceled"}


def as_csv(books: Books) -> str:
    rows = [
        _row("Express Checkout Payment", each.reference, each.captured or 0, each.currency, at)
        for each, at in books.captures()
    ]
    rows += map(_refund_row, books.refunds(None))
    rows += [_chargeback_row(each) for each in books.disputes() if each.status == Stage.LOST]
    return write_csv(COLUMNS, (row for _at, row in sorted(rows, key=lambda dated: dated[0])))


def _refund_row(refund: Refund) -> tuple[int, Json]:
    """A refund has one row, which shows its status as it now is."""
    at, row = _row("Payment Refund", refund.token, -refund.amount, refund.currency, refund.created)
    return at, row | {
        "Status": _STATUSES.get(refund.status, "Pending"),
        "Reference Txn ID": refund.payment,
        "Invoice Number": refund.reference,
        "Custom Number": refund.metadata.get("custom_id"),
        "Balance Impact": "Debit" if refund.status == "succeeded" else "Memo",
    }


def _chargeback_row(dispute: Dispute) -> tuple[int, Json]:
    at, row = _row("Chargeback", dispute.token, -dispute.amount, dispute.currency, dispute.created)
    return at, row | {"Reference Txn ID": dispute.payment}


def _row(kind: str, identifier: str, amount: int, currency: str, at: int) -> tuple[int, Json]:
    local, gross = datetime.fromtimestamp(at, PACIFIC), f"{Decimal(money(amount, currency)['value']):,f}"
    return at, {
        "Date": f"{local:%m/%d/%Y}",
        "Time": f"{local:%H:%M:%S}",
        "TimeZone": local.tzname(),
        "Type": kind,
        "Status": "Completed",
        "Currency": currency.upper(),
        "Gross": gross,
        "Fee": money(0, currency)["value"],
        "Net": gross,
        "Transaction ID": identifier,
        "Balance Impact": "Credit" if amount > 0 else "Debit",
    }
