"""The postings that entries and statement rows still lack, without their days."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import (
    BigIntegerField,
    Case,
    Exists,
    F,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Sum,
    When,
)
from django.db.models.functions import JSONObject

from ledger.models import Entry, EntryKind, Operation, Origin, OutsideRefund, Shop, Source
from ledger.models.operations import IS_STORE_CREDIT
from ledger.processors.registry import is_on_statements
from refunds.finance.closing.models import NET, Figure, Posting
from refunds.finance.statements.models import REFUND_KINDS, Kind, Row

_BATCH = 2000

# A figure, an amount, and when it happened.
Part = tuple[Figure, int, datetime]


def of_entries(shop: Shop, entries: QuerySet[Entry]) -> Iterator[Posting]:
    for entry in _unposted_entries(shop, entries).iterator(_BATCH):
        about = {"shop": shop, "account_id": entry.payment__account, "currency": entry.payment__order__currency}
        parts, apart = _parts_of(entry), _kept_apart_as(entry)
        # An entry that moves nothing still gets a posting, which marks it as seen.
        for figure, amount_minor, moment in [part for part in parts if part[1]] or parts[:1]:
            reference = entry.reference or entry.operation__reference or ""
            if figure == Figure.OTHER_MEANS and entry.outside:
                reference = reference.rpartition(" (")[0]  # As `OutsideRefund.stated_reference`.
            yield Posting(
                entry_id=entry.id,
                figure=apart if apart and figure in NET else figure,
                amount_minor=amount_minor,
                reference=reference or _unparked_reference(entry),
                happened_at=moment,
                **about,
            )


def _unposted_entries(shop: Shop, entries: QuerySet[Entry]) -> QuerySet[Any]:
    refund = OutsideRefund.objects.filter(payment=OuterRef("payment"), reference=OuterRef("reference"))
    earlier = Entry.objects.filter(payment=OuterRef("payment"), reference=OuterRef("reference"), id__lt=OuterRef("id"))
    facts = JSONObject(
        origin="origin", amount_minor="amount_minor", currency="currency", is_store_credit="is_store_credit"
    )
    return (
        entries.filter(payment__account__shop=shop)
        .order_by("id")
        .exclude(kind=EntryKind.DISPUTE)
        .filter(~Exists(Posting.objects.filter(entry=OuterRef("id"))))
        .annotate(
            outside=Subquery(refund.values_list(facts)),
            outside_made_at=Subquery(refund.values("made_at")),
            came_back_before=Exists(earlier.filter(kind=EntryKind.REVERSAL)),
            is_known=Exists(earlier),
            is_our_credit=Exists(Operation.objects.filter(IS_STORE_CREDIT, pk=OuterRef("operation"))),
            left_at=_when_stated(Kind.REFUND),
            came_back_at=_when_stated(Kind.REFUND_FAILURE),
        )
        .values_list(
            *("id", "kind", "source", "reference", "created_at", "payment_id", "operation_id"),
            *("reserved_minor", "refunded_minor", "elsewhere_minor", "excess_minor", "recovered_minor"),
            *("payment__account", "payment__order__currency", "operation__reference", "operation__last_attempt_at"),
            *("outside", "outside_made_at", "came_back_before", "is_known", "left_at", "came_back_at"),
            *("is_our_credit", "payment__account__processor", "payment__reference"),
            named=True,
        )
    )


def _kept_apart_as(entry: Any) -> Figure | None:
    """What the account's statements cannot show must not stand as a difference from them."""
    if entry.is_our_credit or (entry.outside and entry.outside["is_store_credit"]):
        return Figure.STORE_CREDIT
    return (
        None if is_on_statements(entry.payment__account__processor, entry.payment__reference) else Figure.OTHER_TENDER
    )


def _when_stated(kind: Kind) -> Case:
    """A statement is imported after its period. What only it told of belongs to its row's day, not the import's."""
    is_its_refund = Q(reference=OuterRef("reference")) | Q(operation=OuterRef("operation"))
    rows = Row.objects.filter(
        is_its_refund, payment=OuterRef("payment"), kind=kind, made_at__lte=OuterRef("created_at")
    )
    latest = Subquery(rows.order_by("-made_at").values("made_at")[:1])
    return Case(When(source=Source.STATEMENT, then=latest))


def _parts_of(entry: Any) -> list[Part]:
    if entry.kind == EntryKind.RECOVERY:
        return [(Figure.RECOVERED, -entry.recovered_minor, entry.created_at)]
    return _of_an_operation(entry) if entry.operation_id else _of_other_money(entry)


def _of_an_operation(entry: Any) -> list[Part]:
    moment = entry.created_at
    if entry.kind == EntryKind.REFUND and not entry.came_back_before:
        # The money left when it was sent, however much later the desk learned that.
        moment = min(moment, entry.operation__last_attempt_at or moment)
    elif entry.kind == EntryKind.REFUND:
        moment = entry.left_at or moment
    elif entry.kind == EntryKind.REVERSAL:
        moment = entry.came_back_at or moment
    figure = Figure.RETURNED if entry.kind == EntryKind.REVERSAL else Figure.OURS
    paid_minor = entry.refunded_minor + entry.excess_minor + entry.elsewhere_minor
    return [(figure, paid_minor, moment), (Figure.IN_FLIGHT, entry.reserved_minor, moment)]


def _of_other_money(entry: Any) -> list[Part]:
    booked_at, change_minor = entry.created_at, entry.elsewhere_minor + entry.excess_minor
    if entry.kind == EntryKind.OPENING:
        return [(Figure.OPENING, change_minor, booked_at)]
    if entry.outside is None:
        # A person's reference for a bank transfer or a voucher names no refund at the processor.
        by_other_means = entry.source == Source.PERSON and entry.reference and change_minor > 0
        return [(Figure.OTHER_MEANS if by_other_means else Figure.ELSEWHERE, change_minor, booked_at)]

    origin, made_at = entry.outside["origin"], min(entry.outside_made_at, booked_at)
    if origin == Origin.OTHER_MEANS:
        return [(Figure.OTHER_MEANS, change_minor, booked_at)]
    if entry.kind == EntryKind.CORRECTION:
        return [(Figure.ELSEWHERE, change_minor, made_at)]
    is_taken_over = origin == Origin.HAND_OFF and entry.elsewhere_minor < 0
    figure = Figure.OURS if entry.excess_minor else Figure.ELSEWHERE
    if change_minor < 0 and not is_taken_over:
        figure = Figure.RETURNED
    moment = (entry.came_back_at if change_minor < 0 else entry.left_at) or booked_at
    if is_taken_over or (change_minor >= 0 and not entry.is_known):
        moment = made_at
    if origin != Origin.ELSEWHERE or entry.outside["currency"] != entry.payment__order__currency:
        return [(figure, change_minor, moment)]
    # In format version 1, whatever part of this refund the entry does not hold, an opening balance did.
    whole_minor = -entry.outside["amount_minor"] if change_minor < 0 else entry.outside["amount_minor"]
    return [(figure, whole_minor, moment), (Figure.OPENING, change_minor - whole_minor, booked_at)]


def _unparked_reference(entry: Any) -> str:
    """A refund that was taken for a hand-off's, and then was not, has no name on a format version 1 entry."""
    if entry.kind != EntryKind.OUTSIDE or entry.elsewhere_minor <= 0:
        return ""
    named = Entry.objects.filter(payment_id=entry.payment_id).values("reference")
    refunds = OutsideRefund.objects.filter(payment_id=entry.payment_id, amount_minor=entry.elsewhere_minor)
    return refunds.exclude(reference__in=named).values_list("reference", flat=True).first() or ""


def of_statement_rows(shop: Shop, among: QuerySet[Row]) -> Iterator[Posting]:
    """A later file may give a row's amount or reference, or its import be reversed. Each is posted as a correction."""
    signed = Case(
        When(Q(is_reversed=True) | Q(kind=Kind.CAPTURE_REVERSAL), then=0),
        When(kind=Kind.REFUND, then=F("amount_minor")),
        default=-F("amount_minor"),
        output_field=BigIntegerField(),
    )
    postings = Posting.objects.filter(row=OuterRef("id"))
    latest = postings.filter(~Exists(Posting.objects.filter(row=OuterRef("row"), id__gt=OuterRef("id"))))
    as_it_is = {"currency": OuterRef("currency"), "reference": OuterRef("reference")}
    rows = (
        # A row with no id of its own may have been posted as a refund before it proved to be a partial capture.
        among.filter(account__shop=shop, kind__in=(*REFUND_KINDS, Kind.CAPTURE_REVERSAL))
        .annotate(signed_minor=signed, was_posted=Exists(postings))
        .exclude(signed_minor=0, was_posted=False)
        .filter(~Exists(latest.filter(amount_minor=OuterRef("signed_minor"), **as_it_is)))
        .values_list("id", "account_id", "signed_minor", "currency", "reference", "made_at", "was_posted", named=True)
    )
    for row in rows.iterator(_BATCH):
        undone = []
        if row.was_posted:
            earlier = Posting.objects.filter(row=row.id).values_list("currency", "reference")
            undone = [(*place, -total) for *place, total in earlier.annotate(total=Sum("amount_minor")) if total]
        for currency, reference, amount_minor in [*undone, (row.currency, row.reference, row.signed_minor)]:
            yield Posting(
                shop=shop,
                account_id=row.account_id,
                row_id=row.id,
                figure=Figure.PROCESSOR,
                amount_minor=amount_minor,
                currency=currency,
                reference=reference,
                happened_at=row.made_at,
            )
