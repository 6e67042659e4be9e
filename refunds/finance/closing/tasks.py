from celery import shared_task

from ledger.db import locks
from ledger.models import Shop
from refunds.finance.closing.posting import post_what_is_new


@shared_task(name="closing.post")
def post() -> None:
    """The close posts what is new whenever it is opened. This only keeps that short."""
    with locks.semaphore("posting") as has_place:
        if has_place:
            for shop in Shop.objects.all():
                post_what_is_new(shop)
