"""The absolute addresses that the desk gives to other systems."""

from django.conf import settings

from approvals.models import Proposal
from ledger.models import Account, Mode, RefundException


def webhook_url(account: Account) -> str:
    """Where the account's processor should send its notifications."""
    return f"{settings.PUBLIC_URL}/webhooks/{account.webhook_id}"


def review_url(proposal: Proposal) -> str:
    return f"{settings.PUBLIC_URL}/proposals/{proposal.id}/"


def exception_url(exception: RefundException) -> str:
    return f"{settings.PUBLIC_URL}/exceptions/{exception.id}/"


def sandbox_url_of(processor: str) -> str:
    """Stripe's stand-in is at the root, and each other under its name."""
    return settings.SANDBOX_URL if processor == "stripe" else f"{settings.SANDBOX_URL}/{processor}"


def is_on_the_sandbox(account: Account) -> bool:
    is_there = (account.base_url, account.mode) == (sandbox_url_of(account.processor), Mode.TEST)
    return bool(settings.SANDBOX_URL) and is_there
