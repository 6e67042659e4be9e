"""Time `import_orders` on made-up Shopify exports in throwaway desks. See docs/figures.md."""

import argparse
import csv
import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from refunds.local.desk import LocalDesk
from scripts.measuring import run_measured

# A real export has 79 columns, most of which the desk does not read.
UNREAD = {f"Other {number}": "1 Example Street" if number % 3 == 0 else "" for number in range(59)}


def rows_of(number: int, chance: random.Random, customers: int) -> list[dict[str, object]]:
    lines = [(chance.randint(1, 3), chance.randint(100, 9999)) for _ in range(chance.choice([1, 1, 1, 2, 3]))]
    subtotal, customer = sum(quantity * price for quantity, price in lines), chance.randrange(customers)
    refunded = lines[0][1] if chance.random() < 0.1 else 0
    placed = time.strftime("%Y-%m-%d %H:%M:%S +0000", time.gmtime(1_735_689_600 + number * 300))
    amounts = {"Subtotal": subtotal, "Shipping": 490, "Taxes": subtotal // 6, "Total": subtotal + 490}
    amounts |= {"Refunded Amount": refunded, "Outstanding Balance": 0}
    head = {name: decimal(minor) for name, minor in amounts.items()} | UNREAD
    head |= {"Financial Status": "partially_refunded" if refunded else "paid", "Fulfillment Status": "fulfilled"}
    head |= {"Currency": "EUR", "Billing Name": f"Customer {customer}", "Cancelled at": ""}
    head |= {"Payment Method": "Card", "Payment ID": f"r{number:024}"}
    every = {"Name": f"#{number}", "Email": f"customer{customer}@example.com", "Created at": placed}
    return [
        every
        | {"Lineitem quantity": quantity, "Lineitem name": f"Item {price}", "Lineitem sku": f"S{price}"}
        | {"Lineitem price": decimal(price)}
        | ({} if position else head)
        for position, (quantity, price) in enumerate(lines)
    ]


def decimal(minor: int) -> str:
    return f"{minor // 100}.{minor % 100:02}"


def write_export(path: Path, orders: int) -> None:
    chance = random.Random(1)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows_of(0, chance, 1)[0]))
        writer.writeheader()
        for number in range(orders):
            writer.writerows(rows_of(number, chance, customers=orders))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000], help="numbers of orders")
    parser.add_argument("--once", action="store_true", help="do not import each file a second time")
    given = parser.parse_args()
    for orders in given.sizes:
        with TemporaryDirectory() as folder, LocalDesk.throwaway(seed=["--empty"], workers=0, schedulers=0) as desk:
            path = Path(folder) / "orders.csv"
            write_export(path, orders)
            for expected in [orders] if given.once else [orders, 0]:
                answer, figures = run_measured(desk, "import_orders", str(path))
                if (created := answer["created"]) != expected:
                    sys.exit(f"{created} orders were created, not {expected}.")
                print(f"{orders:,} orders, {created:,} new: {figures}", flush=True)


if __name__ == "__main__":
    main()
