"""A processor's notification is a hint: it is stored, answered, and then checked with the processor."""

from collections.abc import Mapping
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from ledger import reading
from ledger.actors import Actor
from ledger.models import Account, Operation, Source, Webhook
from ledger.pace import pace
from ledger.processors.contract import ReadFailed
from ledger.processors.registry import adapter_for
from ledger.settling import Settled

# By then the account-wide pass has covered whatever the notification was about.
_GIVE_UP_AGE = timedelta(days=3)


@transaction.atomic
def store_webhook(account: Account, *, body: bytes, headers: Mapping[str, str]) -> list[Webhook]:
    """Verify and store. Returns those that are new and need `apply_webhook`."""
    waiting = []
    for hint in adapter_for(account).read_webhook(body, headers):
        matters = hint.mode == account.mode and bool(hint.refund_reference or hint.payment_references)
        webhook, is_new = Webhook.objects.get_or_create(
            account=account,
            event_id=hint.event_id,
            defaults={
                "event_type": hint.event_type,
                "refund_reference": hint.refund_reference,
                "payment_references": list(hint.payment_references),
                "result": Webhook.Result.WAITING if matters else Webhook.Result.IGNORED,
                "due_at": timezone.now() + pace().lost_task if matters else None,
            },
        )
        if is_new and matters:
            waiting.append(webhook)
    return waiting


def apply_webhook(webhook_id: int) -> None:
    webhook = Webhook.objects.select_related("account").filter(pk=webhook_id, result=Webhook.Result.WAITING).first()
    if webhook is None:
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


def _check(webhook: Webhook) -> Webhook.Result:
    account, reference = webhook.account, webhook.refund_reference
    actor = Actor.processor(account.id)
    results: set[Settled | None] = set()
    if reference:
        results.add(reading.read_refund(account, reference, source=Source.WEBHOOK, actor=actor))
    # One refund made elsewhere can be set against the opening balance only beside all the others.
    if not reference or not Operation.objects.filter(account=account, reference=reference).exists():
        payment = account.payments.filter(reference__in=webhook.payment_references).first()
        if payment is None and Settled.APPLIED not in results:
            return Webhook.Result.UNMATCHED
        if payment:
            results |= reading.read_payment(payment, source=Source.WEBHOOK, actor=actor)
    return Webhook.Result.WAITING if Settled.STALE in results else Webhook.Result.APPLIED
