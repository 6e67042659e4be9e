"""Opening a shop, and connecting it to the places where its customers paid."""

import re
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from babel import localedata
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ledger import caps, history
from ledger.actors import Actor
from ledger.encryption import encrypt
from ledger.errors import Conflict, Invalid
from ledger.models import MANUAL, Account, Mode, Shop, Switch
from ledger.money import exponent
from ledger.processors.contract import Credentials
from ledger.processors.registry import ADAPTERS
from ledger.rate_limits import take_slot

# A caller that would queue for longer gives up, and its work is tried again later.
_LONGEST_QUEUE_SECONDS = 2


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
    if processor not in ADAPTERS:
        raise Invalid("unknown_processor", _("The desk has no adapter for {processor}."), processor=processor)
    account.mode = ADAPTERS[processor](Credentials(key)).mode()
    account.requests_per_second = ADAPTERS[processor].guarantees.requests_per_second
    account.due_at = timezone.now()
    set_credentials(account, key=key, base_url=base_url, webhook_secrets=webhook_secrets, actor=actor)
    if account.mode == Mode.LIVE:
        caps.set_pilot_caps(account, actor=actor)
    return account


def set_credentials(
    account: Account,
    *,
    actor: Actor,
    key: str | None = None,
    base_url: str | None = None,
    webhook_secrets: Sequence[str] | None = None,
) -> None:
    """Replace whichever are given. Approvals name the mode, so a key of the other mode needs a new account."""
    if key is not None:
        if ADAPTERS[account.processor](Credentials(key)).mode() != account.mode:
            sentence = _("This is a {mode} account, and that key is not. Add a new account for it.")
            raise Invalid("wrong_mode", sentence, mode=account.mode)
        account.encrypted_key = encrypt(key)
    if base_url is not None:
        if base_url and urlsplit(base_url).scheme not in ("https", "http" if account.mode == Mode.TEST else "https"):
            raise Invalid("invalid_url", _("The processor’s address must start with https://."))
        account.base_url = base_url.rstrip("/")
    if webhook_secrets is not None:
        account.encrypted_webhook_secrets = encrypt("\n".join(webhook_secrets))
    replaced = (
        "Key replaced" if key is not None else "Webhook secrets set" if webhook_secrets is not None else "Address set"
    )
    history.save(account, actor=actor, reason="Account added" if account._state.adding else replaced)


def wait_for_slot(account: Account) -> bool:
    """Wait for a turn under the account's rate limit. False if the queue is too long to join."""
    rate = account.requests_per_second
    if not rate:
        return True
    wait = take_slot(f"account:{account.id}", interval=timedelta(seconds=1 / rate), depth=rate * _LONGEST_QUEUE_SECONDS)
    if wait:
        time.sleep(wait.total_seconds())
    return wait is not None
