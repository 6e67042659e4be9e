"""A supervisor says which orders to refund, and for what. The worker then previews it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import reduce
from operator import or_
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import OPEN_RECALL, Member, Recall, RecallOrder, Role
from approvals.policy import authority
from approvals.recalls import progress
from approvals.recalls.records import WORK_TASK, lock_recall
from ledger.books.notes import write_note
from ledger.core.terms import Reason
from ledger.db import history, sql
from ledger.db.due_work import enqueue
from ledger.errors import Conflict, Invalid
from ledger.models import Line

MAX_ORDERS = 50_000
MAX_ITEMS = 50
MAX_OPEN = 20
MAX_TITLE_LENGTH = 120
_LONGEST_NUMBER = 100
_LONGEST_ITEM = 300
# A return or a second charge is a fact about one order.
REASONS = (Reason.DAMAGED, Reason.CANCELLED, Reason.NOT_RECEIVED, Reason.LATE_DELIVERY, Reason.GOODWILL, Reason.OTHER)


@dataclass(frozen=True)
class Choice:
    """See the fields of `Recall`."""

    title: str
    items: Sequence[str] = ()
    placed_from: date | None = None
    placed_until: date | None = None
    is_whole_order: bool = False
    reason: str = Reason.DAMAGED


@transaction.atomic
def draft(*, member: Member, choice: Choice, numbers: Iterable[str] | None = None) -> Recall:
    """For the orders with these numbers or, with no list, for all that have the items. It proposes nothing."""
    member = authority.require(member, Role.SUPERVISOR)
    check(choice, has_list=numbers is not None)
    if member.shop.recalls.filter(state__in=OPEN_RECALL).count() >= MAX_OPEN:
        raise Conflict("too_many_recalls", _("{most} recalls are open already. Withdraw one."), most=MAX_OPEN)
    listed = None if numbers is None else each_once(numbers)
    recall = Recall(
        shop=member.shop,
        title=write_note(" ".join(choice.title.split()), customer_id=None),
        author=member,
        items=list(dict.fromkeys(choice.items)),
        placed_from=choice.placed_from,
        placed_until=choice.placed_until,
        is_whole_order=choice.is_whole_order,
        reason=choice.reason,
        due_at=timezone.now(),
    )
    history.save(recall, actor=member.actor, reason="Drafted")
    if listed:
        add_orders(recall, listed)
    enqueue(WORK_TASK, str(recall.id))
    return recall


@transaction.atomic
def draft_the_rest(*, recall_id: UUID, member: Member) -> Recall:
    """A new recall, with its own preview and approvals, of the orders that this one left out."""
    recall = lock_recall(recall_id, shop_id=member.shop_id)
    numbers = list(progress.worth_another_try(recall).values_list("number", flat=True))
    if not numbers:
        raise Conflict("nothing_left_out", _("This recall left out no order that another could refund."))
    suffix = " " + _("(the rest)")
    title = recall.title.text.removesuffix(suffix)[: MAX_TITLE_LENGTH - len(suffix)] + suffix
    choice = Choice(title, recall.items, recall.placed_from, recall.placed_until, recall.is_whole_order, recall.reason)
    return draft(member=member, choice=choice, numbers=numbers)


def check(choice: Choice, *, has_list: bool) -> None:
    if not 0 < len(choice.title.strip()) <= MAX_TITLE_LENGTH:
        raise Invalid("invalid_title", _("Name the recall, in at most {most} characters."), most=MAX_TITLE_LENGTH)
    if not (choice.items or has_list):
        raise Invalid("nothing_chosen", _("Name an item, or give a list of order numbers."))
    if not (choice.items or choice.is_whole_order):
        raise Invalid("no_items", _("Name the items to refund, or choose to refund whole orders."))
    if len(choice.items) > MAX_ITEMS or not all(
        0 < len(each) <= _LONGEST_ITEM and "\0" not in each for each in choice.items
    ):
        sentence = _("Name at most {most} items, each in at most {length} characters.")
        raise Invalid("invalid_items", sentence, most=MAX_ITEMS, length=_LONGEST_ITEM)
    if any(day and not 1970 <= day.year < 9000 for day in (choice.placed_from, choice.placed_until)):
        raise Invalid("invalid_dates", _("No order was placed in that year. Check the dates."))
    if choice.placed_from and choice.placed_until and choice.placed_from > choice.placed_until:
        raise Invalid("invalid_dates", _("The first day is after the last."))
    if choice.reason not in REASONS:
        raise Invalid("invalid_reason", _("A recall cannot have that reason."))


def each_once(numbers: Iterable[str]) -> list[str]:
    """An export names an order once for each of its lines."""
    found: dict[str, None] = {}
    for given in numbers:
        if number := given.replace("\0", "").strip():
            # No order has a longer number, and the mark keeps what is left from naming one.
            found[number if len(number) <= _LONGEST_NUMBER else number[: _LONGEST_NUMBER - 1] + "…"] = None
        if len(found) > MAX_ORDERS:
            raise too_many_orders()
    if not found:
        raise Invalid("empty_list", _("The list has no order numbers."))
    return list(found)


def numbers_with_the_items(recall: Recall) -> list[str]:
    """Oldest first. One more than a recall may have, if there are that many."""
    is_chosen = reduce(or_, (Q(sku__iexact=item) | Q(name__iexact=item) for item in recall.items), Q())
    orders = recall.shop.orders.filter(Exists(Line.objects.filter(is_chosen, order=OuterRef("pk"))), merged_into=None)
    if recall.placed_from:
        orders = orders.filter(placed_at__gte=datetime.combine(recall.placed_from, time(), recall.shop.zone))
    if recall.placed_until:
        day_after = recall.placed_until + timedelta(days=1)
        orders = orders.filter(placed_at__lt=datetime.combine(day_after, time(), recall.shop.zone))
    return list(orders.order_by("placed_at", "id").values_list("number", flat=True)[: MAX_ORDERS + 1])


def items_on_no_order(recall: Recall) -> list[str]:
    """Among several items, one that was mistyped would not show in the count."""
    if not recall.items:
        return []
    lines = Line.objects.filter(order__in=recall.orders.values("order"))
    found = {word.casefold() for pair in lines.order_by().values_list("sku", "name").distinct() for word in pair}
    return [item for item in recall.items if item.casefold() not in found]


def add_orders(recall: Recall, numbers: list[str]) -> None:
    sql.run(
        f"""
        INSERT INTO {RecallOrder._meta.db_table} (recall_id, number)
        SELECT %s, number FROM unnest(%s::text[]) WITH ORDINALITY AS given (number, place) ORDER BY place
        """,
        [recall.id, numbers],
    )


def too_many_orders() -> Invalid:
    sentence = _("A recall takes at most {most:,} orders. Split it, such as by dates.")
    return Invalid("too_many_orders", sentence, most=MAX_ORDERS)
