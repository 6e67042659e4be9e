"""From an account to its adapter and its guarantees."""

from datetime import timedelta

from cryptography.fernet import InvalidToken

from ledger.encryption import decrypt
from ledger.models import Account
from ledger.pace import scaled
from ledger.processors.contract import Adapter, Credentials, Guarantees, ReadFailed
from ledger.processors.stripe import Stripe

ADAPTERS: dict[str, type[Adapter]] = {"stripe": Stripe}

MANUAL_GUARANTEES = Guarantees(
    label="Manual",
    can_send=False,
    can_look_up=False,
    resend_window=timedelta(0),
    quiet_period=timedelta(hours=24),
    arrival_business_days=(5, 10),
)


def guarantees_of(account: Account) -> Guarantees:
    return MANUAL_GUARANTEES if account.is_manual else ADAPTERS[account.processor].guarantees


def adapter_for(account: Account) -> Adapter:
    """Raises `ReadFailed` if the key that encrypted the account's secrets is gone."""
    try:
        key, secrets = decrypt(account.encrypted_key), tuple(decrypt(account.encrypted_webhook_secrets).split())
    except InvalidToken:
        raise ReadFailed("key_unreadable") from None
    return ADAPTERS[account.processor](Credentials(key, account.base_url, secrets))


def resend_window(account: Account) -> timedelta:
    return scaled(guarantees_of(account).resend_window, mode=account.mode)


def quiet_period(account: Account) -> timedelta:
    return scaled(guarantees_of(account).quiet_period, mode=account.mode)
