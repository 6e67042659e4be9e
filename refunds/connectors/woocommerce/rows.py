"""The shop's refund rows: which refund each one stands for, and what it has taken."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils.html import strip_tags

from ledger.core.inputs import LineData
from ledger.processors.parsing import text_at, uuid_in
from refunds.connectors.woocommerce.gateways import paypal_refunds
from refunds.connectors.woocommerce.parts import has_units
from refunds.connectors.woocommerce.values import fine, fine_in_a_minor, id_of, meta, moment, with_tax

MARKER_KEY = "refund_desk_operation"
_MARKER = re.compile(r"Refund Desk ([0-9a-f-]{36})")
_STRIPES_ID = re.compile(r"\b(?:re|pyr)_[A-Za-z0-9]{8,100}\b")
_PRICE = re.compile(r"[0-9](?:[0-9.,'’\s]*[0-9])?")
# Each plugin writes its note after the row. In between, one may wait 70 seconds for Stripe, and the other sends a mail.
_STRIPES_NOTE_WITHIN = timedelta(seconds=120)
_PAYPALS_NOTE_WITHIN = timedelta(seconds=30)


def references_of(order: Any, rows: list[Any], notes: list[Any]) -> dict[str, str]:
    """By row id. A row that has none counts as a refund of its own, so none is given on its amount alone."""
    found = {id_of(row): str(marked) for row in rows if (marked := _operation_of(row))}
    at_paypal = paypal_refunds(order)
    for note in sorted(notes, key=lambda each: -each["id"]):
        text = plain(note["note"])
        named = [*_STRIPES_ID.findall(text), *(each for each in at_paypal if each in text)]
        if len(named) == 1:
            tells_of = _paypal_tells_of if named[0] in at_paypal else _stripe_tells_of
            if told_of := [row for row in rows if id_of(row) not in found and tells_of(note, text, row)]:
                found[id_of(max(told_of, key=lambda row: row["id"]))] = named[0]
    # Those that PayPal's plugin paid itself have no note, and are listed in the order of their rows. The list keeps
    # the id of a row that was deleted, and is then too long to say anything.
    ids = [each for each in at_paypal if not any(each in note["note"] for note in notes)]
    paid = [row for row in rows if id_of(row) not in found and row["refunded_payment"]]
    if len(ids) == len(paid):
        found |= {id_of(row): reference for row, reference in zip(paid, ids, strict=True)}
    return found


def plain(note: str) -> str:
    return html.unescape(strip_tags(note))


def units_in(row: Any, order: Any, lines: list[LineData]) -> tuple[Counter[str], bool]:
    """By line, and whether a part of some price went back beside them. The shop checks neither."""
    sold = {id_of(each): each for each in (*order["line_items"], *order["fee_lines"])}
    bought, slack = {line.id: line.quantity for line in lines}, fine_in_a_minor(order["currency"])
    units, is_partial = Counter[str](), False
    for line, item in _items_of(row):
        if line in bought and line in sold:
            amount, worth = -with_tax(item), with_tax(sold[line])
            quantity = int(-item["quantity"]) if has_units(sold[line]) else int(amount >= worth - 2 * slack)
            units[line] = min(bought[line], units[line] + quantity)
            is_partial |= amount > worth * quantity // bought[line] + (quantity + 1) * slack
    return +units, is_partial


def has_shipping(row: Any) -> bool:
    return any(map(with_tax, row.get("shipping_lines") or ()))


def _operation_of(row: Any) -> UUID | None:
    """A row that the gateway paid is a payment of its own, whichever refund its reason names."""
    typed = None if row["refunded_payment"] else _MARKER.search(row["reason"])
    return uuid_in(str(meta(row, MARKER_KEY) or (typed and typed[1])))


def _stripe_tells_of(note: Any, text: str, row: Any) -> bool:
    """No id joins the two, and the words are translated. But the note follows at once, with the amount and reason."""
    reason = plain(row["reason"]).strip()
    prices = {price for each in _PRICE.findall(_STRIPES_ID.sub("", text)) for price in _readings_of(each)}
    is_the_plugins = row["refunded_payment"] or (reason and not any(_items_of(row)))
    # The desk's own note has an amount too, and a marker that is not the row's reason.
    is_alike = reason in text and fine(row["amount"]) in prices and _MARKER.findall(text) == _MARKER.findall(reason)
    return bool(is_the_plugins and is_alike and _follows(note, row, _STRIPES_NOTE_WITHIN))


def _paypal_tells_of(note: Any, text: str, row: Any) -> bool:
    """Its note gives only the id, and the row that it books has neither a reason nor items."""
    is_bare = not (row["refunded_payment"] or text_at(row, "reason") or any(_items_of(row)))
    return is_bare and not _MARKER.search(text) and _follows(note, row, _PAYPALS_NOTE_WITHIN)


def _follows(note: Any, row: Any, within: timedelta) -> bool:
    return timedelta(0) <= moment(note["date_created_gmt"]) - moment(row["date_created_gmt"]) <= within


def _readings_of(price: str) -> set[int]:
    """The shop chooses its separators, so three digits after the last may be thousands or a fraction."""
    *whole, last = re.split("[^0-9]+", price)
    digits = "".join(whole)
    figures = [*([digits + last] if not whole or len(last) == 3 else []), *([f"{digits}.{last}"] if whole else [])]
    return {fine(each) for each in figures if len(each) <= 16}


def _items_of(row: Any) -> Iterator[tuple[str, Any]]:
    for item in (*row["line_items"], *(row.get("fee_lines") or ())):
        yield str(meta(item, "_refunded_item_id")), item
