"""A processor's notification is stored, answered, and then checked with the processor wherever it can be asked."""

from collections.abc import Mapping
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from ledger.core.actors import Actor
from ledger.core.timings import pace
from ledger.models import Account, Operation, Source, Webhook
from ledger.processors.contract import Hint, ReadFailed, RefundReport
from ledger.processors.registry import adapter_for, guarantees_of
from ledger.settlement import lookups, signed_events
from ledger.settlement.settling import Settled, would_change

# By then the account-wide pass has covered whatever the notification was about.
_GIVE_UP_AGE = timedelta(days=3)


def store_webhook(account: Account, *, body: bytes, headers: Mapping[str, str]) -> list[Webhook]:
    """Verify and store. Returns those that are new and need `apply_webhook`."""
    # Outside the transaction, since verifying may have to fetch a certificate.
    return _store(account, adapter_for(account).read_webhook(body, headers))


@transaction.atomic
def _store(account: Account, hints: list[Hint]) -> list[Webhook]:
    waiting = []
    for hint in hints:
        result = _first_result(account, hint)
        is_waiting = result == Webhook.Result.WAITING
        report = hint.report if is_waiting and not guarantees_of(account).can_look_up else None
        # One that cannot be read is dated too, since it must be found before its payment is refunded.
        undated = timezone.now() if result == Webhook.Result.UNREADABLE else None
        webhook, is_new = Webhook.objects.get_or_create(
            account=account,
            event_id=hint.event_id,
            defaults={
                "event_type": hint.event_type,
                "refund_reference": hint.refund_reference,
                "payment_references": list(hint.payment_references),
                "order_reference": hint.order_reference,
                "report": signed_events.as_stored(report) if report else {},
                "happened_at": hint.happened_at if report else undated,
                "result": result,
                "due_at": timezone.now() + pace().lost_task if is_waiting else None,
            },
        )
        if is_new and is_waiting:
            waiting.append(webhook)
    return waiting


def apply_webhook(webhook_id: int) -> None:
    webhook = Webhook.objects.select_related("account").filter(pk=webhook_id, result=Webhook.Result.WAITING).first()
    if webhook is None:
        return
    if webhook.report:
        signed_events.apply_report(webhook)
        return
    try:
        result = _check(webhook)
    except ReadFailed:
        result = Webhook.Result.WAITING
    now = timezone.now()
    age = now - webhook.created_at
    if result == Webhook.Result.WAITING and age > _GIVE_UP_AGE:
        result = Webhook.Result.UNMATCHED
    due_at = now + pace().wait_at_age(age) if result == Webhook.Result.WAITING else None
    Webhook.objects.filter(pk=webhook_id, result=Webhook.Result.WAITING).update(result=result, due_at=due_at)


def _first_result(account: Account, hint: Hint) -> Webhook.Result:
    if hint.mode != account.mode or not (hint.refund_reference or hint.payment_references or hint.order_reference):
        return Webhook.Result.IGNORED
    is_usable = (
        guarantees_of(account).can_look_up
        or hint.order_reference
        or (hint.report and hint.happened_at and hint.payment_references)
    )
    if not is_usable:
        return Webhook.Result.UNREADABLE
    return Webhook.Result.APPLIED if _echoes_the_books(account, hint) else Webhook.Result.WAITING


def _echoes_the_books(account: Account, hint: Hint) -> bool:
    """Each refund of ours comes back as events. Reading it again for each would double the requests that it takes."""
    if not guarantees_of(account).can_look_up:
        return False
    if isinstance(report := hint.report, RefundReport):
        ours = account.operations.filter(reference=report.reference, paid_minor=report.amount_minor).first()
        return ours is not None and ours.state == report.status and not would_change(ours, report)
    if hint.refunded_minor:
        # With nothing else under way or made elsewhere, the total can only be of our own refunds.
        alone = {"reserved_minor": 0, "elsewhere_minor": 0, "refunded_minor": hint.refunded_minor}
        return account.payments.filter(reference__in=hint.payment_references, **alone).exists()
    return False


def _check(webhook: Webhook) -> Webhook.Result:
    account, reference = webhook.account, webhook.refund_reference
    if webhook.order_reference:
        lookups.read_order_since(account, webhook.order_reference, since=webhook.created_at)
        return Webhook.Result.APPLIED
    actor = Actor.processor(account.id)
    results: set[Settled | None] = set()
    if reference:
        results.add(lookups.read_refund(account, reference, source=Source.WEBHOOK, actor=actor))
    # Several refunds made elsewhere may add up to one rise in the shop's total, so they are read together.
    if not reference or not Operation.objects.filter(account=account, reference=reference).exists():
        payment = account.payments.filter(reference__in=webhook.payment_references).first()
        if payment is None and Settled.APPLIED not in results:
            return Webhook.Result.UNMATCHED
        if payment:
            results |= lookups.read_payment(payment, source=Source.WEBHOOK, actor=actor)
    return Webhook.Result.WAITING if Settled.STALE in results else Webhook.Result.APPLIED
