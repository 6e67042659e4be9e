"""How the commands name a customer."""

from typing import Any

from django.core.management.base import CommandParser
from django.db.models import Q

from ledger.errors import NotFound
from ledger.models import Customer
from refunds.common.choosing import add_shop_argument, shop_named
from refunds.compliance.privacy.erasing import unmatched_cases_from


def add_customer_arguments(parser: CommandParser) -> None:
    named = parser.add_mutually_exclusive_group(required=True)
    named.add_argument("--customer-id", help="The shop's own id for the customer.")
    named.add_argument("--email", help="Their address. Every customer who has it is taken for the same person.")
    named.add_argument("--order", help="The number of one of their orders, for a guest with neither.")
    add_shop_argument(parser)


def customers_named(options: dict[str, Any]) -> list[Customer]:
    given = {
        "external_id": options["customer_id"],
        "email__iexact": options["email"],
        "orders__number": options["order"],
    }
    named = {name: value for name, value in given.items() if value and value.isprintable()}
    shop, wanted = shop_named(options["shop"]), Q(**named)
    if email := named.get("email__iexact"):
        wanted |= Q(id__in=unmatched_cases_from(shop, email).values("customer"))
    found = list(shop.customers.filter(wanted).order_by("id")) if named else []
    if not found:
        raise NotFound("customer_not_found", "This shop has no such customer. They may have been erased already.")
    return found
