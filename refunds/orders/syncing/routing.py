"""Putting the payment of a shop's order on the account that took it, where the shop itself takes none."""

from contextlib import suppress
from dataclasses import replace

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from approvals.manual.linking import link
from ledger.accounts.connecting import usable_adapter
from ledger.books.counting.matching import count
from ledger.books.locking import LockedOrder
from ledger.core.actors import WORKER, Actor
from ledger.core.inputs import PaymentData, RefundData
from ledger.core.states import State
from ledger.errors import Refusal
from ledger.models import MANUAL, Account, Feed, Operation, Order, Payment, PaymentCheck, ShopReport, Source
from ledger.orders import corrections
from ledger.orders.sources import facts_of
from ledger.processors.contract import ReadFailed
from ledger.processors.registry import paying_accounts
from ledger.processors.shop_books import BookedRefund, Bookkeeper, Gateway, ShopWithBooks
from ledger.processors.shops import BY_HAND, ShopOrder
from ledger.settlement import lookups


def account_for(shop_account: Account, gateway: Gateway) -> Account | None:
    """None means by hand. A copy of a shop has the real one's payment ids, so the modes must agree."""
    wanted = Q(name=gateway.account) if gateway.account else Q(processor=gateway.processor)
    found = paying_accounts(shop_account.shop).filter(wanted, Q(mode=shop_account.mode) | Q(processor=MANUAL))
    return found[0] if len(found) == 1 else None


def describe(shop_account: Account) -> list[str]:
    """For an admin: where each gateway's refunds go, and who records them. Raises `Conflict` if its key is unusable."""
    adapter, sentences = usable_adapter(shop_account), []
    assert isinstance(adapter, ShopWithBooks)
    for gateway in adapter.gateways():
        if (account := account_for(shop_account, gateway)) is None and gateway.account:
            sentence = _("{gateway}: by hand, until there is a {mode} account named “{chosen}”.")
        elif account is None:
            sentence = _("{gateway}: by hand, until it has one {mode} account. Connect one, or name one of several.")
        elif account.is_manual:
            sentence = _("{gateway}: by hand, on “{account}”.")
        elif gateway.keeper == Bookkeeper.DESK:
            sentence = _("{gateway}: refunded through “{account}”, and recorded in the shop by the desk.")
        else:
            sentence = _("{gateway}: refunded through “{account}”, and recorded in the shop by the gateway’s plugin.")
        names = {"gateway": gateway.name, "account": account and account.name, "chosen": gateway.account}
        sentences.append(sentence.format(mode=shop_account.mode, **names))
    return [*sentences, _("Any other gateway: by hand.")]


def payments_named(shop_id: int, gateway: Gateway) -> QuerySet[Payment]:
    """A manual account's references may repeat, so only a processor's name a payment."""
    named = Payment.objects.filter(account__shop=shop_id, reference__in=gateway.references)
    return named.filter(reference_is_unique=True, captured_minor__gt=0)


def in_view_of_earlier_rows(stored: Order | None, theirs: ShopOrder) -> ShopOrder:
    """G9: a row that was deleted must not hide a later refund by handing on its share of a total."""
    if (books := theirs.facts.books) is None:
        return theirs
    before = facts.books.amounts_seen if stored and (facts := facts_of(stored)) and facts.books else {}
    books = books.model_copy(update={"amounts_seen": _amounts_seen(stored, before, books.rows)})
    return replace(theirs, facts=theirs.facts.model_copy(update={"books": books}))


def route(account: Account, stored: LockedOrder | None, theirs: ShopOrder, actor: Actor) -> ShopOrder:
    """G10: a payment keeps the account and id that it first had, whatever the shop or the settings say later.

    One that is manual is linked once its processor is connected, and one that its processor denies is replaced.
    """
    if theirs.gateway is None or not theirs.data.payments:
        return theirs
    (given,), target = theirs.data.payments, account_for(account, theirs.gateway)
    if target and not (target.is_manual or theirs.gateway.references):
        target = None
    named = {"account": target.name if target else BY_HAND, "reference": given.reference}
    is_by_hand = target is None or target.is_manual
    if stored and (kept := _kept_payment(stored, target, given, actor)):
        if target and not is_by_hand and kept.account.is_manual and not kept.parts.exists():
            _link(kept, target, given, theirs.gateway, actor)
        named = {"account": kept.account.name, "reference": kept.reference}
        is_by_hand = kept.account.is_manual and not kept.parts.exists()
    listed = given.refunds or []
    # A hand-off has no id in common with its record in the shop, and a total is read for both.
    seen_minor = sum(theirs.facts.books.amounts_seen.values()) if theirs.facts.books else 0
    total = {"refunds": None, "refunded_minor": min(seen_minor, given.captured_minor)}
    payment = given.model_copy(update=named | (total if is_by_hand else {"refunds": _once_each(stored, listed)}))
    return replace(theirs, data=theirs.data.model_copy(update={"payments": [payment]}))


def confirm_early_rows(account: Account, theirs: ShopOrder) -> None:
    """A plugin can book a refund before the processor's reply reaches the desk. Call it with no transaction open.

    Until ours has the processor's id, that row would count as a second refund.
    """
    named = [each.reference for each in theirs.facts.books.rows if each.reference] if theirs.facts.books else []
    on_the_order = Operation.objects.filter(payment__order__source=account, payment__order__source_reference=theirs.id)
    if named and (waiting := on_the_order.filter(state__in=[State.SENDING, State.UNKNOWN], is_hand_off=False).first()):
        known = {str(each) for pair in on_the_order.values_list("id", "reference") for each in pair}
        with suppress(ReadFailed):
            for reference in sorted(set(named) - known):
                lookups.read_refund(waiting.account, reference, source=Source.LOOK_UP, actor=WORKER)


def _amounts_seen(order: Order | None, before: dict[str, int], rows: list[BookedRefund]) -> dict[str, int]:
    """By row id, but those that bear one refund's marker share an entry, of at least what it paid.

    Staff mistype such a row, double it, or make it in place of one that was deleted, and no money moves.
    """
    ours = {str(each.id): each for each in order.operations.all()} if order else {}
    seen = before | {row.id: row.amount_minor for row in rows if row.reference not in ours}
    standing = {row.id for row in rows}
    for row in rows:
        if operation := ours.get(row.reference):
            alike = [key for key, amount in seen.items() if amount == operation.paid_minor]
            deleted = [key for key in alike if key not in standing and key not in ours]
            if deleted and row.reference not in seen and _is_in_the_total(operation):
                del seen[deleted[0]]
            seen[row.reference] = max(seen.get(row.reference, 0), row.amount_minor, operation.paid_minor)
    return seen


def _is_in_the_total(operation: Operation) -> bool:
    refund = count(operation.payment.order).reported_in(operation)
    reports = [each.row for each in refund.reports] if refund else []
    return any(isinstance(each, ShopReport) and each.kind == ShopReport.Kind.TOTAL for each in reports)


def _kept_payment(order: LockedOrder, target: Account | None, given: PaymentData, actor: Actor) -> Payment | None:
    roots = order.payments.filter(carved_from=None).select_related("account")
    kept = next((each for each in roots if each.captured_minor or each.parts.exists()), None)
    if kept is None or kept.processor_check != PaymentCheck.MISSING:
        return kept
    is_other = target and (target.id, given.reference) != (kept.account_id, kept.reference)
    is_wanted = any(each.is_live for each in order.proposals.filter(payment=kept))
    if not is_other or is_wanted or corrections.payment_obstacle(kept):
        return kept
    corrections.retire(order, kept.id, actor=actor)
    return None


def _link(manual: Payment, target: Account, given: PaymentData, gateway: Gateway, actor: Actor) -> None:
    if not payments_named(target.shop_id, gateway).exists():
        with suppress(Refusal):  # It has had a hand-off, and stays manual.
            captured_minor = min(manual.captured_minor, given.captured_minor)
            link(source=manual, account=target, reference=given.reference, captured_minor=captured_minor, actor=actor)


def _once_each(order: Order | None, listed: list[RefundData]) -> list[RefundData]:
    """G9: rows that name one refund are one report of it, under the id of the first that was ever seen.

    A plugin may book a refund twice, or delete its row, and staff then make another, perhaps at the wrong amount.
    """
    operations = order.operations.exclude(reference="").values_list("id", "reference", "paid_minor") if order else ()
    marked = {str(operation_id): (reference, paid_minor) for operation_id, reference, paid_minor in operations}
    earlier = (
        order.shop_reports.filter(kind=ShopReport.Kind.REFUND, feed=Feed.API).exclude(reference="") if order else ()
    )
    ids: dict[tuple[str, int], str] = {}
    for report in earlier:
        ids.setdefault(marked.get(report.reference, (report.reference, report.amount)), report.ref)
    once: dict[str, RefundData] = {}
    for each in listed:
        named = each.reference or ""
        first = ids.setdefault(marked.get(named, (named, each.amount_minor)), each.id) if named else each.id
        if first not in once or each.amount_minor > once[first].amount_minor:
            once[first] = each.model_copy(update={"id": first})
    return list(once.values())
