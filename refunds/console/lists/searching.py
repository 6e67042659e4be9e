"""What the search box finds. Each query has an index behind it, and returns a bounded number of rows."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from unicodedata import east_asian_width
from uuid import UUID

from django.contrib.postgres.search import SearchQuery, SearchVector
from django.db.models import QuerySet
from django.urls import reverse

from approvals.models import Proposal
from ledger.models import Customer, Operation, Order, OutsideRefund, Payment, Shop
from refunds.cases.models import Case
from refunds.channels.models import Ticket
from refunds.console.lists.querysets import case_rows, order_rows, refund_rows

# The longest thing that can be looked for is an email address.
MAX_QUERY_LENGTH = 254
MAX_HITS = 25
# Fewer letters than this would match much of a large shop.
_SHORTEST_PREFIX = 3
# Reading all whose names begin alike, only to sort them, would slow down as the shop grows.
_MOST_NAMES_READ = 200
# What a shop puts around the digits of its order numbers is learned from this many of its newest and oldest orders.
_ORDERS_SAMPLED = 200
_LABELLED = re.compile(r"(?:order|ticket|case)(?:\s+(?:number|no|nr|id)\b\.?)?(?:\s*:\s*|\s+|(?=#))(.+)", re.IGNORECASE)


@dataclass
class Found:
    refunds: list[Proposal] = field(default_factory=list)
    orders: list[Order] = field(default_factory=list)
    customers: list[Customer] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    # The addresses of the hits that matched in full, not just by their beginning.
    exact: set[str] = field(default_factory=set)
    is_cut_short: bool = False

    @property
    def only_exact_hit(self) -> str | None:
        return next(iter(self.exact)) if len(self.exact) == 1 else None


def find(shop: Shop, text: str) -> Found:
    """What was typed is tried as it stands, and then without the words and marks that came along with it."""
    found, bare = _find(shop, text), _unwrapped(text)
    return _find(shop, bare) if bare and bare != text and not found.exact else found


def _find(shop: Shop, text: str) -> Found:
    refund_ids = _refund_ids(shop, text)
    order_ids = _order_ids(shop, text, with_outside_refunds=not refund_ids)
    refunds = list(refund_rows(shop).filter(pk__in=refund_ids).order_by("-created_at"))
    orders = list(order_rows(shop).filter(pk__in=order_ids).order_by("-placed_at"))
    cases = list(case_rows(shop).filter(pk__in=_case_ids(shop, text)).order_by("-created_at"))
    customers = _customers(shop, text)
    named = [each for each in customers if text.casefold() in _names_of(each)]
    if " " not in text and any(each.name.casefold() == text.casefold() for each in named):
        named = customers  # “Ann” is one customer's whole name, and as likely another's first.
    exact = {
        *(reverse("console:refund", args=[each.pk]) for each in refunds),
        *(reverse("console:order", args=[each.pk]) for each in orders),
        *(reverse("console:case", args=[each.pk]) for each in cases),
        *(reverse("console:customer", args=[each.pk]) for each in named),
    }
    is_cut_short = max(len(refunds), len(orders), len(customers), len(cases)) > MAX_HITS
    return Found(refunds[:MAX_HITS], orders[:MAX_HITS], customers[:MAX_HITS], cases[:MAX_HITS], exact, is_cut_short)


def _unwrapped(text: str) -> str:
    if address := re.search(r"<(?:mailto:)?([^<>\s]+@[^<>\s]+)>", text):
        return address[1]
    bare = text.removeprefix("mailto:").strip("\"'“”‘’()[].,;:!? ")
    labelled = _LABELLED.fullmatch(bare)
    return re.sub(r"^#\s+", "#", labelled[1] if labelled else bare)


def _case_ids(shop: Shop, text: str) -> list[UUID]:
    names = {text, text.removeprefix("#")}
    found = [
        *_some(shop.cases.exclude(external_id="").filter(external_id__in=names), "id"),
        *_some(Ticket.objects.filter(connection__shop=shop, reference__in=names).exclude(case=None), "case_id"),
    ]
    with suppress(ValueError):
        found.append(UUID(text))
    return found


def _refund_ids(shop: Shop, text: str) -> list[UUID]:
    operation_ids = [
        *_some(Operation.objects.filter(shop=shop, reference=text), "id"),
        *_some(_outside_refunds(shop, text).exclude(operation_id=None), "operation_id"),
    ]
    found = _some(shop.proposals.filter(operation_id__in=operation_ids), "id")
    # An id, or its first eight characters or more, is a range of the index.
    digits = text.replace("-", "")
    if re.fullmatch("[0-9a-fA-F]{8,32}", digits):
        span = (UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f")))
        found += _some(shop.proposals.filter(id__range=span), "id")
        found += _some(shop.proposals.filter(operation_id__gte=span[0], operation_id__lte=span[1]), "id")
    return found


def _order_ids(shop: Shop, text: str, *, with_outside_refunds: bool) -> list[int]:
    bare = text.removeprefix("#")
    numbers = {prefix + case for prefix in ("", "#") for case in (bare, bare.upper(), bare.lower())}
    if bare.isascii() and bare.isdecimal():
        numbers |= {before + bare + after for before, after in _number_formats(shop)}
    return [
        *_some(shop.orders.filter(number__in=numbers), "id"),
        *_some(Payment.objects.filter(order__shop=shop, reference=text), "order_id"),
        *(_some(_outside_refunds(shop, text), "payment__order_id") if with_outside_refunds else []),
    ]


def _number_formats(shop: Shop) -> set[tuple[str, str]]:
    """Such as “#W” before the digits. Matching the end of every number would read the whole shop."""
    numbers = shop.orders.values_list("number", flat=True)
    sample = [*numbers.order_by("placed_at")[:_ORDERS_SAMPLED], *numbers.order_by("-placed_at")[:_ORDERS_SAMPLED]]
    return {(match[1], match[2]) for each in sample if (match := re.fullmatch(r"(.*\D|)\d+(\D*)", each))}


def _customers(shop: Shop, text: str) -> list[Customer]:
    customers = shop.customers.all()
    searches = [customers.exclude(external_id="").filter(external_id=text), customers.filter(email__iexact=text)]
    if len(text) >= _SHORTEST_PREFIX:
        searches.append(customers.filter(email__istartswith=text))
    matches = [customer for search in searches for customer in search[: MAX_HITS + 1]]
    if "@" not in text:
        whole_words = SearchQuery(text, config="simple")
        with_these_words = _by_name(customers, whole_words)
        matches += with_these_words
        if len(with_these_words) > MAX_HITS:
            # Nobody who has this very name may be among those left out.
            matches += customers.filter(name__iexact=text)[: MAX_HITS + 1]
        if words := re.findall(r"[^\W_]+", text):
            # A Chinese, Japanese or Korean family name has one or two characters, and no space after it.
            is_telling = len(text) >= _SHORTEST_PREFIX or east_asian_width(text[0]) == "W"
            prefixes = " & ".join(word + (":*" if is_telling else "") for word in words)
            matches += _by_name(customers, SearchQuery(prefixes, config="simple", search_type="raw"))
    return sorted(set(matches), key=lambda each: (text.casefold() not in _names_of(each), each.name, each.email))


def _by_name(customers: QuerySet[Customer], words: SearchQuery) -> list[Customer]:
    matching = customers.alias(words=SearchVector("name", config="simple")).filter(words=words)
    select, values = matching.query.sql_with_params()
    # A materialized query is planned as if all of it were wanted, but read only as far as the limit. If PostgreSQL
    # saw the limit, it would bet on an early match, and read every customer for a typo.
    statement = f"""
        WITH matching AS MATERIALIZED ({select})
        SELECT * FROM (SELECT * FROM matching LIMIT %s) AS first_found ORDER BY name LIMIT %s
    """
    return list(Customer.objects.raw(statement, [*values, _MOST_NAMES_READ, MAX_HITS + 1]))


def _names_of(customer: Customer) -> set[str]:
    return {customer.name.casefold(), customer.email.casefold(), customer.external_id.casefold()}


def _outside_refunds(shop: Shop, reference: str) -> QuerySet[OutsideRefund]:
    return OutsideRefund.objects.filter(payment__order__shop=shop, reference=reference)


def _some(rows: QuerySet, column: str) -> list:
    # Unordered, so that the database can stop at the first few.
    return list(rows.order_by().values_list(column, flat=True)[: MAX_HITS + 1])
