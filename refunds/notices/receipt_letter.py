"""The words of a receipt, all from the ledger and in the customer's language."""

from approvals.language.speaking import day, language, money, phrase, say, speaking_to
from approvals.proposals import wording
from ledger.books.mismatches import Paid
from ledger.models import ExceptionKind, Mode, Operation
from refunds.notices.customer_wording import frame_of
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
    with speaking_to(operation.order.customer, shop):
        amount = money(paid.amount_minor, paid.currency)
        subject = say("Your refund of {amount} for order {order}", amount=amount, order=operation.order.number)
        return write(
            "receipt",
            shop=shop,
            subject=one_line(subject),
            language=language(),
            frame=frame_of(shop),
            headline=say("{amount} refunded", amount=amount),
            message=one_line(wording.customer_message([proposal])),
            facts=[(label, one_line(value)) for label, value in _facts(operation, amount) if value],
            items_are=say("This refund is for:"),
            items=_items(operation),
            remarks=[*_in_view_of(after, operation, paid), *_remarks(operation, paid)],
            help=shop.support_email and say("If you have a question, write to {address}.", address=shop.support_email),
        )


def needs_correcting(receipt: Receipt, operation: Operation, paid: Paid) -> bool:
    """It was sent with an amount that a supervisor has since settled otherwise."""
    mismatches = operation.order.exceptions.filter(kind=ExceptionKind.MISMATCH, operation_id=operation.id)
    was_settled_since = receipt.sent_at is not None and mismatches.filter(resolved_at__gt=receipt.sent_at).exists()
    return was_settled_since and _digits(receipt.subject) != _digits(write_receipt(operation, paid).subject)


def _digits(subject: str) -> list[str]:
    """They are the same in every language, and the customer's may have changed."""
    return [each for each in subject if each.isdecimal()]


def _in_view_of(earlier: Receipt | None, operation: Operation, paid: Paid) -> list[str]:
    if earlier is None or not earlier.sent_count:
        return []
    if needs_correcting(earlier, operation, paid):
        return [say("This corrects the amount on your earlier receipt. It is not a second refund.")]
    return [say("This is a copy of your receipt, not a second refund.")]


def _facts(operation: Operation, amount: str) -> list[tuple[str, str]]:
    window, proposal = wording.arrival(operation), operation.proposal
    days = dict.fromkeys(day(each) for each in (window.earliest, window.latest)) if window else ()
    deduction = proposal.deduction_minor and money(proposal.deduction_minor, operation.currency)
    adjusted_minor = sum(proposal.adjusted_before.values())
    return [
        (say("Amount"), amount),
        (
            say("After earlier price adjustments of"),
            money(adjusted_minor, operation.currency) if adjusted_minor else "",
        ),
        (say("After a deduction of"), deduction or ""),
        (say("Order"), operation.order.number),
        (say("Refunded to"), wording.destination(proposal)),
        (say("Reference"), operation.reference),
        (say("Bank reference"), operation.bank_reference),
        (say("Expected"), " – ".join(days)),
    ]


def _items(operation: Operation) -> list[str]:
    if ref := operation.goods.adjusted_line:
        return [
            say("Price adjustment: {item}", item=one_line(each.name)) for each in operation.order.lines.filter(ref=ref)
        ]
    quantities = operation.goods.quantities()
    lines = list(operation.order.lines.filter(ref__in=quantities))
    items = [f"{quantities[line.ref]} × {one_line(line.name)}" for line in lines]
    if len(items) > MAX_ITEMS_LISTED:
        items[MAX_ITEMS_LISTED:] = [say("and {count} more", count=len(items) - MAX_ITEMS_LISTED)]
    return items + ([say("Shipping")] if operation.goods.shipping_minor else [])


def _remarks(operation: Operation, paid: Paid) -> list[str]:
    proposal, account, remarks = operation.proposal, operation.account, []
    if paid.recovered_minor:
        sent, back = (money(each, paid.currency) for each in (operation.paid_minor, paid.recovered_minor))
        remarks.append(say("We sent {sent} by mistake, and you have paid {back} back.", sent=sent, back=back))
    if proposal.total_minor != proposal.amount_minor:
        total = money(proposal.total_minor, operation.currency)
        sentence = phrase(
            "You paid in more than one way, so this is one part of {total}. Each part has its own receipt."
        )
        remarks.append(say(sentence, total=total))
    if account.mode == Mode.TEST and not account.is_manual:
        remarks.append(say("This refund was made in test mode. No real money moved."))
    return remarks
