"""Seeing with test money whether a processor behaves as its adapter declares. Call with no transaction open.

The probe refunds a payment on which the desk has no refund of its own, and makes no operation.
"""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from threading import Barrier
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.accounts import connecting, switch
from ledger.books.notes import clean_reference
from ledger.core.actors import Actor
from ledger.core.money import exponent
from ledger.core.terms import Terms
from ledger.db import history
from ledger.errors import Conflict, Invalid
from ledger.models import Account, Mode, Payment
from ledger.processors.contract import NO_CURRENCY, Adapter, Check, Outcome, ReadFailed, RefundReport, Verdict
from ledger.processors.registry import guarantees_of

# How long lists may lag, and events take, before the probe stops waiting for them.
PATIENCE_SECONDS = 10.0
_CLOCK_SKEW = timedelta(minutes=5)


def probe(account: Account, *, payment: str, currency: str, actor: Actor) -> list[Check]:
    """Make two refunds of one major unit each, sending each twice. `currency` serves where the processor can't say."""
    adapter = _test_adapter(account)
    payment, its_currency = _spare_payment(account, adapter, clean_reference(payment))
    currency = its_currency or currency
    first, second = (Terms.for_a_trial(payment, 10 ** exponent(currency), currency, operation_id=uuid4()) for _ in "12")
    requests = {terms.operation_id: adapter.build_request(terms) for terms in (first, second)}

    def send(terms: Terms) -> Outcome:
        return adapter.send(requests[terms.operation_id], key=str(terms.operation_id))

    _record(account, actor, "Probe started")
    started, accepted = timezone.now(), send(first)
    if accepted.refund is None:
        sentence = _("{processor} did not accept the probe’s first refund ({reason}), so it showed nothing.")
        raise Conflict("probe_refused", sentence, processor=adapter.guarantees.label, reason=accepted.code)
    may_resend = adapter.guarantees.resend_window or adapter.guarantees.proven_resend_window
    together = _twice_at_once(lambda: send(second)) if may_resend else []
    if adapter.guarantees.can_look_up:
        found = _check_look_up(adapter, payment, accepted.refund, first.operation_id, started)
    else:
        found = _check_event(account, accepted.refund, first.operation_id)
    if not may_resend:
        return [found]

    # Last, so that as much time as possible has passed since the first.
    repeated, listed = [accepted, send(first)], _times_listed(adapter, payment)
    repeats = [
        _check_pair("repeat", _("Sent again later"), repeated, listed[first.operation_id]),
        _check_pair("together", _("Sent twice at once"), together, listed[second.operation_id]),
    ]
    if any(each.passed is False for each in repeats):
        _record_failure(account, actor)
    elif all(each.passed for each in repeats) and found.passed is not False:
        _record(account, actor, "Probe passed", deduplication_proven_at=timezone.now(), deduplication_failed_at=None)
    # Where the account's list lags, only an event tells promptly of a refund made elsewhere.
    heard = [_check_heard(account, accepted.refund)] if adapter.guarantees.account_list_lag else []
    return [*repeats, found, *heard, *adapter.probe_further(first)]


def probed_stand_in(account: Account) -> Account | None:
    """The shop's test account at the same processor whose probe passed most recently.

    A pass against some other server, such as the sandbox, does not count. Nor does one from before a failure.
    """
    passed = account.shop.accounts.filter(
        processor=account.processor, mode=Mode.TEST, base_url__in=["", account.base_url], deduplication_failed_at=None
    )
    if account.deduplication_failed_at:
        passed = passed.filter(deduplication_proven_at__gt=account.deduplication_failed_at)
    return passed.exclude(deduplication_proven_at=None).order_by("deduplication_proven_at").last()


def rely_on_probe(account: Account, *, actor: Actor) -> None:
    """A live account is never probed. Whether its test account speaks for it is a person's decision."""
    stand_in = probed_stand_in(account)
    if account.mode != Mode.LIVE or stand_in is None:
        sentence = _("This is for a live account, once a test account at the same processor has passed the probe.")
        raise Conflict("no_probe", sentence)
    values = {"deduplication_proven_at": stand_in.deduplication_proven_at, "deduplication_failed_at": None}
    _record(account, actor, "Relies on a test account’s probe", **values)


def _test_adapter(account: Account) -> Adapter:
    if not guarantees_of(account).takes_payments:
        raise Conflict("not_test_mode", _("This shop takes no payments itself. Probe its processor’s account."))
    adapter = None if account.is_manual else connecting.usable_adapter(account)
    if adapter is None or account.mode != Mode.TEST or adapter.mode() != Mode.TEST:
        raise Conflict("not_test_mode", _("The probe makes refunds, so it runs only with a test-mode key."))
    if not switch.is_on(account.shop_id):
        raise Conflict("switched_off", _("Refunds are switched off, and that stops the probe’s too."))
    return adapter


def _spare_payment(account: Account, adapter: Adapter, named: str) -> tuple[str, str]:
    """Its reference and, where the processor can say, its currency."""
    try:
        payment = adapter.payment_to_probe(named)
        report = adapter.payment(payment) if adapter.guarantees.can_look_up else None
    except ReadFailed as error:
        raise connecting.why_not_connected(str(error), processor=adapter.guarantees.label) from None
    if adapter.guarantees.can_look_up and (report is None or report.currency == NO_CURRENCY):
        raise Invalid("probe_payment", _("The processor has no test payment with that reference."))
    names = {payment, *(report.references if report else ())}
    known = Payment.objects.filter(account__processor=account.processor, reference__in=names)
    # A shop's sync takes in every order at once. There the probe's refunds are booked, as made elsewhere.
    if known.exclude(order__source=account, order__operations=None).exists():
        raise Invalid("probe_payment", _("That payment belongs to an order. Make a new test payment for the probe."))
    return payment, report.currency if report else ""


def _twice_at_once(send: Callable[[], Outcome]) -> list[Outcome]:
    barrier = Barrier(2)

    def when_both_are_ready(_number: int) -> Outcome:
        barrier.wait()
        return send()

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(when_both_are_ready, range(2)))


def _check_pair(name: str, how: str, outcomes: list[Outcome], times_listed: int) -> Check:
    references = {each.refund.reference for each in outcomes if each.refund}
    if len(references) > 1 or times_listed > 1:
        return Check(name, False, _("{how}, one request was paid twice.").format(how=how))
    # Any other refusal shows nothing: the payment may simply have had too little left for a second refund.
    unclear = [
        each for each in outcomes if not (each.refund or each.already_made or (name == "together" and _is_busy(each)))
    ]
    if unclear or not references:
        sentence = _("{how}, a request got no clear answer ({code}). Run the probe again.")
        return Check(name, None, sentence.format(how=how, code=(unclear or outcomes)[0].code))
    return Check(name, True, _("{how}, one request made one refund.").format(how=how))


def _is_busy(outcome: Outcome) -> bool:
    is_conflict = outcome.http_status == 409 or outcome.code == "in_progress"
    return is_conflict and outcome.verdict == Verdict.UNKNOWN and not outcome.bars_resend


def _check_look_up(adapter: Adapter, payment: str, sent: RefundReport, our_id: UUID, started: datetime) -> Check:
    def is_found() -> bool:
        with suppress(ReadFailed):
            lists = [adapter.refunds(payment=payment)]
            if not adapter.guarantees.account_list_lag:
                lists.append(adapter.refunds(since=started - _CLOCK_SKEW))
            is_listed = all(any(each.operation_id == our_id for each in listed) for listed in lists)
            return is_listed and adapter.refund(sent.reference) is not None
        return False

    if _eventually(is_found):
        return Check("found", True, _("A refund was found by our id, as one with a lost reply would have to be."))
    return Check("found", False, _("A refund could not be found by our id, so a lost reply would need a person."))


def _check_event(account: Account, sent: RefundReport, our_id: UUID) -> Check:
    events = account.webhooks.filter(happened_at__isnull=False, payment_references__contains=[*sent.payment_references])
    if account.encrypted_webhook_secrets and _eventually(events.filter(report__operation_id=str(our_id)).exists):
        return Check("found", True, _("A notification named the refund by our id, which a lost reply would need."))
    return Check("found", None, _no_event_yet())


def _check_heard(account: Account, sent: RefundReport) -> Check:
    if account.encrypted_webhook_secrets and _eventually(
        account.webhooks.filter(refund_reference=sent.reference).exists
    ):
        return Check("heard", True, _("A notification of the refund came, and its signature was good."))
    return Check("heard", None, _no_event_yet())


def _no_event_yet() -> str:
    return _("No notification of the refund has come yet. It can take minutes: see the account’s page.")


def _times_listed(adapter: Adapter, payment: str) -> Counter[UUID | None]:
    with suppress(ReadFailed):
        return Counter(each.operation_id for each in adapter.refunds(payment=payment))
    return Counter()


def _eventually(is_so: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_so():
        if time.monotonic() >= deadline:
            return False
        time.sleep(PATIENCE_SECONDS / 20)
    return True


@transaction.atomic
def _record_failure(account: Account, actor: Actor) -> None:
    """The live accounts too: that test mode pays twice is reason enough to doubt them."""
    live = account.shop.accounts.filter(processor=account.processor, mode=Mode.LIVE).order_by("id")
    for each in (account, *live):
        _record(each, actor, "Probe failed", deduplication_proven_at=None, deduplication_failed_at=timezone.now())


@transaction.atomic
def _record(account: Account, actor: Actor, reason: str, **values: Any) -> None:
    # A save writes the whole row, so it starts from the row as it now is.
    account.refresh_from_db(from_queryset=Account.objects.select_for_update(no_key=True))
    for name, value in values.items():
        setattr(account, name, value)
    history.save(account, actor=actor, reason=reason)
