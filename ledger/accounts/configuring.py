"""Opening a shop, and connecting it to the places where its customers paid."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import available_timezones

from babel import localedata
from cryptography.fernet import InvalidToken
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.accounts import caps
from ledger.accounts.connecting import usable_adapter
from ledger.core.actors import Actor
from ledger.core.encryption import decrypt, encrypt
from ledger.core.money import exponent
from ledger.core.states import State
from ledger.db import history
from ledger.errors import Conflict, Invalid
from ledger.models import MANUAL, Account, Mode, Shop, Switch
from ledger.processors.contract import Credentials
from ledger.processors.registry import adapter_class


@transaction.atomic
def create_shop(*, slug: str, name: str, actor: Actor, **details: Any) -> Shop:
    shop = update_shop(Shop(slug=slug), actor=actor, name=name, **details)
    history.save(Switch(shop=shop), actor=actor, reason="Shop opened")
    return shop


def update_shop(shop: Shop, *, actor: Actor, **details: Any) -> Shop:
    exponent(details.get("currency", shop.currency))
    if "time_zone" in details and details["time_zone"] not in available_timezones():
        raise Invalid("unknown_time_zone", _("“{zone}” is not a time zone."), zone=details["time_zone"])
    if "locale" in details and details["locale"] not in localedata.locale_identifiers():
        raise Invalid("unknown_locale", _("“{locale}” is not a locale, such as en_GB."), locale=details["locale"])
    history.change(shop, actor=actor, reason="Shop details set", **details)
    return shop


@transaction.atomic
def add_account(
    *,
    shop: Shop,
    name: str,
    processor: str,
    actor: Actor,
    key: str = "",
    options: Mapping[str, str] | None = None,
    base_url: str = "",
    webhook_secrets: Sequence[str] = (),
) -> Account:
    """The key decides the mode. A new live account starts under the pilot caps."""
    if not re.fullmatch("[a-z0-9_-]{1,50}", name):
        raise Invalid("invalid_account_name", _("An account’s name has lower-case letters, digits and hyphens."))
    if shop.accounts.filter(name=name).exists():
        raise Conflict("account_exists", _("There is already an account named {name}."), name=name)
    account = Account(shop=shop, name=name, processor=processor, mode=Mode.LIVE)
    if processor == MANUAL:
        return history.save(account, actor=actor, reason="Account added")
    adapter, options = adapter_class(processor), options or {}
    account.mode = adapter(Credentials(key, base_url, options=adapter.setup.clean_options(options))).mode()
    account.requests_per_second = adapter.guarantees.requests_per_second
    account.due_at = timezone.now() if adapter.guarantees.can_look_up else None
    set_credentials(account, key=key, options=options, base_url=base_url, webhook_secrets=webhook_secrets, actor=actor)
    if account.mode == Mode.LIVE and adapter.guarantees.takes_payments:
        caps.set_pilot_caps(account, actor=actor)
    return account


def set_credentials(
    account: Account,
    *,
    actor: Actor,
    key: str | None = None,
    options: Mapping[str, str] | None = None,
    base_url: str | None = None,
    webhook_secrets: Sequence[str] | None = None,
) -> None:
    """Replace whichever are given. Approvals name the mode, so a key of the other mode needs a new account."""
    adapter = adapter_class(account.processor)
    new_options = account.options if options is None else adapter.setup.clean_options(options)
    new_url = account.base_url if base_url is None else clean_base_url(base_url, mode=account.mode)
    refuse_moved_options(account, new_options)
    if key and not webhook_secrets and (own := adapter(Credentials(key)).own_webhook_secret()):
        webhook_secrets = list(dict.fromkeys([own, *webhook_secrets_of(account)]))[:2]
    for secret in webhook_secrets or ():
        adapter.setup.check_webhook_secret(secret)
    if key is not None or (new_options, new_url) != (account.options, account.base_url):
        new_key = usable_adapter(account).credentials.key if key is None else key
        if adapter(Credentials(new_key, new_url, options=new_options)).mode() != account.mode:
            sentence = _("This is a {mode} account, and that key is not. Add a new account for it.")
            raise Invalid("wrong_mode", sentence, mode=account.mode)
    has_moved = new_url != account.base_url
    # A stand-in for test money, such as the demo's, may come back on another port.
    if (new_options != account.options or (has_moved and account.mode == Mode.LIVE)) and not account._state.adding:
        _refuse_while_in_flight(account)
    if has_moved:
        account.deduplication_proven_at = None  # The probe met another server.

    reason = "Account added" if account._state.adding else "Connection changed"
    account.options, account.base_url = new_options, new_url
    if webhook_secrets is not None:
        account.encrypted_webhook_secrets = encrypt("\n".join(webhook_secrets))
    if key is not None:
        account.encrypted_key = encrypt(key)
    if not account._state.adding and (key is not None or webhook_secrets is not None):
        reason = "Webhook secrets set" if key is None else "Key replaced"
    history.save(account, actor=actor, reason=reason)


def refuse_moved_options(account: Account, options: Mapping[str, str]) -> None:
    """A fixed option says where the key goes, so ask this before trying a saved key with new ones."""
    for option in adapter_class(account.processor).setup.options:
        saved = account.options.get(option.name)
        # A choice that was left to its default may still be stated. An address that was not given may not.
        is_open = saved is None and (option.choices or not account.encrypted_key)
        if option.is_fixed and not is_open and saved != options.get(option.name):
            raise Invalid("invalid_option", _("“{name}” cannot change. Add a new account."), name=str(option.label))


def webhook_secrets_of(account: Account) -> list[str]:
    """None if the key that encrypted them is gone, so that new ones can be entered."""
    try:
        return decrypt(account.encrypted_webhook_secrets).split()
    except InvalidToken:
        return []


def rotate_webhook_secret(account: Account, secret: str, *, actor: Actor) -> None:
    """The one before it stays, since a processor may retry an event under the secret that it first had."""
    earlier = [each for each in webhook_secrets_of(account) if each != secret]
    set_credentials(account, webhook_secrets=[secret, *earlier[:1]], actor=actor)


def drop_earlier_webhook_secret(account: Account, *, actor: Actor) -> None:
    set_credentials(account, webhook_secrets=webhook_secrets_of(account)[:1], actor=actor)


def clean_base_url(url: str, *, mode: str) -> str:
    if not url:
        return ""
    schemes = "https?" if mode == Mode.TEST else "https"
    match = re.fullmatch(rf"{schemes}://([\w.-]+|\[[0-9a-f:]+\])(?::(\d{{1,5}}))?(/[\w./-]*)?", url, re.ASCII)
    if len(url) > 200 or not match or int(match[2] or 0) > 65535:
        raise Invalid("invalid_url", _("The processor’s address must start with https://, and have no login or query."))
    return url.rstrip("/")


def _refuse_while_in_flight(account: Account) -> None:
    """An option or an address can choose the region, and a key that one region remembers is new to the next."""
    if account.operations.filter(is_hand_off=False, state__in=[State.RESERVED, State.SENDING, State.UNKNOWN]).exists():
        sentence = _("Refunds on this account are still to be sent or confirmed. Settle or withdraw them first.")
        raise Conflict("refunds_in_flight", sentence)
