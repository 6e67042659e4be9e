"""What the desk sent and no statement shows."""

from django.db.models import Exists, OuterRef, QuerySet

from ledger.core.states import SENT
from ledger.models import Operation
from ledger.models.operations import IS_STORE_CREDIT
from ledger.processors.registry import is_on_statements
from refunds.finance.statements.layouts.stripe import PAYMENTS
from refunds.finance.statements.models import Kind, Row, Statement


def lacking_from(statement: Statement) -> QuerySet[Operation]:
    """Refunds that left, or may have, in the days that its rows cover, and before it was imported.

    That a statement lacks one releases nothing.
    """
    if statement.layout == PAYMENTS.layout.name:
        return Operation.objects.none()
    start = statement.shop.day_around(statement.first_at)[0]
    end = min(statement.shop.day_around(statement.last_at)[1], statement.created_at)
    shown = Row.objects.filter(operation=OuterRef("pk"), kind=Kind.REFUND)
    sent = statement.account.operations.filter(state__in=SENT, admitted_at__gte=start, admitted_at__lt=end)
    lacking = sent.exclude(Exists(shown)).exclude(IS_STORE_CREDIT)
    processor, tenders = statement.account.processor, lacking.values_list("payment", "payment__reference").distinct()
    others = [payment_id for payment_id, reference in tenders if not is_on_statements(processor, reference)]
    return lacking.exclude(payment__in=others).order_by("admitted_at", "id")
