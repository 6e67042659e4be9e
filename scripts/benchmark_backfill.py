"""Time a backfill from the sandbox's Shopify store, at a Standard plan's cost budget. See docs/figures.md."""

import argparse
import json
import random
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from refunds.local.desk import LocalDesk
from refunds.sandbox.client import SHOPIFY_CLIENT_ID, SandboxClient
from scripts.measuring import run_measured

STANDARD_PLAN_POINTS_A_SECOND = 100
MOST_MEGABYTES = 300
DAYS = 50


def fill(store: SandboxClient, orders: int) -> None:
    chance, first = random.Random(1), int(time.time()) - DAYS * 24 * 3600
    for number in range(1, orders + 1):
        prices = [chance.randint(100, 9999) for _ in range(chance.choice([1, 1, 1, 2, 3]))]
        lines = [{"id": place, "price": price, "tax": price // 5} for place, price in enumerate(prices, 1)]
        customer = chance.randint(1, orders)
        store.put_order(
            id=number,
            created=first + (DAYS - 1) * 24 * 3600 * number // orders,
            lines=lines,
            shipping=490,
            tenders=[{"id": number, "amount": 490 + sum(price + price // 5 for price in prices)}],
            tracking=[{"company": "UPS", "number": str(number)}],
            customer_id=customer,
            email=f"customer{customer}@example.com",
            is_announced=False,
        )
        if chance.random() < 0.1:
            store.refund_in_admin(f"{number}-{number}-shopify_payments", prices[0] + prices[0] // 5, {1: 1})


def connect(desk: LocalDesk, store: SandboxClient) -> None:
    with TemporaryDirectory() as folder:
        secrets = Path(folder) / "app.json"
        secrets.write_text(json.dumps({"client_id": SHOPIFY_CLIENT_ID, "client_secret": store.api_key}))
        options = ["--option", "store=benchmark.myshopify.com", "--option", "mode=test"]
        where = ["--url", store.url, "--secrets-from", str(secrets)]
        desk.manage("connect", "shopify", "--processor", "shopify", *options, *where)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("orders", nargs="?", type=int, default=10_000)
    orders = parser.parse_args().orders
    with (
        LocalDesk.throwaway(seed=["--empty"], workers=0, schedulers=0) as desk,
        closing(SandboxClient(desk.sandbox_url, desk.sandbox_api_key, "shopify")) as store,
    ):
        store.set_switches("kind", restore_rate=STANDARD_PLAN_POINTS_A_SECOND)
        fill(store, orders)
        connect(desk, store)
        since = datetime.now(UTC).date() - timedelta(days=DAYS + 1)
        answer, figures = run_measured(desk, "sync_orders", "--account", "shopify", "--since", str(since))
        print(f"{answer['created']:,} of {orders:,} orders: {figures}. Throttled {store.times_throttled()} times.")
        if answer["created"] != orders or store.times_throttled() or figures.megabytes >= MOST_MEGABYTES:
            sys.exit("The backfill lost orders, or went over its budget of points or of memory.")


if __name__ == "__main__":
    main()
