"""The orders of a preview that a restore leaves in doubt."""

from django.db.models import Q, QuerySet

from approvals.admin import restoring
from approvals.models import Recall, RecallOrder
from approvals.recalls.previewing import spellings


def orders_in_doubt(recall: Recall) -> QuerySet[RecallOrder]:
    """Those that were on a recall that a restore ended, and so may have been paid with no record here."""
    ended = Recall.history.filter(shop=recall.shop_id, history_change_reason=restoring.REASON)
    if not (ended_ids := list(ended.values_list("id", flat=True))):
        return recall.orders.none()
    earlier = RecallOrder.objects.filter(recall__in=ended_ids).exclude(recall=recall)
    # One that had not been checked by the time of the backup has only its number, as it was typed.
    typed = earlier.filter(order=None).values_list("number", flat=True)
    numbers = {each for number in typed for each in spellings(number)}
    was_on_one = Q(order__in=earlier.values("order")) | Q(number__in=numbers)
    return recall.orders.filter(was_on_one).exclude(state=RecallOrder.State.LEFT_OUT)
