"""The demo's way to the sandbox, and to the payments that are on it. No other payment can be reached from here."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from django.conf import settings
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ledger.core.money import exponent
from ledger.errors import Conflict
from ledger.models import Account, Payment, Shop
from ledger.processors.registry import adapter_for
from refunds.common.addresses import is_on_the_sandbox
from refunds.sandbox.client import Refund, SandboxClient, SandboxError


@dataclass(frozen=True)
class Booked:
    refund: Refund
    amount_minor: int


def sandbox_payments(shop: Shop) -> QuerySet[Payment]:
    accounts = [each for each in shop.accounts.all() if is_on_the_sandbox(each)]
    return Payment.objects.filter(account__in=accounts).select_related("order__customer", "account")


@contextmanager
def sandbox(account: Account) -> Iterator[SandboxClient]:
    try:
        with closing(SandboxClient(settings.SANDBOX_URL, settings.SANDBOX_API_KEY, account.processor)) as client:
            yield client
    except SandboxError as error:
        sentence = _("The sandbox did not do that: {why}")
        raise Conflict("sandbox_refused", sentence, why=str(error)) from error


def on_the_wire(payment: Payment, amount_minor: int) -> int:
    return adapter_for(payment.account).wire_amount(amount_minor, payment.order.currency)


def books_of(client: SandboxClient, payment: Payment) -> list[Booked]:
    """With amounts in ISO minor units, from which the processor's differ for a few currencies."""
    major = 10 ** exponent(payment.order.currency)
    wire_major = on_the_wire(payment, major)
    return [Booked(each, each.amount * major // wire_major) for each in client.refunds(payment.reference)]
