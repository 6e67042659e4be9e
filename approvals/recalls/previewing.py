"""Working out each order's terms, a batch at a time. It asks no processor and claims nothing."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.customer_record import CustomerRecord
from approvals.models import Cause, Recall, RecallOrder, RecallState
from approvals.policy import customer_rules
from approvals.proposals import shipments
from approvals.recalls import drafting, listing
from approvals.recalls.planning import LeftOut, plan
from approvals.recalls.records import last_entry_ids, set_state
from approvals.snapshots import OrderSnapshot, load_snapshot, lock_free_snapshots
from ledger.accounts.restores import new_operation_ids
from ledger.core.actors import WORKER
from ledger.core.card_numbers import without_card_numbers
from ledger.core.money import MAX_MINOR

# Their orders are locked while they are read.
BATCH = 100


def preview_some(recall: Recall) -> None:
    """One step toward the finished preview. The caller holds the recall's lock."""
    if rows := list(recall.orders.filter(state=RecallOrder.State.UNCHECKED).order_by("id")[:BATCH]):
        _check(recall, rows)
    elif recall.orders.exists() or not (numbers := drafting.numbers_with_the_items(recall)):
        _conclude(recall)
    elif len(numbers) > drafting.MAX_ORDERS:
        _refuse(recall, drafting.too_many_orders().message)
    else:
        drafting.add_orders(recall, numbers)


def leave_out(row: RecallOrder, why: LeftOut) -> None:
    row.state, row.cause, row.explanation = RecallOrder.State.LEFT_OUT, why.cause, why.explanation


def save_rows(rows: Sequence[RecallOrder]) -> None:
    """As an upsert, which costs Django a fraction of what `bulk_update` does."""
    columns = [field.name for field in RecallOrder._meta.concrete_fields if not field.primary_key]
    RecallOrder.objects.bulk_create(rows, update_conflicts=True, unique_fields=["id"], update_fields=columns)


def _check(recall: Recall, rows: list[RecallOrder]) -> None:
    _find_orders(recall, rows)
    found = {row.order_id: row for row in rows if row.order_id and row.state == RecallOrder.State.UNCHECKED}
    # Before the balances, so that it never stands for an entry which the preview did not count.
    seen = last_entry_ids(found)
    snapshots: dict[int, OrderSnapshot] = {each.order.id: each for each in lock_free_snapshots(found)}
    # The busy and the merged are read with no lock. Whatever that gets wrong, the release leaves out.
    snapshots |= {each.id: load_snapshot(each) for each in recall.shop.orders.filter(pk__in=found.keys() - snapshots)}
    listed = _listed_for_their_customers(recall, list(snapshots.values()))
    operation_ids = new_operation_ids()
    for order_id, row in found.items():
        snapshot, row.seen_entry_id = snapshots[order_id], seen.get(order_id, 0)
        if listed is not None:
            _foresee(snapshot, listed)
        _work_out(recall, row, snapshot, operation_ids)
        if listed is not None and row.amount_minor:
            listed[order_id] = row.amount_minor
    save_rows(rows)


def spellings(number: str) -> tuple[str, ...]:
    """People and spreadsheets add and drop the “#”. The exact number comes first."""
    plain = unicodedata.normalize("NFKC", number)  # Full-width digits, as a Japanese keyboard types them.
    return number, plain, plain[1:] if plain.startswith("#") else f"#{plain}"


def _find_orders(recall: Recall, rows: list[RecallOrder]) -> None:
    wanted = [each for row in rows for each in set(spellings(row.number))]
    ids = dict(recall.shop.orders.filter(number__in=wanted).values_list("number", "id"))
    taken = set(recall.orders.filter(order__in=ids.values()).values_list("order_id", flat=True))
    for row in rows:
        number = next((each for each in spellings(row.number) if each in ids), None)
        if number is None:
            row.number = without_card_numbers(row.number)[:100]
            leave_out(row, LeftOut(Cause.UNKNOWN_NUMBER))
        elif ids[number] in taken:
            leave_out(
                row, LeftOut(Cause.LISTED_TWICE, _("It is order {number}, which counts once.").format(number=number))
            )
        else:
            row.number, row.order_id = number, ids[number]
            taken.add(ids[number])


def _work_out(recall: Recall, row: RecallOrder, snapshot: OrderSnapshot, operation_ids: Iterator[UUID]) -> None:
    try:
        planned = plan(recall, snapshot, operation_ids)
    except LeftOut as why:
        leave_out(row, why)
        return
    legs = planned.legs
    row.state, row.currency, row.amount_minor = RecallOrder.State.LISTED, legs[0].currency, legs[0].total_minor
    row.terms_digests, row.operation_ids = (
        [leg.terms_digest for leg in legs],
        [leg.terms().operation_id for leg in legs],
    )
    row.account_ids, row.shares_minor = [leg.payment.account_id for leg in legs], [leg.amount_minor for leg in legs]
    row.order_minor, row.needs_supervisor = planned.assessment.order_minor, planned.assessment.needs_supervisor
    row.stops_a_shipment = shipments.stop_needed(snapshot, legs[0]) is not None


def _listed_for_their_customers(recall: Recall, snapshots: list[OrderSnapshot]) -> dict[Any, int] | None:
    """Amounts by order. None if the policy looks at each order alone."""
    if not customer_rules.counts_across_orders(recall.shop.policy):
        return None
    theirs = recall.orders.filter(order__customer__in={each.order.customer_id for each in snapshots})
    return dict(theirs.filter(state=RecallOrder.State.LISTED).values_list("order_id", "amount_minor"))


def _foresee(snapshot: OrderSnapshot, listed: dict[Any, int]) -> None:
    """The customer's record as it will stand once their orders further up the list are approved."""
    approval = {"at": timezone.now().isoformat(), "is_computed": True, "first_run": None}
    snapshot.customer_record = CustomerRecord(
        [
            row | {"ours": [*row["ours"], approval | {"minor": listed[row["id"]]}]} if row["id"] in listed else row
            for row in snapshot.customer_record.rows
        ]
    )


def _conclude(recall: Recall) -> None:
    summary = listing.summarise(recall)
    if any(total > MAX_MINOR for total in summary["totals_minor"].values()):
        _refuse(recall, _("The total is more than one recall can hold. Split it, such as by dates."))
    else:
        state = RecallState.READY if summary["count"] else RecallState.EMPTY
        set_state(recall, state, actor=WORKER, reason="Previewed", **summary)


def _refuse(recall: Recall, explanation: str) -> None:
    set_state(recall, RecallState.WITHDRAWN, actor=WORKER, reason="Too large", explanation=explanation)
