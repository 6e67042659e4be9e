"""Making each refund on an approved list an ordinary, approved proposal, if its terms are still those on the list."""

from dataclasses import dataclass
from itertools import chain
from typing import Any
from uuid import uuid4

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import passkeys
from approvals.customer_record import CustomerRecord
from approvals.models import Approval, Cause, Proposal, Recall, RecallApproval, RecallOrder, Status
from approvals.policy import customer_rules, signatures
from approvals.proposals import lifecycle, shipments
from approvals.proposals.review import refresh_flags
from approvals.recalls import listing, planning
from approvals.recalls.planning import LeftOut
from approvals.recalls.previewing import leave_out, save_rows
from approvals.recalls.records import last_entry_ids
from approvals.snapshots import LockedSnapshot, lock_free_snapshots
from ledger.books.outbox import announce_all
from ledger.core.actors import WORKER
from ledger.db import history
from ledger.db.revisions import believe

# Their orders stay locked together for a fraction of a second, well within what a guard or a customer's request waits.
BATCH = 50
_HOW = "Approved: with its recall"


@dataclass(frozen=True)
class _Release:
    snapshot: LockedSnapshot
    legs: list[Proposal]
    # Unsaved.
    approvals: list[Approval]


def next_rows(recall: Recall, *, after_id: int) -> list[Any]:
    listed = recall.orders.filter(state=RecallOrder.State.LISTED, id__gt=after_id).order_by("id")
    rows = list(listed.annotate(customer_id=F("order__customer"), merged_into=F("order__merged_into"))[:BATCH])
    if customer_rules.counts_across_orders(recall.shop.policy):
        # A customer's second order must find their first approved, so it begins the next batch.
        customers = [row.customer_id for row in rows]
        return rows[: next((place for place, each in enumerate(customers) if each in customers[:place]), None)]
    return rows


def release(recall: Recall, rows: list[Any], approvals: list[RecallApproval], stored: listing.StoredList) -> None:
    """The caller holds the recall's lock, and has checked that the rows are on the list that these people approved.

    An order that someone else has locked keeps its place for the next turn.
    """
    snapshots = {each.order.id: each for each in lock_free_snapshots(row.order_id for row in rows)}
    believe(*(each.policy for each in snapshots.values()))
    for snapshot in sorted(snapshots.values(), key=lambda each: each.order.customer_id):
        if customer_rules.counts_across_orders(snapshot.policy):
            customer_rules.take_turns(snapshot)
            # The one that came with the order was read before it was this approval's turn.
            snapshot.customer_record = CustomerRecord.load(snapshot.order.customer_id)
    last_entries = last_entry_ids(snapshots)
    releases, proposed, left_out = [], [], []
    for row in rows:
        try:
            if row.merged_into:
                raise planning.merged()
            if not (found := snapshots.get(row.order_id)):
                continue
            # Whatever has become of that proposal, this approval has had its one use.
            if not any(each.recall_id == recall.id for each in found.proposals):
                has_news = last_entries.get(row.order_id, 0) != row.seen_entry_id
                releases.append(_prepare(recall, row, found, approvals, stored, has_news=has_news))
            proposed.append(row.id)
        except LeftOut as why:
            leave_out(row, why)
            left_out.append(row)
    if releases:
        _store(recall, releases, approvals)
    RecallOrder.objects.filter(pk__in=proposed).update(state=RecallOrder.State.PROPOSED)
    save_rows(left_out)


def _prepare(
    recall: Recall,
    row: RecallOrder,
    snapshot: LockedSnapshot,
    given: list[RecallApproval],
    stored: listing.StoredList,
    *,
    has_news: bool,
) -> _Release:
    planned = planning.plan(recall, snapshot, chain(row.operation_ids, iter(uuid4, None)))
    legs, assessment = planned.legs, planned.assessment
    terms = [leg.terms_digest for leg in legs], legs[0].total_minor, legs[0].currency
    if terms != (row.terms_digests, row.amount_minor, row.currency):
        raise LeftOut(Cause.CHANGED, _("Its refund would no longer be the one that was approved."))
    if has_news and signatures.left_outside_since(snapshot.order.id, row.seen_entry_id):
        raise LeftOut(Cause.CHANGED, _("A refund made elsewhere, or a dispute, was booked on it."))
    approvals = []
    for leg in legs:
        theirs = [_approval_of(leg, row, each, stored if assessment.needs_second_factor else None) for each in given]
        if lacking := signatures.shortfall(theirs, leg, assessment, snapshot.policy):
            raise LeftOut(Cause.POLICY, lacking)
        approvals += theirs
    return _Release(snapshot, legs, approvals)


def _approval_of(leg: Proposal, row: RecallOrder, given: RecallApproval, stored: listing.StoredList | None) -> Approval:
    """With `stored`, it carries the second factor too. That is long, and so is left off where no rule asks for it."""
    facts = {"had_fresh_sign_in": given.had_fresh_sign_in, "solo": given.solo, "seen_entry_id": row.seen_entry_id}
    factor: dict[str, Any] = {"credential": given.credential} if stored else {}
    if stored and given.assertion:
        approved = signatures.what_is_approved(leg, given.member.user_id, given.expires_at)
        factor["assertion"] = passkeys.for_one_of_a_list(
            given.assertion, approved, listing.entry_of(row), stored.path_of(row)
        )
    return signatures.unsaved_approval(leg, given.member, expires_at=given.expires_at, **facts, **factor)


def _store(recall: Recall, releases: list[_Release], given: list[RecallApproval]) -> None:
    """The rows and history that proposing and approving write, in the same few statements for any number."""
    lifecycle.open_many([(each.snapshot, each.legs) for each in releases], actor=recall.author.actor, reason="Proposed")
    how = "Approved in solo mode" if any(each.solo for each in given) else _HOW
    for member in (each.member for each in given):
        theirs = [approval for each in releases for approval in each.approvals if approval.member_id == member.id]
        history.create_all(theirs, actor=member.actor, reason=how)
    legs, now = [leg for each in releases for leg in each.legs], timezone.now()
    history.change_all(
        legs,
        actor=max(given, key=lambda each: each.id).member.actor,
        reason=how,
        status=Status.APPROVED,
        decided_at=now,
        approval_expires_at=min(each.expires_at for each in given),
        # No task is queued: the sweep finds them, and a refund that someone has just approved goes first.
        due_at=now,
    )
    announce_all("proposal.approved", shop_id=recall.shop_id, subject_ids=[leg.id for leg in legs])
    for each in releases:
        if shipments.stop_needed(each.snapshot, each.legs[0]):
            shipments.follow_approval(each.snapshot, each.legs[0], actor=WORKER)
    refresh_flags(*(each.snapshot for each in releases))
