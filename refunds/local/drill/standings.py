"""Reads where the desk says that each refund stands."""

from collections import defaultdict

from django.db import transaction
from django.db.models import F, Q

from approvals.models import WAITING, Proposal, Status
from ledger.core.states import State
from ledger.db import sql
from ledger.models import Attempt, ExceptionKind, Operation, RefundException, Webhook
from ledger.settlement.escalation import why_no_resend
from refunds.local.drill.evidence import Standing
from refunds.orders.write_back import models as write_back


@transaction.atomic
def read_standings() -> dict[str, Standing]:
    """By operation id, from one snapshot, since the workers may still be running."""
    sql.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
    # A refund that goes back to staff may be reissued under another id, but stays in its group.
    queued = set(Proposal.objects.filter(status__in=WAITING).values_list("group", "payment_id"))
    unresolved = RefundException.objects.filter(resolved_at=None).values_list("operation_id", flat=True)
    raised = set(unresolved.exclude(kind=ExceptionKind.SHOP_DIFFERS))
    shop_tasks = set(unresolved.filter(kind=ExceptionKind.SHOP_DIFFERS))
    to_record = write_back.WriteBack.objects.filter(
        standing__in=[write_back.Standing.TO_RECORD, write_back.Standing.BLOCKED]
    )
    being_recorded = set(to_record.values_list("operation_id", flat=True))
    # A refund is withdrawn when the shop has refunded its units, and the supervisor is asked about the shop's.
    asked_about = RefundException.objects.filter(resolved_at=None, kind=ExceptionKind.MADE_ELSEWHERE).values("order")
    overtaken = Proposal.objects.filter(status=Status.WITHDRAWN, order__in=asked_about)
    raised |= set(overtaken.values_list("operation_id", flat=True))
    late = Attempt.objects.filter(Q(reply=None) | Q(reply__created_at__gt=F("lease_ends_at")))
    cut_off = set(late.values_list("operation_id", flat=True))
    heard_of = set(Webhook.objects.exclude(refund_reference="").values_list("refund_reference", flat=True))
    unknown = Operation.objects.filter(state=State.UNKNOWN).select_related("account")
    resendable = {operation.id for operation in unknown if not why_no_resend(operation)}
    operations = {row[0]: row[1:] for row in Operation.objects.values_list("id", "state", "reference")}
    admissions = defaultdict(list)
    for operation_id, created_at in Attempt.objects.values_list("operation_id", "created_at"):
        admissions[operation_id].append(created_at.timestamp())

    standings = {}
    proposals = Proposal.objects.values_list(
        "operation_id", "group", "payment_id", "status", "payment__elsewhere_minor"
    )
    for operation_id, group, payment_id, status, elsewhere_minor in proposals:
        state, reference = operations.get(operation_id, ("", ""))
        is_unsent = status == Status.APPROVED and state in ("", State.RESERVED)
        standings[str(operation_id)] = Standing(
            state=state,
            reference=reference,
            is_in_queue=(group, payment_id) in queued,
            has_open_exception=operation_id in raised,
            is_under_way=is_unsent
            or state == State.SENDING
            or operation_id in resendable
            or operation_id in being_recorded,
            was_cut_off=operation_id in cut_off,
            had_webhook=reference in heard_of,
            has_shop_task=operation_id in shop_tasks,
            elsewhere_minor=elsewhere_minor,
            admitted_at=tuple(admissions[operation_id]),
        )
    return standings
