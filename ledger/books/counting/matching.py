"""From all that was reported about an order to its refunds, each once. This changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from django.utils.functional import cached_property

from ledger.books.counting import lists
from ledger.books.counting.refunds import Basis, Maker, Refund, Report, Rulings, key_of
from ledger.books.counting.totals import Reading, read_rises
from ledger.core.states import RELEASED, SENT, State
from ledger.models import Feed, Operation, Order, Origin, OutsideRefund, Payment, Ruling, ShopReport
from ledger.processors.registry import is_credit_by_hand

_MAKERS: dict[str, Maker] = {Origin.ELSEWHERE: Maker.PROCESSOR, Origin.OTHER_MEANS: Maker.OTHER_MEANS}


@dataclass(frozen=True)
class Evidence:
    order: Order
    payments: Sequence[Payment]
    operations: Sequence[Operation]
    outside: Sequence[OutsideRefund]
    reports: Sequence[ShopReport]
    rulings: Rulings

    @cached_property
    def roots(self) -> dict[int, int]:
        """For each payment, the one that the shop knows it by."""
        return {payment.id: payment.carved_from_id or payment.id for payment in self.payments}


@dataclass(frozen=True)
class Count:
    evidence: Evidence
    # Oldest first, with those that failed or were struck out.
    refunds: list[Refund]
    # By line ref, the units that have a refund which none of our operations holds.
    units: dict[str, int]

    @property
    def standing(self) -> list[Refund]:
        return [refund for refund in self.refunds if refund.counts]

    @cached_property
    def seen_first_hand(self) -> list[Refund]:
        return [refund for refund in self.refunds if refund.maker != Maker.SHOP]

    def get(self, key: str) -> Refund | None:
        return next((refund for refund in self.refunds if refund.key == key), None)

    def reported_in(self, row: Operation | OutsideRefund) -> Refund | None:
        return next((refund for refund in self.refunds if key_of(row) in refund.keys), None)


def count(order: Order) -> Count:
    return count_all([order])[order.id]


def count_all(orders: Iterable[Order]) -> dict[int, Count]:
    """By order id, in five queries however many there are."""
    by_id = {order.id: order for order in orders}
    payments = Payment.objects.filter(order__in=by_id).select_related("account")
    tables = (
        payments,
        Operation.objects.filter(payment__order__in=by_id).order_by("created_at"),
        OutsideRefund.objects.filter(payment__order__in=by_id),
        ShopReport.objects.filter(order__in=by_id, order__merged_into=None),
        Ruling.objects.filter(order__in=by_id),
    )
    payment_with = {payment.id: payment for payment in payments}
    rows: dict[int, tuple[list, ...]] = {order_id: tuple([] for _table in tables) for order_id in by_id}
    for position, table in enumerate(tables):
        for row in table:
            if isinstance(row, Operation | OutsideRefund):
                # After a merge, that is not the order on which an operation was approved.
                row.payment = payment_with[row.payment_id]
                order_id = row.payment.order_id
            else:
                order_id = row.order_id  # type: ignore[attr-defined]
            rows[order_id][position].append(row)
    for payment in payments:
        payment.order = by_id[payment.order_id]
    return {
        order_id: read(Evidence(by_id[order_id], own_payments, operations, outside, reports, Rulings(rulings)))
        for order_id, (own_payments, operations, outside, reports, rulings) in rows.items()
    }


def read(evidence: Evidence) -> Count:
    refunds = _seen_first_hand(evidence)
    comparable = [refund for refund in refunds if refund.currency == evidence.order.currency]
    feeds = sorted({report.feed for report in evidence.reports} - {Feed.OPENING}) or [Feed.OPENING]
    own_by_feed: dict[int, dict[str, list[Refund]]] = defaultdict(dict)
    units = Counter[str]()
    for feed in feeds:
        reports = [report for report in evidence.reports if report.feed in (feed, Feed.OPENING)]
        readings = _read_money(reports, comparable, evidence)
        for root in set(evidence.roots.values()):
            own = [each for each in readings if each.own and each.report.payment_id == root]
            own_by_feed[root][feed] = [_shops_own(each, evidence) for each in own]
        units |= _read_units(reports, readings, comparable, evidence.rulings)
        for reading in readings:
            for refund, basis in reading.known:
                if key_of(reading.report) not in refund.keys:
                    refund.reports.append(Report(key_of(reading.report), reading.report, basis))
    for root, accounts in own_by_feed.items():
        refunds += _fullest(accounts, [each for each in evidence.reports if each.payment_id == root])
    return Count(evidence, sorted(refunds, key=lambda refund: refund.made_at), dict(units))


def _fullest(own_by_feed: dict[str, list[Refund]], reports: list[ShopReport]) -> list[Refund]:
    """Each feed tells the same shop's story, as far as it goes. So the one that goes furthest counts, not their sum.

    A file cannot tell of a refund that the shop's system dates after it. Its own dates are too loose for the reverse.
    """
    accounts = dict(own_by_feed)
    if filed_at := max((each.created_at for each in reports if each.feed == Feed.FILE), default=None):
        since = {key_of(each) for each in reports if each.made_at and min(each.made_at, each.created_at) > filed_at}
        accounts[Feed.FILE] = accounts[Feed.FILE] + [each for each in accounts.get(Feed.API, []) if each.key in since]

    def reach(own: list[Refund]) -> tuple[int, int]:
        # One that was struck out stays in sight, so that this can be undone.
        return sum(each.amount_minor for each in own if each.counts), sum(each.is_struck_out for each in own)

    return max(accounts.values(), key=reach)


def _seen_first_hand(evidence: Evidence) -> list[Refund]:
    """The refunds that the desk sent, that a processor showed, or that a person recorded."""
    ours = {each.id: _of_operation(each) for each in evidence.operations if each.state in SENT or each.reference}
    refunds = list(ours.values())
    # A person's record last, since it may name any of the others.
    for row in sorted(evidence.outside, key=lambda row: row.origin == Origin.OTHER_MEANS):
        if row.origin == Origin.HAND_OFF:
            if row.operation_id in ours:
                ours[row.operation_id].reports.append(Report(key_of(row), row, Basis.REFERENCE))
                ours[row.operation_id].is_confirmed = True
            continue
        refund = _of_outside(row, evidence.rulings)
        twins = [(each, basis) for each in refunds if (basis := _sameness(refund, each, evidence.rulings))]
        if twins:
            twin, basis = twins[0]
            twin.reports.append(Report(refund.key, row, basis))
            twin.references |= refund.references
        else:
            refunds.append(refund)
    return refunds


def may_be_one(refund: Refund, other: Refund) -> bool:
    """Whether a report that is not the shop's could be a second account of `other`, which would then count for both.

    Only what a person typed can be: two refunds that a processor lists under different ids are two.
    """
    if refund.currency != other.currency or other.is_struck_out or refund.is_struck_out:
        return False
    if refund.maker == Maker.OTHER_MEANS:
        return other.maker == Maker.PROCESSOR and other.amount_minor >= refund.amount_minor
    is_typed = other.maker == Maker.HAND_IN_SHOP
    is_alike = refund.amount_minor == other.amount_minor and refund.counts and other.counts
    return refund.maker == Maker.PROCESSOR and is_typed and is_alike


def _sameness(refund: Refund, other: Refund, rulings: Rulings) -> Basis | None:
    if len(other.reports) > 1 or not may_be_one(refund, other) or rulings.part(refund.key, other):
        return None
    if rulings.join(refund.key, other):
        return Basis.RULING
    return Basis.REFERENCE if refund.references & other.references else None


def _of_operation(operation: Operation) -> Refund:
    maker = Maker.HAND_IN_SHOP if operation.payment.account.is_manual else Maker.DESK
    return Refund(
        key_of(operation),
        Maker.CREDIT_BY_HAND if is_credit_by_hand(operation) else maker,
        operation.payment_id,
        operation.paid_minor,
        operation.currency,
        operation.first_attempt_at or operation.created_at,
        [Report(key_of(operation), operation)],
        references={str(operation.id), operation.reference, operation.bank_reference} - {""},
        quantities=operation.goods.quantities(),
        has_failed=operation.state in RELEASED,
        is_confirmed=operation.state not in (State.SENDING, State.UNKNOWN),
        refused_at=operation.state_at if operation.state == State.FAILED else None,
    )


def _of_outside(row: OutsideRefund, rulings: Rulings) -> Refund:
    maker = Maker.STRAY if row.origin == Origin.ELSEWHERE and row.operation_id else _MAKERS.get(row.origin, Maker.STRAY)
    borne = {str(row.operation_id)} if row.operation_id and maker == Maker.STRAY else set()
    return Refund(
        key_of(row),
        maker,
        row.payment_id,
        row.amount_minor,
        row.currency,
        row.made_at,
        [Report(key_of(row), row)],
        references={row.stated_reference, *borne},
        has_failed=not row.is_live,
        is_confirmed=row.origin != Origin.PARKED,
        is_struck_out=rulings.strike_out(key_of(row)),
    )


def _read_money(reports: list[ShopReport], refunds: list[Refund], evidence: Evidence) -> list[Reading]:
    roots, listed = evidence.roots, lists.latest_of(_of_kind(reports, ShopReport.Kind.REFUND))
    readings = lists.read_list(listed, refunds, roots, evidence.rulings)
    named = {refund.key for reading in readings for refund, _basis in reading.known}
    of_lists = list(readings)
    for root in set(roots.values()):
        its_list = [(each, each.report.amount) for each in of_lists if each.report.payment_id == root]
        totals = [each for each in _of_kind(reports, ShopReport.Kind.TOTAL) if each.payment_id == root]
        uncounted = [each for each in refunds if roots[each.payment_id] == root and each.key not in named]
        readings += read_rises(_beyond_the_list(totals, its_list), uncounted, evidence.rulings)
    return readings


def _read_units(
    reports: list[ShopReport], money: list[Reading], refunds: list[Refund], rulings: Rulings
) -> Counter[str]:
    listed = [each for each in money if each.report.quantities]
    units = Counter[str]()
    for reading in filter(lambda each: _stands(each, rulings), listed):
        ours = {each.operation.group: each.quantities for each, _basis in reading.known if each.operation}
        units.update(Counter(reading.report.quantities) - sum(map(Counter, ours.values()), Counter()))
    # With every refund that it told of failed or struck out, the shop's count of units has nothing behind it.
    if money and not any(_stands(each, rulings) for each in money):
        return units
    named = {each.operation.group for reading in listed for each, _basis in reading.known if each.operation}
    counted = {refund.key for reading in money for refund, _basis in reading.known}
    # Linked refunds share their goods. One that the shop was found to count is as good as made in the shop.
    groups = {
        each.operation.group: replace(each, maker=Maker.HAND_IN_SHOP, refused_at=None) if each.key in counted else each
        for each in sorted(refunds, key=lambda each: (each.counts, each.key in counted))
        if each.operation and each.operation.group not in named
    }
    by_line, listed_by_line = defaultdict(list), defaultdict(list)
    for reading in listed:
        for ref, quantity in (reading.report.quantities or {}).items():
            listed_by_line[ref].append((reading, quantity))
    for report in _of_kind(reports, ShopReport.Kind.UNITS):
        by_line[report.ref].append(report)
    for ref, totals in by_line.items():
        its_list = listed_by_line[ref]
        with_line = [
            replace(each, amount_minor=each.quantities[ref]) for each in groups.values() if ref in each.quantities
        ]
        units[ref] += sum(each.own for each in read_rises(_beyond_the_list(totals, its_list), with_line, Rulings()))
    return +units


def _stands(reading: Reading, rulings: Rulings) -> bool:
    has_own = reading.own and not rulings.strike_out(key_of(reading.report))
    return bool(has_own) or any(refund.counts for refund, _basis in reading.known)


def _beyond_the_list(totals: list[ShopReport], listed: list[tuple[Reading, int]]) -> list[tuple[ShopReport, int]]:
    return [
        (total, max(0, total.amount - sum(amount for each, amount in listed if _includes(total, each))))
        for total in totals
    ]


def _includes(total: ShopReport, listed: Reading) -> bool:
    """A total includes the refunds that the same shop lists, unless they were made after it."""
    if listed.report.created_at <= total.created_at:
        return True
    sent_at = [refund.made_at for refund, _basis in listed.known if refund.is_ours]
    if sent_at and total.feed == Feed.OPENING:
        return False  # Ours were taken off before it was stored.
    return (listed.report.made_at or min(sent_at, default=total.created_at)) <= total.created_at


def _shops_own(reading: Reading, evidence: Evidence) -> Refund:
    report = reading.report
    assert report.payment_id is not None
    return Refund(
        key_of(report),
        Maker.SHOP,
        report.payment_id,
        reading.own,
        evidence.order.currency,
        report.made_at or report.created_at,
        [Report(key_of(report), report)],
        references={report.ref, report.reference} - {""},
        quantities=report.quantities or {},
        is_struck_out=evidence.rulings.strike_out(key_of(report)),
    )


def _of_kind(reports: list[ShopReport], kind: ShopReport.Kind) -> list[ShopReport]:
    return [report for report in reports if report.kind == kind]
