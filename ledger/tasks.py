"""The ledger's background work, and which of it is due."""

import logging
from collections.abc import Iterator
from datetime import timedelta

from celery import shared_task

from ledger.accounts import budget, bulkhead
from ledger.core.timings import pace
from ledger.db import locks
from ledger.db.due_work import put_off, take_due
from ledger.models import Account, Shop, Webhook
from ledger.processors.contract import ReadFailed
from ledger.settlement import daily_check, lookups, webhooks

log = logging.getLogger(__name__)


def due() -> Iterator[tuple[str, str | int]]:
    for webhook_id in take_due(Webhook):
        yield apply_webhook.name, webhook_id
    for account_id in take_due(Account, hold=timedelta(seconds=pace().account_pass_seconds)):
        yield read_account.name, account_id


@shared_task(name="ledger.apply_webhook")
def apply_webhook(webhook_id: int) -> None:
    if webhook := Webhook.objects.select_related("account").filter(pk=webhook_id).first():
        try:
            with bulkhead.place_at(webhook.account) as has_place, locks.waiting_briefly(), budget.in_the_background():
                if has_place:
                    webhooks.apply_webhook(webhook_id)
                else:
                    put_off(webhook)
        except locks.Busy:
            put_off(webhook, by=pace().wait_after_attempts(1))


@shared_task(name="ledger.read_account")
def read_account(account_id: int) -> None:
    account = Account.objects.get(pk=account_id)
    try:
        with bulkhead.place_at(account) as has_place, locks.waiting_briefly(), budget.in_the_background():
            if has_place:
                lookups.read_account(account)
            else:
                put_off(account)
    except locks.Busy:
        # If it was a deep pass, the next must be one too: only those find late failures.
        Account.objects.filter(pk=account_id).update(deep_passed_at=account.deep_passed_at)
        put_off(account, by=pace().lost_task)
    except ReadFailed as error:
        log.warning("The pass over account %s stopped short (%s). The next one covers it.", account_id, error)


@shared_task(name="ledger.check_orders")
def check_orders() -> None:
    for shop in Shop.objects.filter(id__in=daily_check.shops_due()):
        daily_check.check_orders(shop)
