"""Scores the rule-based reader on public data, none of which is shipped here.

    python scripts/score_public_data.py FOLDER [--misses]

FOLDER holds `tau_retail/` (from Sierra's tau-bench and tau2-bench, MIT) and `messages/` (from PolyAI's BANKING77 and
NLU++, CC BY 4.0, and Haptik's HINT3, ODbL 1.0). A task is right when exactly its orders and items are proposed, wrong
when anything else is proposed, and neither when the reader asks or hands over.
"""

import argparse
import json
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path
from typing import Any

from refunds.agent.reading import Intent, Line, Order, Propose, classify_intent, read_message
from refunds.agent.reading.records import OrderStatus

Row = dict[str, Any]
STATUSES: dict[str, OrderStatus] = {
    "pending": "unshipped",
    "processed": "shipped",
    "delivered": "delivered",
    "cancelled": "cancelled",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--misses", action="store_true", help="also print the tasks that were proposed wrongly")
    arguments = parser.parse_args()
    if not all((arguments.folder / name).is_dir() for name in ("tau_retail", "messages")):
        parser.error(f"{arguments.folder} needs the folders tau_retail and messages")
    score_tasks(arguments.folder / "tau_retail", show_misses=arguments.misses)
    score_messages(arguments.folder / "messages")


def score_tasks(folder: Path, *, show_misses: bool) -> None:
    shop = json.loads((folder / "orders.json").read_text())
    templated = read_rows(folder / "refund_tasks_templated.jsonl")
    suites = {
        "templated, one refund": [task for task in templated if len(task["refunds"]) == 1],
        "templated, several": [task for task in templated if len(task["refunds"]) > 1],
        "other tasks": read_rows(folder / "refund_tasks.jsonl"),
    }
    for options, merged in product((True, False), repeat=2):
        print(f"Names {'with' if options else 'without'} options, repeats as {'one line' if merged else 'two lines'}")
        customers = defaultdict(list)
        for row in shop.values():
            customers[row["user_id"]].append(to_order(row, options=options, merged=merged))
        for name, tasks in suites.items():
            grades = [grade(task, customers[task["user_id"]]) for task in tasks]
            counts = Counter(grades)
            print(
                f"  {name}: {share(counts['right'], len(tasks))} right, {counts['wrong']} wrong, {counts['neither']} "
                "neither"
            )
            for task, result in zip(tasks, grades, strict=True):
                if show_misses and result == "wrong":
                    print(f"    {task['id']}: {task['instruction']}")


def score_messages(folder: Path) -> None:
    groups = defaultdict(list)
    for path in sorted(folder.glob("*.jsonl")):
        for row in read_rows(path):
            related = {True: "refund related", False: "unrelated", None: "all"}[row.get("refund_related")]
            groups[path.stem, row.get("intent", related)].append(classify_intent(row["text"]))
    for (name, label), intents in sorted(groups.items()):
        rest = ", ".join(
            f"{intent} {count}" for intent, count in Counter(intents).most_common() if intent != Intent.REQUEST
        )
        print(f"{name}, {label}: {share(intents.count(Intent.REQUEST), len(intents))} read as requests ({rest})")


def to_order(row: Row, *, options: bool, merged: bool) -> Order:
    groups = defaultdict(list)
    for position, item in enumerate(row["items"]):
        groups[item["item_id"] if merged else position].append(item)
    lines = []
    for key, items in groups.items():
        item = items[0]
        name = f"{item['name']} ({', '.join(item['options'].values())})" if options else item["name"]
        refundable = 0 if row["status"] == "cancelled" else len(items)
        lines.append(Line(str(key), name, len(items), refundable, sku=item["item_id"]))
    return Order(row["order_id"], STATUSES[row["status"]], "USD", tuple(lines))


def grade(task: Row, orders: list[Order]) -> str:
    reading = read_message(task["instruction"], orders)
    if not isinstance(reading, Propose):
        return "neither"
    skus = {(order.number, line.id): line.sku for order in orders for line in order.lines}
    proposed = Counter(
        (request.order, skus[request.order, units.id])
        for request in reading.requests
        for units in request.lines
        for _ in range(units.quantity)
    )
    expected = Counter((refund["order_id"], item) for refund in task["refunds"] for item in refund["item_ids"])
    return "right" if proposed == expected else "wrong"


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / max(whole, 1):.1%})"


if __name__ == "__main__":
    main()
