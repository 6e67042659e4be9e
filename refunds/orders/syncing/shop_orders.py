"""Keeping the desk's copy of an order that the shop itself holds, whoever asked for it to be read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from approvals.proposals import order_updates
from ledger.accounts import configuring
from ledger.books import locking
from ledger.books.counting import freshness, reporting
from ledger.books.locking import LockedOrder
from ledger.core import signing
from ledger.core.actors import Actor
from ledger.core.inputs import CustomerData, OrderData
from ledger.db import locks
from ledger.db.observations import next_observation
from ledger.errors import Refusal
from ledger.models import MANUAL, Account, Order, Source
from ledger.models import Feed as ReportedBy
from ledger.orders import sources
from ledger.orders.storing import lock_number, recount_and_void
from ledger.processors.contract import ReadFailed, RowUnreadable
from ledger.processors.registry import adapter_for
from ledger.processors.sales import Sale
from ledger.processors.shops import BY_HAND, OrderFacts, ShopOrder, ShopOrders, orders_of
from ledger.settlement.disputes import book_dispute
from ledger.settlement.settling import settle
from refunds.orders.syncing import routing, taking_over, unlisted
from refunds.orders.syncing.fates import Fate, forget_set_aside, set_aside
from refunds.orders.syncing.models import Feed, SetAside, ShopPaymentId

_ABOUT_ONE_ORDER = ("query_failed", "order_hidden", "order_deleted")

# Each is shown a fresh read of a known order before that is stored, and may refuse it with `ReadFailed`.
WATCHERS: list[Callable[[LockedOrder, OrderFacts], None]] = []


@dataclass(frozen=True)
class Reading:
    observation: int
    # None if it is not for this account, or cannot be read.
    order: ShopOrder | None
    # Why it cannot be read, where the cause is this one order.
    problem: str = ""


def read(account: Account, reader: ShopOrders, reference: str) -> Reading:
    observation = next_observation()
    try:
        order = reader.order(reference)
    except RowUnreadable:
        return Reading(observation, None, "unreadable_row")
    except ReadFailed as error:
        if str(error) not in _ABOUT_ONE_ORDER:
            raise
        return Reading(observation, None, str(error))
    if order:
        routing.confirm_early_rows(account, order)
    return Reading(observation, order)


def refresh(account: Account, reference: str, *, is_wanted: bool = False) -> None:
    """For a webhook, a proposal or a send. Unless it is wanted, an order is added only while the sync keeps up."""
    is_known = _kept(account).filter(source_reference=reference).exists()
    if not (is_known or is_wanted or Feed.objects.filter(account=account, keeps_up=True).exists()):
        return
    reading = read(account, orders_of(adapter_for(account)), reference)
    if reading.order:
        store(account, reading, actor=Actor.processor(account.id))
    elif is_known:
        raise ReadFailed(reading.problem or "unreadable_row")


def fates_of(account: Account, sales: list[Sale]) -> list[Fate]:
    """A forecast. `store` decides."""
    kept = _kept(account).filter(source_reference__in=[sale.reference for sale in sales])
    known = set(kept.values_list("source_reference", flat=True))
    filed = account.shop.orders.filter(number__in=[each for sale in sales for each in _spellings(sale.order_number)])
    numbers = set(filed.values_list("number", flat=True))

    def fate_of(sale: Sale) -> Fate:
        if sale.reference in known:
            return Fate.KNOWN
        if not (sale.captured_minor or sale.is_unreadable):
            return Fate.NOT_CAPTURED
        return Fate.LINKED if numbers.intersection(_spellings(sale.order_number)) else Fate.NEW

    return [fate_of(sale) for sale in sales]


def changed_among(account: Account, sales: list[Sale]) -> set[str]:
    """The references of the known orders that have changed since they were read."""
    listed = {sale.reference: sale.made_at for sale in sales}
    kept = ((order, sources.facts_of(order)) for order in _kept(account).filter(source_reference__in=listed))
    return {
        order.source_reference for order, facts in kept if facts and facts.updated_at < listed[order.source_reference]
    }


@transaction.atomic
def adopt(account: Account, sale: Sale, reading: Reading, *, actor: Actor) -> Fate:
    """One order that cannot be stored is set aside, and stops nothing."""
    if reading.problem:
        return set_aside(account, sale, SetAside.Cause.UNREADABLE)
    return store(account, reading, actor=actor) if reading.order else Fate.NOT_CAPTURED


@transaction.atomic
def store(account: Account, reading: Reading, *, actor: Actor) -> Fate:
    theirs = reading.order
    assert theirs is not None
    locks.lock_name(f"shop order:{account.id}:{theirs.id}")
    if order := _kept(account).filter(source_reference=theirs.id).first():
        _update(account, order, theirs, reading.observation, actor)
        return Fate.KNOWN
    if not theirs.data.payments:
        return Fate.NOT_CAPTURED
    sale = Sale(theirs.id, (theirs.id,), theirs.data.placed_at, theirs.data.currency, 0, order_number=theirs.number)
    try:
        with transaction.atomic():
            fate = _first_sight(account, theirs, reading.observation, actor)
    except Refusal as refusal:
        is_taken = refusal.code in ("order_exists", "payment_in_use", "already_linked")
        return set_aside(account, sale, SetAside.Cause.ORDER_EXISTS if is_taken else SetAside.Cause.REFUSED)
    forget_set_aside(account, [sale])
    return fate


def _first_sight(account: Account, theirs: ShopOrder, observation: int, actor: Actor) -> Fate:
    names = list(theirs.payment_ids.values())
    for reference in sorted(theirs.gateway.references if theirs.gateway else ()):
        locks.lock_name(f"sale:{account.shop_id}:{reference}")
    for name in sorted(names):
        locks.lock_name(f"shop payment:{account.shop_id}:{name}")
    for number in _spellings(theirs.number):
        lock_number(account.shop_id, number)
    # A processor's account has made an order of the same charge, and stays its one owner.
    if ShopPaymentId.objects.filter(name__in=names, payment__account__shop=account.shop_id).exists():
        raise taking_over.not_ours(theirs)
    filed = account.shop.orders.filter(number__in=_spellings(theirs.number)).order_by("id").first()
    if theirs.gateway:
        taking_over.refuse_if_paid_on_another(account, filed, theirs)
    locked = locking.lock_order(filed.id) if filed else None
    refs = taking_over.take_over(account, locked, theirs, actor) if locked else {}
    theirs = routing.route(account, locked, routing.in_view_of_earlier_rows(locked, theirs), actor)
    order = _put(account, filed, _as_ours(account, filed, theirs, refs, actor), theirs.number, actor)
    Order.objects.filter(pk=order.pk).update(source=account, source_reference=theirs.id)
    _book(account, theirs, observation, actor, is_opening=True)
    _keep_facts(order, theirs, refs, observation, actor)
    return Fate.LINKED if filed else Fate.NEW


def _update(account: Account, seen: Order, theirs: ShopOrder, observation: int, actor: Actor) -> None:
    order = locking.lock_order(seen.id)
    before = sources.facts_of(order)
    assert before is not None
    if before.observation > observation:
        return  # A later read has been stored.
    theirs = routing.in_view_of_earlier_rows(order, theirs)
    for watch in WATCHERS:
        watch(order, theirs.facts)
    theirs = routing.route(account, order, theirs, actor)
    refs, problem = {line.id: ref for ref, line in before.lines.items()}, ""
    if theirs.gateway and not before.problem and before.fingerprint == _fingerprint(theirs):
        when = {"asked_at": theirs.facts.asked_at, "updated_at": theirs.facts.updated_at, "observation": observation}
        sources.keep_facts(order, before.model_copy(update=when))
        freshness.renew([order.id], theirs.facts.asked_at)
        return
    # First, so that the shop's list of refunds finds ours booked, and whatever fails below loses no money.
    _book(account, theirs, observation, actor)
    if theirs.gateway is None:
        unlisted.refuse_if_they_may_be_ours(order, before, theirs)
    data = _as_ours(account, order, theirs, refs, actor)
    try:
        with transaction.atomic():
            _put(account, order, data, theirs.number, actor)
    except Refusal as refusal:
        problem = refusal.message
        _count_refunds_only(order, data, actor)
    _book(account, theirs, observation, actor)  # Now also on payments that are new.
    _keep_facts(order, theirs, refs, observation, actor, problem=problem, quotes=before.quotes)


def _as_ours(
    account: Account, stored: Order | None, theirs: ShopOrder, refs: dict[str, str], actor: Actor
) -> OrderData:
    """With the desk's names for its lines and accounts."""
    data = theirs.data.model_dump()
    refunds = [refund for payment in data["payments"] for refund in payment["refunds"] or ()]
    for line in [*data["lines"], *(line for refund in refunds for line in refund["lines"] or ())]:
        line["id"] = refs.get(line["id"], line["id"])
    for payment in data["payments"]:
        if payment["account"] == BY_HAND:
            payment["account"] = _manual_account(account, actor).name
        elif theirs.gateway is None:
            payment["account"] = account.name
    return OrderData.model_validate(data | {"customer": _customer(account, stored, theirs.data)})


def _customer(account: Account, stored: Order | None, data: OrderData) -> CustomerData:
    """An order keeps its customer, whom the shop may merge. Only their newest order says where they are now."""
    given = data.customer
    known = account.shop.customers.filter(external_id=given.id).first() if given.id else None
    if stored and stored.customer != known:
        return CustomerData()
    # Every WordPress site numbers its users from one, so another source's id alone names nobody.
    is_same_address = bool(known and given.email and given.email.lower() == known.email.lower())
    if known and not (stored or is_same_address or known.orders.filter(source=account).exists()):
        return given.model_copy(update={"id": None})
    return CustomerData(id=given.id) if known and known.orders.filter(placed_at__gt=data.placed_at).exists() else given


def _put(account: Account, stored: Order | None, data: OrderData, name: str, actor: Actor) -> Order:
    """An app can rename an order, and the desk's number never changes."""
    number = stored.number if stored else name
    return order_updates.put_order(shop=account.shop, number=number, data=data, actor=actor, source=account)[0]


def _count_refunds_only(seen: Order, data: OrderData, actor: Actor) -> None:
    order = locking.lock_order(seen.id)
    stored = {each.reference: each.carved_from_id or each.id for each in order.payments.all()}
    payments = [(stored[each.reference], each) for each in data.payments if each.reference in stored]
    said = reporting.said_in(payments, data.lines)
    new = reporting.record(order, said, feed=ReportedBy.API, actor=actor, is_first=False)
    void = partial(order_updates.void_unsent, actor=actor)
    recount_and_void(order, actor=actor, source=Source.SHOP, void=void, new=new)


def _book(account: Account, theirs: ShopOrder, observation: int, actor: Actor, *, is_opening: bool = False) -> None:
    about: dict[str, Any] = {"source": Source.LOOK_UP, "actor": actor, "asked_at": observation}
    for refund in theirs.refunds:
        settle(account, refund, **about)
    for dispute in theirs.disputes:
        book_dispute(account, dispute, is_opening=is_opening, **about)


def _keep_facts(
    seen: Order, theirs: ShopOrder, refs: dict[str, str], observation: int, actor: Actor, **notes: Any
) -> None:
    order, lines = locking.lock_order(seen.id), {refs.get(ref, ref): each for ref, each in theirs.facts.lines.items()}
    notes["fingerprint"] = _fingerprint(theirs) if theirs.gateway else ""
    sources.keep_facts(order, theirs.facts.model_copy(update={"lines": lines, "observation": observation, **notes}))
    payments = order.payments.filter(reference__in=theirs.payment_ids)
    named = [ShopPaymentId(payment=each, name=theirs.payment_ids[each.reference]) for each in payments]
    ShopPaymentId.objects.bulk_create(named, ignore_conflicts=True)
    if order.proposals.exists():
        order_updates.follow_shop_facts(order, actor=actor)


def _fingerprint(theirs: ShopOrder) -> str:
    """It is keyed, since it covers the customer's details and outlives their erasure."""
    facts = theirs.facts.model_dump_json(exclude={"asked_at", "updated_at"})
    return signing.sign("shop order", [theirs.data.model_dump_json(), facts])


def _spellings(number: str) -> list[str]:
    return sorted({number, number.removeprefix("#")})


def _manual_account(account: Account, actor: Actor) -> Account:
    locks.lock_name(f"manual account:{account.shop_id}")
    found = account.shop.accounts.filter(processor=MANUAL).order_by("id").first()
    return found or configuring.add_account(shop=account.shop, name=MANUAL, processor=MANUAL, actor=actor)


def _kept(account: Account) -> QuerySet[Order]:
    return Order.objects.filter(source=account)
