"""The close as tables for a spreadsheet."""

from collections.abc import Iterable

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ledger.models import Account
from refunds.access.actor_names import ActorNames
from refunds.common.tables.writing import Amount, Cell, Table
from refunds.finance.closing.details import Detail, details_of, with_sources
from refunds.finance.closing.differences import Difference
from refunds.finance.closing.figures import Sheet
from refunds.finance.closing.models import Figure, Posting, SignOff
from refunds.finance.closing.owed import Debt
from refunds.finance.closing.periods import Period

_BATCH = 500


def summary_table(period: Period, sheets: list[Sheet], signed: SignOff | None, zone: str, names: ActorNames) -> Table:
    own = [Figure.OURS, Figure.ELSEWHERE, Figure.RETURNED]
    memo = [Figure.IN_FLIGHT, Figure.OTHER_MEANS, Figure.OPENING, Figure.RECOVERED]
    memo += [Figure.STORE_CREDIT, Figure.OTHER_TENDER]
    columns = [_("Period"), _("Time zone"), _("Account"), _("Mode"), _("Currency"), *(each.label for each in own)]
    columns += [_("Net refunds"), Figure.PROCESSOR.label, _("Belongs to earlier periods"), _("Difference")]
    columns += [_("Refunds that differ"), _("Statements cover"), *(each.label for each in memo)]
    columns += [_("Signed off by"), _("Signed off at"), _("Note")]
    signature = [names.of(signed.actor), signed.created_at, signed.note and signed.note.text] if signed else []

    def row(sheet: Sheet) -> list[Cell]:
        def amounts(*minors: int) -> list[Cell]:
            return [Amount(minor, sheet.currency) for minor in minors]

        compared = amounts(sheet.totals[Figure.PROCESSOR], sheet.earlier_minor, sheet.difference_minor)
        spans = ", ".join(_("{first} to {last}").format(first=first, last=last) for first, last in sheet.covered)
        return [
            *(f"{period.first} – {period.last}", zone, sheet.account.name, sheet.account.mode, sheet.currency),
            *amounts(*(sheet.totals[each] for each in own), sheet.net_minor),
            *([*compared, sheet.difference_count] if sheet.is_compared else [None] * 4),
            spans or _("No statement covers this period"),
            *amounts(*(sheet.totals[each] for each in memo)),
            *(signature or [None] * 3),
        ]

    return Table(_("Summary"), [str(each) for each in columns], map(row, sheets))


def postings_table(title: str, postings: QuerySet[Posting], names: ActorNames) -> Table:
    columns = [_("Day"), _("Happened at"), _("Account"), _("Figure"), _("Amount"), _("Tax included"), _("Currency")]
    columns += [_("Order"), _("Reason"), _("Proposed by"), _("Agent"), _("Approved by"), _("Solo mode stood in")]
    columns += [_("Paid by hand"), _("Processor’s reference"), _("Payment reference"), _("Bank reference")]
    columns += [_("Our reference"), _("Known after its day was signed off"), _("Entry")]

    def row(detail: Detail) -> list[Cell]:
        posting, proposal = detail.posting, detail.proposal
        operation = posting.entry.operation if posting.entry else None
        tax = None if detail.tax_minor is None else Amount(detail.tax_minor, posting.currency)
        return [
            *(posting.day, posting.happened_at, posting.account.name, posting.get_figure_display()),
            *(Amount(posting.amount_minor, posting.currency), tax, posting.currency),
            detail.order and detail.order.number,
            proposal and proposal.get_reason_display(),
            proposal and names.of(proposal.author),
            detail.agent and names.of(detail.agent),
            ", ".join(map(names.of, detail.approvers)),
            detail.is_solo if proposal else None,
            operation and operation.is_hand_off,
            posting.reference,
            detail.payment and detail.payment.reference,
            operation and operation.bank_reference,
            proposal and proposal.operation_id,
            detail.is_late,
            posting.entry_id,
        ]

    ordered = with_sources(postings).order_by("day", "happened_at", "id")
    return Table(title, columns, map(row, details_of(ordered.iterator(_BATCH))))


def differences_table(title: str, differences: Iterable[Difference], accounts: dict[int, Account]) -> Table:
    columns = [_("Day"), _("Account"), _("Processor’s reference"), _("Order"), _("On statements"), _("In the books")]
    rows = (
        [
            *(each.day, accounts[each.account_id].name, each.reference, each.order and each.order.number),
            *(Amount(minor, each.currency) for minor in (each.processor_minor, each.books_minor, each.amount_minor)),
            *(each.currency, each.cause),
        ]
        for each in differences
    )
    return Table(title, [*columns, _("Difference"), _("Currency"), _("Why")], rows)


def debts_table(debts: list[Debt]) -> Table:
    columns = [_("Owed since"), _("Order"), _("Customer"), _("Email"), _("Amount"), _("Currency"), _("Account")]
    columns += [_("Processor’s reference"), _("Payment reference"), _("Why it failed"), _("Where it stands")]

    def row(debt: Debt) -> list[Cell]:
        order = debt.payment.order
        return [
            *(debt.since, order.number, order.customer.name, order.customer.email),
            *(Amount(debt.amount_minor, order.currency), order.currency, debt.payment.account.name),
            *(debt.reference, debt.payment.reference, debt.failure_code, debt.standing),
        ]

    return Table(_("Customers owed"), columns, map(row, debts))
