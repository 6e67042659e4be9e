"""An order's lines, fees and shipping, in whole minor units that add up to its total."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from ledger.core import shares
from ledger.core.doubts import Doubt
from ledger.core.inputs import LineData
from ledger.processors.parsing import text_at
from refunds.connectors.woocommerce.values import fine, fine_in_a_minor, id_of, minor, with_tax

# The line for whatever the total has beyond its parts. The shop has no such item.
REST = "rest"


@dataclass(frozen=True)
class Parts:
    lines: list[LineData]
    shipping_minor: int
    shipping_tax_minor: int
    doubt: Doubt | None


def parts_of(order: Any) -> Parts:
    """Plugins give vouchers as negative fees or lines, or lower the total alone. Goods bear that before shipping."""
    total_minor, unit = minor(order["total"], order["currency"]), fine_in_a_minor(order["currency"])
    everything = [*order["line_items"], *order["fee_lines"], *order["shipping_lines"]]
    items = [each for each in order["line_items"] if with_tax(each) > 0 or (with_tax(each) == 0 and each["quantity"])]
    items += [each for each in order["fee_lines"] if with_tax(each) > 0]
    carriage = [each for each in order["shipping_lines"] if with_tax(each) > 0]
    worths, shipping = [with_tax(each) for each in items], sum(map(with_tax, carriage))

    beyond = total_minor * unit - sum(worths) - shipping
    # The shop may have rounded each amount and each tax by half a unit.
    slack = unit * len(everything)
    is_uneven = abs(total_minor * unit - sum(map(with_tax, everything))) > slack
    rest = beyond if beyond > slack or not (sum(worths) + shipping) else 0
    if beyond < -slack:
        shipping_minor = min(round(shipping / unit), total_minor) if sum(worths) else total_minor
        totals, rest_minor = shares.spread(total_minor - shipping_minor, worths), 0
    else:
        *totals, shipping_minor, rest_minor = shares.spread(total_minor, [*worths, shipping, rest])

    lines = [_line(each, share) for each, share in zip(items, totals, strict=True)]
    if rest_minor:
        lines.append(LineData(id=REST, name=_("Other charges"), quantity=1, total_minor=rest_minor))
    doubt = Doubt.UNEVEN if is_uneven else Doubt.DISCOUNT if beyond < -slack and len(lines) > 1 else None
    return Parts(lines, shipping_minor, _tax_in(shipping_minor, carriage), doubt)


def has_units(item: Any) -> bool:
    """A fee has none, and nor has what is sold by weight. The desk takes those as one."""
    quantity = item.get("quantity", 0)
    return bool(quantity >= 1 and quantity % 1 == 0)


def _line(item: Any, total_minor: int) -> LineData:
    name = text_at(item, "name") or "?"
    return LineData(
        id=id_of(item),
        name=name if has_units(item) or "quantity" not in item else f"{name} × {item['quantity']}",
        sku=text_at(item, "sku")[:100] or None,
        quantity=int(item["quantity"]) if has_units(item) else 1,
        total_minor=total_minor,
        tax_minor=_tax_in(total_minor, [item]),
    )


def _tax_in(share_minor: int, items: list[Any]) -> int:
    whole = sum(map(with_tax, items))
    tax = min(max(0, sum(fine(each["total_tax"]) for each in items)), whole)
    return shares.spread(share_minor, [tax, whole - tax])[0]
