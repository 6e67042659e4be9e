"""Asking the shop what a refund's goods are worth. Our own sums decide the amount, and the shop's check them."""

from django.db import transaction

from approvals.models import Proposal
from ledger.books import locking
from ledger.models import Order
from ledger.orders import sources
from ledger.processors.shops import quote_key
from ledger.settlement import lookups

_QUOTES_KEPT = 20


def ask(order: Order, leg: Proposal) -> None:
    """Raises `ReadFailed`. The answer is kept with the order, where proposing and the guard find it."""
    terms = leg.in_shop
    if not (terms and (terms.lines or terms.shipping_minor)) or leg.payment.account_id != order.source_id:
        return
    quoted_minor = lookups.fetch_quote(order, terms)
    with transaction.atomic():
        locked = locking.lock_order(order.id)
        if facts := sources.facts_of(locked):
            others = [each for each in facts.quotes.items() if each[0] != quote_key(terms)]
            facts.quotes = dict([*others[-_QUOTES_KEPT:], (quote_key(terms), quoted_minor)])
            sources.keep_facts(locked, facts)
