"""Where an order's gateway took the money, and who records its refunds in the shop."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ledger.processors.parsing import text_at
from ledger.processors.shop_books import Bookkeeper, Gateway
from refunds.connectors.woocommerce.values import meta

_PROCESSORS = {"stripe": "stripe", "ppcp": "paypal"}
# PayPal's plugin passes over a refund that bears our id. Where a plugin's ways are unknown, waiting doubles nothing.
_BOOKKEEPERS = {"ppcp": Bookkeeper.DESK.value}
_REFERENCE = re.compile(r"[!-~]{1,200}")


def gateway_of(order: Any, options: Mapping[str, str]) -> Gateway:
    gateway = gateway_named(text_at(order, "payment_method"), options)
    # A card that was declined leaves its intent on an order that was then paid another way.
    ids = [
        text_at(order, "transaction_id"),
        meta(order, "_stripe_intent_id") if gateway.processor == "stripe" else None,
    ]
    usable = [each for each in ids if isinstance(each, str) and _REFERENCE.fullmatch(each)]
    # PayPal's plugin puts a refund's id in the place of the payment's.
    references = dict.fromkeys(each for each in usable if each not in paypal_refunds(order))
    return replace(gateway, references=tuple(references))


def gateway_named(name: str, options: Mapping[str, str]) -> Gateway:
    keeper = Bookkeeper(_rule_for(name, _BOOKKEEPERS | _pairs(options, "bookkeepers")) or Bookkeeper.PLUGIN)
    return Gateway(name, _rule_for(name, _pairs(options, "gateways")), _rule_for(name, _PROCESSORS), keeper)


def known_gateways(options: Mapping[str, str]) -> list[Gateway]:
    names = _PROCESSORS | _pairs(options, "gateways") | _pairs(options, "bookkeepers")
    return [gateway_named(name, options) for name in names]


def paypal_refunds(order: Any) -> list[str]:
    """The ids of those that PayPal's plugin has made or booked, oldest first."""
    listed = meta(order, "_ppcp_refunds")
    return [each for each in listed if isinstance(each, str)] if isinstance(listed, list) else []


def _pairs(options: Mapping[str, str], name: str) -> dict[str, str]:
    return dict(re.findall(r"([\w-]+)=([\w-]+)", options.get(name, "")))


def _rule_for(gateway: str, rules: Mapping[str, str]) -> str:
    """A plugin has many gateways, so "stripe" also stands for "stripe_sepa". The longest name wins."""
    fitting = [name for name in rules if gateway == name or gateway.startswith((f"{name}_", f"{name}-"))]
    return rules[max(fitting, key=len)] if fitting else ""
