"""The records that a reviewer decides on, read in a fixed number of queries."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.contrib.postgres.expressions import ArraySubquery
from django.contrib.postgres.fields import ArrayField
from django.db.models import BigIntegerField, JSONField, OuterRef, Prefetch, QuerySet, prefetch_related_objects
from django.utils import timezone
from django.utils.functional import cached_property

from approvals.customer_record import CustomerRecord, Tally, orders_of
from approvals.decisions import approving
from approvals.models import WAITING, Member, Proposal, Status
from approvals.policy import authority
from approvals.policy.routing import is_hand_off
from approvals.proposals import editing, wording
from approvals.proposals.review import Review, review
from approvals.proposals.shipments import stop_needed
from approvals.snapshots import OrderSnapshot, load_snapshot, no_such_proposal
from ledger.core.actors import Actor
from ledger.core.shares import share
from ledger.errors import Refusal
from ledger.models import Line, Operation, Order, Payment
from refunds.common import sql_pieces
from refunds.console.base.access import ConsoleRequest, signed_in_at
from refunds.console.queue.presence import others_looking
from refunds.console.queue.queue_query import STANDING
from refunds.console.teamwork import panel

RECENT_REFUNDS_SHOWN = 5
_OPERATION_FACTS = ("state", "is_hand_off", "has_stray_refund")

_LAST_ENTRY = """
    SELECT COALESCE(max(e.id), 0) FROM ledger_payment p JOIN ledger_entry e ON e.payment_id = p.id
    WHERE p.order_id = approvals_proposal.order_id
"""
_APPROVERS = f"ARRAY(SELECT (SELECT user_id FROM approvals_member WHERE id = a.member_id) {STANDING} ORDER BY a.id)"
_RECENT_REFUNDS = f"""
    to_jsonb(ARRAY(
        SELECT jsonb_build_object(
            'id', p.id, 'amount_minor', p.amount_minor, 'currency', p.currency, 'status', p.status,
            'number', o.number, 'at', p.requested_at, {", ".join(f"'{name}', op.{name}" for name in _OPERATION_FACTS)}
        )
        FROM ledger_order o JOIN approvals_proposal p ON p.order_id = o.id
        LEFT JOIN ledger_operation op ON op.id = p.operation_id
        WHERE o.customer_id = ledger_order.customer_id AND o.id <> ledger_order.id
        AND p.status NOT IN ('{Status.SUPERSEDED}', '{Status.WITHDRAWN}')
        ORDER BY p.requested_at DESC, p.leg LIMIT {RECENT_REFUNDS_SHOWN}
    ))
"""


@dataclass(frozen=True)
class Item:
    name: str
    quantity: int
    ordered: int
    before_discount_minor: int
    discount_minor: int


@dataclass(frozen=True)
class Leg:
    proposal: Proposal
    is_hand_off: bool


def open_dossier(request: ConsoleRequest, proposal_id: UUID) -> "Dossier":
    if found := open_dossiers(request, [proposal_id]):
        return found[0]
    raise no_such_proposal()


def open_dossiers(request: ConsoleRequest, proposal_ids: list[UUID]) -> list["Dossier"]:
    """Oldest first, leaving out any that are not this shop's."""
    found = sorted(_with_context(proposal_ids, request.member), key=lambda each: (each.requested_at, each.leg))
    orders = {each.order_id: each.order for each in found}
    payments = Prefetch("payments", Payment.objects.select_related("account__caps"))
    prefetch_related_objects(list(orders.values()), "lines", "returns", payments)
    for order in orders.values():
        order.shop = request.shop
    snapshots = {order.id: load_snapshot(order) for order in orders.values()}
    for each in found:
        snapshots[each.order_id].customer_record = CustomerRecord(each.customers_orders)
    is_fresh = authority.is_fresh(signed_in_at(request))
    return [Dossier(request.member, is_fresh, each, snapshots[each.order_id]) for each in found]


@dataclass
class Dossier:
    member: Member
    is_fresh: bool
    # The proposal with its notes and the annotations of `_with_context`.
    asked: Any
    snapshot: OrderSnapshot

    @property
    def order(self) -> Order:
        return self.snapshot.order

    @property
    def proposal(self) -> Proposal:
        return self.snapshot.get(self.asked.id)

    @property
    def is_waiting(self) -> bool:
        return self.proposal.status in WAITING

    @property
    def present_version(self) -> Proposal:
        if self.proposal.status != Status.SUPERSEDED:
            return self.proposal
        legs = self.snapshot.legs(self.proposal.group)
        return min(legs, key=lambda leg: leg.status not in WAITING, default=self.proposal)

    @property
    def earlier_version(self) -> Proposal | None:
        return self.snapshot.get(self.asked.supersedes_id) if self.asked.supersedes_id else None

    @property
    def first_version(self) -> Proposal:
        version = self.asked
        while version.supersedes_id:
            version = self.snapshot.get(version.supersedes_id)
        return version

    @property
    def keeps_the_money(self) -> bool:
        """Whether this version pays just what the earlier one would have, as after an edit of its notes."""
        if (earlier := self.earlier_version) is None:
            return False
        return editing.keeps_the_money([self.asked], [earlier]) and self.asked.total_minor == earlier.total_minor

    @cached_property
    def review(self) -> Review:
        return review(self.snapshot, [leg for leg in self.snapshot.legs(self.proposal.group) if leg.status in WAITING])

    @property
    def amount_minor(self) -> int:
        """What a decision now is about. Less than the total if a linked proposal was decided without this one."""
        if not self.is_waiting:
            return self.proposal.total_minor
        return sum(leg.amount_minor for leg in self.review.legs)

    @cached_property
    def legs(self) -> list[Leg]:
        return [Leg(each, is_hand_off(each, getattr(each.payment.account, "caps", None))) for each in self.review.legs]

    @cached_property
    def items(self) -> list[Item]:
        items, adjusted, by_line = [], self.proposal.adjusted_before, self.proposal.goods.by_line()
        for line in self.order.lines.all():
            if runs := [run for run in by_line.get(line.ref, []) if run.quantity]:
                discount = sum(share(line.discount_minor, of=line.quantity, units=run.numbers) for run in runs)
                paid, quantity = sum(run.amount_minor for run in runs), sum(run.quantity for run in runs)
                items.append(
                    Item(line.name, quantity, line.quantity, paid + adjusted.get(line.ref, 0) + discount, discount)
                )
        return items

    @property
    def adjusted_line(self) -> Line | None:
        ref = self.proposal.goods.adjusted_line
        return next((line for line in self.order.lines.all() if line.ref == ref), None)

    @property
    def adjusted_before_minor(self) -> int:
        return sum(self.proposal.adjusted_before.values())

    @property
    def discount_minor(self) -> int:
        return sum(item.discount_minor for item in self.items)

    @property
    def tax_minor(self) -> int:
        return sum(run.tax_minor for run in self.proposal.goods.units)

    @property
    def others_on_the_order(self) -> list[Proposal]:
        present = [each for each in self.snapshot.proposals if each.status != Status.SUPERSEDED]
        return [each for each in present if each not in self.review.legs]

    @property
    def elsewhere_minor(self) -> int:
        return sum(payment.elsewhere_minor for payment in self.order.payments.all())

    @property
    def recent_refunds(self) -> list[dict[str, Any]]:
        """On the customer's other orders. `standing` is enough of a row to draw its status tag."""
        return [
            {**each, "at": datetime.fromisoformat(each["at"]), "standing": _standing(each)}
            for each in self.asked.recent_refunds
        ]

    @property
    def year(self) -> Tally:
        return self.snapshot.customer_record.tally(self.order.currency)

    @property
    def other_not_received(self) -> int:
        return self.snapshot.customer_record.tally(self.order.currency, beside=self.order.id).not_received

    @property
    def team(self) -> panel.Panel:
        return panel.Panel(self.asked)

    @property
    def approvers(self) -> list[Actor]:
        return [Actor.person(user_id) for user_id in self.asked.approver_ids]

    @cached_property
    def why_not(self) -> Refusal | None:
        return approving.why_not(self.member, self.snapshot, self.review.legs, self.review.assessment)

    @property
    def needs_second_factor(self) -> bool:
        return self.review.assessment.needs_second_factor

    @cached_property
    def needs_password(self) -> bool:
        if self.is_fresh or self.why_not or self.needs_second_factor:
            return False
        # Someone may approve what they wrote only in solo mode, so there is no need to ask again.
        wrote = any(self.member.user_id in leg.writers for leg in self.review.legs)
        facts = (self.member, self.snapshot, self.review.legs, self.review.assessment)
        return wrote or self.review.assessment.needs_fresh_sign_in or approving.stands_for_two(*facts)

    @cached_property
    def in_the_shop(self) -> str:
        terms = next((leg.in_shop for leg in self.review.legs if leg.in_shop and leg.in_shop.carries_goods), None)
        return wording.in_the_shop(terms) if terms else ""

    @cached_property
    def shipment_to_stop(self) -> str:
        """What must not ship once this refund is approved, or nothing."""
        stop = stop_needed(self.snapshot, self.proposal)
        return stop.sentence(self.order) if stop else ""

    @property
    def holds_until(self) -> datetime:
        return timezone.now() + timedelta(hours=self.snapshot.policy.approval_hours)


def _standing(summary: dict[str, Any]) -> Operation | Proposal:
    if not summary["state"] or summary["status"] != Status.APPROVED:
        return Proposal(status=summary["status"])
    return Operation(**{name: summary[name] for name in _OPERATION_FACTS})


def _with_context(ids: list[UUID], member: Member) -> QuerySet[Any]:
    asked = Proposal.objects.filter(pk__in=ids, shop=member.shop_id)
    return asked.select_related(
        "order__customer", "order__freshness", "justification", "deduction_note", "note"
    ).annotate(
        # Read before the balances, so that it never stands for an entry which the page does not show.
        seen_entry_id=sql_pieces.expression(_LAST_ENTRY, BigIntegerField()),
        approver_ids=sql_pieces.expression(_APPROVERS, ArrayField(BigIntegerField())),
        lookers=others_looking(member.user_id),
        recent_refunds=sql_pieces.expression(_RECENT_REFUNDS, JSONField()),
        customers_orders=ArraySubquery(orders_of(OuterRef("order__customer_id"))),
        **panel.of_proposals(member),
    )
