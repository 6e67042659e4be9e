"""The questions put to a customer. They name what is in the records, and never repeat the customer's words."""

from collections.abc import Iterable, Sequence

from approvals.language.speaking import phrase, say

from .readings import Ask
from .records import Order, Purchase, Return

_MOST_NAMED = 8


def which_order(orders: Sequence[Order]) -> Ask:
    return Ask(say("Which order is this about, please: {orders}?", orders=_either(map(_order, orders))))


def unknown_order(orders: Sequence[Order]) -> Ask:
    sentence = phrase("We couldn't find that number among your orders. Could you check it, or do you mean {orders}?")
    return Ask(say(sentence, orders=_either(map(_order, orders))))


def which_items(purchases: Sequence[Purchase]) -> Ask:
    sentence = phrase("Could you tell us which items you'd like refunded, and how many? We can see {items}.")
    return Ask(say(sentence, items=_all_of(map(item, purchases))))


def which_one(purchases: Sequence[Purchase]) -> Ask:
    return Ask(say("Could you tell us which you mean: {items}?", items=_either(map(item, purchases))))


def did_you_mean(purchases: Sequence[Purchase]) -> Ask:
    sentence = phrase("We couldn't find exactly that. Could you confirm the item and order? The closest is {items}.")
    return Ask(say(sentence, items=_either(map(item, purchases))))


def how_many(purchase: Purchase, available: int) -> Ask:
    sentence = phrase("How many of {item} would you like refunded, please? We can look at up to {count}.")
    return Ask(say(sentence, item=item(purchase), count=available))


def which_return(returns: Sequence[tuple[Order, Return]]) -> Ask:
    choices = (say("{parcel} (order {order})", parcel=parcel.ref, order=order.number) for order, parcel in returns)
    return Ask(say("Which return is this about, please: {returns}?", returns=_either(choices)))


def confirm(descriptions: Iterable[str]) -> Ask:
    sentence = phrase("Would you like us to request a refund for {items}? A simple yes is enough.")
    return Ask(say(sentence, items=_all_of(descriptions)))


def item(purchase: Purchase) -> str:
    line = purchase.line
    twin = any(other.name == line.name and other.sku != line.sku for other in purchase.order.lines)
    name = f"{line.name} [{line.sku}]" if twin and line.sku else line.name
    return say("the {name} from order {order}", name=name, order=purchase.order.number)


def _order(order: Order) -> str:
    names = ", ".join(line.name for line in order.lines[:2])
    items = say("{items} and more", items=names) if len(order.lines) > 2 else names
    return say("order {order} ({items})", order=order.number, items=items)


def _either(names: Iterable[str]) -> str:
    return _listed(names, phrase("{first} or {last}"))


def _all_of(names: Iterable[str]) -> str:
    return _listed(names, phrase("{first} and {last}"))


def _listed(names: Iterable[str], joined: str) -> str:
    unique = list(dict.fromkeys(names))
    if len(unique) > _MOST_NAMED:
        unique[_MOST_NAMED:] = [say("{count} more", count=len(unique) - _MOST_NAMED)]
    return say(joined, first=", ".join(unique[:-1]), last=unique[-1]) if len(unique) > 1 else "".join(unique)
