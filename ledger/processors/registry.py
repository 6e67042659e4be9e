"""From an account to its adapter and its guarantees. A package adds a processor through an entry point."""

import re
from dataclasses import replace
from datetime import timedelta
from importlib.metadata import entry_points

from cryptography.fernet import InvalidToken
from django.core.exceptions import ImproperlyConfigured
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ledger.core.encryption import decrypt
from ledger.core.timings import pace, scaled
from ledger.db.revisions import is_believed
from ledger.errors import Invalid
from ledger.models import MANUAL, Account, Operation, Shop
from ledger.processors.adyen.adapter import Adyen
from ledger.processors.contract import Adapter, Credentials, Guarantees, ReadFailed
from ledger.processors.paypal.adapter import PayPal
from ledger.processors.razorpay.adapter import Razorpay
from ledger.processors.stripe.adapter import Stripe

ENTRY_POINT_GROUP = "refund_desk.processors"

MANUAL_GUARANTEES = Guarantees(
    label="Manual",
    can_send=False,
    can_look_up=False,
    resend_window=timedelta(0),
    quiet_period=timedelta(hours=24),
    arrival_business_days=(5, 10),
)


def find_adapters() -> dict[str, type[Adapter]]:
    """A package that is broken, or that would take over another's accounts and keys, stops the desk from starting."""
    found: dict[str, type[Adapter]] = {"stripe": Stripe, "razorpay": Razorpay, "adyen": Adyen, "paypal": PayPal}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        about = f"The processor {entry.name!r} ({entry.value})"
        if entry.name in (MANUAL, *found) or not re.fullmatch("[a-z][a-z0-9_-]{0,39}", entry.name):
            raise ImproperlyConfigured(f"{about} needs a name of its own, in lower-case letters, digits and hyphens.")
        adapter = entry.load()
        if not (isinstance(adapter, type) and issubclass(adapter, Adapter)):
            raise ImproperlyConfigured(f"{about} is not a subclass of Adapter.")
        if missing := adapter.missing_parts():
            raise ImproperlyConfigured(f"{about} lacks {', '.join(missing)}.")
        found[entry.name] = adapter
    return found


ADAPTERS = find_adapters()


def adapter_class(processor: str) -> type[Adapter]:
    if processor not in ADAPTERS:
        sentence = _("The desk has no adapter for {processor}. It has: {names}.")
        raise Invalid("unknown_processor", sentence, processor=processor[:40], names=", ".join(ADAPTERS))
    return ADAPTERS[processor]


def guarantees_of(account: Account) -> Guarantees:
    if account.is_manual:
        return MANUAL_GUARANTEES
    if account.processor in ADAPTERS:
        return ADAPTERS[account.processor].guarantees
    # Its package was removed. Every read then fails, so its refunds wait and nobody can settle them blind.
    return replace(MANUAL_GUARANTEES, label=account.processor, can_send=True, can_look_up=True)


def guarantees_for(operation: Operation) -> Guarantees:
    """Those of its account, unless it never passes through that. Then only a person can say what became of it."""
    return MANUAL_GUARANTEES if is_credit_by_hand(operation) else guarantees_of(operation.account)


def is_credit_by_hand(operation: Operation) -> bool:
    return operation.is_store_credit and not guarantees_of(operation.account).gives_store_credit


def is_on_statements(processor: str, payment_reference: str) -> bool:
    return processor not in ADAPTERS or ADAPTERS[processor].is_on_statements(payment_reference)


def paying_accounts(shop: Shop) -> QuerySet[Account]:
    """Those that a payment can be on."""
    return shop.accounts.exclude(processor__in=shops_with_books())


def shops_with_books() -> list[str]:
    return [name for name, adapter in ADAPTERS.items() if not adapter.guarantees.takes_payments]


def arrives_at_once(operation: Operation) -> bool:
    adapter, payment = ADAPTERS.get(operation.account.processor), operation.terms["destination"]["payment_reference"]
    return operation.is_store_credit or bool(adapter and not adapter.passes_through_a_bank(payment))


def adapter_for(account: Account) -> Adapter:
    """Raises `ReadFailed` if the adapter's package is gone, or the key that encrypted the account's secrets."""
    # The key and its address are believed together, or not at all.
    if not is_believed(account):
        raise ReadFailed("account_not_verified")
    if account.processor not in ADAPTERS:
        raise ReadFailed("adapter_missing")
    try:
        key, secrets = decrypt(account.encrypted_key), tuple(decrypt(account.encrypted_webhook_secrets).split())
    except InvalidToken:
        raise ReadFailed("key_unreadable") from None
    credentials = Credentials(key, account.base_url, secrets, account.options)
    return ADAPTERS[account.processor](credentials, timeout_seconds=pace().request_timeout_seconds)


def resend_window(account: Account) -> timedelta:
    return scaled(unscaled_resend_window(account), mode=account.mode)


def unscaled_resend_window(account: Account) -> timedelta:
    """What a probe saw outranks what the adapter declares."""
    guarantees = guarantees_of(account)
    if account.deduplication_failed_at:
        return timedelta(0)
    proven = guarantees.proven_resend_window if account.deduplication_proven_at else timedelta(0)
    return max(guarantees.resend_window, proven)


def quiet_period(account: Account) -> timedelta:
    return scaled(guarantees_of(account).quiet_period, mode=account.mode)
