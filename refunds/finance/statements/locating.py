"""Which payment a row is about. Only references decide that, never an amount."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Q

from ledger.models import Account, Operation, Order, OutsideRefund, Payment
from ledger.processors.registry import is_on_statements
from refunds.finance.statements.models import REFUND_KINDS, Finding, Kind, Result, Row

# By each id that a payment has on the statements, the payments that have it.
Aliases = dict[object, list[int]]


def place(account: Account, rows: Sequence[Row], unsaved: Aliases | None = None) -> None:
    """Sets each row's payment, or why it has none, and saves nothing. `unsaved` is kept up for the next rows."""
    locator = Locator(account, rows, unsaved or {})
    for row in rows:
        found = locator.locate(row)
        row.payment, row.order = found.payment, found.payment.order if found.payment else found.order
        row.finding = Finding.PENDING if found.payment else found.finding
        row.result = Result.UNMATCHED if row.finding in (Finding.PENDING, Finding.NO_ORDER) else Result.MISMATCHED
        if unsaved is not None and found.payment and row.kind == Kind.PAYMENT:
            for alias in row.payment_references:
                unsaved.setdefault(alias, []).append(found.payment.id)


@dataclass(frozen=True)
class Place:
    payment: Payment | None = None
    # Without a payment: the order that the row names, if the desk has it, and why that is not enough.
    order: Order | None = None
    finding: str = ""


class Locator:
    """Loads at once all that these rows could name."""

    def __init__(self, account: Account, rows: Sequence[Row], unsaved: Aliases) -> None:
        self.account, shop_id = account, account.shop_id
        named = {reference for row in rows for reference in row.payment_references}
        tokens = {row.order_reference for row in rows} - {""}
        refunds = [row for row in rows if row.kind in REFUND_KINDS]
        own = {row.reference for row in refunds}

        ours = Q(pk__in={row.borne_id for row in refunds} - {None}) | Q(reference__in=own)
        self.operations = list(Operation.objects.filter(ours, account=account).only("payment", "reference"))
        booked = OutsideRefund.objects.filter(payment__account=account, reference__in=own)
        by_refund = [*booked.values_list("reference", "payment_id")]
        by_refund += [(each.reference, each.payment_id) for each in self.operations]
        self.by_refund = _grouped(by_refund)
        # A payment's row says which ids belong together.
        placed = Row.objects.filter(account=account, kind=Kind.PAYMENT, payment__isnull=False)
        aliases = placed.filter(payment_references__overlap=list(named)).values_list("payment_references", "payment_id")
        self.by_alias = _grouped((alias, payment_id) for names, payment_id in aliases for alias in names)
        self.by_alias |= {alias: [*self.by_alias.get(alias, []), *unsaved[alias]] for alias in named & unsaved.keys()}

        numbers = {form for token in tokens for form in spellings(token)}
        self.orders = {order.number: order for order in Order.objects.filter(shop_id=shop_id, number__in=numbers)}
        order_ids = {order.id for order in self.orders.values()}
        others = {each for ids in (*self.by_refund.values(), *self.by_alias.values()) for each in ids}
        wanted = Q(reference__in=named | tokens) | Q(pk__in=others)
        order_ids |= set(Payment.objects.filter(wanted, account__shop_id=shop_id).values_list("order_id", flat=True))
        payments = Payment.objects.filter(order_id__in=order_ids).select_related("account", "order")
        self.payments = {payment.id: payment for payment in payments}
        self.by_reference = _grouped((each.reference, each.id) for each in self.payments.values())
        self.by_order = _grouped((each.order_id, each.id) for each in self.payments.values())

    def locate(self, row: Row) -> Place:
        order = next((self.orders[each] for each in spellings(row.order_reference) if each in self.orders), None)
        named = self._under(self.by_reference, row.payment_references)
        ways = (
            [each for each in named if each.account_id == self.account.id],
            self._under(self.by_alias, row.payment_references if row.kind != Kind.PAYMENT else []),
            [each for each in named if each.account.is_manual and each.captured_minor],
            self._by_refund(row),
            self._by_token(row),
        )
        for candidates in ways:
            # A manual reference, such as "cash", may be on many orders.
            if len(candidates) > 1 and order:
                candidates = [each for each in candidates if each.order_id == order.id]
            if len(candidates) == 1:
                return Place(candidates[0])
        if elsewhere := [each for each in named if not each.account.is_manual and each.account_id != self.account.id]:
            return Place(order=elsewhere[0].order, finding=Finding.OTHER_ACCOUNT)
        if order is None:
            return Place(finding=Finding.NO_ORDER)
        here = [each for each in self._under(self.by_order, [order.id]) if each.account_id == self.account.id]
        here = [
            each for each in here if each.captured_minor and is_on_statements(self.account.processor, each.reference)
        ]
        if len(here) == 1 and not _names_another(row, here[0]):
            return Place(here[0])
        return Place(order=order, finding=Finding.OTHER_PAYMENT)

    def _by_refund(self, row: Row) -> list[Payment]:
        if row.kind not in REFUND_KINDS:
            return []
        if borne := [self.payments[each.payment_id] for each in self.operations if each.id == row.borne_id]:
            return [each for each in borne if not _names_another(row, each)]
        # On a manual account, a refund's reference is only as unique as whoever typed it made it.
        known = self._under(self.by_refund, [row.reference])
        if self.account.is_manual and row.order_reference:
            known = [each for each in known if each.order.number in spellings(row.order_reference)]
        return [each for each in known if not _names_another(row, each)]

    def _by_token(self, row: Row) -> list[Payment]:
        """Shopify gives the processor its own id for the payment, which is all that its export has."""
        manual = [each for each in self._under(self.by_reference, [row.order_reference]) if each.account.is_manual]
        if len(manual) != 1:
            return []
        siblings = self._under(self.by_order, [manual[0].order_id])
        parts = [each for each in siblings if each.carved_from_id == manual[0].id]
        if row.kind == Kind.PAYMENT or not parts:
            return manual if manual[0].captured_minor else []
        return [each for each in parts if each.account_id == self.account.id and not _names_another(row, each)]

    def _under(self, index: dict[object, list[int]], keys: Iterable[object]) -> list[Payment]:
        return [self.payments[each] for each in dict.fromkeys(each for key in keys for each in index.get(key, []))]


def spellings(order_number: str) -> tuple[str, ...]:
    """Shopify writes "#2001" in one place and "2001" in another."""
    bare = order_number.removeprefix("#")
    return tuple(dict.fromkeys([order_number, bare, f"#{bare}"])) if bare else ()


def _names_another(row: Row, payment: Payment) -> bool:
    """Only ids of one sort can disagree: `ch_1` may be the payment that the desk knows as `pi_1`."""
    same_sort = [each for each in row.payment_references if _sort(each) == _sort(payment.reference)]
    return bool(same_sort) and payment.reference not in same_sort


def _sort(reference: str) -> str:
    return reference.partition("_")[0] if "_" in reference else ""


def _grouped(pairs: Iterable[tuple[object, int]]) -> dict[object, list[int]]:
    grouped = defaultdict(list)
    for key, value in pairs:
        grouped[key].append(value)
    return dict(grouped)
