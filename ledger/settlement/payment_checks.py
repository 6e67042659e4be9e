"""Checking the shop's word about a payment against the processor's. Call these with no transaction open.

A refund request may name no currency, so 25.00 dollars sent to a payment in yen would pay 2,500 yen. A processor
that cannot be asked must be told the currency with each refund, and refuse one that does not fit the payment.
"""

from django.db import transaction

from ledger.books import locking
from ledger.core.actors import WORKER
from ledger.db import history
from ledger.models import Mode, Payment, PaymentCheck
from ledger.processors.contract import NO_CURRENCY, PaymentReport, PaymentSummary
from ledger.processors.registry import guarantees_of
from ledger.settlement import lookups, signed_events


def check_and_read(payment: Payment) -> None:
    """Everything that a refund on this payment rests on. Raises `ReadFailed` unless it learns it all."""
    seen = lookups.fetch_summary(payment)
    if check(payment, seen.summary if seen else None) != PaymentCheck.MISSING:
        lookups.read_payment(payment, seen=seen)
    if not (payment.account.is_manual or guarantees_of(payment.account).can_look_up):
        signed_events.require_whole_story(payment)


def check(payment: Payment, summary: PaymentSummary | None = None) -> str:
    """Only full agreement is final: a permission can be granted, a key corrected, and more captured later."""
    is_agreed = is_confirmed(payment) and (payment.processor_captured_minor or 0) >= payment.captured_minor
    if is_agreed or not guarantees_of(payment.account).can_look_up:
        return payment.processor_check
    report = summary.payment if summary else lookups.fetch_payment(payment)
    is_same_currency = report and report.currency == payment.order.currency
    found = (_verdict(payment, report), report.captured_minor if report and is_same_currency else None)
    if found != (payment.processor_check, payment.processor_captured_minor):
        _record(payment, *found)
    return found[0]


def is_confirmed(payment: Payment) -> bool:
    """As far as its processor can be asked."""
    is_the_orders = payment.processor_check in (PaymentCheck.MATCHES, PaymentCheck.TRANSFERRED)
    return is_the_orders or not guarantees_of(payment.account).can_look_up


def _verdict(payment: Payment, report: PaymentReport | None) -> PaymentCheck:
    if report is None:
        return PaymentCheck.MISSING
    is_play_money = report.currency == NO_CURRENCY and payment.account.mode == Mode.TEST
    if report.currency != payment.order.currency and not is_play_money:
        return PaymentCheck.OTHER_CURRENCY
    twins = payment.account.payments.filter(reference__in=report.references, id__lt=payment.id)
    if twins.exists():
        return PaymentCheck.LISTED_TWICE
    return PaymentCheck.TRANSFERRED if report.is_transferred else PaymentCheck.MATCHES


@transaction.atomic
def _record(payment: Payment, verdict: PaymentCheck, captured_minor: int | None) -> None:
    history.change(
        locking.lock_order(payment.order_id).payments.get(pk=payment.pk),
        actor=WORKER,
        reason="Checked with the processor",
        processor_check=verdict,
        processor_captured_minor=captured_minor,
    )
