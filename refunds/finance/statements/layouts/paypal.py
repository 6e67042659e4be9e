"""PayPal's activity download. Its headings, words, dates and separators follow the account's locale."""

from collections.abc import Iterator

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from refunds.common.tables.cells import Row
from refunds.common.tables.layouts import Column, Layout, fold
from refunds.common.tables.layouts import Kind as Cell
from refunds.common.tables.opening import Table
from refunds.common.tables.problems import excerpt
from refunds.finance.statements.layouts import movement
from refunds.finance.statements.layouts import paypal_words as words
from refunds.finance.statements.layouts.movement import Format, Movement, key_of, reference, references
from refunds.finance.statements.models import DISPUTE_KINDS, KINDS_OF_NO_ORDER, Kind, stand_in_for

_CELLS = {"date": Cell.DATE, "gross": Cell.MONEY, "fee": Cell.MONEY, "net": Cell.MONEY}
_OPTIONAL = ("zone", "invoice", "custom", "impact", "code")


def _read(table: Table) -> Iterator[Movement]:
    for row in table.rows():
        if fold(row.text("impact")) in words.MEMO:
            table.note(_("Rows marked as a memo moved no money, and were left out."))
        else:
            yield _movement(row)


def _movement(row: Row) -> Movement:
    own, currency = reference(row, "id", required=True), row.currency("currency")
    gross, fee, net = row.money("gross", currency), row.money("fee", currency, default=0), row.money("net", currency)
    if gross + fee != net:
        raise row.problem("net", _("It is not the gross amount with the fee."))
    kind, made_at = _kind(row, gross), row.moment("date", time="time", zone=row.text("zone"))
    is_of_an_order, is_dispute = kind not in KINDS_OF_NO_ORDER, kind in DISPUTE_KINDS
    payments = references(row, "id" if kind == Kind.PAYMENT else "parent") if is_of_an_order else ()
    # The invoice number first, since a refund may show its payment's custom number in place of its own.
    ids = (movement.operation_id(row.text(key)) for key in ("invoice", "custom") if kind == Kind.REFUND)
    # A hold and its release may share an id. No word is part of a key, so a file in another language adds nothing.
    identity = (kind, own) if kind in (Kind.PAYMENT, Kind.REFUND) else (own, made_at.date(), gross, currency)
    has_an_invoice = is_of_an_order and not (kind == Kind.REFUND and movement.operation_id(row.text("invoice")))
    return Movement(
        number=row.number,
        key=key_of("paypal", *identity),
        kind=kind,
        type=row.keyword("type")[:60],
        made_at=made_at,
        # A chargeback's row has an id of its own, and not its dispute's.
        reference=stand_in_for(key_of("paypal", payments or own)) if is_dispute else own,
        is_unnamed=is_dispute,
        payment_references=payments,
        order_reference=reference(row, "invoice") if has_an_invoice else "",
        borne_id=next(filter(None, ids), None),
        amount_minor=abs(gross),
        currency=currency,
        settled_minor=abs(gross),
        settled_currency=currency,
        fee_minor=-fee,
        net_minor=net,
    )


def _kind(row: Row, gross: int) -> Kind:
    code = row.text("code").upper()
    kind = (
        words.KINDS_BY_CODE.get(code) or words.KINDS_BY_CODE.get(code[:3]) or movement.kind_of(row, "type", words.KINDS)
    )
    if kind in KINDS_OF_NO_ORDER:
        return kind
    movement.check_above_zero(row, "gross", kind, gross)
    if (kind == Kind.PAYMENT and gross < 0) or (kind == Kind.REFUND and gross > 0):
        return _bought_by_the_shop(row, kind)
    status = fold(row.text("status", required=True))
    if status in words.COMPLETED or (kind == Kind.PAYMENT and status in words.ONCE_COMPLETED):
        return Kind.DISPUTE_REVERSAL if kind == Kind.DISPUTE and gross > 0 else kind
    if status in words.NOT_COMPLETED:
        row.table.note(_("Rows that are pending, denied or cancelled are listed, and change no books."))
        return Kind.OTHER
    sentence = _("The desk does not know the status “{text}”. Such rows are listed, and change no books.")
    row.table.note(sentence.format(text=excerpt(row.text("status"))))
    return Kind.UNFAMILIAR


def _bought_by_the_shop(row: Row, kind: Kind) -> Kind:
    """The account can also pay, and be refunded. But a debit whose minus was lost would look just the same."""
    if kind == Kind.REFUND and fold(row.text("impact")) in words.DEBIT:
        raise row.problem("gross", _("The row is marked as a debit, but its amount has no minus."))
    row.table.note(_("The account’s own purchases, and refunds of them, are listed and change no books."))
    return Kind.OTHER


ACTIVITY = Format(
    Layout(
        "paypal_activity",
        gettext_lazy("PayPal’s activity download"),
        tuple(
            Column(key, headings, _CELLS.get(key, Cell.TEXT), required=key not in _OPTIONAL)
            for key, headings in words.HEADINGS.items()
        ),
    ),
    "paypal",
    _read,
)
