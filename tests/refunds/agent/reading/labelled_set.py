"""Loads the shipped, model-labelled messages as the reader's records, and grades a reading against its label."""

import json
from collections import Counter
from importlib.resources import files

from refunds.agent.reading import (
    Ask,
    HandOver,
    Line,
    Order,
    Propose,
    Refund,
    ResendReceipt,
    Return,
    Status,
    Thanks,
    Units,
)

ROWS = [json.loads(row) for row in (files("refunds.local") / "evaluation/messages.jsonl").read_text().splitlines()]
MESSAGES = [row for row in ROWS if "message" in row]
OUTCOMES = {
    Propose: "proposed",
    Ask: "asked",
    Status: "answered",
    ResendReceipt: "answered",
    HandOver: "handed_over",
    Thanks: "answered",
}


def units(lines):
    return tuple(Units(line["id"], line["quantity"]) for line in lines)


def to_order(order, refunded):
    paid = [request for request in refunded if request["order"] == order["number"]]
    taken = Counter({line["id"]: line["quantity"] for request in paid for line in request["lines"]})
    refs = {request.get("return_ref") for request in paid}
    return Order(
        order["number"],
        order["status"],
        tuple(
            Line(x["id"], x["name"], x["quantity"], x["quantity"] - taken[x["id"]], x["sku"]) for x in order["lines"]
        ),
        order["shipping_minor"] > 0,
        tuple(
            Return(parcel["ref"], units(parcel["lines"]), parcel["ref"] in refs) for parcel in order.get("returns", [])
        ),
        tuple(
            Refund(f"paid-{n}", units(r["lines"]), "paid", return_ref=r.get("return_ref")) for n, r in enumerate(paid)
        ),
    )


FIXTURES = {
    row["fixture"]: [to_order(order, row["refunded"]) for order in row["orders"]] for row in ROWS if "orders" in row
}


def grade(row, reading):
    """Right; wrong, when something else is proposed; or missed, when nothing is and the outcome differs."""
    expect = row["expect"]
    if isinstance(reading, Propose):
        wanted = {(r["order"], frozenset(units(r["lines"])), r["shipping"]) for r in expect["refunds"]}
        return "right" if {(r.order, frozenset(r.lines), r.shipping) for r in reading.requests} == wanted else "wrong"
    acceptable = expect["outcome"] if isinstance(expect["outcome"], list) else [expect["outcome"]]
    return "right" if OUTCOMES[type(reading)] in acceptable else "missed"
