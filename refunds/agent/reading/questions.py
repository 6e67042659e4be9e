"""The questions put to a customer. They name what is in the records, and never repeat the customer's words."""

from collections.abc import Iterable, Sequence

from .readings import Ask
from .records import Order, Purchase, Return

_MOST_NAMED = 8


def which_order(orders: Sequence[Order]) -> Ask:
    return Ask(f"Which order is this about, please: {_listed(_order(order) for order in orders)}?")


def unknown_order(orders: Sequence[Order]) -> Ask:
    choices = _listed(_order(order) for order in orders)
    return Ask(f"We couldn't find that number among your orders. Could you check it, or do you mean {choices}?")


def which_items(purchases: Sequence[Purchase]) -> Ask:
    return Ask(
        f"Could you tell us which items you'd like refunded, and how many? We can see {_items(purchases, 'and')}."
    )


def which_one(purchases: Sequence[Purchase]) -> Ask:
    return Ask(f"Could you tell us which you mean: {_items(purchases, 'or')}?")


def did_you_mean(purchases: Sequence[Purchase]) -> Ask:
    return Ask(
        "We couldn't find exactly that. Could you confirm the item and order? The closest is "
        f"{_items(purchases, 'or')}."
    )


def how_many(purchase: Purchase, available: int) -> Ask:
    return Ask(
        f"How many of {_items([purchase], 'or')} would you like refunded, please? We can look at up to {available}."
    )


def which_return(returns: Sequence[tuple[Order, Return]]) -> Ask:
    choices = _listed(f"{parcel.ref} (order {order.number})" for order, parcel in returns)
    return Ask(f"Which return is this about, please: {choices}?")


def confirm(descriptions: Iterable[str]) -> Ask:
    return Ask(f"Would you like us to request a refund for {_listed(descriptions, 'and')}? A simple yes is enough.")


def _order(order: Order) -> str:
    more = " and more" if len(order.lines) > 2 else ""
    return f"order {order.number} ({', '.join(line.name for line in order.lines[:2])}{more})"


def _items(purchases: Sequence[Purchase], joiner: str) -> str:
    def label(purchase: Purchase) -> str:
        line = purchase.line
        twin = any(other.name == line.name and other.sku != line.sku for other in purchase.order.lines)
        return f"the {line.name}{f' [{line.sku}]' if twin and line.sku else ''} from order {purchase.order.number}"

    return _listed(map(label, purchases), joiner)


def _listed(names: Iterable[str], joiner: str = "or") -> str:
    unique = list(dict.fromkeys(names))
    if len(unique) > _MOST_NAMED:
        unique[_MOST_NAMED:] = [f"{len(unique) - _MOST_NAMED} more"]
    return f" {joiner} ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))
