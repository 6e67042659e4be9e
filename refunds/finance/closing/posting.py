"""Bringing the journal up to date with the ledger's entries and the statements' rows.

Nothing on the way of a refund waits for this, or knows of it. Whatever commits after a sign-off is simply posted later,
into the open period. An entry's postings always add up to the entry.
"""

from collections.abc import Iterator
from datetime import date
from itertools import islice

from django.db import transaction
from django.db.models import (
    CharField,
    Exists,
    F,
    Func,
    Max,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Sum,
    Value,
)
from django.db.models.functions import Greatest, JSONObject, TruncDate

from ledger.db import locks
from ledger.db.watermarks import News, Watermark
from ledger.models import Entry, Shop
from refunds.finance.closing import unposted
from refunds.finance.closing.models import NET, DayInFlight, Figure, Journal, Posting
from refunds.finance.closing.periods import DAY
from refunds.finance.statements import changes
from refunds.finance.statements.layouts.adyen import INSTALMENT
from refunds.finance.statements.models import REFUND_KINDS, Row

_BATCH = 2000
_SOURCES: changes.Sources = {**changes.MONEY_AND_ROWS, Entry: "payment__order_id"}


@transaction.atomic
def post_what_is_new(shop: Shop) -> None:
    """Holds the shop's journal until the transaction ends. After its first turn, it reads only what has changed."""
    locks.lock_name(f"journal:{shop.id}")
    news = News(f"journal:{shop.id}", _SOURCES)
    is_whole = news.is_first or not Journal.objects.filter(shop=shop, time_zone=shop.time_zone).exists()
    if not (news or is_whole):
        return
    first_open, days = first_open_day(shop), set()
    entries, rows = (Entry.objects.all(), Row.objects.all()) if is_whole else (news.rows(Entry), news.rows(Row))
    for postings in (unposted.of_entries(shop, entries), unposted.of_statement_rows(shop, rows)):
        while batch := list(islice(postings, _BATCH)):
            for posting in batch:
                posting.day = max(posting.happened_at.astimezone(shop.zone).date(), first_open)
            Posting.objects.bulk_create(batch)
            days |= {posting.day for posting in batch if posting.figure == Figure.IN_FLIGHT}
    if is_whole:
        _put_in_the_shops_zone(shop, first_open)
    _add_up_in_flight(shop, Q() if is_whole else Q(day__in=days))
    for part in [Posting.objects.filter(shop=shop)] if is_whole else _concerned(shop, news):
        _follow_the_statements(part.filter(day__gte=first_open, figure__in=NET))
    news.finish()


def entries_since_posting(shop: Shop) -> QuerySet[Entry]:
    """Of any shop. Some may have been posted."""
    read = Watermark.objects.filter(reader=f"journal:{shop.id}", source=Entry._meta.db_table).first()
    return Entry.objects.filter(id__gt=read.settled_id if read else 0).order_by()


def first_open_day(shop: Shop) -> date:
    last = shop.sign_offs.aggregate(last=Max("last_day"))["last"]
    return last + DAY if last else date.min


def _put_in_the_shops_zone(shop: Shop, first_open: date) -> None:
    """Open days follow the shop's time zone if that is corrected. Signed ones keep the zone they were signed in."""
    day = Greatest(TruncDate("happened_at", tzinfo=shop.zone), Value(first_open))
    Posting.objects.filter(shop=shop, day__gte=first_open).exclude(day=day).update(day=day)
    Journal.objects.update_or_create(shop=shop, defaults={"time_zone": shop.time_zone})


def _add_up_in_flight(shop: Shop, days: Q) -> None:
    DayInFlight.objects.filter(days, shop=shop).delete()
    postings = Posting.objects.filter(days, shop=shop, figure=Figure.IN_FLIGHT)
    sums = postings.values("day", "account_id", "currency").annotate(total=Sum("amount_minor")).exclude(total=0)
    DayInFlight.objects.bulk_create(DayInFlight(shop=shop, amount_minor=each.pop("total"), **each) for each in sums)


def _concerned(shop: Shop, news: News) -> Iterator[QuerySet[Posting]]:
    """The postings of orders that changed, and those named by a row that is on no order any more."""
    postings = Posting.objects.filter(account__in=list(shop.accounts.values_list("id", flat=True)))
    for order_ids in changes.changed_orders(news, _SOURCES):
        entry_ids = Entry.objects.filter(payment__order__in=order_ids).values_list("id", flat=True)
        yield postings.filter(entry__in=list(entry_ids))
    for references in changes.changed_rows(news, "reference", kind__in=REFUND_KINDS, order=None):
        yield postings.filter(reference__in=references)


def _follow_the_statements(postings: QuerySet[Posting]) -> None:
    """While its day is open, a refund goes under the account and reference of the statement that shows it.

    A hand-off on an unlinked order is booked on a manual account, and may be recorded by the bank's reference.
    """
    rows = Row.objects.filter(order=OuterRef("entry__payment__order"), payment__isnull=False, kind__in=REFUND_KINDS)
    # Later instalments are booked under the refund's reference, a slash and a number.
    whole = Func(OuterRef("reference"), Value("/"), Value(1), function="split_part", output_field=CharField())
    is_its = Q(reference=OuterRef("reference")) | Q(type=INSTALMENT, reference=whole)
    its_rows = rows.filter(is_its | Q(operation=OuterRef("entry__operation")))
    shown_as = its_rows.order_by("id").values_list(JSONObject(account_id="account", reference="reference"))
    astray = (
        postings.filter(~Exists(rows.filter(account=OuterRef("account"), reference=OuterRef("reference"))))
        .annotate(shown_as=Subquery(shown_as[:1]))
        .filter(shown_as__isnull=False)
    )
    for posting_id, place in astray.values_list("id", "shown_as"):
        Posting.objects.filter(pk=posting_id).update(**place)
    # With that statement's import reversed, it goes back under its payment's account.
    shown_in_error = Row.objects.filter(is_reversed=True, account=OuterRef("account"), reference=OuterRef("reference"))
    moved = postings.filter(Exists(shown_in_error), ~Exists(its_rows), ~Q(account=F("entry__payment__account")))
    for posting_id, account_id in moved.values_list("id", "entry__payment__account"):
        Posting.objects.filter(pk=posting_id).update(account=account_id)
