from celery import shared_task

from ledger.models import Shop
from refunds.statements.rematching import match_waiting_rows


@shared_task(name="statements.match_waiting_rows")
def match_waiting_rows_of_every_shop() -> None:
    for shop in Shop.objects.filter(statements__isnull=False).distinct():
        match_waiting_rows(shop)
