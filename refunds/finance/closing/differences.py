"""Where the statements and the books part, refund by refund. They are compared by reference, never by amount alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from itertools import islice
from typing import Any
from uuid import UUID

from django.db.models import Case, F, Min, OuterRef, Q, QuerySet, Subquery, Sum, When
from django.utils.translation import gettext as _

from ledger.core.money import format_money
from ledger.core.states import RESERVING
from ledger.models import Operation, Order, Shop
from refunds.finance.closing.coverage import Span
from refunds.finance.closing.models import NET, Figure, Posting
from refunds.finance.closing.periods import Period

_COMPARED = (*NET, Figure.PROCESSOR)
_SIGNED = Case(When(figure=Figure.PROCESSOR, then=F("amount_minor")), default=-F("amount_minor"))
_BATCH = 500


@dataclass(frozen=True)
class Difference:
    account_id: int
    currency: str
    reference: str
    day: date
    processor_minor: int
    books_minor: int
    order: Order | None
    # As things stand now, so it can change after a sign-off. The amounts cannot.
    cause: str

    @property
    def amount_minor(self) -> int:
        return self.processor_minor - self.books_minor


def gaps(shop: Shop, period: Period) -> QuerySet[Any]:
    """Each reference whose statement rows and book entries differ within the period.

    `gap_minor` is the processor's figure less ours in the period, and `left_minor` the same from the very beginning.
    """
    place = {name: OuterRef(name) for name in ("account", "currency", "reference")}
    # With no bound on the day that an index could serve, PostgreSQL goes by the reference.
    before = Sum(_SIGNED, filter=Q(day__lt=period.first), default=0)
    earlier = Posting.objects.filter(figure__in=_COMPARED, **place).values("reference").annotate(total=before)
    return (
        Posting.objects.filter(shop=shop, figure__in=_COMPARED, day__range=(period.first, period.last))
        .values(*place)
        .annotate(
            gap_minor=Sum(_SIGNED),
            processor_minor=Sum("amount_minor", filter=Q(figure=Figure.PROCESSOR), default=0),
            first_day=Min("day"),
        )
        .exclude(gap_minor=0)
        .annotate(left_minor=F("gap_minor") + Subquery(earlier.values("total")))
        .order_by()
    )


def explained(
    shop: Shop, period: Period, found: Iterable[dict[str, Any]], covered: dict[int, list[Span]]
) -> Iterator[Difference]:
    found = iter(found)
    while batch := list(islice(found, _BATCH)):
        references = [gap["reference"] for gap in batch]
        postings, booked_on = defaultdict(list), {}
        related = Posting.objects.filter(account__shop=shop, figure__in=_COMPARED, reference__in=references)
        for each in related.select_related("account", "entry__payment__order", "row__order").order_by("day", "id"):
            postings[each.account_id, each.reference].append(each)
            if each.entry:
                booked_on[each.entry.payment.order, each.reference] = each.account
        matched = {each.row.operation_id for own in postings.values() for each in own if each.row} - {None}
        of_matched = Posting.objects.filter(figure__in=NET, entry__operation__in=matched)
        booked_as: dict[UUID | None, str] = dict(of_matched.values_list("entry__operation", "reference"))
        waiting = Operation.objects.filter(shop=shop, reference__in=references, state__in=RESERVING)
        in_flight = set(waiting.values_list("account_id", "reference"))
        for gap in batch:
            key = gap["account"], gap["reference"]
            orders = (
                each.entry.payment.order if each.entry else each.row.order if each.row else None
                for each in postings[key]
            )
            order = next(filter(None, orders), None) if gap["reference"] else None
            is_covered = any(first <= gap["first_day"] <= last for first, last in covered.get(gap["account"], []))
            cause = _cause(gap, postings[key], period, key in in_flight, is_covered, order is not None)
            if order and not any(each.entry for each in postings[key]):
                references_there = (booked_as.get(each.row.operation_id) for each in postings[key] if each.row)
                if other := booked_on.get((order, key[1])):
                    cause = _("The books have it on the account “{name}”.").format(name=other.name)
                elif reference := next(filter(None, references_there), None):
                    cause = _("The books have it under the reference {reference}.").format(reference=reference)
            yield Difference(
                account_id=gap["account"],
                currency=gap["currency"],
                reference=gap["reference"],
                day=gap["first_day"],
                processor_minor=int(gap["processor_minor"]),
                books_minor=int(gap["processor_minor"] - gap["gap_minor"]),
                order=order,
                cause=_with_what_is_left(cause, gap),
            )


def _with_what_is_left(cause: str, gap: dict[str, Any]) -> str:
    """A refund that also differed in an earlier period is out by more, or less, than this period shows."""
    if gap["left_minor"] in (0, gap["gap_minor"]):
        return cause
    left = format_money(int(gap["left_minor"]), gap["currency"])
    return _("{cause} Counting earlier periods too, it is out by {left}.").format(cause=cause, left=left)


def _cause(
    gap: dict[str, Any], postings: list[Posting], period: Period, is_in_flight: bool, is_covered: bool, has_order: bool
) -> str:
    if not gap["left_minor"]:
        return _("It evens out a difference of an earlier period.")
    if len({each.currency for each in postings}) > 1:
        return _("The statement has it in another currency than the books.")
    on_statements = [each.amount_minor for each in postings if each.figure == Figure.PROCESSOR]
    in_the_books = [each.amount_minor for each in postings if each.figure != Figure.PROCESSOR]
    if sum(on_statements) == sum(in_the_books) and postings[-1].day > period.last:
        return _("Timing only: it evens out on {day}.").format(day=postings[-1].day.isoformat())
    if is_in_flight:
        return _("The processor has taken the money, and the refund is still in flight.")
    if not on_statements:
        return _("It is in the books and on no statement.") if is_covered else _("No statement covers its day.")
    if not in_the_books:
        return _("It is on a statement and not in the books.") if has_order else _("No order has its payment.")
    if (min(on_statements) < 0) != (min(in_the_books) < 0):
        return _("Only one side shows that it came back.")
    return _("The amounts differ.")
