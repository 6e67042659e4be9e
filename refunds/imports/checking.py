"""Turning what a file says into an order that passes the same checks as one sent through the API."""

import re
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext as _
from pydantic import ValidationError

from ledger import signing
from ledger.inputs import OrderData
from refunds.imports.gateways import Gateways
from refunds.imports.layouts.drafts import Draft, Item
from refunds.tables.problems import Unreadable, excerpt

_NOT_A_WORD = re.compile(r"\W+")


@dataclass(frozen=True, slots=True)
class Checked:
    row: int
    number: str
    data: OrderData
    digest: str

    def problem(self, code: str, cause: str) -> Unreadable:
        return order_problem(self.row, self.number, code, cause)


class Checker:
    def __init__(self, gateways: Gateways) -> None:
        self._gateways, self._sign = gateways, signing.flat_signer("imported order")

    def check(self, draft: Draft) -> Checked:
        """An email address that is not valid is left out: the order can still be refunded."""
        if len(draft.number) > 100 or not draft.number.isprintable():
            raise order_problem(draft.row, draft.number, "invalid_order", _("Its number is too long or unprintable."))
        try:
            data = OrderData.model_validate(self._fields(draft))
        except ValidationError as error:
            first = error.errors()[0]
            if first["loc"] == ("customer", "email"):
                return self.check(replace(draft, email=""))
            cause = f"{' '.join(map(str, first['loc']))} {first['msg'].removeprefix('Value error, ')}.".strip()
            raise order_problem(draft.row, draft.number, "invalid_order", cause) from None
        # The account is left out, so that connecting a gateway later does not make an old file look new.
        said = data.model_dump_json(exclude={"payments": {"__all__": {"account"}}})
        return Checked(draft.row, draft.number, data, self._sign({"order": said}))

    def _fields(self, draft: Draft) -> dict[str, Any]:
        paid_minor = sum(each.captured_minor for each in draft.tenders)
        is_all_refunded = 0 < paid_minor == sum(each.refunded_minor or 0 for each in draft.tenders)
        lines = [
            {
                "id": ref,
                "name": (item.name or item.sku or "Order")[:300],
                "sku": item.sku[:100],
                "quantity": item.quantity,
                "total_minor": item.total_minor,
                "tax_minor": item.tax_minor,
                "refunded_quantity": item.quantity if is_all_refunded else item.refunded_quantity,
            }
            for ref, item in zip(_line_refs(draft.items), draft.items, strict=True)
        ]
        payments = [
            {
                "account": self._gateways.account_for(tender),
                "reference": tender.reference or f"{draft.number}{f'-{position}' if position > 1 else ''}",
                "captured_minor": tender.captured_minor,
                "refunded_minor": tender.refunded_minor,
                "label": tender.label[:100],
            }
            for position, tender in enumerate(draft.tenders, 1)
        ]
        return {
            "customer": {"id": draft.customer_id or None, "email": draft.email or None, "name": draft.name[:200]},
            "currency": draft.currency,
            "placed_at": draft.placed_at,
            "delivered_at": draft.delivered_at,
            "status": draft.status or None,
            "shipping_minor": draft.shipping_minor,
            "lines": lines,
            "payments": payments,
        }


def order_problem(row: int, number: str, code: str, cause: str) -> Unreadable:
    return Unreadable(code, _("Order {number}: {cause}"), row=row, number=excerpt(number), cause=cause)


def _line_refs(items: list[Item]) -> list[str]:
    """Exports give lines no ids. One made from the item, unlike its position, survives an edit to the order."""
    refs: list[str] = []
    repeats: dict[str, int] = {}
    for item in items:
        stem = _NOT_A_WORD.sub("-", item.sku or item.name.lower()).strip("-")[:90] or "item"
        repeats[stem] = repeats.get(stem, 0) + 1
        refs.append(item.ref or (stem if repeats[stem] == 1 else f"{stem}.{repeats[stem]}"))
    return refs
