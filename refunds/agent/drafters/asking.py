"""How a model asks the customer something: it picks a question and the records it is about, and the desk words it.

No text of the model's reaches the customer, so it cannot promise money or pass on what a message told it to say.
"""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from ledger.core.inputs import Input, Ref
from refunds.agent.reading import Ask, Order, questions
from refunds.agent.reading.records import Purchase
from refunds.agent.reading.shown import to_order

NAME = "ask_customer"
DESCRIPTION = (
    "Ask the customer one question, when the order, item or quantity is unclear. You choose the question and what it "
    "is about, from list_orders, and the desk words it. It ends your work on this message."
)


class CannotAsk(Exception):
    """Its sentence tells the model what to correct."""


class Item(Input):
    order: Ref = Field(description="The order's number.")
    line: Ref = Field(description="The line's id.")


class Question(Input):
    question: Literal[
        "which_order", "unknown_order", "which_items", "which_one", "how_many", "which_return", "want_refund"
    ] = Field(
        description="unknown_order: they gave a number that is not theirs. which_one: several items fit their words. "
        "want_refund: they describe a problem with these items, and ask for nothing."
    )
    items: list[Item] = Field(
        default_factory=list,
        max_length=50,
        description="What the question is about. Needed for which_one, how_many (one item) and want_refund.",
    )


def word(asked: Question, shown_orders: Mapping[str, Mapping[str, Any]]) -> str:
    if not shown_orders:
        raise CannotAsk("Call list_orders first. If the customer has no orders, call hand_over.")
    orders = {number: to_order(shown) for number, shown in shown_orders.items()}
    named = [_purchase(item, orders) for item in asked.items]
    if not named and asked.question in ("which_one", "how_many", "want_refund"):
        raise CannotAsk(f"{asked.question} needs `items`.")
    about = list(dict.fromkeys(each.order for each in named)) or list(orders.values())
    return _ask(asked, named, about).question


def _ask(asked: Question, named: list[Purchase], orders: list[Order]) -> Ask:
    match asked.question:
        case "which_order":
            return questions.which_order(orders)
        case "unknown_order":
            return questions.unknown_order(orders)
        case "which_items":
            return questions.which_items(named or [Purchase(order, line) for order in orders for line in order.lines])
        case "which_one":
            return questions.which_one(named)
        case "how_many":
            return questions.how_many(named[0], named[0].available)
        case "want_refund":
            return questions.confirm(map(questions.item, named))
        case "which_return":
            if returns := [(order, parcel) for order in orders for parcel in order.returns]:
                return questions.which_return(returns)
            raise CannotAsk("These orders have no recorded returns.")


def _purchase(item: Item, orders: Mapping[str, Order]) -> Purchase:
    order = orders.get(item.order)
    for line in order.lines if order else ():
        if order and line.id == item.line:
            return Purchase(order, line)
    raise CannotAsk("Each of `items` must be an order's number and one of its line ids, as list_orders showed them.")
