"""Makes a transaction's order, wherever its route keeps orders."""

from datetime import timedelta
from typing import Any

from refunds.local.drill import shop_books
from refunds.local.drill.opening import OpenShop
from refunds.local.drill.plan import UNITS_BOUGHT, Transaction


def sell(shop: OpenShop, deal: Transaction) -> None:
    if deal.profile.keeps_orders:
        _put_in_the_store(shop, deal)
        shop.staff[0].fetch(deal.order)
        return
    for payment, captured_minor in deal.payments.items():
        captured = deal.on_wire(captured_minor)
        shop.sandbox.add_payment(payment, captured, deal.currency, enforce_balance=deal.is_balance_enforced)
    if shop.site:
        shop_books.sell(shop.site, deal)
        shop.staff[0].fetch(f"#{deal.order}")
    else:
        put_order(shop, deal)


def put_order(shop: OpenShop, deal: Transaction, **of_its_payment: Any) -> None:
    order = {
        "customer": {"id": str(deal.number), "email": f"c{deal.number}@drill.invalid"},
        "currency": deal.currency,
        "placed_at": (shop.account.created_at - timedelta(days=6)).isoformat(),
        "delivered_at": (shop.account.created_at - timedelta(days=3)).isoformat(),
        "lines": [{"id": "1", "name": "Lamp", "quantity": UNITS_BOUGHT, "total_minor": deal.captured_minor}],
        "payments": [
            {"account": shop.account.name, "reference": payment, "captured_minor": captured_minor, **of_its_payment}
            for payment, captured_minor in deal.payments.items()
        ],
    }
    shop.system.call("PUT", f"/orders/{deal.number}", order)


def _put_in_the_store(shop: OpenShop, deal: Transaction) -> None:
    shop.sandbox.put_order(
        id=int(deal.payment.split("-")[0]),
        currency=deal.currency,
        customer_id=deal.number,
        lines=[{"id": 1, "name": "Lamp", "quantity": UNITS_BOUGHT, "price": deal.unit_minor}],
        tenders=[{"id": int(payment.split("-")[1]), "amount": amount} for payment, amount in deal.payments.items()],
        enforce_balance=False,
        is_announced=False,
    )
