"""What the demo's shop sells, and to whom. Everyone here is invented."""

from datetime import timedelta
from typing import Any

from anyascii import anyascii
from django.utils import timezone

# Name, SKU and price in US cents.
PRODUCTS = {
    "lamp": ("Desk lamp", "LMP-01", 4000),
    "mug": ("Stoneware mug", "MUG-04", 1400),
    "throw": ("Wool throw", "THR-02", 8900),
    "kettle": ("Enamel kettle", "KTL-01", 6400),
    "board": ("Oak cutting board", "BRD-03", 3600),
    "vase": ("Glass vase", "VAS-07", 2800),
    "rug": ("Jute rug", "RUG-05", 21900),
    "chair": ("Lounge chair", "CHR-02", 64000),
    "towels": ("Linen towel set", "TWL-06", 4200),
    "candle": ("Cedar candle", "CND-09", 1800),
    "clock": ("Wall clock", "CLK-01", 5200),
    "skillet": ("Cast iron skillet", "SKL-02", 4800),
}
# Bought only in the orders of the demo's recall.
RECALLED = {"light": ("Night light", "NLT-03", 2400)}
CUSTOMERS = [
    *("Adaeze Okafor", "Lukas Meyer", "Keiko Sato", "Maya Thompson", "Daniel Ortiz", "Hannah Lindqvist"),
    *("Omar Haddad", "Chloé Martin", "Ravi Iyer", "Nora Walsh", "Mateo Silva", "Ingrid Berg", "Jamal Carter"),
    *("Sofia Rossi", "Wei Chen", "Elena Petrova", "Noah Kim", "Fatima Zahra", "Ben Adler", "Zoë Clarke"),
    *("Theo Dubois", "Amara Diallo", "Jonas Weber", "Lucy Hart", "Diego Ramos", "Anika Shah", "Owen Price"),
]
_CARDS = ["Visa ···4242", "Mastercard ···4444", "Visa ···1881", "Amex ···0005", "Mastercard ···5100"]
# Minor units of each currency for a hundred US cents. The shop prices by these; the desk itself converts nothing.
_PRICE_LEVELS = {"USD": 100, "EUR": 95, "JPY": 150}
_TAX_PERCENT = 8


def order_data(
    number: int,
    customer: int,
    basket: dict[str, int],
    *,
    currency: str = "USD",
    days_ago: int = 4,
    coupon_minor: int = 0,
    gift_card_minor: int = 0,
    charged_twice: bool = False,
    **fields: Any,
) -> dict[str, Any]:
    """An order that was delivered `days_ago`, as the shop's storefront would send it."""
    name, level = CUSTOMERS[customer], _PRICE_LEVELS[currency]
    lines: list[dict[str, Any]] = []
    for key, quantity in basket.items():
        product, sku, price = (PRODUCTS | RECALLED)[key]
        total = price * level // 100 * quantity
        tax = total * _TAX_PERCENT // (100 + _TAX_PERCENT)
        lines.append(
            {"id": key, "name": product, "sku": sku, "quantity": quantity, "total_minor": total, "tax_minor": tax}
        )
    goods_minor = sum(line["total_minor"] for line in lines) - coupon_minor
    shipping_minor = 0 if goods_minor >= 75 * level else 6 * level
    card_minor = goods_minor + shipping_minor - gift_card_minor
    reference, label = f"pi_demo{number}", _CARDS[customer % len(_CARDS)]
    payments = [{"account": "stripe", "reference": reference, "captured_minor": card_minor, "label": label}]
    if charged_twice:
        payments.append({**payments[0], "reference": f"{reference}b"})
    if gift_card_minor:
        gift_card = {"reference": f"GC-{number}7", "captured_minor": gift_card_minor, "label": "Gift card"}
        payments.append({"account": "manual", **gift_card})
    delivered_at = timezone.now() - timedelta(days=days_ago, hours=number % 7)
    return {
        "customer": {"id": f"C{100 + customer}", "name": name, "email": email_of(name)},
        "currency": currency,
        "placed_at": delivered_at - timedelta(days=3),
        "delivered_at": delivered_at,
        "shipping_minor": shipping_minor,
        "discount_minor": coupon_minor,
        "lines": lines,
        "payments": payments,
        **fields,
    }


def email_of(name: str) -> str:
    return f"{anyascii(name).lower().replace(' ', '.')}@example.com"
