"""The absolute addresses that the desk gives to other systems."""

from django.conf import settings

from approvals.models import Proposal
from ledger.models import Account


def webhook_url(account: Account) -> str:
    """Where the account's processor should send its notifications."""
    return f"{settings.PUBLIC_URL}/webhooks/{account.webhook_id}"


def review_url(proposal: Proposal) -> str:
    return f"{settings.PUBLIC_URL}/proposals/{proposal.id}/"
