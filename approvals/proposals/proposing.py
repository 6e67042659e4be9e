"""Quoting, proposing and editing a refund. The server computes the amount and chooses the destination."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.models import APPROVERS, WAITING, Proposal, Status
from approvals.policy import in_shop
from approvals.policy.answers import Answer
from approvals.policy.authority import require_of_person
from approvals.policy.rules import assess
from approvals.proposals import editing, lifecycle, placing, repeats, shop_quotes
from approvals.proposals.review import Review, refresh_flags, review
from approvals.snapshots import LockedSnapshot, OrderSnapshot, load_snapshot, lock_snapshot
from ledger.accounts.restores import new_operation_ids
from ledger.books import claims, exceptions, quotes
from ledger.books.quotes import Wanted
from ledger.core import terms, tracing
from ledger.core.actors import Actor, ActorKind
from ledger.core.inputs import RefundRequest
from ledger.errors import Conflict, Forbidden, Refusal
from ledger.models import ExceptionKind, Order, Resolution
from ledger.processors.contract import ReadFailed
from ledger.settlement import lookups, payment_checks


@dataclass(frozen=True)
class Proposed:
    # One proposal, or linked ones when the refund goes to several payments.
    legs: list[Proposal]
    replayed: bool
    # It was replayed, though the request could as well be for other units.
    may_be_further: bool = False

    @property
    def proposal(self) -> Proposal:
        return self.legs[0]


@dataclass(frozen=True)
class Quote:
    # Its legs are unsaved, unless the request repeats a proposal that is open or in flight.
    review: Review
    is_repeat: bool


def quote(
    *,
    order: Order,
    request: RefundRequest,
    supersedes: UUID | None = None,
    payment_id: int | None = None,
    deliberate_repeat: bool = False,
    actor: Actor | None = None,
    request_id: UUID | None = None,
) -> Quote:
    """What `propose` would do. It changes nothing, and reports the policy's refusal instead of raising it."""
    snapshot = load_snapshot(Order.objects.select_related("shop__policy").get(pk=order.pk))
    old = snapshot.legs(snapshot.get(supersedes).group) if supersedes else []
    wanted = _wanted(snapshot, request, old)
    is_person = actor is not None and actor.kind == ActorKind.PERSON
    found = placing.look_up(snapshot, request, wanted, old, request_id, is_person, deliberate_repeat)
    if found.existing:
        return Quote(review(snapshot, found.existing), is_repeat=True)
    legs = draft(snapshot, request, wanted, old, found, payment_id, deliberate_repeat)
    for leg in legs:
        leg.writers = editing.writers(legs, old, actor) if actor else []
    return Quote(review(snapshot, legs), is_repeat=False)


def propose(*, order: Order, request: RefundRequest, actor: Actor, **options: Any) -> Proposed:
    """Ask the processor, so that the reviewer sees the true balance, then `propose_as_read`.

    Call it with no transaction open.
    """
    read_payments(order)
    choices = {name: value for name, value in options.items() if name not in ("justification", "seen_paid")}
    ask_for_a_quote(order, request, actor=actor, **choices)
    return propose_as_read(order=order, request=request, actor=actor, **options)


@tracing.step("propose")
@transaction.atomic
def propose_as_read(
    *,
    order: Order,
    request: RefundRequest,
    actor: Actor,
    justification: str = "",
    supersedes: UUID | None = None,
    payment_id: int | None = None,
    deliberate_repeat: bool = False,
    request_id: UUID | None = None,
    seen_paid: int | None = None,
) -> Proposed:
    """Propose a refund or, with `supersedes`, edit one. A repeat returns the first, and moves nothing.

    No fingerprint stops a deliberate repeat or a further claim, so those replay by `request_id`: a form's, or a case's.
    `seen_paid` is how many of the order's refunds were paid when a person's form was drawn.
    """
    is_person = require_of_person(actor, order.shop_id, *APPROVERS) is not None
    if not is_person and (payment_id or deliberate_repeat):
        raise Forbidden("staff_only", _("Only staff can choose the payment, or repeat a refund on purpose."))
    snapshot = lock_snapshot(order.id)
    edited = snapshot.get(supersedes) if supersedes else None
    old = snapshot.legs(edited.group) if edited else []
    wanted = _wanted(snapshot, request, old)
    # An agent words its retries afresh, and must not undo an approval by that.
    is_reworded = is_person and bool(old) and editing.changes_words(old[0], request, justification)
    if edited and not is_reworded and editing.is_already_made(edited, old, request, wanted, payment_id):
        return _replay(placing.current_or_paid(snapshot, edited.group, request, wanted) or old)
    if edited:
        editing.refuse_unless_editable(edited, old)
    found = placing.look_up(snapshot, request, wanted, old, request_id, is_person, deliberate_repeat)
    if found.existing and edited:
        raise Conflict("already_proposed", _("Another proposal on this order already asks for exactly that."))
    if found.existing:
        _refuse_another_destination(found.existing[0], request)
        return replace(_replay(found.existing), may_be_further=placing.may_be_further(snapshot, request, wanted))
    if found.is_further and not (request.another or old) and seen_paid not in (None, count_paid(snapshot)):
        sentence = _(
            "A refund of the same items was paid after you opened this form, so nothing was proposed. "
            "If these are other units, propose it again."
        )
        raise Conflict("paid_meanwhile", sentence)
    legs = draft(snapshot, request, wanted, old, found, payment_id, deliberate_repeat)
    if refusal := assess(snapshot, legs).first(Answer.REFUSE):
        raise Conflict("policy_refused", "{sentence}", sentence=refusal.sentence, rule=refusal.rule)
    _store(snapshot, legs, old, request, actor, justification)
    tracing.about(group=found.group, operation_id=legs[0].operation_id, is_origin=not old)
    return Proposed(legs, replayed=False)


def count_paid(snapshot: OrderSnapshot) -> int:
    return sum(each.is_paid for each in snapshot.proposals)


def read_payments(order: Order) -> None:
    """As a courtesy only. The read that protects the money is the one before sending."""
    with suppress(ReadFailed):
        lookups.read_order(order)
    for payment in order.payments.select_related("account"):
        with suppress(ReadFailed):
            payment_checks.check_and_read(payment)


def ask_for_a_quote(order: Order, request: RefundRequest, **choices: Any) -> None:
    """Also a courtesy: a difference is then seen at the first approval, and not after it."""
    if order.source_id:
        with suppress(ReadFailed, Refusal):
            drafted = quote(order=order, request=request, **choices)
            for leg in [] if drafted.is_repeat else drafted.review.legs:
                shop_quotes.ask(order, leg)


def _replay(legs: list[Proposal]) -> Proposed:
    tracing.about(group=legs[0].group, operation_id=legs[0].operation_id)
    tracing.note(replayed=True)
    return Proposed(legs, replayed=True)


def _refuse_another_destination(existing: Proposal, request: RefundRequest) -> None:
    """It is the same refund, but replaying it would tell a customer who asked for money that money is coming."""
    if request.store_credit not in (None, bool(existing.is_store_credit)):
        as_credit = _("This refund is already proposed as store credit. To give money instead, edit that proposal.")
        as_money = _("This refund is already proposed as money. To give store credit instead, edit that proposal.")
        raise Conflict(
            "other_destination", as_credit if existing.is_store_credit else as_money, proposal_id=str(existing.id)
        )


def _wanted(snapshot: OrderSnapshot, request: RefundRequest, old: list[Proposal]) -> Wanted:
    wanted = quotes.read_request(snapshot.order, request)
    if not old or wanted.bare_minor is None or wanted.return_ref:
        return wanted
    # Settling a refund at another amount is still a refund of those goods, which must not come free.
    goods = old[0].goods
    return replace(
        wanted, quantities=goods.quantities(), shipping=bool(goods.shipping_minor), return_ref=goods.return_ref
    )


def taken_on(snapshot: OrderSnapshot, *, ignoring_group: UUID | None = None) -> claims.Taken:
    """Only a proposal claims anything, so an order that never had one costs no query."""
    return claims.taken_on(snapshot.order, ignoring_group=ignoring_group) if snapshot.proposals else claims.Taken()


def draft(
    snapshot: OrderSnapshot,
    request: RefundRequest,
    wanted: Wanted,
    old: list[Proposal],
    found: placing.Found,
    payment_id: int | None = None,
    deliberate_repeat: bool = False,
    *,
    operation_ids: Iterator[UUID] | None = None,
) -> list[Proposal]:
    """Unsaved proposals for what is wanted, priced and shared among the payments."""
    order, group, previous = snapshot.order, found.group, old[0] if old else None
    price = quotes.price(order, wanted, taken_on(snapshot, ignoring_group=group))
    # An edit frees what its earlier version had reserved, so it is priced on copies that show as much.
    payments = quotes.as_if_released(
        order, [leg.operation_or_none for leg in old if leg.operation_or_none and leg.is_unsent]
    )
    promised: Counter[int] = Counter()
    for other in snapshot.others(group):
        promised[other.payment_id] += other.amount_minor if other.is_live and not other.operation_or_none else 0
    shares = quotes.allocate(
        payments,
        amount_minor=price.amount_minor,
        currency=order.currency,
        reason=request.reason,
        promised=promised,
        payment_id=payment_id,
    )
    fingerprint = repeats.fingerprint(order.id, wanted)
    shared = {
        "group": group,
        "shop_id": order.shop_id,
        "order": order,
        "goods_json": price.goods.as_json(),
        "deduction_minor": price.deduction_minor,
        "total_minor": price.amount_minor,
        "currency": order.currency,
        "reason": request.reason,
        "is_computed": wanted.bare_minor is None,
        "is_store_credit": request.store_credit or None,
        "fingerprint": repeats.further_fingerprint(fingerprint, price.goods) if found.is_further else fingerprint,
        "terms_version": terms.newest_version(),
        "is_deliberate_repeat": deliberate_repeat or bool(previous and previous.is_deliberate_repeat),
        "parcel_received_at": _parcel_received_at(order, wanted, previous),
    }
    if previous:
        shared |= {"supersedes": previous, "requested_at": previous.requested_at, "is_escalated": previous.is_escalated}
        shared["note_id"] = previous.note_id if previous.is_escalated else None  # The question for the supervisor.
        shared["recall_id"] = previous.recall_id
    operation_ids = operation_ids or new_operation_ids()
    legs = [
        Proposal(leg=leg, payment=payment, amount_minor=amount_minor, operation_id=next(operation_ids), **shared)
        for leg, (payment, amount_minor) in enumerate(shares)
    ]
    for leg in legs:
        leg.status, leg.is_just_drafted = Status.AWAITING_APPROVAL, True
    in_shop.bind(order, legs, restock=request.restock)
    return legs


def _parcel_received_at(order: Order, wanted: Wanted, previous: Proposal | None) -> datetime | None:
    if parcel := next((each for each in order.returns.all() if each.ref == wanted.return_ref), None):
        return parcel.received_at
    had = previous.goods.quantities() if previous else {}
    is_same_parcel = all(quantity <= had.get(ref, 0) for ref, quantity in wanted.quantities.items())
    return previous.parcel_received_at if previous and is_same_parcel else None


def _store(
    snapshot: LockedSnapshot,
    legs: list[Proposal],
    old: list[Proposal],
    request: RefundRequest,
    actor: Actor,
    justification: str,
) -> None:
    customer_id = snapshot.order.customer_id
    earlier = (old[0].justification, old[0].deduction_note) if old else (None, None)
    words = (justification, request.deduction.reason if request.deduction else "")
    note, deduction_note = (
        editing.kept_or_written(*each, customer_id=customer_id) for each in zip(earlier, words, strict=True)
    )
    writers = editing.writers(legs, old, actor)
    for previous in old:
        if previous.status in (*WAITING, Status.APPROVED):
            lifecycle.end(snapshot.order, previous, Status.SUPERSEDED, actor=actor, reason="Edited")
    payments = {payment.id: payment for payment in snapshot.order.payments.all()}
    for leg in legs:
        leg.payment, leg.writers = payments[leg.payment_id], writers
        leg.author_kind, leg.author_id = actor.kind, actor.id
        leg.justification, leg.deduction_note = note, deduction_note
    lifecycle.open_proposals(snapshot, legs, actor=actor, reason="Edited" if old else "Proposed")
    for failed in snapshot.proposals:
        if repeats.is_same_refund(failed, legs[0]) and failed.operation_or_none and not failed.is_live:
            exceptions.resolve_open(
                snapshot.order,
                [ExceptionKind.STILL_OWED],
                subject=failed.operation_id,
                actor=actor,
                resolution=Resolution.REPLACED,
            )
    refresh_flags(snapshot)
