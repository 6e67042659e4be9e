"""What each row of a payment comes to, read off the ledger once the rows are booked."""

from collections.abc import Sequence

from ledger.books.counting.matching import Count
from ledger.books.counting.refunds import Maker
from ledger.core.states import RELEASED, State
from ledger.models import Operation, Origin, OutsideRefund, Payment, Source
from ledger.models.operations import IS_STORE_CREDIT
from ledger.processors.registry import guarantees_of
from refunds.finance.statements import booking, disputes
from refunds.finance.statements.books import Books
from refunds.finance.statements.layouts.adyen import INSTALMENT
from refunds.finance.statements.models import DISPUTE_KINDS, Finding, Kind, Result, Row

Verdict = tuple[Result, Finding]

_STRAYS: dict[str, Finding] = {
    Origin.DUPLICATE: Finding.PAID_TWICE,
    Origin.AFTER_RELEASE: Finding.AFTER_RELEASE,
    Origin.MISMATCH: Finding.WRONG_DESTINATION,
}


def judge(books: Books, rows: Sequence[Row]) -> None:
    """Sets the result of every row, and saves none. `rows` are all that the statements have on this payment."""
    payment = books.payment
    for row in rows:
        if row.kind in (Kind.PAYMENT, Kind.CAPTURE_REVERSAL):
            row.result, row.finding = _of_capture(row, payment, rows)
        elif row.kind == Kind.PAYMENT_TOTAL:
            row.result, row.finding = _of_total(row, payment)
        elif row.kind in DISPUTE_KINDS:
            is_for_now = row.kind == Kind.DISPUTE_REVERSAL and not disputes.is_final(row)
            row.result, row.finding = Result.MATCHED, Finding.NOT_FINAL if is_for_now else Finding.DISPUTED
        elif row.kind == Kind.PAYMENT_FAILURE:
            row.result = Result.MATCHED
            row.finding = Finding.PAYMENT_FAILED if disputes.unpaid_minor(row, rows) else Finding.PAID_AGAIN
    if stories := booking.stories(rows):
        counted = books.count()
        listed = listed_by_the_shop(counted)
        for story in stories:
            operation = booking.operation_with(story[0], books.operations)
            refund = books.outside_refund(story[0].reference)
            if refund and counted and (same := counted.reported_in(refund)):
                operation = operation or same.operation  # A supervisor may have ruled that it is a hand-off.
            for row in story:
                row.operation = operation
                row.result, row.finding = _of_refund(row, story, payment, operation, refund, listed)


def captured_in(rows: Sequence[Row]) -> int:
    signs: dict[str, int] = {Kind.PAYMENT: 1, Kind.CAPTURE_REVERSAL: -1}
    return sum(signs.get(row.kind, 0) * row.amount_minor for row in rows)


def listed_by_the_shop(counted: Count | None) -> set[str]:
    """The references of the refunds made elsewhere that the shop counts."""
    theirs = [each for each in counted.standing if each.maker == Maker.PROCESSOR] if counted else []
    return {each.reference for each in theirs if each.is_known_to_the_shop}


def _currency_differs(row: Row, payment: Payment) -> Verdict | None:
    if row.currency == payment.order.currency:
        return None
    return Result.MISMATCHED, Finding.OTHER_CURRENCY if row.has_customer_amount else Finding.NO_CUSTOMER_AMOUNT


def _of_capture(row: Row, payment: Payment, rows: Sequence[Row]) -> Verdict:
    if verdict := _currency_differs(row, payment):
        return verdict
    if row.kind == Kind.PAYMENT and row.order_reference == payment.reference not in row.payment_references:
        return Result.MISMATCHED, Finding.CANNOT_LINK
    has_its_charge = any(each.kind == Kind.PAYMENT for each in rows)
    failed_minor = sum(each.amount_minor for each in rows if each.kind == Kind.PAYMENT_FAILURE)
    if has_its_charge and captured_in(rows) not in (payment.captured_minor, payment.captured_minor + failed_minor):
        return Result.MISMATCHED, Finding.OTHER_AMOUNT
    return Result.MATCHED, Finding.LINKED if payment.carved_from_id else Finding.AGREES


def _of_total(row: Row, payment: Payment) -> Verdict:
    if verdict := _currency_differs(row, payment):
        return verdict
    if row.amount_minor != payment.captured_minor:
        return Result.MISMATCHED, Finding.OTHER_AMOUNT
    # The processor counts a refund from when it accepts it, which the desk may not have heard yet.
    credit = payment.operations.filter(IS_STORE_CREDIT, state=State.SUCCEEDED) if payment.refunded_minor else ()
    least_minor = payment.paid_back_minor - sum(each.paid_minor for each in credit)
    if not least_minor <= row.refunded_minor <= least_minor + payment.reserved_minor:
        return Result.MISMATCHED, Finding.OTHER_TOTAL
    return Result.MATCHED, Finding.AGREES


def _of_refund(
    row: Row,
    story: list[Row],
    payment: Payment,
    operation: Operation | None,
    refund: OutsideRefund | None,
    listed: set[str],
) -> Verdict:
    if verdict := _currency_differs(row, payment):
        return verdict
    if refund and refund.is_live and refund.origin in _STRAYS:
        return Result.MISMATCHED, _STRAYS[refund.origin]
    if operation:
        return _of_ours(row, story, operation)
    if refund is None or not refund.is_live:
        return Result.ELSEWHERE, Finding.FAILED_ELSEWHERE
    if row.amount_minor != refund.amount_minor and row.type != INSTALMENT:
        return Result.MISMATCHED, Finding.OTHER_AMOUNT
    if refund.origin == Origin.PARKED:
        return Result.ELSEWHERE, Finding.MAYBE_HAND_OFF
    return Result.ELSEWHERE, Finding.SHOP_LISTS_IT if refund.reference in listed else Finding.SHOP_LACKS_IT


def _of_ours(row: Row, story: list[Row], operation: Operation) -> Verdict:
    is_part = row.type == INSTALMENT and booking.instalments_minor(story) <= operation.amount_minor
    if row.amount_minor != operation.amount_minor and not is_part:
        return Result.MISMATCHED, Finding.OTHER_AMOUNT
    if operation.state in (*RELEASED, State.IN_REPAIR):
        # Stripe debits a refund that goes on to fail. The others debit only what they have paid.
        never_left = operation.state == State.FAILED and not guarantees_of(operation.payment.account).can_look_up
        if never_left and story[-1].kind == Kind.REFUND:
            return Result.MISMATCHED, Finding.AFTER_RELEASE
        return Result.MATCHED, Finding.CAME_BACK
    return Result.MATCHED, Finding.SETTLED if operation.state_source == Source.STATEMENT else Finding.APPROVED
