"""The words of a receipt, all from the ledger and in the shop's locale."""

from babel.dates import format_date
from django.utils import translation
from django.utils.translation import gettext as _

from approvals.proposals import wording
from ledger.books.mismatches import Paid
from ledger.core.money import format_money
from ledger.models import ExceptionKind, Mode, Operation
from refunds.notices.mail import Letter, one_line, write
from refunds.notices.models import Receipt

MAX_ITEMS_LISTED = 50


def write_receipt(operation: Operation, paid: Paid, *, after: Receipt | None = None) -> Letter:
    """For a refund that has succeeded. It names no one, so that its text can be kept after a customer is erased.

    `after` is the receipt as it was last sent, of which this one is a copy or a correction.
    """
    shop, proposal = operation.shop, operation.proposal
    # The wording must rest on this reading of the operation, not on a later one.
    proposal.operation = operation
    with translation.override(translation.to_language(shop.locale)):
        amount = format_money(paid.amount_minor, paid.currency, shop.locale)
        subject = _("Your refund of {amount} for order {order}").format(amount=amount, order=operation.order.number)
        return write(
            "receipt",
            shop=shop,
            subject=one_line(subject),
            amount=amount,
            message=one_line(wording.customer_message([proposal])),
            facts=[(label, one_line(value)) for label, value in _facts(operation, amount) if value],
            items=_items(operation),
            remarks=[*_in_view_of(after, operation, paid), *_remarks(operation, paid)],
            support_email=shop.support_email,
        )


def needs_correcting(receipt: Receipt, operation: Operation, paid: Paid) -> bool:
    """It was sent with an amount that a supervisor has since settled otherwise."""
    mismatches = operation.order.exceptions.filter(kind=ExceptionKind.MISMATCH, operation_id=operation.id)
    was_settled_since = receipt.sent_at is not None and mismatches.filter(resolved_at__gt=receipt.sent_at).exists()
    return was_settled_since and receipt.subject != write_receipt(operation, paid).subject


def _in_view_of(earlier: Receipt | None, operation: Operation, paid: Paid) -> list[str]:
    if earlier is None or not earlier.sent_count:
        return []
    if needs_correcting(earlier, operation, paid):
        return [_("This corrects the amount on your earlier receipt. It is not a second refund.")]
    return [_("This is a copy of your receipt, not a second refund.")]


def _facts(operation: Operation, amount: str) -> list[tuple[str, str]]:
    locale, window, proposal = operation.shop.locale, wording.arrival(operation), operation.proposal
    days = dict.fromkeys(format_date(day, "long", locale) for day in (window.earliest, window.latest)) if window else ()
    deduction = proposal.deduction_minor and format_money(proposal.deduction_minor, operation.currency, locale)
    return [
        (_("Amount"), amount),
        (_("After a deduction of"), deduction or ""),
        (_("Order"), operation.order.number),
        (_("Refunded to"), wording.destination(proposal)),
        (_("Reference"), operation.reference),
        (_("Bank reference"), operation.bank_reference),
        (_("Expected"), " – ".join(days)),
    ]


def _items(operation: Operation) -> list[str]:
    quantities = operation.goods.quantities()
    lines = list(operation.order.lines.filter(ref__in=quantities))
    items = [f"{quantities[line.ref]} × {one_line(line.name)}" for line in lines]
    if len(items) > MAX_ITEMS_LISTED:
        items[MAX_ITEMS_LISTED:] = [_("and {count} more").format(count=len(items) - MAX_ITEMS_LISTED)]
    return items + ([_("Shipping")] if operation.goods.shipping_minor else [])


def _remarks(operation: Operation, paid: Paid) -> list[str]:
    proposal, account, remarks = operation.proposal, operation.account, []
    if paid.recovered_minor:
        sent, back = (
            format_money(each, paid.currency, operation.shop.locale)
            for each in (operation.paid_minor, paid.recovered_minor)
        )
        remarks.append(_("We sent {sent} by mistake, and you have paid {back} back.").format(sent=sent, back=back))
    if proposal.total_minor != proposal.amount_minor:
        total = format_money(proposal.total_minor, operation.currency, operation.shop.locale)
        sentence = _("You paid in more than one way, so this is one part of {total}. Each part has its own receipt.")
        remarks.append(sentence.format(total=total))
    if account.mode == Mode.TEST and not account.is_manual:
        remarks.append(_("This refund was made in test mode. No real money moved."))
    return remarks
